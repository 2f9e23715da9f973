// Which files on the disk a run of the host's compiler depended on.
#pragma once

#include <filesystem>
#include <string_view>

#include "codegen/source.hpp"
#include "device/dependencies.hpp"

namespace headrace::device::cpu {

/// From the make rule of `-MD` and the search list of the preprocessor's `-v`: the headers that
/// were read, and each place where a new file would take the place of one. Nothing within `own`.
Dependencies included_files(std::string_view rule, std::string_view log,
                            const codegen::Source& source, const std::filesystem::path& own);

/// A compiler's report without that search list.
std::string without_search_list(std::string_view report);

}  // namespace headrace::device::cpu
