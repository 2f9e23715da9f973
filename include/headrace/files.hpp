// Writes a file so that no failure or signal leaves a part of it behind.
#pragma once

#include <cstdio>
#include <functional>
#include <string>

namespace headrace {

/// `write` gets a new, empty file, which takes the place of `path` once it returns. So `path` holds
/// all of the old or all of the new. It keeps its permissions, and a symbolic link is followed.
void replace_file(const std::string& path, const std::function<void(std::FILE*)>& write);

/// Throws if `replace_file` could not start.
void require_replaceable(const std::string& path);

}  // namespace headrace
