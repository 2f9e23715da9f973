// Small kernels, and the steps of running one.
#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

#include <headrace/buffer.hpp>
#include <headrace/error.hpp>

#include "codegen/embedded.hpp"
#include "device/backend.hpp"
#include "support/throws.hpp"

namespace headrace::test {

struct Arguments {
  unsigned* data;
  unsigned value;
  unsigned unused = 0;
};

inline constexpr const char* kArgumentsText =
    "struct Arguments { unsigned* data; unsigned value; unsigned unused; };\n";

/// The body sees `data`, `value`, `block`, `blocks` and `scratch`.
inline codegen::Source cpu_source(const std::string& body) {
  codegen::Source source;
  source.text = kArgumentsText + std::string(R"(
extern "C" void headrace_kernel(const void* arguments, long block, long blocks, void* memory) {
  auto [data, value, unused] = *static_cast<const Arguments*>(arguments);
  auto* scratch = static_cast<unsigned*>(memory);
)") + body + "\n}\n";
  return source;
}

/// The body sees the same, `thread`, and all of `simt`.
inline codegen::Source simt_source(const std::string& body, int max_threads = 1024) {
  codegen::Source source;
  source.headers = codegen::kernel_headers();
  source.text = "#include \"codegen/kernels/simt.hpp\"\n" + std::string(kArgumentsText) +
                "HEADRACE_KERNEL(Arguments, " + std::to_string(max_threads) + R"() {
  using namespace headrace::simt;
  await_earlier_launch();
  auto [data, value, unused] = arguments;
  const unsigned thread = thread_index(), block = block_index(), blocks = block_count();
  auto* scratch = reinterpret_cast<unsigned*>(shared_memory());
)" + body + "\n}\n";
  return source;
}

inline std::shared_ptr<const device::Kernel> compile_one(const Device& device,
                                                         const codegen::Source& source) {
  return internals(device)->compile({&source, 1}).at(0);
}

struct Geometry {
  std::int64_t blocks = 1;
  int threads = 1;
  std::size_t scratch_bytes = 0;
};

inline void launch(device::Queue& queue, const device::Kernel& kernel, const Geometry& geometry,
                   const Arguments& arguments) {
  queue.launch({&kernel, geometry.blocks, geometry.threads, geometry.scratch_bytes,
                std::as_bytes(std::span(&arguments, 1))});
}

inline Buffer<unsigned> zeros(const Device& device, std::size_t size) {
  Buffer<unsigned> buffer(device, size);
  buffer.copy_from(std::vector<unsigned>(size));
  return buffer;
}

inline std::vector<unsigned> download(const Buffer<unsigned>& buffer) {
  std::vector<unsigned> host(buffer.size());
  buffer.copy_to(host);
  return host;
}

/// `data` after one launch on `size` zeros.
inline std::vector<unsigned> run_once(const Device& device, const codegen::Source& source,
                                      const Geometry& geometry, std::size_t size,
                                      unsigned value = 0) {
  Buffer<unsigned> buffer = zeros(device, size);
  const auto queue = internals(device)->make_queue();
  launch(*queue, *compile_one(device, source), geometry, {buffer.data(), value});
  queue->record()->wait();
  return download(buffer);
}

}  // namespace headrace::test
