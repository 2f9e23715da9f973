// Source files that are given at run time.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "usercode/header.hpp"

namespace headrace::text {

/// A file, and then all that it includes.
using Files = std::vector<usercode::EmbeddedFile>;
using Directories = std::vector<std::filesystem::path>;

/// Follows the includes that lie beside their includer or in `directories`.
Files read_header(const std::filesystem::path& path, const Directories& directories);
/// The same for a header that is in no file. `path` is for messages.
Files header_from(std::string path, std::string text, const Directories& directories);

/// Appends to the first of `files` the lines that include `other`, once in any kernel.
void include(Files& files, const Files& other);

/// The lines that include what generated code, or a body within it, may use unasked.
std::string standard_includes(std::string_view code);

/// Of the paths and the texts; fit for an identifier.
std::string digest_of(const Files& files);

/// Throws unless generated code can declare `name`. `what` is for the message.
void require_identifier(std::string_view name, std::string_view what);

}  // namespace headrace::text
