#include "tune/trial_buffers.hpp"

#include <algorithm>
#include <numeric>

#include "graph/fail.hpp"
#include "tune/difference.hpp"

namespace headrace::tuning {
namespace {

constexpr std::int64_t kBlockAlignment = 256;
constexpr std::size_t kPoisonSeedBytes = std::size_t{1} << 16;
constexpr std::byte kPoisonByte{0xFF};

}  // namespace

TrialBuffers::TrialBuffers(device::Backend& backend, std::span<const graph::Port> ports,
                           const Bindings& given, std::span<const transfer::Array> arrays) {
  const auto view_at = [&](std::size_t index) {
    return internals(std::ranges::find(given, ports[index].name, &Binding::name)->view);
  };
  for (std::size_t index = 0; index < ports.size(); ++index) {
    const transfer::Array& array = arrays[index];
    const auto location = array.empty() ? device::Location::host : backend.locate(array.data);
    if (location == device::Location::other_device)
      fail("'{}' is in the memory of another device than {}", ports[index].name, backend.name());
    members_.push_back({array, location == device::Location::host, 0});
  }

  std::vector<std::size_t> order(ports.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t index) {
    return std::pair(members_[index].staged, arrays[index].addresses().begin);
  });
  for (const std::size_t index : order) {
    members_[index].offset =
        place(ports[index].name, scalar_of(*view_at(index).type), members_[index]);
  }

  memory_ = backend.allocate(bytes_, Memory::device);
  for (std::size_t index = 0; index < ports.size(); ++index) {
    detail::ViewData view = view_at(index);
    view.data = data() + members_[index].offset;
    if (members_[index].staged) view.strides = detail::dense_strides(view.extents, view.type->size);
    bindings_.push_back({ports[index].name, View(view)});
  }
}

/// Takes the members in the order of their addresses, and returns this one's offset.
std::size_t TrialBuffers::place(const std::string& name, const graph::Type& scalar,
                                const Member& member) {
  const graph::Interval addresses = member.staged ? graph::Interval{} : member.original.addresses();
  if (member.staged || blocks_.empty() || addresses.begin >= blocks_.back().addresses.end) {
    const std::int64_t offset =
        graph::round_up(static_cast<std::int64_t>(bytes_), kBlockAlignment) +
        addresses.begin % kBlockAlignment;
    blocks_.push_back({name, &scalar, addresses, static_cast<std::size_t>(offset), 0});
  }
  Block& block = blocks_.back();
  if (block.scalar != nullptr && !graph::same_type(*block.scalar, scalar)) block.scalar = nullptr;
  block.addresses.end = std::max(block.addresses.end, addresses.end);
  block.bytes = member.staged ? member.original.bytes() : block.addresses.size();
  bytes_ = block.offset + block.bytes;
  if (member.staged) return block.offset;
  return block.offset +
         (reinterpret_cast<std::intptr_t>(member.original.data) - block.addresses.begin);
}

void TrialBuffers::copy_in(device::Queue& queue) const {
  for (const Block& block : blocks_) {
    queue.copy(data() + block.offset, reinterpret_cast<const void*>(block.addresses.begin),
               block.addresses.size());
  }
  for (const Member& member : members_) {
    if (!member.staged) continue;
    std::vector<std::byte> dense;
    dense.reserve(member.original.bytes());
    transfer::for_each_run(member.original, [&](const std::byte* run, std::size_t bytes) {
      dense.insert(dense.end(), run, run + bytes);
    });
    queue.copy(data() + member.offset, dense.data(), dense.size());
    queue.record()->wait();
  }
  queue.record()->wait();
}

void TrialBuffers::poison(device::Queue& queue) const {
  const std::vector<std::byte> seed(std::min(bytes_, kPoisonSeedBytes), kPoisonByte);
  queue.copy(data(), seed.data(), seed.size());
  for (std::size_t filled = seed.size(); filled < bytes_; filled *= 2)
    queue.copy(data() + filled, data(), std::min(filled, bytes_ - filled));
  queue.record()->wait();
}

void TrialBuffers::download(device::Queue& queue, std::byte* host) const {
  queue.copy(host, data(), bytes_);
  queue.record()->wait();
}

}  // namespace headrace::tuning
