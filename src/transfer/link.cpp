#include "transfer/link.hpp"

#include <algorithm>
#include <exception>

namespace headrace::transfer {

void Transfer::clear() {
  after_.clear();
  pairs_.clear();
  stored_.clear();
  event_.reset();
}

void Transfer::add(const Array& to, const Array& from) {
  if (to.empty()) return;
  (to.store != nullptr || from.store != nullptr ? stored_ : pairs_).push_back({to, from});
}

std::int64_t Transfer::bytes() const {
  std::int64_t total = 0;
  for (const Pair& pair : pairs_) total += pair.to.bytes();
  return total;
}

Copy Transfer::next_piece(std::int64_t slot_bytes) const {
  return staged_[next_copy_].piece(slot_bytes, next_piece_);
}

void Transfer::move_on(std::int64_t slot_bytes) {
  if (++next_piece_ < staged_[next_copy_].count_pieces(slot_bytes)) return;
  ++next_copy_;
  next_piece_ = 0;
}

bool Transfer::may_begin() {
  if (staged_.empty()) return true;
  while (!after_.empty() && after_.back()->reached()) after_.pop_back();
  return after_.empty();
}

Link::Link(device::Backend& backend, std::int64_t pinned_limit)
    : backend_(backend), staging_(backend, pinned_limit) {
  for (Lane* lane : {&up_, &down_}) {
    lane->queue = backend.make_queue();
    lane->queue->use_own_stream();
  }
}

bool Link::is_direct(const Array& outside, const Copy& copy) const {
  if (backend_.locate(outside.data) == device::Location::device) return true;
  const graph::Interval range = outside.addresses();
  const std::byte* lowest =
      outside.data + (range.begin - reinterpret_cast<std::intptr_t>(outside.data));
  return copy.has_long_rows() && backend_.is_pinned(lowest, static_cast<std::size_t>(range.size()));
}

bool Link::may_stage(const Array& array) const {
  return !array.empty() &&
         (array.store != nullptr || !is_direct(array, Copy(array, dense_like(array, array.data))));
}

void Link::reserve(std::int64_t bytes) {
  if (staging_.suits(bytes)) return;
  up_.queue->record()->wait();
  up_.flights.clear();
  staging_.reserve(bytes);
}

void Link::submit(Lane& lane, Transfer& transfer) {
  transfer.direct_.clear();
  transfer.staged_.clear();
  std::int64_t staged_bytes = 0;
  for (const auto& [to, from] : transfer.pairs_) {
    const Copy copy(to, from);
    const bool direct = is_direct(&lane == &up_ ? from : to, copy);
    (direct ? transfer.direct_ : transfer.staged_).push_back(copy);
    if (!direct) staged_bytes += copy.bytes();
  }
  if (staged_bytes > 0 && staging_.slot_count() == 0) staging_.reserve(staged_bytes);
  transfer.unsent_ = 0;
  for (const Copy& copy : transfer.staged_)
    transfer.unsent_ += copy.count_pieces(staging_.slot_bytes());
  transfer.pending_ = transfer.unsent_;
  transfer.next_copy_ = 0;
  transfer.next_piece_ = 0;
  transfer.begun_ = false;
  lane.waiting.push_back(&transfer);
}

// Pieces are packed ahead of their transfer's turn, but in order, so the first always gets a slot.
void Link::offer_uploads() {
  const std::int64_t slot_bytes = staging_.slot_bytes();
  for (Transfer* transfer : up_.waiting) {
    if (!transfer->may_begin()) return;
    for (; transfer->has_next_piece(); transfer->move_on(slot_bytes)) {
      if (!staging_.offer(transfer->next_piece(slot_bytes), transfer->pending_)) return;
    }
  }
}

bool Link::send_piece(Lane& lane, Transfer& transfer) {
  const bool up = &lane == &up_;
  const std::int64_t slot_bytes = staging_.slot_bytes();
  Staging::Slot* slot =
      up ? staging_.take_packed(transfer.pending_)
         : staging_.take_for_download(transfer.next_piece(slot_bytes), transfer.pending_);
  if (slot == nullptr) return false;
  if (!up) transfer.move_on(slot_bytes);
  (up ? slot->piece.with_source(slot->data) : slot->piece.with_target(slot->data))
      .enqueue(*lane.queue);
  lane.flights.push_back({slot, lane.queue->record()});
  --transfer.unsent_;
  return true;
}

bool Link::send(Lane& lane) {
  if (lane.waiting.empty()) return false;
  Transfer& transfer = *lane.waiting.front();
  if (!transfer.begun_) {
    if (!transfer.may_begin()) return false;
    for (const auto& event : transfer.after_) lane.queue->wait_for(*event);
    transfer.after_.clear();
    for (const Copy& copy : transfer.direct_)
      &lane == &up_ ? copy.enqueue(*lane.queue) : copy.enqueue_download(*lane.queue);
    transfer.begun_ = true;
  }
  if (transfer.unsent_ > 0) return send_piece(lane, transfer);
  transfer.event_ = lane.queue->record();
  lane.waiting.erase(lane.waiting.begin());
  return true;
}

bool Link::land(Lane& lane) {
  if (lane.flights.empty() || !lane.flights.front().landed->reached()) return false;
  Staging::Slot& slot = *lane.flights.front().slot;
  lane.flights.erase(lane.flights.begin());
  if (&lane == &up_) {
    staging_.uploaded(slot);
  } else {
    staging_.downloaded(slot);
  }
  return true;
}

void Link::drive(const std::function<Progress()>& step) {
  const auto turn = [&] {
    const Progress progress = step();
    if (progress == Progress::finished) return progress;
    bool moved = progress == Progress::some;
    offer_uploads();
    for (Lane* lane : {&up_, &down_}) {
      while (send(*lane)) moved = true;
      while (land(*lane)) moved = true;
    }
    return moved ? Progress::some : Progress::none;
  };
  try {
    staging_.serve(std::cref(turn));
  } catch (...) {
    abandon();
    throw;
  }
}

std::shared_ptr<device::Event> Link::copy(const Array& to, const Array& from, bool upwards,
                                          std::shared_ptr<device::Event> after) {
  single_.clear();
  if (after) single_.after(std::move(after));
  single_.add(to, from);
  submit(upwards ? up_ : down_, single_);
  drive([&] { return single_.settled() ? Progress::finished : Progress::none; });
  return single_.event();
}

void Link::abandon() noexcept {
  for (Lane* lane : {&up_, &down_}) {
    drain(*lane->queue);
    lane->waiting.clear();
    lane->flights.clear();
  }
  staging_.clear();
}

void drain(device::Queue& queue) noexcept {
  try {
    queue.record()->wait();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a failed device runs no more
  }
}

}  // namespace headrace::transfer
