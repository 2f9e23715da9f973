#include "flow/loop.hpp"

#include <algorithm>
#include <limits>

#include "graph/fail.hpp"

namespace headrace::flow {

/// Sole use of the loop.
class Loop::SoleUse {
 public:
  explicit SoleUse(Loop& loop) : loop_(loop) {
    if (loop.runner_ == std::this_thread::get_id())
      fail("chunked loop: a body cannot run its own ChunkedLoop; give it a second one");
    loop.mutex_.lock();
    loop.runner_ = std::this_thread::get_id();
  }
  SoleUse(const SoleUse&) = delete;
  SoleUse& operator=(const SoleUse&) = delete;
  ~SoleUse() {
    loop_.runner_ = std::thread::id();
    loop_.mutex_.unlock();
  }

 private:
  Loop& loop_;
};

LoopReport Loop::run(IndexRange range, const LoopArrays& arrays, const LoopFunction& body,
                     const LoopOptions& options) {
  if (!body) fail("chunked loop: the body is an empty function");
  const SoleUse use(*this);
  const Interval iterations{range.begin, range.end};
  std::vector<detail::TokenArray> held;
  std::int64_t index = 0;
  const auto call = [&](device::Queue& queue, IndexRange chunk, auto windows) {
    held.clear();
    for (const auto& [array, view, rows] : windows)
      held.push_back({array->name, view, array->axis ? rows : detail::all_rows(view.extents)});
    queue.flush();
    body(LoopChunk(Token(index++, static_cast<Stream>(queue.stream()), held), chunk));
  };
  return stream(iterations, split_arrays(arrays, iterations, *backend_), call, options);
}

LoopReport Loop::run(IndexRange range, const LoopArrays& arrays, const LoopText& body,
                     const LoopOptions& options, const LoopAnalysis& analysis) {
  const SoleUse use(*this);
  const Interval iterations{range.begin, range.end};
  const LoopArrays listed = with_totals(arrays, body);
  std::vector<SplitArray> split = split_arrays(listed, iterations, *backend_);
  LoopKernel kernel(*backend_, kernels_, range, arrays, body, analysis, options.memory_limit);
  const LoopArrays own = kernel.own_arrays();
  for (const LoopArray& array : own) split.emplace_back(internals(array), iterations, *backend_);
  const LoopReport report =
      stream(iterations, split, std::bind_front(&LoopKernel::launch, &kernel), options);
  kernel.require_no_fault();
  return report;
}

ChunkTuner Loop::plan(Interval range, std::span<const SplitArray> arrays,
                      const LoopOptions& options) {
  const LoopCosts costs = costs_of(arrays, range);
  const std::int64_t lasting = lasting_bytes(arrays);
  const std::int64_t least = lasting + costs.chunk_bytes(1);
  constexpr std::size_t kNoLimit = std::numeric_limits<std::int64_t>::max();
  const auto limit =
      static_cast<std::int64_t>(std::min(options.memory_limit.value_or(kNoLimit), kNoLimit));
  if (limit < least) {
    fail<OutOfMemory>(
        "chunked loop: the memory limit is {} bytes, but one iteration at a time needs {}, of "
        "which {} are for unsplit arrays and shared shadow rows",
        limit, least, lasting);
  }
  const auto timeline = [](const auto& trace) { return trace ? internals(*trace) : nullptr; };
  if (!engine_ || engine_->reserved() > limit || timeline(trace_) != timeline(options.trace)) {
    engine_.emplace(*backend_, transfer::Budget{}, timeline(options.trace));
    trace_ = options.trace;
  }

  ChunkTuner tuner(internals(options.schedule), costs, limit - lasting);
  if (lasting + tuner.ring_bytes() <= engine_->reserved()) return tuner;
  const std::optional<std::size_t> free = backend_->free_bytes();
  if (!free) return tuner;
  // A share is left for the body, and for the allocator's rounding.
  const auto spare = engine_->reserved() + static_cast<std::int64_t>(*free - *free / 8);
  return {internals(options.schedule), costs, std::clamp(spare, least, limit) - lasting};
}

void Loop::prepare_lanes(std::span<const SplitArray> arrays) {
  transfer::Link& link = engine_->link();
  std::int64_t staged = 0;
  for (const SplitArray& array : arrays) {
    // The chunks of an inner axis may have rows too short to go directly.
    const bool inner = array.spec().axis > 0 && array.bytes_per_iteration() > 0;
    const transfer::Array& all = array.boxed();
    if (link.may_stage(inner ? array.rows_within(all, 0, {0, 1}) : all)) staged += all.bytes();
  }
  if (staged > 0) link.reserve(staged);

  // After the default stream's work, which may be writing the arrays, but not in that stream.
  device::Queue& queue = engine_->queue();
  queue.use_stream(nullptr);
  queue.record();
  queue.use_own_stream();
}

LoopReport Loop::stream(Interval range, std::span<const SplitArray> arrays, const ChunkBody& body,
                        const LoopOptions& options) {
  if (range.empty()) return {};
  ChunkTuner tuner = plan(range, arrays, options);
  const std::int64_t bytes = lasting_bytes(arrays) + tuner.ring_bytes();
  try {
    ChunkWork work(arrays, range, body, tuner, engine_->reserve(bytes));
    prepare_lanes(arrays);
    engine_->run(work, tuner.max_streams());
    engine_->queue().record()->wait();

    LoopReport report = work.report();
    report.chunk = tuner.best().chunk;
    report.streams = tuner.best().streams;
    report.device_bytes = bytes;
    return report;
  } catch (...) {
    engine_.reset();  // its queues may have stopped for good
    throw;
  }
}

}  // namespace headrace::flow
