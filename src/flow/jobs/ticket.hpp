// A job, from its submission until its future is ready.
#pragma once

#include <bitset>
#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "device/backend.hpp"
#include "flow/jobs/outcome.hpp"
#include "transfer/array.hpp"

namespace headrace::flow::jobs {

inline constexpr int kUpload = 0;
inline constexpr int kKernel = 1;
inline constexpr int kDownload = 2;
inline constexpr int kLanes = 3;

/// The most jobs in one device's lanes, and in one plan.
inline constexpr int kMostUnderWay = 32;

using DeviceSet = std::bitset<64>;

/// One of the queue's devices.
struct Station {
  std::shared_ptr<device::Backend> backend;
  LinkModel link;
};

struct JobArray {
  detail::LoopArraySpec spec;
  transfer::Array memory;
  /// The devices whose kernels take it where it is.
  DeviceSet in_place{};
  /// It is in a GPU's memory.
  bool resident = false;

  std::int64_t bytes_on(int device) const;
};

/// Enqueues a job's kernels. An event that it gives reports their alarms.
using JobLaunch = std::function<std::shared_ptr<device::Event>(
    int device, const Token& token, std::span<const detail::TokenArray> held)>;

struct Ticket {
  std::vector<JobArray> arrays;
  JobLaunch launch;
  /// Where it may run.
  DeviceSet devices;
  /// Hashes of what it runs, and of that with its arrays' shapes.
  std::size_t code = 0;
  std::size_t shaped_code = 0;
  std::int64_t bytes = 0;
  std::optional<double> kernel_seconds;
  std::vector<std::shared_ptr<Outcome>> after;
  std::shared_ptr<Outcome> outcome = std::make_shared<Outcome>();

  // The rest belongs to the table.
  /// Jobs of its thread that touch its memory. It waits for them, but does not fail with them.
  std::vector<std::shared_ptr<Outcome>> conflicts;
  std::thread::id thread;
  /// Equal for jobs that were submitted together; rises with each submission.
  std::int64_t batch = 0;
  bool planned = false;
  std::optional<int> planned_device;
  bool started = false;
  bool launched = false;
  /// A function that waits for its kernels keeps the proxy from seeing them begin.
  double blocked_seconds = 0;
  int lanes_done = 0;
  JobReport report;

  std::int64_t serial() const { return outcome->serial; }
  /// Of the device memory that its copies take.
  std::int64_t bytes_on(int device) const;
  int first_device() const;
};

/// Checks the job's arrays and options, and finds where it can run. It sets no launch.
std::unique_ptr<Ticket> make_ticket(detail::JobSpec& spec, std::size_t code,
                                    const std::vector<Station>& stations,
                                    std::optional<std::size_t> memory_limit);

/// Whether `later` has to wait for the end of `earlier`, both being of one thread.
bool conflict(const Ticket& earlier, const Ticket& later);

std::size_t mix_hash(std::size_t hash, std::size_t more);

}  // namespace headrace::flow::jobs
