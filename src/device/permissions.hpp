#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <optional>
#include <string>

namespace headrace::device {

/// Why someone else could change the file or directory that has this status; nothing if only this
/// user can. A group that is the user's own, as under umask 002, is nobody else.
std::optional<std::string> why_not_private(const std::filesystem::path& path,
                                           const struct stat& status);

}  // namespace headrace::device
