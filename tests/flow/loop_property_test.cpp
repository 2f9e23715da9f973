// Random chunked loops against the same loop on the host, unchunked.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include <headrace/headrace.hpp>

#include "flow/stages.hpp"
#include "property/dice.hpp"
#include "support/devices.hpp"
#include "support/throws.hpp"

namespace headrace::test {
namespace {

using flow_test::Mix;
using property::Dice;
constexpr std::size_t kCheckedModeBytes = 1280;
using Longs = std::vector<std::int64_t>;

/// Takes the host's indices, as a text's arrays do, for memory that begins at the row `first`.
struct Indexed {
  unsigned* data;
  Longs extents;
  Longs strides;
  int axis = -1;
  std::int64_t first = 0;
  bool wraps = false;

  long extent(int which) const { return extents[which]; }
  unsigned& at(const Longs& index) const {
    std::int64_t place = 0;
    for (int which = 0; which < std::ssize(index); ++which) {
      const std::int64_t size = extents[which];
      const std::int64_t own = index[which] - (which == axis ? first : 0);
      place += strides[which] * (wraps ? (own % size + size) % size : own);
    }
    return data[place];
  }
  unsigned& operator()(auto... index) const { return at({index...}); }
  unsigned& operator[](long place) const {
    Longs index(extents.size());
    for (std::size_t which = index.size(); which-- > 0; place /= extents[which])
      index[which] = place % extents[which];
    return at(index);
  }
};

enum class Place { ordinary, pinned, device };

/// Random values, perhaps with gaps and reversed axes, and a twin for the unchunked loop.
class Grid {
 public:
  Grid(Dice& dice, const Device& device, const Longs& extents, Place place)
      : extents_(extents), strides_(extents.size()) {
    const bool dense = dice.one_in(2);
    std::int64_t size = dense || dice.one_in(2) ? 1 : 2;
    for (std::size_t axis = extents.size(); axis-- > 0;) {
      const bool reversed = !dense && dice.one_in(4);
      strides_[axis] = reversed ? -size : size;
      if (reversed) origin_ += size * (extents[axis] - 1);
      size *= extents[axis] + (dense ? 0 : dice.between(0, 1));
    }
    for (std::int64_t i = 0; i < size; ++i) twin_.push_back(dice.engine()());
    ordinary_ = twin_;
    if (place == Place::ordinary) return;
    buffer_.emplace(device, size, place == Place::pinned ? Memory::pinned : Memory::device);
    buffer_->copy_from(twin_);
  }

  View view() {
    Longs bytes = strides_;
    for (std::int64_t& stride : bytes) stride *= sizeof(unsigned);
    return headrace::view((buffer_ ? buffer_->data() : ordinary_.data()) + origin_,
                          Shape(std::span(extents_)), Shape(std::span(bytes)));
  }
  Indexed twin() { return {twin_.data() + origin_, extents_, strides_, -1, 0, true}; }
  const Longs& extents() const { return extents_; }
  /// In the gaps too.
  bool equals_twin() {
    if (buffer_) buffer_->copy_to(ordinary_);
    return ordinary_ == twin_;
  }

 private:
  Longs extents_;
  Longs strides_;
  std::int64_t origin_ = 0;
  std::vector<unsigned> twin_;
  std::vector<unsigned> ordinary_;
  std::optional<Buffer<unsigned>> buffer_;
};

class LoopTrial {
 public:
  /// `scale` lengthens the rows.
  LoopTrial(Dice& dice, const Device& device, std::initializer_list<Place> places, int scale = 1)
      : rows_(dice.between(1, 30)), p_(dice.between(3, 5)), q_(dice.between(3, 6) * scale) {
    const int begin = dice.between(0, rows_ / 3);
    range = {begin, dice.between(std::max(begin + 1, rows_ - 3), rows_)};
    // Shadows may be lopsided, or wider than a chunk or the whole array.
    const int reach = dice.among({1, 2, 7, 35});
    mix_ = {.axis = dice.between(0, 2),
            .periodic = dice.one_in(2),
            .first = begin,
            .read_low = -dice.between(0, reach),
            .read_high = dice.between(0, reach),
            .write_low = -dice.between(0, 3),
            .write_high = dice.between(0, 3)};
    if (mix_.periodic && dice.one_in(4)) mix_.read_low = mix_.read_high;
    const auto add = [&](const Longs& extents) {
      grids_.emplace_back(dice, device, extents, dice.among(places));
    };
    add(in_order<std::int64_t>(rows_, p_, q_));
    add({7});
    add(in_order<std::int64_t>(iterations() + 2, p_, q_));
    add({write_width(), rows_ + (mix_.periodic ? write_width() : 0), 1});
    add({iterations()});
    compute(range, {grids_[0].twin(), grids_[1].twin(), grids_[2].twin(), grids_[3].twin(),
                    grids_[4].twin()});
  }

  IndexRange range{0, 0};
  std::int64_t iterations() const { return range.end - range.begin; }

  LoopArrays arrays() {
    const auto wrapped = [&](const LoopArray& array) {
      return mix_.periodic ? array.periodic() : array;
    };
    const int shift = static_cast<int>(1 - range.begin);
    return {
        wrapped(copy_in("in", grids_[0].view()).split(mix_.axis, {mix_.read_low, mix_.read_high})),
        copy_in("table", grids_[1].view()),
        copy_out("out", grids_[2].view())
            .split(mix_.axis, {shift, shift})
            .only(in_order<IndexRange>({0, iterations() + 2}, {1, p_ - 1}, {1, q_})),
        wrapped(copy_both("both", grids_[3].view()).split(1, {mix_.write_low, mix_.write_high})),
        copy_both("totals", grids_[4].view())};
  }

  LoopText text() const {
    return {.index = "k",
            .inner = {{"p", {1, p_ - 1}}, {"q", {1, q_}}},
            .arguments = {{"mix", mix_}},
            .body = "mix(k, p, q, in, table, out, both, totals);",
            .checked = false};
  }

  /// For a device whose memory the host can touch, and whose queues work at once.
  void compute_here(const LoopChunk& chunk) const {
    const std::array names{"in", "table", "out", "both", "totals"};
    const std::array axes{mix_.axis, -1, mix_.axis, 1, -1};
    std::array<Indexed, 5> held;
    for (int i = 0; i < 5; ++i) {
      const Shape shape = chunk.view(names[i]).shape();
      Longs strides(shape.size(), 1);
      for (std::size_t axis = shape.size() - 1; axis-- > 0;)
        strides[axis] = strides[axis + 1] * shape[axis + 1];
      held[i] = {const_cast<unsigned*>(chunk.data<const unsigned>(names[i])), grids_[i].extents(),
                 strides, axes[i], axes[i] < 0 ? 0 : chunk.rows(names[i]).begin};
    }
    compute(chunk.range(), held);
  }

  bool is_right() { return std::ranges::all_of(grids_, &Grid::equals_twin); }

  /// Each row that the loop comes to crosses the link once, whatever the chunks.
  std::int64_t uploaded_bytes() const {
    return 4 * (rows_visited(mix_.read_low, mix_.read_high) * p_ * q_ + 7 + updated_elements());
  }
  std::int64_t downloaded_bytes() const {
    return 4 * (iterations() * (p_ - 2) * (q_ - 1) + updated_elements());
  }

 private:
  template <class T>
  std::vector<T> in_order(T split, T p, T q) const {
    std::vector<T> result{p, q};
    result.insert(result.begin() + mix_.axis, split);
    return result;
  }
  int write_width() const { return mix_.write_high - mix_.write_low + 1; }
  std::int64_t rows_visited(int low, int high) const {
    if (mix_.periodic) return iterations() + high - low;
    return std::min<std::int64_t>(range.end + high, rows_) -
           std::max<std::int64_t>(range.begin + low, 0);
  }
  std::int64_t updated_elements() const {
    return rows_visited(mix_.write_low, mix_.write_high) * write_width() + iterations();
  }
  void compute(IndexRange part, const std::array<Indexed, 5>& arrays) const {
    const auto& [in, table, out, both, totals] = arrays;
    for (long k = part.begin; k < part.end; ++k) {
      for (long p = 1; p < p_ - 1; ++p) {
        for (long q = 1; q < q_; ++q) mix_(k, p, q, in, table, out, both, totals);
      }
    }
  }

  int rows_;
  int p_;
  int q_;
  Mix mix_{};
  std::vector<Grid> grids_;
};

/// As the refusal of a smaller one states it.
std::size_t smallest_limit(const ChunkedLoop& loop, LoopTrial& trial) {
  try {
    loop.run(trial.range, trial.arrays(), [](const LoopChunk&) { FAIL(); }, {.memory_limit = 0});
  } catch (const OutOfMemory& error) {
    const std::string message = error.what();
    return std::stoul(message.substr(message.find("needs ") + 6));
  }
  return 0;
}

LoopOptions random_options(Dice& dice, const ChunkedLoop& loop, LoopTrial& trial) {
  LoopOptions options;
  if (!dice.one_in(4)) {
    options.schedule = static_schedule(dice.among({1, 1, 2, 3, 7, 1000}), dice.between(1, 5));
  } else if (dice.one_in(2)) {
    options.schedule =
        adaptive_schedule({.first_chunk = dice.between(1, 3), .max_streams = dice.between(1, 5)});
  }
  if (!dice.one_in(4)) {
    const std::size_t least = smallest_limit(loop, trial);
    options.memory_limit =
        least + (dice.one_in(3) ? 0 : dice.between(0, 3 * static_cast<int>(least)));
  }
  return options;
}

class RandomLoops : public DeviceTest {};
HEADRACE_ON_EVERY_DEVICE(RandomLoops);

TEST_P(RandomLoops, OfTextEqualTheUnchunkedLoop) {
  const bool card = GetParam() == DeviceKind::gpu;
  const ChunkedLoop loop(device());
  for (int seed = 0; seed < (card ? 400 : 60) * property::rounds(); ++seed) {
    Dice dice(seed);
    LoopTrial trial(dice, device(), {Place::ordinary, Place::pinned, Place::device},
                    card && seed % 40 == 0 ? 40 : 1);
    LoopOptions options = random_options(dice, loop, trial);
    LoopText text = trial.text();
    text.checked = seed % 3 == 0;
    if (text.checked && options.memory_limit) *options.memory_limit += kCheckedModeBytes;
    const LoopReport report = loop.run(trial.range, trial.arrays(), text, options);
    ASSERT_TRUE(trial.is_right()) << "seed " << seed;
    ASSERT_LE(report.device_bytes, options.memory_limit.value_or(1 << 30)) << "seed " << seed;
  }
}

TEST(LoopProperties, HoldWhicheverLaneRunsAhead) {
  for (int seed = 0; seed < 200 * property::rounds(); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(1000 + seed);
    const bool by_function = seed % 2 == 0;
    const auto monitor = std::make_shared<Monitor>();
    const Device gpu = emulated_gpu({.eager_queues = by_function ? 7U : dice.between(0, 7),
                                     .threaded = !by_function && dice.one_in(4),
                                     .monitor = monitor});
    LoopTrial trial(dice, gpu, {Place::ordinary, Place::pinned});
    const ChunkedLoop loop(gpu);
    const LoopOptions options = random_options(dice, loop, trial);
    const LoopFunction function = [&](const LoopChunk& chunk) { trial.compute_here(chunk); };
    const LoopReport report = by_function
                                  ? loop.run(trial.range, trial.arrays(), function, options)
                                  : loop.run(trial.range, trial.arrays(), trial.text(), options);
    ASSERT_TRUE(trial.is_right());
    ASSERT_LE(monitor->device.peak, options.memory_limit.value_or(1 << 30));
    ASSERT_EQ(monitor->device.peak, report.device_bytes);
    ASSERT_EQ(monitor->uploaded_bytes, trial.uploaded_bytes());
    ASSERT_EQ(monitor->downloaded_bytes, trial.downloaded_bytes());
    ASSERT_EQ(report.uploaded_bytes, trial.uploaded_bytes());
    ASSERT_EQ(report.downloaded_bytes, trial.downloaded_bytes());
  }
}

TEST(LoopProperties, HoldForFunctionsOnTheCpu) {
  const ChunkedLoop loop(Device::cpu());
  for (int seed = 0; seed < 60 * property::rounds(); ++seed) {
    Dice dice(2000 + seed);
    LoopTrial trial(dice, Device::cpu(), {Place::ordinary});
    const LoopOptions options = random_options(dice, loop, trial);
    loop.run(
        trial.range, trial.arrays(), [&](const LoopChunk& chunk) { trial.compute_here(chunk); },
        options);
    ASSERT_TRUE(trial.is_right()) << "seed " << seed;
  }
}

TEST(LoopFailures, OfAnyAllocationOrCopyGiveAnErrorAndLeakNothing) {
  const LoopOptions options{.schedule = static_schedule(3, 3)};
  for (const Fault fault : {Fault::allocation, Fault::refused_copy, Fault::broken_copy}) {
    for (const bool threaded : {false, true}) {
      const auto monitor = std::make_shared<Monitor>();
      const Device gpu = emulated_gpu({.threaded = threaded, .monitor = monitor});
      const auto draw = [&] {
        Dice dice(3);
        return LoopTrial(dice, gpu, {Place::ordinary, Place::pinned});
      };
      int failures = 0;
      for (bool failed = true; failed; failures += failed ? 1 : 0) {
        const ChunkedLoop loop(gpu);
        LoopTrial trial = draw();
        monitor->inject(fault, failures);
        const auto threw = throws(
            "injected", [&] { loop.run(trial.range, trial.arrays(), trial.text(), options); });
        failed = monitor->disarm();
        ASSERT_EQ(static_cast<bool>(threw), failed) << threw.message();
        if (failed) {
          ASSERT_EQ(monitor->device.live, 0);
          trial = draw();
          loop.run(trial.range, trial.arrays(), trial.text(), options);
        }
        ASSERT_TRUE(trial.is_right());
      }
      EXPECT_GE(failures, fault == Fault::allocation ? 2 : 20);
      EXPECT_EQ(monitor->device.live + monitor->pinned.live, 0);
    }
  }
}

}  // namespace
}  // namespace headrace::test
