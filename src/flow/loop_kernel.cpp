#include "flow/loop_kernel.hpp"

#include <algorithm>
#include <cstring>
#include <set>

#include "graph/fail.hpp"
#include "graph/limits.hpp"
#include "graph/region.hpp"
#include "graph/types.hpp"
#include "usercode/tokens.hpp"

namespace headrace::flow {
namespace {

/// With the ports, this stays within what CUDA lets a launch pass.
constexpr std::size_t kMostLoopValueBytes = 16 << 10;
constexpr std::size_t kMostLoopTextBytes = 16 << 20;
constexpr double kMostIterations = 0x1p60;
constexpr std::int64_t kMostLoopBlocks = 1 << 30;
constexpr std::int64_t kLoopBlocksPerCore = 8;
/// With reductions, each block leaves a share. These fill a multiprocessor.
constexpr std::int64_t kReducingBlocksPerCore = 16;
/// One for each thread of a block fits in shared memory.
constexpr std::size_t kMostTotalBytes = 256;
constexpr std::size_t kSharesPartOfLimit = 16;

static_assert(sizeof(kernels::LoopErrorFlag::spare) >= graph::kMaxElementBytes);

void require_iterations(IndexRange range, const LoopText& text, std::span<const IndexRange> phase) {
  if (text.inner.size() >= kernels::kLoopIndices) {
    fail("chunked loop: there are {} inner indices; the limit is {}", text.inner.size(),
         kernels::kLoopIndices - 1);
  }
  auto total = static_cast<double>(std::max<std::int64_t>(range.end - range.begin, 1));
  for (std::size_t level = 0; level < phase.size(); ++level) {
    const IndexRange inner = phase[level];
    total *= std::max(static_cast<double>(inner.end) - static_cast<double>(inner.begin), 1.0);
    if (total > kMostIterations)
      fail("chunked loop: with the index '{}' there are more than 2^60 iterations",
           text.inner[level].name);
  }
}

LoopSignature signature_of(const LoopArrays& arrays, const LoopText& text,
                           const LoopAnalysis& analysis) {
  std::set<std::string> names;
  const auto declared = [&](const std::string& name) {
    if (name.empty() || !usercode::is_word(name) ||
        usercode::lex(name).code != usercode::Tokens{name}) {
      fail("chunked loop: the text cannot use '{}' as a name; it is not an identifier", name);
    }
    if (!names.insert(name).second) fail("chunked loop: the name '{}' is used twice", name);
    return name;
  };
  const auto typed = [&](const std::string& name, const graph::Type& type, std::size_t most) {
    graph::require_portable(type, most, fmt::format("chunked loop: '{}'", name));
    return LoopSignature::Value{declared(name), graph::type_name(type), type.size, type.alignment};
  };

  if (text.declarations.size() + text.body.size() > kMostLoopTextBytes)
    fail("chunked loop: the text is over the limit of {} MiB", kMostLoopTextBytes >> 20U);
  LoopSignature loop{{declared(text.index)}, {},        {},         {},
                     text.declarations,      text.body, text.exact, analysis.indices_wrap};
  for (const LoopIndex& index : text.inner) loop.indices.push_back(declared(index.name));
  for (const LoopArray& array : arrays) {
    const detail::LoopArraySpec& spec = internals(array);
    const bool proven = (analysis.proven >> loop.arrays.size()) % 2 == 1;
    loop.arrays.push_back({typed(spec.name, *spec.view.type, graph::kMaxElementBytes),
                           static_cast<int>(spec.view.extents.size()),
                           spec.axis.value_or(kernels::kNone), spec.periodic, spec.out,
                           text.checked && !proven, graph::bool_bytes(*spec.view.type)});
  }
  for (const Argument& value : text.arguments)
    loop.values.push_back(typed(value.name(), *internals(value).type, graph::kMaxFunctorBytes));
  for (const LoopReduction& reduction : text.reductions) {
    const auto& [name, combine, total] = internals(reduction);
    const LoopSignature::Value sum = typed(name, *total.type, kMostTotalBytes);
    names.erase(name);
    loop.reductions.push_back({sum, typed(name, *combine.type, graph::kMaxFunctorBytes)});
  }
  return loop;
}

/// With room in front for what each chunk sets.
std::vector<std::byte> loop_arguments(std::size_t arrays, const LoopText& text) {
  const std::size_t ports = arrays + 2 * text.reductions.size() + 1;
  const std::size_t front = sizeof(kernels::LoopSpace) + ports * sizeof(kernels::LoopPort);
  std::vector<std::byte> bytes(front);
  const auto align = [&](std::int64_t unit) {
    bytes.resize(graph::round_up(std::ssize(bytes), unit));
  };
  const auto add = [&](const detail::Value& value) {
    align(static_cast<std::int64_t>(value.type->alignment));
    bytes.insert(bytes.end(), value.bytes.begin(), value.bytes.end());
    if (bytes.size() - front > kMostLoopValueBytes)
      fail("chunked loop: the arguments are over the limit of {} bytes", kMostLoopValueBytes);
  };
  for (const Argument& argument : text.arguments) add(internals(argument));
  for (const LoopReduction& reduction : text.reductions) add(internals(reduction).combine);
  align(graph::kMaxAlignment);
  return bytes;
}

IndexRange allowed_indices(const detail::LoopArraySpec& array, std::size_t axis) {
  if (array.view.extents.size() == 0) return {0, 1};
  return array.box ? (*array.box)[axis] : IndexRange(0, array.view.extents[axis]);
}

kernels::LoopPort port_for(const detail::LoopWindow& window) {
  const detail::LoopArraySpec& array = *window.array;
  kernels::LoopPort port{};
  port.data = window.view.data;
  if (array.axis) {
    port.first = window.rows.begin;
    port.period = array.view.extents[*array.axis];
    port.low = array.shadow.low;
    port.high = array.shadow.high;
  }
  for (std::size_t axis = 0; axis < window.view.extents.size(); ++axis) {
    const IndexRange allowed = allowed_indices(array, axis);
    port.held[axis] = window.view.extents[axis];
    port.begin[axis] = allowed.begin;
    port.end[axis] = allowed.end;
  }
  return port;
}

std::int64_t most_blocks_for(const plan::Machine& machine, const LoopText& text,
                             std::optional<std::size_t> memory_limit) {
  if (machine.target != plan::Target::gpu) return kLoopBlocksPerCore * machine.cores;
  if (text.reductions.empty()) return kMostLoopBlocks;
  std::size_t bytes = 0;
  for (const LoopReduction& reduction : text.reductions)
    bytes += internals(reduction).total.type->size;
  const std::size_t fitting = memory_limit.value_or(SIZE_MAX) / kSharesPartOfLimit / bytes;
  return std::clamp<std::int64_t>(fitting, 1, kReducingBlocksPerCore * machine.cores);
}

}  // namespace

LoopArrays with_totals(LoopArrays arrays, const LoopText& text) {
  for (const LoopReduction& reduction : text.reductions)
    arrays.push_back(copy_both(internals(reduction).name, View(internals(reduction).total)));
  return arrays;
}

LoopKernel::LoopKernel(device::Backend& backend, LoopKernels& known, IndexRange range,
                       const LoopArrays& arrays, const LoopText& text, const LoopAnalysis& analysis,
                       std::optional<std::size_t> memory_limit)
    : machine_(backend.machine()),
      arrays_(arrays),
      text_(text),
      phases_(analysis.phases),
      arguments_(loop_arguments(arrays.size(), text)),
      most_blocks_(most_blocks_for(machine_, text, memory_limit)) {
  if (phases_.empty()) {
    std::ranges::transform(text.inner, std::back_inserter(phases_.emplace_back()),
                           &LoopIndex::range);
  }
  for (const std::vector<IndexRange>& phase : phases_) require_iterations(range, text, phase);
  const LoopSignature signature = signature_of(arrays, text, analysis);
  auto found = known.find(signature);
  if (found == known.end()) {
    const codegen::Source source = generate_loop(signature, machine_.target);
    found = known.emplace(signature, backend.compile({&source, 1}).front()).first;
  }
  kernel_ = found->second.get();
}

LoopArrays LoopKernel::own_arrays() {
  LoopArrays own;
  for (const LoopReduction& reduction : text_.reductions) {
    const detail::Type* type = internals(reduction).total.type;
    largest_total_ = std::max(largest_total_, type->size);
    const View shares({shares_.emplace_back(most_blocks_ * type->size).data(), type,
                       Shape(most_blocks_), Shape(type->size), true});
    own.push_back(copy_out("shares", shares).only({{0, 0}}));
  }
  if (text_.checked) own.push_back(copy_both("alarm", view(&error_flag_, {})));
  return own;
}

void LoopKernel::launch(device::Queue& queue, IndexRange chunk,
                        std::span<const detail::LoopWindow> windows) {
  for (std::size_t number = 0; number < windows.size(); ++number) {
    const kernels::LoopPort port = port_for(windows[number]);
    std::memcpy(&arguments_[sizeof(kernels::LoopSpace) + number * sizeof(port)], &port,
                sizeof(port));
  }
  const std::int64_t at_once = text_.ordered ? 1 : chunk.end - chunk.begin;
  for (std::int64_t first = chunk.begin; first < chunk.end; first += at_once) {
    for (const std::vector<IndexRange>& inner : phases_)
      launch_at_once(queue, {first, first + at_once}, inner);
  }
}

void LoopKernel::launch_at_once(device::Queue& queue, IndexRange chunk,
                                std::span<const IndexRange> inner) {
  kernels::LoopSpace space{1, 0, {}, {}};
  for (std::size_t level = 0; level <= inner.size(); ++level) {
    const IndexRange range = level == 0 ? chunk : inner[level - 1];
    if (range.end <= range.begin) return;
    space.begin[level] = range.begin;
    space.count[level] = range.end - range.begin;
    space.total *= space.count[level];
  }
  const bool gpu = machine_.target == plan::Target::gpu;
  const std::size_t scratch = gpu ? largest_total_ * kernels::kLoopThreads : 0;
  const auto start = [&](std::int64_t blocks) {
    std::memcpy(arguments_.data(), &space, sizeof(space));
    queue.launch({kernel_, blocks, kernels::kLoopThreads, scratch, arguments_});
  };
  const std::int64_t blocks =
      std::min(graph::ceil_div(space.total, gpu ? kernels::kLoopThreads : 1), most_blocks_);
  start(blocks);
  if (text_.reductions.empty()) return;
  space.total = 0;
  space.shares = blocks;
  start(1);
}

void LoopKernel::require_no_fault() const {
  if (error_flag_.fault == 0) return;
  const auto [number, axis, beyond_shadow, place] = kernels::LoopFault::unpacked(error_flag_.fault);
  const detail::LoopArraySpec& array = internals(arrays_[number]);
  if (beyond_shadow) {
    fail(
        "chunked loop: the body touches '{}' at offset {} along axis {}, but its shadow is {} to "
        "{}",
        array.name, place, axis, array.shadow.low, array.shadow.high);
  }
  const IndexRange allowed = allowed_indices(array, axis);
  fail("chunked loop: the body touches '{}' at index {} along axis {}, but may touch only {} to {}",
       array.name, place, axis, allowed.begin, allowed.end - 1);
}

}  // namespace headrace::flow
