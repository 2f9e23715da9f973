#include "filters/extremes.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include <headrace/ufuncs.hpp>

#include "filters/loops.hpp"
#include "filters/rules.hpp"

namespace headrace::filters {
namespace {

std::string name_for(Extreme extreme) {
  return extreme == Extreme::least ? "minimum_filter" : "maximum_filter";
}

void join(std::optional<Expr>& so_far, const Expr& next, Extreme extreme) {
  so_far = !so_far                     ? next
           : extreme == Extreme::least ? minimum(*so_far, next)
                                       : maximum(*so_far, next);
}

/// With `adds`, each value first gets its tap's weight, in the field's own type.
AnyField tap_by_tap(const Bordered<>& field, const Taps& taps, Extreme extreme, bool adds) {
  const DType type = field.field.dtype();
  if (taps.size() <= kMostUnrolledTaps || (detail::is_float(type) && detail::bytes_of(type) == 2)) {
    return filtered(field, name_for(extreme), [&](const Neighbours& a) {
      std::optional<Expr> best;
      for (const auto& [offsets, weight] : taps) {
        const Expr value = read(a, offsets);
        join(best, adds && weight != 0.0 ? value + converted(weight.real(), type) : value, extreme);
      }
      return *best;
    });
  }
  const bool is_least = extreme == Extreme::least;
  const std::string limit =
      !detail::is_float(type) ? (is_least ? "max()" : "lowest()") : "infinity()";
  const std::string first = fmt::format("{}std::numeric_limits<T>::{}",
                                        detail::is_float(type) && !is_least ? "-" : "", limit);
  const char* value = !adds                    ? "x"
                      : detail::is_float(type) ? "T(x + weight)"
                                               : "T(0UL + x + weight)";
  const std::string next =
      fmt::format("({0} {1} total) | ({0} != {0}) ? {0} : total", value, is_least ? '<' : '>');
  return folded(field, taps, {type, first, next}, name_for(extreme));
}

/// Takes a footprint apart, axis by axis. Equal slices, such as the chords of a disk, are computed
/// once. A slice is read only across its own axes, so the edge rule holds for it too.
class Slices {
 public:
  Slices(const Taps& taps, int rank) : by_axis_(rank + 1) {
    Slice whole;
    for (const Tap& tap : taps) whole.push_back(tap.offsets);
    by_axis_[0][whole] = {};
    for (int axis = 0; axis < rank; ++axis) {
      for (auto& [slice, parts] : by_axis_[axis]) {
        for (Offsets offsets : slice) parts[std::exchange(offsets[axis], 0)].push_back(offsets);
        for (const auto& [offset, part] : parts) by_axis_[axis + 1][part];
        operations_ += parts.size();
      }
    }
  }

  bool are_worthwhile() const {
    constexpr std::size_t kMostOfAnAxis = 96;
    const auto are_few = [](const auto& slices) { return slices.size() <= kMostOfAnAxis; };
    const std::size_t taps = by_axis_[0].begin()->first.size();
    return std::ranges::all_of(by_axis_, are_few) && 3 * operations_ < 2 * taps;
  }

  AnyField extreme_of(const Bordered<>& field, Extreme extreme) const {
    Fields below{{by_axis_.back().begin()->first, field.field}};
    for (int axis = field.field.rank() - 1; axis >= 0; --axis) {
      Fields own;
      std::vector<const Slice*> batch;
      for (const auto& [slice, parts] : by_axis_[axis]) {
        batch.push_back(&slice);
        if (batch.size() == kBatch || &slice == &by_axis_[axis].rbegin()->first)
          add_batch(std::exchange(batch, {}), axis, below, own, field, extreme);
      }
      below = std::move(own);
    }
    return below.begin()->second;
  }

 private:
  using Slice = std::vector<Offsets>;
  using Fields = std::map<Slice, AnyField>;
  /// A stage reads at most 29 fields: a batch's results so far, and further parts.
  static constexpr std::size_t kBatch = 12;
  static constexpr std::size_t kMostReads = 28;

  void add_batch(const std::vector<const Slice*>& batch, int axis, const Fields& below, Fields& own,
                 const Bordered<>& field, Extreme extreme) const {
    std::set<Slice> waiting;
    for (const Slice* slice : batch) {
      for (const auto& [offset, part] : by_axis_[axis].at(*slice)) waiting.insert(part);
    }
    while (!waiting.empty()) {
      std::vector<Bordered<>> reads;
      std::map<Slice, std::size_t> parts_read;
      while (!waiting.empty() && reads.size() + batch.size() < kMostReads) {
        const Slice part = std::move(waiting.extract(waiting.begin()).value());
        parts_read.emplace(part, reads.size());
        reads.push_back({below.at(part), field.edges, field.fill});
      }
      for (const Slice* slice : batch) {
        if (own.contains(*slice)) reads.push_back({own.at(*slice)});
      }
      std::vector<const Slice*> made;
      const auto formula = [&](std::span<const Neighbours> given) {
        std::vector<Expr> results;
        for (std::size_t next = parts_read.size(); const Slice* slice : batch) {
          std::optional<Expr> best;
          if (own.contains(*slice)) best = given[next++];
          for (const auto& [offset, part] : from_the_centre(by_axis_[axis].at(*slice))) {
            if (const auto found = parts_read.find(*part); found != parts_read.end())
              join(best, given[found->second].along(axis, offset), extreme);
          }
          if (!best) continue;
          results.push_back(*best);
          made.push_back(slice);
        }
        return results;
      };
      const AnyFields results = stencil(formula, reads, name_for(extreme));
      for (std::size_t index = 0; index < made.size(); ++index)
        own.insert_or_assign(*made[index], results[index]);
    }
  }

  /// In this order a longer chord goes on from a shorter one.
  static std::vector<std::pair<int, const Slice*>> from_the_centre(
      const std::map<int, Slice>& parts) {
    std::vector<std::pair<int, const Slice*>> ordered;
    ordered.reserve(parts.size());
    for (const auto& [offset, part] : parts) ordered.emplace_back(offset, &part);
    std::ranges::stable_sort(ordered, {}, [](const auto& each) { return std::abs(each.first); });
    return ordered;
  }

  /// Each slice has no offset before that axis, and consists of parts by their offset along it.
  std::vector<std::map<Slice, std::map<int, Slice>>> by_axis_;
  std::size_t operations_ = 0;
};

AnyField box_filter(const AnyField& input, const PerAxis<int>& size, const Options& options,
                    Extreme extreme, bool reflects) {
  const DType output = options.output.value_or(input.dtype());
  AnyField field = input;
  for (const Line& line : lines_of(input, size, options)) {
    const Taps taps = reflects ? reflected(taps_of(line)) : taps_of(line);
    const Bordered<> read = beyond(field, line.edge, options.cval, DType::float64);
    field = converted(extreme_of(read, taps, extreme), output);
  }
  return converted(field, output);
}

/// SciPy adds the first tap's height in doubles, and the others' in the input's type, which wraps.
AnyField with_heights(const Bordered<>& field, Taps taps, Extreme extreme, DType output) {
  for (Tap& tap : taps) tap.weight *= extreme == Extreme::least ? -1 : 1;
  const Tap first = taps[0];
  taps.erase(taps.begin());
  std::vector<Bordered<>> reads{field};
  if (!taps.empty()) reads.push_back({tap_by_tap(field, taps, extreme, true)});
  const auto formula = [&](std::span<const Neighbours> given) {
    std::optional<Expr> best =
        read(given[0], first.offsets).astype(DType::float64) + first.weight.real();
    if (given.size() > 1) join(best, given[1], extreme);
    return std::vector{converted(*best, output)};
  };
  return stencil(formula, reads, name_for(extreme))[0];
}

}  // namespace

AnyField extreme_of(const Bordered<>& field, const Taps& taps, Extreme extreme) {
  // A formula itself finds what is shared in a small window, and in a line.
  constexpr std::size_t kMostTapsAtOnce = 27;
  if (taps.size() > kMostTapsAtOnce) {
    const Slices slices(taps, field.field.rank());
    if (is_box(taps) || slices.are_worthwhile()) return slices.extreme_of(field, extreme);
  }
  return tap_by_tap(field, taps, extreme, false);
}

AnyField extreme_filter(const AnyField& input, const Footprint& footprint, const Options& options,
                        Extreme extreme, bool reflects) {
  const auto& [size, mask, structure] = footprint;
  require_real(input.dtype(), "the input");
  const DType output = options.output.value_or(input.dtype());
  if (!structure) {
    if (!mask && !size) refuse(Refusal::runtime, "neither a footprint nor a size is given");
    if (!mask) return box_filter(input, *size, options, extreme, reflects);
    require_whole(*mask, "footprint");
    const auto zeros = std::ranges::count(mask->values, 0.0);
    if (zeros == std::ssize(mask->values)) refuse(Refusal::value, "the footprint is all zero");
    if (zeros == 0) return box_filter(input, mask->shape, options, extreme, reflects);
  }
  Taps taps = taps_of(input, structure ? *structure : *mask, options,
                      structure ? "structure" : "footprint");
  if (mask) {
    require_whole(*mask, "footprint");
    if (structure && structure->shape != mask->shape)
      refuse(Refusal::runtime, "the footprint and the structure differ in shape");
    std::erase_if(taps, [&](const Tap& tap) { return mask->values[&tap - taps.data()] == 0; });
    if (taps.empty()) refuse(Refusal::value, "the footprint is all zero");
  }
  if (reflects) taps = reflected(std::move(taps));
  const Edge edge = only_edge(options);
  if (!structure || without_zeros(taps).empty())
    return converted(extreme_of(beyond(input, edge, options.cval), taps, extreme), output);
  const AnyField numbers = input.dtype() == DType::boolean ? input.astype(DType::uint8) : input;
  return with_heights(beyond(numbers, edge, options.cval), taps, extreme, output);
}

}  // namespace headrace::filters
