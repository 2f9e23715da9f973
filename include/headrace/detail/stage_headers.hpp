// What the CMake function headrace_stages tells the library.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <string_view>

#define HEADRACE_DETAIL_QUOTE(...) #__VA_ARGS__
#define HEADRACE_DETAIL_VALUE_OF(macro) HEADRACE_DETAIL_QUOTE(macro)

namespace headrace::detail {

/// Makes stage headers known to the library for as long as it lives. It copies what it is given.
class StageHeaders {
 public:
  struct Include {
    std::string_view spelling;  // with its quotes or angle brackets
    std::size_t file;
  };
  struct File {
    std::string_view path;
    std::string_view text;
    std::initializer_list<Include> includes;
  };
  struct Definition {
    std::string_view name;
    std::string_view value;
  };

  /// The first `listed` files are those the user named; the rest are what they include.
  StageHeaders(std::size_t listed, std::initializer_list<File> files,
               std::initializer_list<Definition> definitions);
  ~StageHeaders();
  StageHeaders(const StageHeaders&) = delete;
  StageHeaders& operator=(const StageHeaders&) = delete;
};

}  // namespace headrace::detail
