#include "execute/tasks/part_launcher.hpp"

#include <algorithm>
#include <cstring>

namespace headrace::execute {

std::int64_t PartLauncher::bytes_for(const Prepared& prepared,
                                     std::span<const device::Kernel* const> kernels) {
  std::int64_t bytes = 0;
  for (const auto& part : prepared.gpu_parts())
    bytes += std::ssize(part->image(*kernels[prepared.part_kernel(part->number - 1)])->bytes);
  return bytes;
}

void PartLauncher::reserve(const Prepared& prepared, std::span<const device::Kernel* const> kernels,
                           device::Backend& backend, device::Queue& queue) {
  const auto parts = prepared.gpu_parts();
  kernels = kernels.subspan(prepared.part_kernel(0), parts.size());
  bool changed = residences_.size() != parts.size();
  for (std::size_t index = 0; index < parts.size() && !changed; ++index)
    changed = residences_[index].image != parts[index]->image(*kernels[index]);
  if (!changed) return;
  queue.record()->wait();
  residences_.assign(parts.size(), {});
  for (std::size_t index = 0; index < parts.size(); ++index) {
    const auto image = parts[index]->image(*kernels[index]);
    Residence& residence = residences_[index];
    residence.kernel = kernels[index];
    residence.memory = backend.allocate(image->bytes.size(), Memory::device);
    queue.copy(residence.memory.get(), image->bytes.data(), image->bytes.size());
    residence.image = image;
  }
}

device::Launch PartLauncher::launch_of(const PreparedPart& part, const PartCall& call,
                                       kernels::Stall* stall, kernels::TraceRecord* trace,
                                       device::Queue& queue) {
  Residence& residence = residences_[part.number - 1];
  kernels::PartLaunch launch = residence.image->launch;
  const auto place = [&]<class... T>(T*&... offset) {
    const auto base = reinterpret_cast<std::uintptr_t>(residence.memory.get());
    ((offset = reinterpret_cast<T*>(base + reinterpret_cast<std::uintptr_t>(offset))), ...);
  };
  place(launch.nodes, launch.edges, launch.tasks, launch.pools, launch.members, launch.control,
        launch.ends, launch.states, launch.cells, launch.exchange_counts, launch.exchange_words);
  launch.stall = stall;
  launch.trace = trace;
  launch.events = call.count_events(part.tasks);
  launch.rounds = call.rounds;

  bytes_.assign(sizeof(launch) + part.carried_bytes, std::byte{0});
  if (launch.arguments == nullptr) {
    std::ranges::copy(call.arguments, bytes_.begin() + sizeof(launch));
  } else {
    place(launch.arguments);
    if (residence.arguments != call.arguments) {
      if (residence.copied) residence.copied->wait();
      residence.arguments = call.arguments;
      queue.copy(const_cast<char*>(launch.arguments), residence.arguments.data(),
                 residence.arguments.size());
      residence.copied = queue.record();
    }
  }
  std::memcpy(bytes_.data(), &launch, sizeof(launch));
  return {.kernel = residence.kernel,
          .blocks = residence.image->blocks,
          .threads = part.tasks.threads,
          .scratch_bytes = part.shared_bytes,
          .arguments = bytes_,
          .cooperative = true};
}

}  // namespace headrace::execute
