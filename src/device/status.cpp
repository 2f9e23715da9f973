#include "device/status.hpp"

#include <algorithm>
#include <utility>

namespace headrace::device {
namespace {

thread_local Status* current_status = nullptr;

}  // namespace

Status::Status() : outer_(std::exchange(current_status, this)) {}
Status::~Status() { current_status = outer_; }

Status::Scope::Scope(Phase phase, std::int64_t total) {
  if (current_status == nullptr) return;
  outer_ = current_status->phase.exchange(phase);
  current_status->total = total;
}

Status::Scope::~Scope() {
  if (current_status == nullptr) return;
  current_status->phase = outer_;
  current_status->total = 0;
}

Status::Share::Share(std::int64_t first, std::int64_t count, std::int64_t total) {
  if (current_status == nullptr) return;
  Status& status = *current_status;
  const double part = status.width_ / static_cast<double>(std::max<std::int64_t>(total, 1));
  outer_begin_ = std::exchange(status.begin_, status.begin_ + part * static_cast<double>(first));
  outer_width_ = std::exchange(status.width_, part * static_cast<double>(count));
  if (count < total) status.fraction = std::max(status.fraction.load(), status.begin_);
}

Status::Share::~Share() {
  if (current_status == nullptr) return;
  Status& status = *current_status;
  if (status.fraction >= 0) status.fraction = status.begin_ + status.width_;
  status.begin_ = outer_begin_;
  status.width_ = outer_width_;
}

void Status::note_step(std::int64_t step, std::int64_t steps) {
  if (current_status == nullptr) return;
  current_status->done.store(step, std::memory_order_relaxed);
  current_status->total.store(steps, std::memory_order_relaxed);
}

}  // namespace headrace::device
