#include "emulator/grid.hpp"

#include <fmt/core.h>
#include <sanitizer/asan_interface.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <memory>
#include <mutex>
#include <numeric>
#include <random>
#include <string>
#include <utility>

#include <headrace/error.hpp>

#include "emulator/emulator.hpp"
#include "emulator/fiber.hpp"

namespace headrace::emulator {
namespace {

constexpr std::size_t kMaxArgumentBytes = 32764;
constexpr std::size_t kSharedGuardBytes = 1024;
constexpr long kNanosecondsOfTurn = 1000;

// Where a thread has stopped.
struct Stop {
  enum class Kind { runnable, finished, barrier, shuffle, fault } kind;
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
  const int room = grid.multiprocessors * resident_blocks(grid.threads, grid.shared_bytes);
  if (grid.cooperative && grid.blocks > room) {
    throw Error(
        fmt::format("a cooperative launch of {} blocks; the GPU holds {}", grid.blocks, room));
  }
  const auto needed = static_cast<std::size_t>(grid.kernel.argument_bytes);
  if (grid.arguments.size() < needed || needed > kMaxArgumentBytes) {
    throw Error(fmt::format("{} bytes of arguments for a kernel that takes {}; the GPU allows {}",
                            grid.arguments.size(), needed, kMaxArgumentBytes));
  }
}

// A resident block.
struct Block {
  Block(const Grid& grid, std::size_t fiber)
      : first_fiber(fiber),
        shared(allocate_poisoned(grid.shared_bytes + kSharedGuardBytes)),
        stops(grid.threads),
        offered(grid.threads),
        exchanged(grid.threads) {}

  void require_together(int first, int end) const {
    for (int index = first + 1; index < end; ++index) {
      if (stops[index] == stops[first]) continue;
      throw Error(fmt::format("threads diverge: thread {} {}, but thread {} {}", first,
                              describe(stops[first]), index, describe(stops[index])));
    }
  }
  void release(int first, int end) { std::fill(&stops[first], &stops[end - 1] + 1, Stop{}); }
  char* memory() const { return static_cast<char*>(shared.get()); }

  std::size_t first_fiber;
  std::shared_ptr<void> shared;
  unsigned number = 0;
  unsigned sm = 0;
  std::vector<Stop> stops;
  // By thread: the words for the next shuffle, and those of the last.
  std::vector<unsigned> offered;
  std::vector<unsigned> exchanged;
  // For the next barrier, and of the last.
  bool votes = false;
  bool voted = false;
};

// Runs grids. Its fibers last from one to the next, as mapping stacks is slow.
class Processor {
 public:
  void run(const Grid& grid, const std::vector<Range>& memory) {
    const auto arguments = allocate_poisoned(grid.arguments.size());
    std::memcpy(arguments.get(), grid.arguments.data(), grid.arguments.size());
    grid_ = &grid;
    arguments_ = arguments.get();
    memory_ = &memory;
    recent_range_ = {};
    random_.seed(grid.seed);
    thread_.blocks = static_cast<unsigned>(grid.blocks);
    while (std::ssize(fibers_) < grid.threads * (grid.cooperative ? grid.blocks : 1)) {
      fibers_.push_back(std::make_unique<Fiber>(&run_thread, fibers_.size()));
    }
    try {
      grid.cooperative ? run_together() : run_in_turn();
    } catch (const Error& error) {
      fibers_.clear();
      throw Error(fmt::format("block {}: {}", thread_.block, error.what()));
    }
  }

 private:
  std::vector<int> shuffled(std::int64_t count) {
    std::vector<int> order(static_cast<std::size_t>(count));
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), random_);
    return order;
  }

  void run_in_turn() {
    Block block(*grid_, 0);
    for (const int number : shuffled(grid_->blocks)) {
      start(block, number, number);
      while (advance(block)) {
      }
    }
  }

  // Some blocks get far fewer turns than others, so that a wait which is missing shows.
  void run_together() {
    std::vector<Block> blocks;
    for (const int number : shuffled(grid_->blocks)) {
      const auto place = static_cast<int>(blocks.size());
      start(blocks.emplace_back(*grid_, blocks.size() * grid_->threads), number, place);
    }
    while (!blocks.empty()) {
      std::shuffle(blocks.begin(), blocks.end(), random_);
      const std::size_t awake = 1 + random_() % blocks.size();
      for (auto turns = 1 + random_() % (24 * awake); turns > 0; --turns) {
        const auto chosen = blocks.begin() + static_cast<std::ptrdiff_t>(random_() % awake);
        if (advance(*chosen)) continue;
        blocks.erase(chosen);
        break;
      }
    }
  }

  void start(Block& block, int number, int place) const {
    block.number = number;
    block.sm = 2 * (place % grid_->multiprocessors);  // a card's numbers have gaps too
    block.release(0, grid_->threads);
    std::memset(block.memory(), test::kPoison, grid_->shared_bytes);
    ASAN_POISON_MEMORY_REGION(block.memory() + grid_->shared_bytes, kSharedGuardBytes);
  }

  // Up to the next barrier, or as far as spins allow. Returns false once the block has ended.
  bool advance(Block& block) {
    block_ = &block;
    thread_.block = block.number;
    thread_.sm = block.sm;
    thread_.shared_memory = block.memory();
    clock_ += kNanosecondsOfTurn;
    bool stopped = true;
    for (const int warp : shuffled((grid_->threads + kWarpLanes - 1) / kWarpLanes)) {
      stopped &= run_warp(block, warp * kWarpLanes);
    }
    if (!stopped) return true;
    block.require_together(0, grid_->threads);
    if (block.stops[0].kind == Stop::Kind::barrier) {
      block.voted = std::exchange(block.votes, false);
      block.release(0, grid_->threads);
      return true;
    }
    char* guard = block.memory() + grid_->shared_bytes;
    ASAN_UNPOISON_MEMORY_REGION(guard, kSharedGuardBytes);
    if (std::count(guard, guard + kSharedGuardBytes, static_cast<char>(test::kPoison)) !=
        kSharedGuardBytes) {
      throw Error(fmt::format("a write past the {} bytes of shared memory", grid_->shared_bytes));
    }
    return false;
  }

  // Returns true once the warp has returned or waits at a barrier, and false if a lane yields.
  bool run_warp(Block& block, int first) {
    const int end = std::min(first + kWarpLanes, grid_->threads);
    while (true) {
      // An odd stride visits every lane.
      const auto draw = static_cast<int>(random_() % (kWarpLanes * kWarpLanes));
      bool yielded = false;
      for (int i = 0; i < kWarpLanes; ++i) {
        const int index = first + (draw / kWarpLanes + i * (draw | 1)) % kWarpLanes;
        if (index >= end || block.stops[index].kind != Stop::Kind::runnable) continue;
        thread_.index = index;
        fibers_[block.first_fiber + index]->resume();
        if (block.stops[index].kind == Stop::Kind::fault) {
          throw Error(fmt::format("thread {}: {}", index, fault_));
        }
        yielded |= block.stops[index].kind == Stop::Kind::runnable;
      }
      if (yielded) return false;
      block.require_together(first, end);
      if (block.stops[first].kind != Stop::Kind::shuffle) return true;
      if (end - first < kWarpLanes) {
        throw Error(fmt::format("a shuffle in a warp of only {} threads", end - first));
      }
      std::copy_n(&block.offered[first], kWarpLanes, &block.exchanged[first]);
      block.release(first, end);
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

  static Processor& self;

  static void stop(Stop::Kind kind, int site = 0) {
    const int index = self.thread_.index;
    self.block_->stops[index] = {kind, site};
    self.fibers_[self.block_->first_fiber + index]->suspend();
  }

  static void run_thread() {
    self.grid_->kernel.run_thread(&self.thread_, self.arguments_);
    stop(Stop::Kind::finished);
  }

  static bool barrier(bool vote, int site) {
    self.block_->votes |= vote;
    stop(Stop::Kind::barrier, site);
    return self.block_->voted;
  }

  static unsigned shuffle(unsigned word, int from_lane, int site) {
    const int index = self.thread_.index;
    self.block_->offered[index] = word;
    stop(Stop::Kind::shuffle, site);
    const unsigned* words = &self.block_->exchanged[index - index % kWarpLanes];
    if (from_lane != kBallot) return words[from_lane];
    unsigned lanes = 0;
    for (int lane = 0; lane < kWarpLanes; ++lane) lanes |= words[lane] << lane;
    return lanes;
  }

  static void yield(bool certain) {
    if (certain || self.random_() % 4 == 0) stop(Stop::Kind::runnable);
  }

  static long nanoseconds() { return ++self.clock_; }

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
  Thread thread_{0, 0, 0, 0, nullptr, &barrier, &yield, &nanoseconds, &shuffle, &check_access};
  std::vector<std::unique_ptr<Fiber>> fibers_;
  Block* block_ = nullptr;
  long clock_ = 0;
  std::string fault_;

  friend void emulator::run_grid(const Grid& grid, const std::vector<Range>& memory);
};

Processor& Processor::self = *new Processor;

}  // namespace

int resident_blocks(int threads, std::size_t shared_bytes) {
  return std::min({3, 2 * kMaxBlockThreads / threads,
                   static_cast<int>(kMaxSharedBytes / std::max<std::size_t>(shared_bytes, 1))});
}

void run_grid(const Grid& grid, const std::vector<Range>& memory) {
  check_limits(grid);
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  Processor::self.run(grid, memory);
}

}  // namespace headrace::emulator
