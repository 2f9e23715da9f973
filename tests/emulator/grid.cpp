#include "emulator/grid.hpp"

#include <fmt/core.h>
#include <sanitizer/asan_interface.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <memory>
#include <mutex>
#include <numeric>
#include <random>
#include <string>

#include <headrace/error.hpp>

#include "emulator/emulator.hpp"
#include "emulator/fiber.hpp"

namespace headrace::emulator {
namespace {

constexpr std::size_t kMaxArgumentBytes = 32764;
constexpr std::size_t kSharedGuardBytes = 1024;

// Where a thread has stopped.
struct Stop {
  enum class Kind { finished, barrier, shuffle, fault } kind;
  int site;
  bool operator==(const Stop&) const = default;
};

std::string describe(const Stop& stop) {
  if (stop.kind == Stop::Kind::finished) return "has returned";
  return fmt::format("waits at the {} on line {}",
                     stop.kind == Stop::Kind::barrier ? "barrier" : "shuffle", stop.site);
}

void check_limits(const Grid& grid) {
  if (grid.blocks < 1 || grid.blocks > std::numeric_limits<int>::max()) {
    throw Error(fmt::format("a launch of {} blocks", grid.blocks));
  }
  if (const int most = std::min(grid.kernel.max_threads, kMaxBlockThreads);
      grid.threads < 1 || grid.threads > most) {
    throw Error(fmt::format("a block of {} threads; the kernel allows {}", grid.threads, most));
  }
  if (grid.shared_bytes > kMaxSharedBytes) {
    throw Error(fmt::format("a launch asks for {} bytes of shared memory; the GPU allows {}",
                            grid.shared_bytes, kMaxSharedBytes));
  }
  const auto needed = static_cast<std::size_t>(grid.kernel.argument_bytes);
  if (grid.arguments.size() < needed || needed > kMaxArgumentBytes) {
    throw Error(fmt::format("{} bytes of arguments for a kernel that takes {}; the GPU allows {}",
                            grid.arguments.size(), needed, kMaxArgumentBytes));
  }
}

// Runs blocks. Its fibers last from grid to grid, as mapping stacks is slow.
class Multiprocessor {
 public:
  void run(const Grid& grid, const std::vector<Range>& memory) {
    const auto arguments = allocate_poisoned(grid.arguments.size());
    std::memcpy(arguments.get(), grid.arguments.data(), grid.arguments.size());
    const auto shared = allocate_poisoned(grid.shared_bytes + kSharedGuardBytes);
    grid_ = &grid;
    arguments_ = arguments.get();
    memory_ = &memory;
    recent_range_ = {};
    random_.seed(grid.seed);
    thread_.blocks = static_cast<unsigned>(grid.blocks);
    thread_.shared_memory = static_cast<char*>(shared.get());
    while (std::ssize(fibers_) < grid.threads) {
      fibers_.push_back(std::make_unique<Fiber>(&run_thread, fibers_.size()));
    }
    try {
      for (const int block : shuffled(static_cast<int>(grid.blocks))) run_block(block);
    } catch (const Error& error) {
      fibers_.clear();
      throw Error(fmt::format("block {}: {}", thread_.block, error.what()));
    }
  }

 private:
  std::vector<int> shuffled(int count) {
    std::vector<int> order(static_cast<std::size_t>(count));
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), random_);
    return order;
  }

  void run_block(int block) {
    thread_.block = static_cast<unsigned>(block);
    char* guard = thread_.shared_memory + grid_->shared_bytes;
    std::memset(thread_.shared_memory, test::kPoison, grid_->shared_bytes);
    ASAN_POISON_MEMORY_REGION(guard, kSharedGuardBytes);
    do {
      for (const int warp : shuffled((grid_->threads + kWarpLanes - 1) / kWarpLanes)) {
        run_warp(warp * kWarpLanes);
      }
      require_together(0, grid_->threads);
    } while (stops_[0].kind == Stop::Kind::barrier);
    ASAN_UNPOISON_MEMORY_REGION(guard, kSharedGuardBytes);
    if (std::count(guard, guard + kSharedGuardBytes, static_cast<char>(test::kPoison)) !=
        kSharedGuardBytes) {
      throw Error(fmt::format("a write past the {} bytes of shared memory", grid_->shared_bytes));
    }
  }

  // Until the warp has returned or waits at a barrier.
  void run_warp(int first) {
    const int end = std::min(first + kWarpLanes, grid_->threads);
    while (true) {
      // An odd stride visits every lane.
      const auto draw = static_cast<int>(random_() % (kWarpLanes * kWarpLanes));
      for (int i = 0; i < kWarpLanes; ++i) {
        const int index = first + (draw / kWarpLanes + i * (draw | 1)) % kWarpLanes;
        if (index >= end) continue;
        thread_.index = index;
        fibers_[index]->resume();
        if (stops_[index].kind == Stop::Kind::fault) {
          throw Error(fmt::format("thread {}: {}", index, fault_));
        }
      }
      require_together(first, end);
      if (stops_[first].kind != Stop::Kind::shuffle) return;
      if (end - first < kWarpLanes) {
        throw Error(fmt::format("a shuffle in a warp of only {} threads", end - first));
      }
      std::copy_n(offered_.begin(), kWarpLanes, exchanged_.begin());
    }
  }

  void require_together(int first, int end) const {
    for (int index = first + 1; index < end; ++index) {
      if (stops_[index] == stops_[first]) continue;
      throw Error(fmt::format("threads diverge: thread {} {}, but thread {} {}", first,
                              describe(stops_[first]), index, describe(stops_[index])));
    }
  }

  bool may_touch(std::uintptr_t begin, std::uintptr_t end) {
    if (begin >= recent_range_.begin && end <= recent_range_.end) return true;
    const auto after = std::ranges::upper_bound(*memory_, begin, {}, &Range::begin);
    if (after == memory_->begin()) return false;
    recent_range_ = *std::prev(after);
    return end <= recent_range_.end;
  }

  // The rest runs on fibers.

  static Multiprocessor& self;

  static void stop(Stop::Kind kind, int site = 0) {
    const int index = self.thread_.index;
    self.stops_[index] = {kind, site};
    self.fibers_[index]->suspend();
  }

  static void run_thread() {
    self.grid_->kernel.run_thread(&self.thread_, self.arguments_);
    stop(Stop::Kind::finished);
  }

  static void barrier(int site) { stop(Stop::Kind::barrier, site); }

  static unsigned shuffle(unsigned word, int from_lane, int site) {
    self.offered_[self.thread_.index % kWarpLanes] = word;
    stop(Stop::Kind::shuffle, site);
    return self.exchanged_[from_lane];
  }

  static void check_access(const void* address, int bytes) {
    const auto begin = reinterpret_cast<std::uintptr_t>(address);
    const bool aligned = (begin & (bytes - 1)) == 0;
    if (aligned && self.may_touch(begin, begin + bytes)) return;
    self.fault_ = fmt::format("an access of {} bytes at {} is {}", bytes, address,
                              aligned ? "outside device memory" : "misaligned");
    stop(Stop::Kind::fault);
  }

  const Grid* grid_ = nullptr;
  const void* arguments_ = nullptr;
  const std::vector<Range>* memory_ = nullptr;
  Range recent_range_{};
  std::mt19937_64 random_;
  Thread thread_{0, 0, 0, nullptr, &barrier, &shuffle, &check_access};
  std::vector<std::unique_ptr<Fiber>> fibers_;
  std::array<Stop, kMaxBlockThreads> stops_{};
  // The running warp's words, for its next shuffle and of its last.
  std::array<unsigned, kWarpLanes> offered_{};
  std::array<unsigned, kWarpLanes> exchanged_{};
  std::string fault_;

  friend void emulator::run_grid(const Grid& grid, const std::vector<Range>& memory);
};

Multiprocessor& Multiprocessor::self = *new Multiprocessor;

}  // namespace

int resident_blocks(int threads, std::size_t shared_bytes) {
  return std::min({3, 2 * kMaxBlockThreads / threads,
                   static_cast<int>(kMaxSharedBytes / std::max<std::size_t>(shared_bytes, 1))});
}

void run_grid(const Grid& grid, const std::vector<Range>& memory) {
  check_limits(grid);
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  Multiprocessor::self.run(grid, memory);
}

}  // namespace headrace::emulator
