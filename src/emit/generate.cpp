// Puts groups into kernels.
#include "emit/generate.hpp"

#include <algorithm>

#include "emit/function.hpp"
#include "plan/kind.hpp"

namespace headrace::emit {
namespace {

/// Returns the number of the group's namespace, which has its `Arguments` and a `Runner`.
int add_piece(Module& module, const graph::Graph& graph, const Piece& piece) {
  Unit unit(module, graph, *piece.fused, piece.aligned);
  Function f(unit);
  write_runner(f, std::bind_front(&plan::KernelKind::write, piece.fused->layout.kind));
  return module.add_group(
      fmt::format("using Arguments = kernels::Arguments<{}, {}>;\n{}\n"
                  "struct Runner {{\n  using Given = Arguments;\n"
                  "  static void run(const Arguments& arguments, {}) {{\n{}  }}\n}};\n",
                  piece.fused->group.ports.size(), unit.arguments.value_bytes(), unit.definitions(),
                  kRunnerParameters, f.print(2)));
}

std::vector<int> add_pieces(Module& module, const graph::Graph& graph,
                            std::span<const Piece> pieces) {
  std::vector<int> numbers;
  numbers.reserve(pieces.size());
  for (const Piece& piece : pieces) numbers.push_back(add_piece(module, graph, piece));
  return numbers;
}

/// Names a kernel of codegen/kernels that takes the runners of all the groups.
std::string joint_kernel(const Module& module, const std::string& head) {
  std::string text = fmt::format("namespace headrace::kernels {{\nusing Kernel = {}", head);
  for (int group = 0; group < module.group_count(); ++group)
    text += fmt::format(", group{}::Runner", group);
  return text + ">;\n}\n";
}

constexpr const char* kCpuEntry =
    R"(extern "C" void headrace_kernel(const void* given, long block, long blocks, void* scratch) {
  const auto& arguments = *static_cast<const ::headrace::kernels::group0::Arguments*>(given);
  ::headrace::kernels::group0::Runner::run(
      arguments, arguments.header.box, {unsigned(block), unsigned(blocks)}, static_cast<char*>(scratch));
}
)";

constexpr const char* kGpuEntry = R"(HEADRACE_KERNEL(::headrace::kernels::group0::Arguments, {}) {{
  namespace simt = ::headrace::simt;
  ::headrace::kernels::begin_trace(arguments.header.trace);
  ::headrace::kernels::group0::Runner::run(
      arguments, arguments.header.box, {{simt::block_index(), simt::block_count()}}, simt::shared_memory());
  ::headrace::kernels::end_trace(arguments.header.trace);
}}
)";

constexpr const char* kJointEntry =
    R"(HEADRACE_KERNEL(::headrace::kernels::Kernel::Arguments, {}) {{
  ::headrace::kernels::Kernel::run(arguments);
}}
)";

}  // namespace

codegen::Source generate(const graph::Graph& graph, const Piece& piece, plan::Target target,
                         bool exact) {
  Module module(target, Host::own_kernel, piece.fused->layout.threads);
  add_piece(module, graph, piece);
  return module.finish(
      target == plan::Target::cpu ? kCpuEntry : fmt::format(kGpuEntry, module.threads), exact);
}

Chain generate_chain(const graph::Graph& graph, std::span<const Piece> pieces, bool exact) {
  Chain chain;
  for (const Piece& piece : pieces) {
    chain.threads = std::max(chain.threads, piece.fused->layout.threads);
    chain.scratch_bytes = std::max(chain.scratch_bytes, piece.fused->layout.scratch_bytes);
  }
  chain.scratch_bytes += kernels::ChainArguments::kBytes;
  Module module(plan::Target::gpu, Host::chain, chain.threads);
  module.include("gpu_chain");
  chain.numbers = add_pieces(module, graph, pieces);
  chain.source = module.finish(joint_kernel(module, fmt::format("GpuChain<{}", chain.threads)) +
                                   fmt::format(kJointEntry, chain.threads),
                               exact);
  return chain;
}

Persistent generate_persistent(const graph::Graph& graph, std::span<const Piece> pieces,
                               const PersistentShape& shape, bool exact) {
  Module module(plan::Target::gpu, Host::part, shape.threads);
  module.include("gpu_persistent");
  Persistent kernel{.numbers = add_pieces(module, graph, pieces)};
  const std::string bounds = shape.blocks > 0 ? fmt::format("{}, {}", shape.threads, shape.blocks)
                                              : std::to_string(shape.threads);
  kernel.source = module.finish(
      joint_kernel(module,
                   fmt::format("GpuPersistent<{}, {}", shape.threads, shape.carried_bytes)) +
          fmt::format(kJointEntry, bounds),
      exact);
  return kernel;
}

}  // namespace headrace::emit
