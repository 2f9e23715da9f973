// Arrays in pinned memory that pass through the GPU in chunks.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <stdexcept>

#include <fmt/core.h>
#include <tbb/parallel_for.h>
#include <headrace/headrace.hpp>

#include "../../examples/sweep/sweep.hpp"
#include "directive/run.hpp"
#include "directive_sweep.hpp"
#include "lattice/fields.hpp"
#include "lattice/lattice.hpp"
#include "row.hpp"
#include "timing.hpp"
#include "turns.hpp"

namespace bench {
namespace {

constexpr std::int64_t kSweepSide = 1024;
constexpr std::int64_t kLatticeSide = 32;

using LoopRun = std::function<hr::LoopReport(const hr::LoopSchedule&)>;

/// Gives the median of a contender, whose result it has checked.
template <class Problem>
double checked_ms(Problem& problem, const std::function<void()>& work) {
  median_ms(work, {.runs = 1, .total_ms = kWarmUp.total_ms});
  problem.poison();
  const double ms = median_ms(work, kTimed);
  problem.check();
  return ms;
}

/// The same for several contenders. They take turns, since a link's rate drifts with the host's
/// load.
template <class Problem>
std::vector<Timing> checked_in_turn(Problem& problem, const std::vector<Entrant>& entrants) {
  for (const Entrant& entrant : entrants) {
    problem.poison();
    entrant.run();
    gpu::drain();
    problem.check();
  }
  return time_in_turn(entrants, static_cast<int>(kTimed.runs));
}

/// The adaptive schedule, with the best static one among its figures.
template <class Problem>
Timing time_schedules(Problem& problem, std::initializer_list<std::int64_t> chunks,
                      const LoopRun& run) {
  hr::LoopReport report;
  run(hr::static_schedule(std::max(chunks), 4));  // so that none of the others allocates
  hr::LoopReport best;
  double best_ms = std::numeric_limits<double>::infinity();
  for (const std::int64_t chunk : chunks) {
    for (const int streams : {2, 3, 4}) {
      const auto once = [&] { report = run(hr::static_schedule(chunk, streams)); };
      const double ms = median_ms(once, {.runs = 1, .total_ms = kTimed.total_ms});
      if (ms < std::exchange(best_ms, std::min(ms, best_ms))) best = report;
    }
  }
  const std::vector<Timing> timings = checked_in_turn(
      problem, {{{"adaptive", Role::default_plan}, [&] { report = run(hr::adaptive_schedule()); }},
                {{"static", Role::comparison},
                 [&] { run(hr::static_schedule(best.chunk, best.streams)); }}});
  Timing timing = timings[0];
  timing.figures = {
      {"adaptive_ms", timings[0].ms.value()}, {"adaptive_chunk", report.chunk},
      {"adaptive_streams", report.streams},   {"adaptive_device_bytes", report.device_bytes},
      {"static_ms", timings[1].ms.value()},   {"static_chunk", best.chunk},
      {"static_streams", best.streams}};
  return timing;
}

template <class T>
std::span<T> all_of(hr::Buffer<T>& buffer) {
  return {buffer.data(), buffer.size()};
}

class SweepProblem {
 public:
  SweepProblem(const hr::Device& device, std::int64_t side)
      : device_(device),
        side_(side),
        shape_(side, side, side),
        now_(device, shape_.elements(), hr::Memory::pinned),
        next_(device, shape_.elements(), hr::Memory::pinned) {
    tbb::parallel_for(std::int64_t{0}, side, [&](std::int64_t z) {
      lattice::Random random(z);
      for (float& value : plane(now_, z)) value = static_cast<float>(random() >> 40U) * 0x1p-24F;
    });
  }

  Measurement against_sequence() {
    Timing ours = time_loop({});
    hr::Buffer<float> in(device_, now_.size());
    hr::Buffer<float> out(device_, now_.size());
    const hr::ChunkedLoop loop(device_);
    const double ms = checked_ms(*this, [&] {
      in.copy_from(all_of(now_));
      sweep(loop, hr::view(in, shape_), hr::view(out, shape_), {});
      out.copy_to(all_of(next_));
    });
    ours.figures["copies_ms"] = median_ms(
        [&] {
          gpu::upload(in.data(), now_.data(), all_of(now_).size_bytes());
          gpu::download(next_.data(), out.data(), all_of(next_).size_bytes());
        },
        kBrief);
    return {device_.model(), {{"in sequence", Role::baseline, ms}, std::move(ours)}};
  }

  Measurement under_a_limit() {
    const hr::ChunkedLoop loop(device_);
    const double ms = checked_ms(
        *this, [&] { sweep(loop, hr::view(now_, shape_), hr::view(next_, shape_), {}); });
    const std::size_t limit = (now_.size() + next_.size()) * sizeof(float) / 8;
    return {device_.model(), {{"no limit", Role::baseline, ms}, time_loop(limit)}};
  }

#ifdef HEADRACE_HAS_TRANSLATOR
  Measurement against_the_handwritten() {
    const hr::ChunkedLoop loop(device_);
    hr::directive::settings() = {device_};
    const auto by_hand = [&](const hr::LoopOptions& options) {
      return checked_ms(
          *this, [&] { sweep(loop, hr::view(now_, shape_), hr::view(next_, shape_), options); });
    };
    const auto translated = [&](auto* nest) {
      const auto n = static_cast<int>(side_);
      return checked_ms(*this, [&] {
        nest(-kCentreWeight, kNeighbourWeight, now_.data(), next_.data(), n, n, n);
      });
    };
    const double baseline = by_hand({hr::static_schedule(1, 3), 256 << 20});
    Timing ours{"pragma", Role::default_plan, translated(paper_sweep)};
    ours.figures = {{"adaptive_by_hand_ms", by_hand({})},
                    {"adaptive_ms", translated(adaptive_sweep)}};
    return {device_.model(), {{"by hand", Role::baseline, baseline}, std::move(ours)}};
  }
#endif

  void poison() {
    tbb::parallel_for(std::int64_t{0}, side_, [&](std::int64_t z) {
      std::ranges::fill(plane(next_, z), std::numeric_limits<float>::quiet_NaN());
    });
  }

  void check() {
    const std::int64_t n = side_;
    tbb::parallel_for(std::int64_t{1}, n - 1, [&](std::int64_t z) {
      const float* a = plane(now_, z).data();
      const float* got = plane(next_, z).data();
      int wrong = 0;
      for (std::int64_t y = 1; y < n - 1; ++y) {
        for (std::int64_t i = y * n + 1; i < y * n + n - 1; ++i) {
          const float sum = a[i - n * n] + a[i + n * n] + a[i - n] + a[i + n] + a[i - 1] + a[i + 1];
          wrong += std::abs(kCentreWeight * a[i] + kNeighbourWeight * sum - got[i]) < 1e-6F ? 0 : 1;
        }
      }
      if (wrong > 0)
        throw std::runtime_error(fmt::format("{} points of plane {} differ", wrong, z));
    });
  }

 private:
  std::span<float> plane(hr::Buffer<float>& volume, std::int64_t z) const {
    return all_of(volume).subspan(z * side_ * side_, side_ * side_);
  }

  Timing time_loop(std::optional<std::size_t> limit) {
    const hr::ChunkedLoop loop(device_);
    return time_schedules(*this, {2, 4, 8, 16, 32}, [&](const hr::LoopSchedule& schedule) {
      return sweep(loop, hr::view(now_, shape_), hr::view(next_, shape_), {schedule, limit});
    });
  }

  hr::Device device_;
  std::int64_t side_;
  hr::Shape shape_;
  hr::Buffer<float> now_;
  hr::Buffer<float> next_;
};

/// Three rows share it, because pinning its 8 GiB takes seconds.
SweepProblem& sweep_problem() {
  static SweepProblem problem(hr::Device::cuda(), kSweepSide);
  return problem;
}

class DslashProblem {
 public:
  DslashProblem(const hr::Device& device, std::int64_t side)
      : device_(device),
        shape_(side, side, side, side),
        links_(device, shape_.elements(), hr::Memory::pinned),
        psi_(device, shape_.elements(), hr::Memory::pinned),
        result_(device, shape_.elements(), hr::Memory::pinned),
        expected_(shape_.elements()) {
    lattice::Random random;
    const io::Extents extents(shape_.begin(), shape_.end());
    std::ranges::copy(lattice::random_gauge(extents, random, 10).values(), links_.data());
    std::ranges::copy(lattice::random_fermion(extents, random).values(), psi_.data());
    run(hr::compile(lattice::dslash_pipeline(), hr::Device::cpu()), links_, psi_, expected_);
  }

  Measurement against_the_link() {
    const hr::Program program = hr::compile(lattice::dslash_pipeline(), device_);
    hr::Buffer<lattice::Links> links(device_, links_.size());
    hr::Buffer<lattice::Spinor> psi(device_, psi_.size());
    hr::Buffer<lattice::Spinor> result(device_, psi_.size());
    const auto in_sequence = [&] {
      links.copy_from(all_of(links_));
      psi.copy_from(all_of(psi_));
      run(program, links, psi, result);
      result.copy_to(all_of(result_));
    };
    const auto copy_both_ways = [&] {
      gpu::upload(links.data(), links_.data(), all_of(links_).size_bytes());
      gpu::download(result_.data(), result.data(), all_of(result_).size_bytes());
      gpu::upload(psi.data(), psi_.data(), all_of(psi_).size_bytes());
    };
    // The sequence comes first, and leaves on the GPU the result that the copies bring back.
    std::vector<Timing> timings = checked_in_turn(
        *this, {{{"in sequence", Role::comparison}, in_sequence},
                {{"copies alone", Role::baseline}, copy_both_ways},
                {{"pipeline", Role::default_plan}, [&] { run(program, links_, psi_, result_); }}});

    const hr::ChunkedLoop loop(device_);
    const Timing schedules = time_schedules(
        *this, {1, 2, 4, 8}, [&](const auto& schedule) { return run(loop, {schedule}); });
    timings.back().figures = schedules.figures;
    return {device_.model(), timings};
  }

  void poison() { std::memset(result_.data(), 0xFF, all_of(result_).size_bytes()); }

  void check() {
    const auto wrong = first_mismatch<float>(std::as_bytes(all_of(result_)),
                                             std::as_bytes(std::span(expected_)), 1e-4);
    if (wrong)
      throw std::runtime_error(fmt::format("number {} differs from the CPU's", wrong->index));
  }

 private:
  void run(const hr::Program& program, auto& links, auto& psi, auto& result) const {
    program.run({{"links", hr::view(links, shape_)}, {"psi", hr::view(psi, shape_)}},
                {{"result", hr::view(result, shape_)}});
  }

  /// The application's stage as the body of a chunked loop.
  hr::LoopReport run(const hr::ChunkedLoop& loop, const hr::LoopOptions& options) {
    const hr::IndexRange all(0, shape_[0]);
    const hr::LoopText text{.index = "t",
                            .inner = {{"z", all}, {"y", all}, {"x", all}},
                            .arguments = {{"dslash", lattice::WilsonDslash{}}},
                            .body = R"(
      const auto on = [&](long i) { return i < 0 ? psi.extent(1) - 1 : i < psi.extent(1) ? i : 0; };
      const auto around = [&](const auto& field) {
        return [&](int dt = 0, int dz = 0, int dy = 0, int dx = 0) {
          return field(t + dt, on(z + dz), on(y + dy), on(x + dx));
        };
      };
      result(t, z, y, x) = dslash(around(links), around(psi));)"};
    return loop.run(all,
                    {hr::copy_in("links", hr::view(links_, shape_)).split(0, {-1, 0}).periodic(),
                     hr::copy_in("psi", hr::view(psi_, shape_)).split(0, {-1, 1}).periodic(),
                     hr::copy_out("result", hr::view(result_, shape_)).split(0)},
                    text, options);
  }

  hr::Device device_;
  hr::Shape shape_;
  hr::Buffer<lattice::Links> links_;
  hr::Buffer<lattice::Spinor> psi_;
  hr::Buffer<lattice::Spinor> result_;
  std::vector<lattice::Spinor> expected_;
};

}  // namespace

std::vector<Row> chunks_rows() {
  return {
      {"chunks/stencil3d", [](const Settings&) { return sweep_problem().against_sequence(); }},
      {"chunks/eighth-of-memory", [](const Settings&) { return sweep_problem().under_a_limit(); }},
#ifdef HEADRACE_HAS_TRANSLATOR
      {"directive/stencil3d",
       [](const Settings&) { return sweep_problem().against_the_handwritten(); }},
#endif
      {"chunks/lattice", [](const Settings&) {
         return DslashProblem(hr::Device::cuda(), kLatticeSide).against_the_link();
       }}};
}

}  // namespace bench
