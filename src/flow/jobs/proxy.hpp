// The thread that takes one device's jobs through the transfer engine.
#pragma once

#include <deque>
#include <thread>

#include "flow/jobs/job_table.hpp"
#include "transfer/engine.hpp"

namespace headrace::flow::jobs {

/// It runs until the table is closed and empty, or the device fails. Jobs end in the order in which
/// they start, so their arrays take one block of device memory in turn, as a ring.
class Proxy final : private transfer::Work {
 public:
  Proxy(JobTable& table, device::Backend& backend, int device,
        std::optional<std::size_t> memory_limit);

 private:
  struct Flight {
    Ticket* ticket;
    /// Its part of the block.
    std::int64_t begin;
    std::int64_t end;
    const transfer::Transfer* up = nullptr;
    const transfer::Transfer* down = nullptr;
    std::shared_ptr<device::Event> computed{};
    std::shared_ptr<device::Event> alarms{};
    std::exception_ptr error{};
  };

  void serve();
  void make_room(const Ticket& first);
  bool lacks_staging(const Ticket& ticket);
  std::optional<std::int64_t> place(std::int64_t bytes) const;
  bool fits(const Ticket& ticket);
  void begin_flight(Ticket& ticket);
  /// Calls `visit(array, the same on the device)`.
  template <class Visit>
  void for_each_array(const Flight& flight, Visit visit) const;

  bool poll();
  void land(double now);
  void take_next(double now);
  void rest(double now);

  bool may_upload() override;
  bool upload(transfer::Turn turn, transfer::Transfer& copies) override;
  void compute(transfer::Turn turn, device::Queue& queue) override;
  void download(transfer::Turn turn, transfer::Transfer& copies) override;

  JobTable& table_;
  device::Backend& backend_;
  const int device_;
  transfer::Engine engine_;
  std::int64_t most_bytes_;
  std::byte* block_ = nullptr;
  /// A job has waited for memory that a larger block would have had.
  bool crowded_ = false;
  bool has_staging_ = false;

  std::deque<Flight> flights_;
  /// How many of the flights have got so far.
  std::size_t launched_ = 0;
  std::size_t uploaded_ = 0;
  std::size_t computed_ = 0;
  /// When the upload lane is expected to be free.
  double uploads_end_ = 0;
  double latest_progress_ = 0;
  std::int64_t seen_version_ = -1;
  std::vector<detail::TokenArray> token_arrays_;

  std::jthread thread_;  // last, so that it ends first
};

}  // namespace headrace::flow::jobs
