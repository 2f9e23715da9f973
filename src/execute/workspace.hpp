// What one run at a time uses: a queue, device memory, and room for its bookkeeping.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "execute/alarms.hpp"
#include "execute/dispatch.hpp"
#include "transfer/engine.hpp"

namespace headrace::execute {

class Workspace : private transfer::Work {
 public:
  Workspace(const std::shared_ptr<const graph::Graph>& graph, device::Backend& backend,
            std::optional<std::size_t> memory_limit = {}, device::Timeline* timeline = nullptr);

  /// Decides, for the arrays of `call`, which ones kernels cannot use where they are.
  void locate_arrays();
  /// The kernels that `call` needs, by routine. With no arrays located, those for dense ones.
  const std::vector<Variant>& choose_variants(const Prepared& prepared);
  /// Everything that can fail for want of memory. Nothing has been written yet.
  void reserve(const Prepared& prepared);
  std::shared_ptr<device::Event> submit(const Prepared& prepared);

  device::Queue& queue() { return engine_.queue(); }
  std::vector<const device::Kernel*>& kernels() { return dispatcher_.kernels; }

  Call call;

 private:
  /// An input or output of the caller's.
  struct Bound {
    graph::FieldId field;
    transfer::Array array;
    bool is_output;
    bool on_host;
    /// Kernels use a dense copy in the workspace: it is on the host, or an output overwrites it.
    bool staged;
  };

  bool upload(transfer::Turn turn, transfer::Transfer& copies) override;
  void compute(transfer::Turn turn, device::Queue& queue) override;
  void download(transfer::Turn turn, transfer::Transfer& copies) override;

  bool lanes_align(const plan::Fused& fused, const Prepared& prepared) const;
  [[noreturn]] void report_shortage(const Prepared& prepared, std::int64_t bytes,
                                    std::string_view why) const;

  std::shared_ptr<const graph::Graph> shared_graph_;
  const graph::Graph& graph_;
  device::Backend& backend_;
  std::vector<Bound> bound_;
  std::vector<Variant> variants_;
  Dispatcher dispatcher_;
  std::shared_ptr<void> flag_;
  std::vector<std::shared_ptr<AlarmedEvent>> alarms_;  // this run's is the last
  std::byte* memory_ = nullptr;
  transfer::Engine engine_;  // last, so that it drains before the memory is freed
};

}  // namespace headrace::execute
