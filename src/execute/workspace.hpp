// What one run at a time uses: a queue, device memory, and room for its bookkeeping.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "execute/dispatch.hpp"
#include "execute/error_flags.hpp"
#include "execute/transfer_strategy.hpp"
#include "transfer/engine.hpp"

namespace headrace::execute {

class Workspace {
 public:
  Workspace(const std::shared_ptr<const graph::Graph>& graph, device::Backend& backend,
            std::optional<std::size_t> memory_limit = {}, device::Timeline* timeline = nullptr);

  /// Decides, for the arrays of `call`, which ones kernels cannot use where they are.
  void locate_arrays();
  /// The kernels that `call` needs, by kernel spec. With no arrays located, those for dense ones.
  const std::vector<Variant>& choose_variants(const Prepared& prepared);
  /// Chooses the run's course, and takes its memory. Nothing has been written yet.
  void reserve(const std::shared_ptr<const Prepared>& prepared);
  std::shared_ptr<device::Event> submit(const Prepared& prepared);

  device::Queue& queue() { return engine_.queue(); }
  std::vector<const device::Kernel*>& kernels() { return dispatcher_.kernels; }

  Call call;

 private:
  bool lanes_align(const plan::Fused& fused, const Prepared& prepared) const;
  void load_chunk_kernels(const Prepared& prepared, const OutOfCorePlan& out_of_core);
  void reserve_device_memory(const Prepared& prepared);
  void reserve_staging();

  std::shared_ptr<const graph::Graph> graph_;
  device::Backend& backend_;
  std::optional<std::size_t> memory_limit_;
  std::vector<Bound> bound_;
  TransferStrategy strategy_;
  std::vector<Variant> variants_;
  Dispatcher dispatcher_;
  std::shared_ptr<void> flag_;
  FlaggedEvents error_flags_;
  bool may_stray_ = false;
  std::byte* memory_ = nullptr;
  transfer::Engine engine_;  // last, so that it drains before the memory is freed
};

}  // namespace headrace::execute
