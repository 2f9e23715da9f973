#pragma once

#include <map>
#include <string>
#include <vector>

#include "codegen/source.hpp"
#include "codegen/user/tokens.hpp"

namespace headrace::codegen::user {

/// A user's file as the build embedded it.
struct EmbeddedFile {
  std::string path;
  std::string text;
  /// From the spelling of an include, such as `<a/b.hpp>`, to an index among the files.
  std::map<std::string, std::size_t, std::less<>> includes;
};

/// A user's file made ready to compile, and what is known of it.
struct Header {
  std::string path;
  /// Of the text alone: copies of one header agree.
  std::size_t digest = 0;
  /// Under a flat name. Its includes are redirected, and its errors show `path`.
  SourceFile file;
  /// Indices among the files.
  std::vector<std::size_t> includes;
  Names standard_headers;
  Names types;
  Names values;
  Names macros;
  /// Every identifier in it.
  Names words;
  /// Whether a macro of its opens a namespace or defines a type, which hides names from `types`.
  bool macros_declare = false;
  /// Whether it pastes tokens, which hides names from `words`.
  bool pastes = false;
  bool includes_stage_api = false;
};

Header prepare_header(const std::vector<EmbeddedFile>& files, std::size_t index);

}  // namespace headrace::codegen::user
