#include "device/cuda/cuda_capture.hpp"

#include <algorithm>
#include <mutex>
#include <tuple>
#include <utility>
#include <vector>

#include "device/cuda/batch.hpp"

namespace headrace::device::cuda {
namespace {

struct Abandoned {
  std::mutex mutex;
  std::vector<std::tuple<Context, void*, Memory>> blocks;
};

Abandoned& abandoned() {
  static auto& all = *new Abandoned;  // a graph may end after the statics
  return all;
}

thread_local bool is_ending_graph = false;

void drop_kept(void* resource) {
  is_ending_graph = true;
  delete static_cast<std::shared_ptr<void>*>(resource);
  is_ending_graph = false;
}

// Its nodes go into the graph directly, so they have the edges of a batch of our own.
class CudaCapture final : public Capture {
 public:
  CudaCapture(const Context& context, CUstream_st* stream)
      : context_(context), driver_(*context.driver), relaxed_(driver_), stream_(stream) {
    int status = 0;
    call(driver_, &Driver::cuStreamGetCaptureInfo, stream, &status, &number_, &graph_, nullptr,
         nullptr, nullptr);
  }

  Place place() const override { return {number_, stream_}; }

  bool allocates(const void* address) const override {
    const CurrentContext current(context_);
    std::size_t count = 0;
    call(driver_, &Driver::cuGraphGetNodes, graph_, nullptr, &count);
    std::vector<CUgraphNode_st*> nodes(count);
    if (count > 0) call(driver_, &Driver::cuGraphGetNodes, graph_, nodes.data(), &count);
    return std::ranges::any_of(nodes, [&](CUgraphNode_st* node) {
      int type = 0;
      AllocationNodeParams block{};
      call(driver_, &Driver::cuGraphNodeGetType, node, &type);
      if (type == kNodeAllocates)
        call(driver_, &Driver::cuGraphMemAllocNodeGetParams, node, &block);
      return address_of(address) - block.address < block.bytes;
    });
  }

  void keep(std::shared_ptr<void> resource) override {
    const CurrentContext current(context_);
    auto kept = std::make_unique<std::shared_ptr<void>>(std::move(resource));
    CUuserObject_st* object = nullptr;
    call(driver_, &Driver::cuUserObjectCreate, &object, kept.get(), drop_kept, 1,
         kUserObjectNoSync);
    std::ignore = kept.release();
    const int result = driver_.cuGraphRetainUserObject.address(graph_, object, 1, 0);
    driver_.cuUserObjectRelease.address(object, 1);
    if (result != kSuccess)
      throw_driver_error(driver_, driver_.cuGraphRetainUserObject.name, result);
  }

  void launch(const Launch& launch) override { held_.add(launch); }

  void flush() override {
    if (held_.nodes.empty()) return;
    const CurrentContext current(context_);
    const Batch batch = std::exchange(held_, {});
    const std::vector<CUgraphNode_st*> nodes = batch.add_to(graph_, context_);
    int status = 0;
    CUgraphNode_st* const* before = nullptr;
    const EdgeData* edges = nullptr;
    std::size_t count = 0;
    call(driver_, &Driver::cuStreamGetCaptureInfo, stream_, &status, nullptr, nullptr, &before,
         &edges, &count);
    std::vector<CUgraphNode_st*> last;
    for (std::size_t node = 0; node < nodes.size(); ++node) {
      if (std::ranges::count(batch.waits, node, &Batch::Wait::second) == 0)
        last.push_back(nodes[node]);
      if (count == 0 || std::ranges::count(batch.waits, node, &Batch::Wait::first) > 0) continue;
      // Ordinary edges, which order at least as much as any in `edges`.
      const std::vector first(count, nodes[node]);
      call(driver_, &Driver::cuGraphAddDependencies, graph_, before, first.data(), nullptr, count);
    }
    call(driver_, &Driver::cuStreamUpdateCaptureDependencies, stream_, last.data(), nullptr,
         last.size(), kSetCaptureDependencies);
  }

 private:
  Context context_;
  const Driver& driver_;
  RelaxedCapture relaxed_;
  CUstream_st* stream_;
  std::uint64_t number_ = 0;
  CUgraph_st* graph_ = nullptr;
  Batch held_;
};

}  // namespace

std::unique_ptr<Capture> join_cuda_capture(const Context& context, CUstream_st* stream) {
  const CurrentContext current(context);
  if (!is_capturing(*context.driver, stream)) return nullptr;
  return std::make_unique<CudaCapture>(context, stream);
}

void free_memory(const Context& context, void* address, Memory memory) noexcept {
  if (is_ending_graph) {
    const std::scoped_lock lock(abandoned().mutex);
    abandoned().blocks.emplace_back(context, address, memory);
  } else if (memory == Memory::device) {
    context.release(&Driver::cuMemFree, address_of(address));
  } else {
    context.release(&Driver::cuMemFreeHost, address);
  }
}

void free_abandoned_memory() noexcept {
  std::unique_lock lock(abandoned().mutex);
  const auto blocks = std::exchange(abandoned().blocks, {});
  lock.unlock();
  for (const auto& [context, address, memory] : blocks) free_memory(context, address, memory);
}

}  // namespace headrace::device::cuda
