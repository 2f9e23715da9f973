#include "execute/loop_kernel.hpp"

#include <algorithm>
#include <cstring>
#include <set>

#include "codegen/user/tokens.hpp"
#include "graph/fail.hpp"
#include "graph/limits.hpp"
#include "graph/region.hpp"
#include "graph/types.hpp"

namespace headrace::execute {
namespace {

using codegen::LoopSignature;

/// With the ports, this stays within what CUDA lets a launch pass.
constexpr std::size_t kMostLoopValueBytes = 16 << 10;
constexpr std::size_t kMostLoopTextBytes = 16 << 20;
constexpr double kMostIterations = 0x1p60;
constexpr std::int64_t kMostLoopBlocks = 1 << 30;
constexpr std::int64_t kLoopBlocksPerCore = 8;

static_assert(sizeof(kernels::LoopAlarm::spare) >= graph::kMaxElementBytes);

void require_iterations(IndexRange range, const LoopText& text) {
  if (text.inner.size() >= kernels::kLoopIndices) {
    fail("chunked loop: there are {} inner indices; the limit is {}", text.inner.size(),
         kernels::kLoopIndices - 1);
  }
  auto total = static_cast<double>(std::max<std::int64_t>(range.end - range.begin, 1));
  for (const auto& [name, inner] : text.inner) {
    total *= std::max(static_cast<double>(inner.end) - static_cast<double>(inner.begin), 1.0);
    if (total > kMostIterations)
      fail("chunked loop: with the index '{}' there are more than 2^60 iterations", name);
  }
}

LoopSignature signature_of(const LoopArrays& arrays, const LoopText& text) {
  std::set<std::string> names;
  const auto declared = [&](const std::string& name) {
    if (name.empty() || !codegen::user::is_word(name) ||
        codegen::user::lex(name).code != codegen::user::Tokens{name}) {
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
  LoopSignature loop{
      {declared(text.index)}, {}, {}, text.declarations, text.body, text.exact, text.checked};
  for (const LoopIndex& index : text.inner) loop.indices.push_back(declared(index.name));
  for (const LoopArray& array : arrays) {
    const detail::LoopArraySpec& spec = internals(array);
    loop.arrays.push_back({typed(spec.name, *spec.view.type, graph::kMaxElementBytes),
                           static_cast<int>(spec.view.extents.size()),
                           spec.axis.value_or(kernels::kNone), spec.periodic, spec.out});
  }
  for (const Argument& value : text.arguments)
    loop.values.push_back(typed(value.name(), *internals(value).type, graph::kMaxFunctorBytes));
  return loop;
}

/// With room in front for what each chunk sets.
std::vector<std::byte> loop_arguments(std::size_t arrays, const Arguments& values) {
  const std::size_t front = sizeof(kernels::LoopSpace) + (arrays + 1) * sizeof(kernels::LoopPort);
  std::vector<std::byte> bytes(front);
  const auto align = [&](std::int64_t unit) {
    bytes.resize(graph::round_up(std::ssize(bytes), unit));
  };
  for (const Argument& argument : values) {
    const detail::Value& value = internals(argument);
    align(static_cast<std::int64_t>(value.type->alignment));
    bytes.insert(bytes.end(), value.bytes.begin(), value.bytes.end());
    if (bytes.size() - front > kMostLoopValueBytes)
      fail("chunked loop: the arguments are over the limit of {} bytes", kMostLoopValueBytes);
  }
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

}  // namespace

LoopKernel::LoopKernel(device::Backend& backend, LoopKernels& known, IndexRange range,
                       const LoopArrays& arrays, const LoopText& text)
    : machine_(backend.machine()),
      arrays_(arrays),
      text_(text),
      arguments_(loop_arguments(arrays.size(), text.arguments)) {
  require_iterations(range, text);
  const LoopSignature signature = signature_of(arrays, text);
  auto found = known.find(signature);
  if (found == known.end()) {
    const codegen::Source source = generate_loop(signature, machine_.target);
    found = known.emplace(signature, backend.compile({&source, 1}).front()).first;
  }
  kernel_ = found->second.get();
}

LoopArray LoopKernel::alarm() { return copy_both("checked mode", view(&alarm_, {})); }

void LoopKernel::launch(device::Queue& queue, IndexRange chunk,
                        std::span<const detail::LoopWindow> windows) {
  kernels::LoopSpace space{1, {}, {}};
  for (std::size_t level = 0; level <= text_.inner.size(); ++level) {
    const IndexRange range = level == 0 ? chunk : text_.inner[level - 1].range;
    if (range.end <= range.begin) return;
    space.begin[level] = range.begin;
    space.count[level] = range.end - range.begin;
    space.total *= space.count[level];
  }
  std::memcpy(arguments_.data(), &space, sizeof(space));
  for (std::size_t number = 0; number < windows.size(); ++number) {
    const kernels::LoopPort port = port_for(windows[number]);
    std::memcpy(&arguments_[sizeof(space) + number * sizeof(port)], &port, sizeof(port));
  }
  const std::int64_t blocks =
      machine_.target == plan::Target::gpu
          ? std::min(graph::ceil_div(space.total, kernels::kLoopThreads), kMostLoopBlocks)
          : std::min(space.total, kLoopBlocksPerCore * machine_.cores);
  queue.launch({kernel_, blocks, kernels::kLoopThreads, 0, arguments_});
}

void LoopKernel::require_no_fault() const {
  if (alarm_.fault == 0) return;
  const auto [number, axis, beyond_shadow, place] = kernels::LoopFault::unpacked(alarm_.fault);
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

}  // namespace headrace::execute
