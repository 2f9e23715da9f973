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

}  // namespace headrace::codegen
