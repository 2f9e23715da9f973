#include "transfer/store_lane.hpp"

#include <chrono>

#include "device/cancellation.hpp"
#include "transfer/store.hpp"

namespace headrace::transfer {

void StoreLane::divert(int slot, Transfer& transfer) {
  if (transfer.stored().empty()) return;
  while (std::ssize(slots_) <= slot) slots_.push_back(std::make_unique<Slot>());
  Slot& own = *slots_[slot];
  own.copies = transfer.stored();
  if (!has_mirrors_) return;
  std::int64_t bytes = 0;
  for (const Transfer::Pair& copy : own.copies) bytes += copy.to.bytes();
  std::byte* next = own.mirror.at_least(bytes);
  for (auto& [to, from] : own.copies) {
    const Array mirror = dense_like(to, next);
    next += mirror.bytes();
    if (from.store != nullptr) {
      transfer.add(std::exchange(to, mirror), mirror);
    } else {
      transfer.add(mirror, std::exchange(from, mirror));
    }
  }
}

void StoreLane::start(int slot) {
  if (slot >= std::ssize(slots_) || slots_[slot]->copies.empty()) return;
  if (!thread_.joinable())
    thread_ = std::jthread([this](const std::stop_token& stop) { serve(stop); });
  const std::scoped_lock lock(mutex_);
  slots_[slot]->is_busy = true;
  waiting_.push_back(slots_[slot].get());
  changed_.notify_all();
}

bool StoreLane::is_done(int slot) {
  if (!thread_.joinable()) return true;
  const std::scoped_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  return slot >= std::ssize(slots_) || !slots_[slot]->is_busy;
}

bool StoreLane::wait() {
  constexpr std::chrono::milliseconds kMoment{1};
  if (!thread_.joinable()) return false;
  std::unique_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  if (waiting_.empty()) return false;
  changed_.wait_for(lock, kMoment);
  return true;
}

void StoreLane::serve(const std::stop_token& stop) {
  const device::CancellationScope cancellation(stop);
  const std::stop_callback wake(stop, [this] {
    const std::scoped_lock lock(mutex_);
    changed_.notify_all();
  });
  std::unique_lock lock(mutex_);
  while (!failure_) {
    changed_.wait(lock, [&] { return stop.stop_requested() || !waiting_.empty(); });
    if (stop.stop_requested()) return;
    Slot& slot = *waiting_.front();
    lock.unlock();
    std::exception_ptr failure;
    try {
      for (const auto& [to, from] : slot.copies) copy_stored(to, from);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    failure_ = failure;
    slot.copies.clear();
    slot.is_busy = false;
    waiting_.erase(waiting_.begin());
    changed_.notify_all();
  }
}

}  // namespace headrace::transfer
