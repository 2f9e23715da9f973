#include "emulator/emulator.hpp"

#include <algorithm>
#include <cstring>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include <headrace/error.hpp>

#include "device/backend.hpp"
#include "device/counters.hpp"
#include "emulator/grid.hpp"
#include "emulator/kernels.hpp"
#include "emulator/memory.hpp"

namespace headrace::emulator {
namespace {

constexpr plan::Machine kH200{.target = plan::Target::gpu,
                              .cores = 132,
                              .cycles_per_second = 1.98e9,
                              .bytes_per_second = 4.8e12,
                              .scratch_bytes = kMaxSharedBytes,
                              .cache_bytes = std::size_t{60} << 20};

// A queue's work, shared with its events. Nothing runs after a fault.
class Backlog {
 public:
  void add(std::function<void()> work) {
    const std::lock_guard lock(mutex_);
    pending_.push_back(std::move(work));
  }

  std::size_t end() {
    const std::lock_guard lock(mutex_);
    return done_ + pending_.size();
  }

  /// Returns the fault that keeps it from `position`, if any.
  std::optional<std::string> run_until(std::size_t position) {
    const std::lock_guard lock(mutex_);
    try {
      for (; done_ < position && !fault_; ++done_) {
        pending_.front()();
        pending_.pop_front();
      }
    } catch (const Error& error) {
      fault_ = error.what();
    }
    return done_ < position ? fault_ : std::nullopt;
  }

 private:
  std::mutex mutex_;
  std::deque<std::function<void()>> pending_;
  std::size_t done_ = 0;
  std::optional<std::string> fault_;
};

class EmulatedEvent final : public device::Event {
 public:
  explicit EmulatedEvent(std::shared_ptr<Backlog> backlog)
      : backlog_(std::move(backlog)), position_(backlog_->end()) {}

  void wait() const override {
    if (const auto fault = backlog_->run_until(position_)) throw Error("emulator: " + *fault);
  }

 private:
  std::shared_ptr<Backlog> backlog_;
  std::size_t position_;
};

class EmulatedQueue final : public device::Queue {
 public:
  EmulatedQueue(std::shared_ptr<const DeviceMemory> memory, const test::EmulatorOptions& options)
      : memory_(std::move(memory)),
        multiprocessors_(options.multiprocessors),
        next_seed_(options.seed << 32),
        order_(options.seed) {}
  ~EmulatedQueue() override {
    flush();
    backlog_->run_until(backlog_->end());
  }

  void use_stream(void* /*stream*/) override {}

  void launch(const device::Launch& launch) override {
    Grid grid{dynamic_cast<const EmulatedKernel&>(*launch.kernel).description,
              launch.blocks,
              launch.threads,
              launch.scratch_bytes,
              {launch.arguments.begin(), launch.arguments.end()},
              next_seed_++,
              multiprocessors_,
              launch.cooperative};
    // As early as its waits allow, if the seed says so: a wait that is missing then shows.
    std::size_t earliest = 0;
    for (const std::size_t distance : launch.after) {
      for (std::size_t place = 0; place < held_.size(); ++place) {
        if (held_[place].first + distance == held_.size()) earliest = std::max(earliest, place + 1);
      }
    }
    const std::size_t place = order_() % 4 == 0 ? held_.size() : earliest;
    held_.insert(held_.begin() + static_cast<std::ptrdiff_t>(place),
                 {held_.size(), std::move(grid)});
  }

  void flush() override {
    for (auto& entry : std::exchange(held_, {})) {
      backlog_->add(
          [grid = std::move(entry.second), memory = memory_] { run_grid(grid, memory->ranges()); });
    }
  }

  void copy(void* to, const void* from, std::size_t bytes) override {
    flush();
    if (bytes == 0) return;
    backlog_->add([=, memory = memory_] {
      memory->check_copy(to, bytes);
      memory->check_copy(from, bytes);
      std::memcpy(to, from, bytes);
    });
  }

  std::shared_ptr<device::Event> record() override {
    flush();
    return std::make_shared<EmulatedEvent>(backlog_);
  }

 private:
  std::shared_ptr<const DeviceMemory> memory_;
  int multiprocessors_;
  std::uint64_t next_seed_;
  std::minstd_rand order_;
  std::vector<std::pair<std::size_t, Grid>> held_;  // each with its number in the batch
  std::shared_ptr<Backlog> backlog_ = std::make_shared<Backlog>();
};

class EmulatedBackend final : public device::Backend {
 public:
  explicit EmulatedBackend(const test::EmulatorOptions& options)
      : options_(options), memory_(std::make_shared<DeviceMemory>(options.capacity_bytes)) {
    machine_.cores = options.multiprocessors;
  }

  std::string name() const override { return "emulator"; }
  std::string model() const override { return "emulated H200"; }
  const plan::Machine& machine() const override { return machine_; }

  std::shared_ptr<void> allocate(std::size_t bytes, Memory memory) override {
    ++device::counters().allocations;
    return memory_->allocate(bytes, memory);
  }

  device::Location locate(const void* address) const override {
    return memory_->is_on_device(address) ? device::Location::device : device::Location::host;
  }

  std::vector<std::shared_ptr<const device::Kernel>> compile(
      std::span<const codegen::Source> sources) override {
    return kernel_cache(options_.check_with_nvrtc).get(sources);
  }

  std::unique_ptr<device::Queue> make_queue() override {
    return std::make_unique<EmulatedQueue>(memory_, options_);
  }

 private:
  test::EmulatorOptions options_;
  plan::Machine machine_ = kH200;
  std::shared_ptr<DeviceMemory> memory_;
};

}  // namespace
}  // namespace headrace::emulator

headrace::Device headrace::test::emulated_gpu(const EmulatorOptions& options) {
  return Device(std::make_shared<emulator::EmulatedBackend>(options));
}
