#include "usercode/embedded.hpp"

#include <string>
#include <string_view>

namespace headrace::usercode {

using namespace std::string_view_literals;

const std::vector<codegen::SourceFile>& prelude_headers() {
  static const std::vector<codegen::SourceFile> files{
#include "embedded/prelude.inc"
  };
  return files;
}

const std::vector<codegen::SourceFile>& guard_headers() {
  static const std::vector<codegen::SourceFile> files{
#include "embedded/guards.inc"
  };
  return files;
}

const std::vector<codegen::SourceFile>& stage_api_headers() {
  static const std::vector<codegen::SourceFile> files{
#include "embedded/numbers.inc"
#include "embedded/operators.inc"
  };
  return files;
}

}  // namespace headrace::usercode
