#include "text/results.hpp"

#include <algorithm>
#include <deque>
#include <mutex>
#include <utility>

#include <headrace/buffer.hpp>

#include "graph/region.hpp"

#include <headrace/host_memory.hpp>

namespace headrace::text {
namespace {

constexpr std::size_t kMostIdleBlocks = 16;
/// Of the machine's memory, idle blocks take one part in this many at the most.
constexpr std::size_t kIdleShare = 16;

class IdleBlocks {
 public:
  std::shared_ptr<void> take(std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(blocks_, bytes, &Block::bytes);
    if (found == blocks_.end()) return nullptr;
    std::shared_ptr<void> memory = std::move(found->memory);
    blocks_.erase(found);
    bytes_ -= bytes;
    return memory;
  }

  void put(std::shared_ptr<void> memory, std::size_t bytes) {
    if (bytes > most_bytes_) return;
    const std::scoped_lock lock(mutex_);
    blocks_.push_front({std::move(memory), bytes});
    for (bytes_ += bytes; bytes_ > most_bytes_ || blocks_.size() > kMostIdleBlocks;) {
      bytes_ -= blocks_.back().bytes;
      blocks_.pop_back();
    }
  }

 private:
  struct Block {
    std::shared_ptr<void> memory;
    std::size_t bytes;
  };

  std::mutex mutex_;
  std::deque<Block> blocks_;  // the latest first
  std::size_t bytes_ = 0;
  std::size_t most_bytes_ = host_memory_bytes() / kIdleShare;
};

}  // namespace

std::shared_ptr<void> host_result(std::size_t bytes) {
  if (bytes < kLeastReusedBytes) return detail::allocate(Device::cpu(), Memory::pinned, bytes, 1);
  static IdleBlocks& idle = *new IdleBlocks;
  bytes = graph::round_up(bytes, kLeastReusedBytes);
  std::shared_ptr<void> memory = idle.take(bytes);
  if (!memory) memory = detail::allocate(Device::cpu(), Memory::pinned, bytes, 1);
  return {memory.get(),
          [memory, bytes](void* /*address*/) mutable { idle.put(std::move(memory), bytes); }};
}

}  // namespace headrace::text
