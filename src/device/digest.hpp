#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace headrace::device {

inline constexpr std::size_t kDigestLength = 32;

/// A 128-bit hash, in hexadecimal. Where one part ends and the next begins matters.
std::string digest(std::span<const std::string_view> parts);

}  // namespace headrace::device
