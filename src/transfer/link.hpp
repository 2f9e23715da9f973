// The upload and download lanes between the host and one device.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "device/backend.hpp"
#include "transfer/staging.hpp"

namespace headrace::transfer {

/// Copies that take their place in a lane together. It stays where it is, unchanged, from its
/// submission until it has settled. Reusing one allocates nothing.
class Transfer {
 public:
  struct Pair {
    Array to;
    Array from;
  };

  void clear();
  /// No copy begins before the event.
  void after(std::shared_ptr<device::Event> event) { after_.push_back(std::move(event)); }
  /// The arrays have equal extents and elements. An upload's target and a download's source are on
  /// the device; the other may be in ordinary, pinned or device memory, or in a store.
  void add(const Array& to, const Array& from);
  /// The copies with a store, which a link leaves out.
  const std::vector<Pair>& stored() const { return stored_; }

  std::int64_t bytes() const;

  /// Null until every copy is in the lane's queue; then the point after them.
  const std::shared_ptr<device::Event>& event() const { return event_; }
  /// The host has no more to do for it: it is complete once `event` is reached.
  bool settled() const { return event_ && pending_ == 0; }

 private:
  friend class Link;

  /// The next staged piece, without moving on.
  Copy next_piece(std::int64_t slot_bytes) const;
  void move_on(std::int64_t slot_bytes);
  bool has_next_piece() const { return next_copy_ < staged_.size(); }
  /// Staged copies touch host memory at once, so the host itself must have seen the events.
  bool may_begin();

  std::vector<std::shared_ptr<device::Event>> after_;
  std::vector<Pair> pairs_;
  std::vector<Pair> stored_;
  std::vector<Copy> direct_;
  std::vector<Copy> staged_;
  std::size_t next_copy_ = 0;
  std::int64_t next_piece_ = 0;
  std::int64_t unsent_ = 0;
  Staging::Pending pending_ = 0;
  bool begun_ = false;
  std::shared_ptr<device::Event> event_;
};

/// Each lane takes its transfers in the order given. One thread uses a link at a time, and makes
/// all its calls to the device.
class Link {
 public:
  using Progress = Staging::Progress;

  Link(device::Backend& backend, std::int64_t pinned_limit);

  /// Whether copies of this array, which is not on the device, may pass through pinned slots.
  bool may_stage(const Array& array) const;
  /// Takes the pinned slots now, for a run that stages about `bytes`. Every transfer so far must
  /// have settled.
  void reserve(std::int64_t bytes);

  /// A transfer moves only during `drive`. The events that it comes after must be recorded already.
  void upload(Transfer& transfer) { submit(up_, transfer); }
  void download(Transfer& transfer) { submit(down_, transfer); }
  /// Drives one copy until it has settled, and gives the point after it.
  std::shared_ptr<device::Event> copy(const Array& to, const Array& from, bool upwards,
                                      std::shared_ptr<device::Event> after = nullptr);

  /// Moves transfers along, and calls `step` between the moves until it has finished. If anything
  /// throws, every transfer is dropped, and no copy outlasts the call.
  void drive(const std::function<Progress()>& step);

 private:
  struct Flight {
    Staging::Slot* slot;
    std::shared_ptr<device::Event> landed;
  };
  struct Lane {
    std::vector<Transfer*> waiting;
    std::vector<Flight> flights;
    std::unique_ptr<device::Queue> queue;
  };

  void submit(Lane& lane, Transfer& transfer);
  bool is_direct(const Array& outside, const Copy& copy) const;
  void offer_uploads();
  bool send(Lane& lane);
  bool send_piece(Lane& lane, Transfer& transfer);
  bool land(Lane& lane);
  void abandon() noexcept;

  device::Backend& backend_;
  Transfer single_;
  Staging staging_;
  Lane up_;  // after the slots, so that the queues drain first
  Lane down_;
};

/// Waits for a queue's work, whether or not the device has failed.
void drain(device::Queue& queue) noexcept;

}  // namespace headrace::transfer
