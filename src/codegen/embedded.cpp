#include "codegen/embedded.hpp"

#include <string>
#include <string_view>

namespace headrace::codegen {

using namespace std::string_view_literals;

const std::vector<SourceFile>& kernel_headers() {
  static const std::vector<SourceFile> files{
#include "embedded/kernels.inc"
  };
  return files;
}

const std::vector<SourceFile>& prelude_headers() {
  static const std::vector<SourceFile> files{
#include "embedded/prelude.inc"
  };
  return files;
}

const std::vector<SourceFile>& guard_headers() {
  static const std::vector<SourceFile> files{
#include "embedded/guards.inc"
  };
  return files;
}

const std::vector<SourceFile>& stage_api_headers() {
  static const std::vector<SourceFile> files{
#include "embedded/numbers.inc"
#include "embedded/operators.inc"
  };
  return files;
}

}  // namespace headrace::codegen
