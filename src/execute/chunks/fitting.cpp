#include "execute/chunks/fitting.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "execute/group_launch.hpp"
#include "execute/memory_plan.hpp"
#include "plan/arena.hpp"
#include "plan/kind.hpp"
#include "transfer/link_model.hpp"

namespace headrace::execute {
namespace {

using graph::kAxes;
using graph::kNone;
using transfer::kOneWayBytesPerSecond;
using Place = Fit::Place;
using Role = ChunkPass::Role;

/// More only for a field so large that chunks still have `kLeastOfManyChunks` elements.
constexpr std::int64_t kMostChunks = 1 << 14;
constexpr std::int64_t kLeastOfManyChunks = 1 << 20;
/// A cut across an inner axis makes short rows, so it has to save more memory.
constexpr graph::PerAxis<double> kWorthOfAxis{1, 0.9, 0.8, 0.5};
/// The host minds those less than the link does.
constexpr graph::PerAxis<double> kWorthOnHost{1, 0.98, 0.96, 0.85};

constexpr double kLaunchSeconds = 4e-6;
constexpr double kLaneSeconds = 30e-6;
/// What staging adds to a chunk's way: one thread packs its first piece, and one unpacks its last.
constexpr double kStagingSeconds = 800e-6;
/// With one slot a loop cannot run in place, and takes a spare in host memory.
constexpr double kPenaltyOfOneSlot = 2;
constexpr double kDiskBytesPerSecond = 0.5e9;
/// Decoding and copying take cores, so a disk's lane hides only so much of the others.
constexpr double kHiddenShareOfDisk = 0.5;

std::int64_t bytes_of(const ChunkedFrame& problem, graph::FieldId field, const Box& region) {
  return graph::volume(sizes_of(region)) *
         static_cast<std::int64_t>(problem.graph.fields[field].type->size);
}

/// A share of the time of the whole domain.
double work_seconds(const ChunkedFrame& problem, int index, const Extents& part) {
  const plan::Fused& fused = problem.schedule.groups[index];
  const auto& [group, config, layout] = fused;
  const Extents& domain = problem.sizes.extents[group.domain];
  if (graph::volume(domain) == 0) return 0;
  const auto [whole, is_new] = problem.group_seconds.try_emplace(index);
  if (is_new) {
    whole->second = plan::estimate({problem.graph, group, config, layout, problem.machine},
                                   {domain, 1, problem.sizes.extents})
                        .seconds;
  }
  const double seconds = whole->second * static_cast<double>(graph::volume(part)) /
                         static_cast<double>(graph::volume(domain));
  return seconds * fused.kind().slowing(fused.on(problem.graph, problem.machine), part);
}

class Fitter {
 public:
  Fitter(const ChunkedFrame& problem, const ChunkPass& pass)
      : problem_(problem), pass_(pass), finest_(pass.finest_grid()) {
    for (const ChunkPass::Value& value : pass.values()) {
      const Extents extents = problem.sizes.extents[value.field];
      most_chunks_ = std::max(most_chunks_, graph::volume(extents) / kLeastOfManyChunks);
    }
  }

  /// Calls `visit(sampled fit)` for ever finer grids, until it returns false. No limit changes
  /// them.
  template <class Visit>
  void refine(Visit visit) {
    for (std::optional<Fit> fit = sample(graph::kUnitExtents); fit && visit(*fit);)
      fit = finer_than(*fit);
  }

  Fit measure(const Grid& grid) {
    Fit fit = blank(grid);
    for (std::int64_t chunk = 0; chunk < fit.chunks(); ++chunk) include(fit, chunk);
    lay_out(fit, fewest_slots(fit));
    return fit;
  }

  /// Gives the fit as many slots as the limit allows, and its time.
  bool complete(Fit& fit, std::int64_t limit) {
    for (auto slots = static_cast<int>(std::min<std::int64_t>(kMostSlots, fit.chunks()));
         slots >= fewest_slots(fit); --slots) {
      lay_out(fit, slots);
      if (fit.bytes > limit) continue;
      fit.seconds = model(fit);
      return true;
    }
    return false;
  }

  /// Doubling leaves up to half of the limit unused, and so more halo than need be. This steps to
  /// coarser or better shaped grids while the model finds them faster.
  Fit polished(Fit best, std::int64_t limit) {
    constexpr double kWorthAStep = 0.99;
    for (bool has_gained = true; std::exchange(has_gained, false);) {
      const Grid start = best.grid;
      for (int coarser = 0; coarser < kAxes; ++coarser) {
        for (int finer = 0; finer < kAxes && start[coarser] > 1; ++finer) {
          Grid grid = start;
          grid[finer] = std::min(graph::ceil_div(start[finer] * 6, 5), finest_[finer]);
          grid[coarser] = start[coarser] * 4 / 5;
          if (graph::volume(grid) > most_chunks_) continue;
          Fit fit = sample(grid);
          if (!complete(fit, limit) || fit.seconds > kWorthAStep * best.seconds) continue;
          best = std::move(fit);
          has_gained = true;
        }
      }
    }
    return best;
  }

 private:
  static std::int64_t middle_of(const Grid& grid) {
    std::int64_t chunk = 0;
    for (const std::int64_t count : grid) chunk = chunk * count + count / 2;
    return chunk;
  }

  /// On the CPU a spare takes from the limit, and to run in place takes two slots.
  int fewest_slots(const Fit& fit) const {
    return problem_.machine.target == plan::Target::cpu && fit.chunks() > 1 ? 2 : 1;
  }

  Fit blank(const Grid& grid) const {
    Fit fit{grid, 1, {}};
    for (const ChunkPass::Value& value : pass_.values()) {
      fit.buffers.push_back({value.role == Role::temporary   ? Place::scratch
                             : problem_.at_hand[value.field] ? Place::at_hand
                             : value.role == Role::trace     ? Place::kept
                                                             : Place::ring,
                             0});
    }
    return fit;
  }

  void include(Fit& fit, std::int64_t chunk) {
    pass_.trace(fit.grid, chunk, now_);
    for (std::size_t index = 0; index < fit.buffers.size(); ++index) {
      Fit::Buffer& buffer = fit.buffers[index];
      const graph::FieldId field = pass_.values()[index].field;
      if (buffer.place == Place::at_hand) continue;
      buffer.bytes = std::max(buffer.bytes, bytes_of(problem_, field, now_.held[index]));
      if (buffer.place == Place::ring &&
          sizes_of(now_.held[index]) == problem_.sizes.extents[field])
        buffer.place = Place::kept;
    }
  }

  Fit sample(const Grid& grid) {
    Fit fit = blank(grid);
    for (const std::int64_t chunk : {std::int64_t{0}, middle_of(grid), fit.chunks() - 1})
      include(fit, chunk);
    lay_out(fit, fewest_slots(fit));
    return fit;
  }

  /// Twice as many chunks along the axis where that saves most, or else along the longest.
  std::optional<Fit> finer_than(const Fit& fit) {
    std::optional<Fit> best;
    std::pair<double, std::int64_t> best_merit;
    for (int axis = 0; axis < kAxes; ++axis) {
      Grid grid = fit.grid;
      grid[axis] = std::min(2 * grid[axis], finest_[axis]);
      if (grid == fit.grid || graph::volume(grid) > most_chunks_) continue;
      Fit finer = sample(grid);
      const auto saved = static_cast<double>(std::max<std::int64_t>(fit.bytes - finer.bytes, 0));
      const std::pair merit{saved * (problem_.chunks_on_host ? kWorthOnHost : kWorthOfAxis)[axis],
                            finest_[axis] / fit.grid[axis]};
      if (best && merit <= best_merit) continue;
      best = std::move(finer);
      best_merit = merit;
    }
    return best;
  }

  void lay_out(Fit& fit, int slots) const {
    const std::vector<ChunkPass::Value>& values = pass_.values();
    plan::Arena scratch(kBufferAlignment);
    std::vector<std::size_t> live;
    for (std::size_t index = 0; index < values.size(); ++index) {
      if (fit.buffers[index].place != Place::scratch) continue;
      std::erase_if(live, [&](std::size_t other) {
        const bool ended = values[other].last_use < values[index].first_use;
        if (ended) scratch.release(fit.buffers[other].offset);
        return ended;
      });
      fit.buffers[index].offset = scratch.take(fit.buffers[index].bytes);
      live.push_back(index);
    }
    fit.bytes = scratch.peak();
    const auto append = [&](Place place) {
      for (Fit::Buffer& buffer : fit.buffers) {
        if (buffer.place != place) continue;
        buffer.offset = fit.bytes;
        fit.bytes += graph::round_up(buffer.bytes, kBufferAlignment);
      }
    };
    append(Place::kept);
    const std::int64_t ring = fit.bytes;
    append(Place::ring);
    fit.slots = slots;
    fit.slot_bytes = fit.bytes - ring;
    fit.bytes = ring + slots * fit.slot_bytes;
  }

  double compute_seconds(const Footprint& footprint) const {
    double seconds = 0;
    for (std::size_t index = 0; index < footprint.slabs.size(); ++index) {
      if (footprint.slabs[index].empty()) continue;
      seconds += kLaunchSeconds + work_seconds(problem_, pass_.launches()[index].group,
                                               sizes_of(footprint.slabs[index].box));
    }
    return seconds;
  }

  // The middle chunk stands for all.
  double model(const Fit& fit) {
    const std::int64_t middle = middle_of(fit.grid);
    pass_.trace(fit.grid, middle, now_);
    if (fit.slots > 1) pass_.trace(fit.grid, middle - 1, before_);
    double up = 0;
    double down = 0;
    double once = 0;
    double disk_each = 0;
    double disk_once = 0;
    for (std::size_t index = 0; index < fit.buffers.size(); ++index) {
      const auto& [field, role, first_use, last_use, window] = pass_.values()[index];
      const double disk_pace =
          problem_.pages_spills || problem_.is_stored(field) ? 1 / kDiskBytesPerSecond : 0;
      const Box& held = now_.held[index];
      if (fit.buffers[index].place == Place::kept) {
        once += static_cast<double>(fit.buffers[index].bytes);
        disk_once += disk_pace * static_cast<double>(fit.buffers[index].bytes);
      }
      if (fit.buffers[index].place != Place::ring) continue;
      const Box moved =
          role == Role::sink ? now_.completed[index]
          : fit.slots > 1
              ? succession(before_.held[index], held, problem_.sizes.extents[field]).fresh
              : held;
      const auto bytes = static_cast<double>(bytes_of(problem_, field, moved));
      (role == Role::sink ? down : up) += bytes;
      disk_each += disk_pace * bytes;
    }
    const double compute = compute_seconds(now_);
    const double in_turn = (up + down) / kOneWayBytesPerSecond + compute + 3 * kLaneSeconds +
                           (problem_.staged ? kStagingSeconds : 0);
    const double slowest =
        std::max({std::max(up, down) / kOneWayBytesPerSecond + kLaneSeconds, compute + kLaneSeconds,
                  in_turn / fit.slots, transfer::link_seconds(up, down, problem_.staged)});
    const double each =
        fit.slots == 1 ? kPenaltyOfOneSlot * slowest + disk_each
                       : slowest + disk_each - kHiddenShareOfDisk * std::min(slowest, disk_each);
    return once / kOneWayBytesPerSecond + disk_once + in_turn + disk_each +
           static_cast<double>(fit.chunks() - 1) * each;
  }

  const ChunkedFrame& problem_;
  const ChunkPass& pass_;
  Grid finest_;
  std::int64_t most_chunks_ = kMostChunks;
  Footprint now_;
  Footprint before_;
};

/// The sampled fits within the limit, the fastest first. Without `all`, it stops once finer grids
/// only get slower.
std::vector<Fit> sampled_fits(Fitter& fitter, std::int64_t limit, bool all) {
  constexpr int kPatience = 2;
  std::vector<Fit> fits;
  double least = std::numeric_limits<double>::infinity();
  int slower = 0;
  fitter.refine([&](Fit fit) {
    if (!fitter.complete(fit, limit)) return true;
    const bool overlaps_fully = fit.slots == kMostSlots;
    slower = fit.seconds < least ? 0 : slower + (overlaps_fully ? 1 : 0);
    least = std::min(least, fit.seconds);
    fits.push_back(std::move(fit));
    return all || slower < kPatience;
  });
  std::ranges::stable_sort(fits, {}, &Fit::seconds);
  return fits;
}

}  // namespace

std::optional<Fit> estimate_fit(const ChunkedFrame& problem, const ChunkPass& pass,
                                std::int64_t limit) {
  Fitter fitter(problem, pass);
  std::vector<Fit> fits = sampled_fits(fitter, limit, false);
  if (fits.empty()) return std::nullopt;
  return std::move(fits.front());
}

std::optional<Fit> find_fit(const ChunkedFrame& problem, const ChunkPass& pass,
                            std::int64_t limit) {
  Fitter fitter(problem, pass);
  for (const bool all : {false, true}) {
    std::vector<Fit> fits = sampled_fits(fitter, limit, all);
    if (problem.chunks_on_host && !fits.empty())
      fits.insert(fits.begin(), fitter.polished(fits.front(), limit));
    for (const Fit& sampled : fits) {
      Fit fit = fitter.measure(sampled.grid);
      if (fitter.complete(fit, limit)) return fit;
    }
  }
  return std::nullopt;
}

double unchunked_seconds(const ChunkedFrame& problem, const ChunkPass& pass) {
  Fitter fitter(problem, pass);
  Fit fit = fitter.measure(graph::kUnitExtents);
  fitter.complete(fit, fit.bytes);
  return fit.seconds;
}

Fit smallest_fit(const ChunkedFrame& problem, const ChunkPass& pass) {
  Fitter fitter(problem, pass);
  std::vector<Fit> sampled;
  fitter.refine([&](const Fit& fit) {
    sampled.push_back(fit);
    return true;
  });
  std::ranges::stable_sort(sampled, {}, &Fit::bytes);
  std::optional<Fit> best;
  for (const Fit& hoped : sampled) {
    if (best && hoped.bytes >= best->bytes) break;
    Fit fit = fitter.measure(hoped.grid);
    fit.bytes = std::max(fit.bytes, hoped.bytes);  // `find_fit` needs both to fit
    if (!best || fit.bytes < best->bytes) best = std::move(fit);
  }
  return *best;
}

bool may_overwrite(const ChunkedFrame& problem, const ChunkPass& pass, const Fit& fit,
                   graph::FieldId source, graph::FieldId sink) {
  const int read = pass.find(Role::source, source);
  const int written = pass.find(Role::sink, sink);
  if (read == kNone || written == kNone || fit.buffers[read].place == Place::kept ||
      fit.buffers[written].place == Place::kept)
    return true;
  const Extents& extents = problem.sizes.extents[source];
  Footprint footprint;
  Box before{};
  Box overwritten{};
  bool reads_own_share = true;
  bool reads_ahead = true;
  bool reads_before_writing = true;
  for (std::int64_t chunk = 0; chunk < fit.chunks(); ++chunk) {
    pass.trace(fit.grid, chunk, footprint);
    const Box& held = footprint.held[read];
    const Box& completed = footprint.completed[written];
    reads_before_writing &= is_empty(completed) || intersection(held, completed) == completed;
    reads_own_share &= is_empty(held) || held == completed;
    for_each_piece(succession(before, held, extents).fresh, extents, [&](const Box& piece) {
      reads_ahead &= is_empty(intersection(piece, overwritten));
    });
    if (fit.slots > 1) before = held;
    if (!is_empty(completed)) overwritten = hull(overwritten, completed);
  }
  // A store is read once, and what later chunks need of it is kept.
  return problem.is_stored(source) ? reads_before_writing : reads_own_share || reads_ahead;
}

bool writes_once(const ChunkedFrame& problem, const ChunkPass& pass, const Fit& fit,
                 graph::FieldId sink) {
  const int written = pass.find(Role::sink, sink);
  if (fit.buffers[written].place == Place::kept) return true;
  Footprint footprint;
  std::int64_t elements = 0;
  for (std::int64_t chunk = 0; chunk < fit.chunks(); ++chunk) {
    pass.trace(fit.grid, chunk, footprint);
    elements += graph::volume(sizes_of(footprint.completed[written]));
  }
  return elements == graph::volume(problem.sizes.extents[sink]);
}

}  // namespace headrace::execute
