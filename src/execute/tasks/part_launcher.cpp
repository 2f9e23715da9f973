#include "execute/tasks/part_launcher.hpp"

#include <algorithm>
#include <cstring>

#include "execute/error_flags.hpp"
#include "execute/tasks/stalls.hpp"
#include "graph/fail.hpp"

namespace headrace::execute {

/// Kernels write to its pinned record only after a stall, so a sound run pays no copy for it.
class StallEvent final : public device::Event {
 public:
  explicit StallEvent(device::Backend& backend)
      : pinned_(backend.allocate(sizeof(kernels::Stall), Memory::pinned)) {}

  kernels::Stall* record() const { return static_cast<kernels::Stall*>(pinned_.get()); }

  void wait() const override {
    done->wait();
    const kernels::Stall stall = *record();
    if (stall.part == 0) return;
    const PreparedPart& part = *parts.at(stall.part - 1);
    std::string task = "its blocks wait for each other";
    if (stall.node != graph::kNone) {
      task = fmt::format(
          "{}, in frame {} and step {}, {}", part.describe(stall.node), stall.frame, stall.step,
          stall.awaited == graph::kNone ? "has not ended"
                                        : "waits for " + part.describe(stall.awaited));
    }
    fail("part {} of the plan stalled, as no task ended for its \"timeout_ms\" of {}: {}",
         stall.part, part.settings.timeout_ms, task);
  }
  bool reached() const override { return done->reached(); }

  PreparedParts parts;
  std::shared_ptr<device::Event> done;

 private:
  std::shared_ptr<void> pinned_;
};

bool may_report(const device::Event& end) {
  return dynamic_cast<const StallEvent*>(&end) != nullptr ||
         dynamic_cast<const FlaggedEvent*>(&end) != nullptr;
}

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
  kernels = kernels.last(parts.size());
  bool changed = residences_.size() != parts.size();
  for (std::size_t index = 0; index < parts.size() && !changed; ++index)
    changed = residences_[index].image != parts[index]->image(*kernels[index]);
  if (changed) {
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
  if (parts.empty()) return;
  // An event that the caller still holds keeps its record.
  const auto unheld =
      std::ranges::find(stalls_, 1, [](const auto& event) { return event.use_count(); });
  if (unheld != stalls_.end()) {
    std::iter_swap(unheld, stalls_.end() - 1);
  } else {
    stalls_.push_back(std::make_shared<StallEvent>(backend));
  }
  *stalls_.back()->record() = {};
  stalls_.back()->parts = prepared.parts;
  stalls_.back()->done.reset();
}

device::Launch PartLauncher::launch_of(const PreparedPart& part, const PartCall& call,
                                       kernels::TraceRecord* trace, device::Queue& queue) {
  Residence& residence = residences_[part.number - 1];
  kernels::PartLaunch launch = residence.image->launch;
  const auto place = [&]<class... T>(T*&... offset) {
    const auto base = reinterpret_cast<std::uintptr_t>(residence.memory.get());
    ((offset = reinterpret_cast<T*>(base + reinterpret_cast<std::uintptr_t>(offset))), ...);
  };
  place(launch.nodes, launch.edges, launch.tasks, launch.pools, launch.members, launch.control,
        launch.ends, launch.states, launch.cells, launch.exchange_counts, launch.exchange_words);
  launch.stall = stalls_.back()->record();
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

bool PartLauncher::stalled() const {
  return !residences_.empty() && stalls_.back()->record()->part != 0;
}

std::shared_ptr<device::Event> PartLauncher::watch(std::shared_ptr<device::Event> done) {
  if (residences_.empty()) return done;
  stalls_.back()->done = std::move(done);
  return stalls_.back();
}

}  // namespace headrace::execute
