// For sm_90 to sm_103, the assemblers of CUDA 12.6 to 13.3 fuse two signed minima, or two maxima,
// into one VIMNMX3, and drop the minus of a negated operand. No option but -O0 stops that.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace headrace::device::cuda {

/// Whether the architecture has that instruction.
constexpr bool fuses_extrema(int architecture) { return architecture >= 90 && architecture < 110; }

/// The PTX module, with every operand that is at risk passed through an exclusive or with a zero
/// that the assembler cannot know. Nothing if no operand is at risk.
std::optional<std::string> guard_negated_extrema(std::string_view module);

}  // namespace headrace::device::cuda
