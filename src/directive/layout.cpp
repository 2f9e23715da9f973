#include "directive/layout.hpp"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <set>

#include "directive/containment.hpp"
#include "directive/written_box.hpp"
#include "graph/fail.hpp"
#include "graph/limits.hpp"
#include "graph/region.hpp"

namespace headrace::directive {
namespace {

constexpr long kWidestShadow = 1 << 24;

using Extents = std::vector<std::int64_t>;

/// The extents that an access shows which steps along every axis, if they hold the bounds.
std::optional<Extents> extents_shown(const headrace_array& array, const Access& access,
                                     Extents extents) {
  std::set<long> pitches;
  for (const auto& [counter, stride] : access.strides) pitches.insert(std::abs(stride.bytes));
  if (std::ssize(pitches) != array.rank || *pitches.begin() != array.element_size) return {};
  int axis = array.rank - 1;
  for (auto pitch = pitches.begin(); axis > 0; --axis) {
    const long inner = *pitch++;
    if (*pitch % inner != 0 || *pitch / inner < extents[axis]) return {};
    if (array.axes[axis].extent != 0 && *pitch / inner != extents[axis]) return {};
    extents[axis] = *pitch / inner;
  }
  return extents;
}

/// A pointer has no extents. Its bounds give them, unless the subscripts show longer rows.
Extents extents_of(const headrace_directive& loop, const headrace_array& array,
                   const Accesses& accesses) {
  Extents extents;
  bool partial = false;
  for (int axis = 0; axis < array.rank; ++axis) {
    const auto [low, high, extent] = array.axes[axis];
    if (low < 0 && extent == 0) fail<Declined>("a bound of '{}' is negative", array.name);
    if (low < 0 || high < low - 1 || (extent != 0 && high >= extent)) {
      fail("the bounds {} to {} of '{}' are {}", low, high, array.name,
           high < low ? "in the wrong order" : "outside the array");
    }
    if (high > graph::kMaxElements) fail("the bound {} of '{}' is too large", high, array.name);
    extents.push_back(extent != 0 && axis > 0 ? extent : high + 1);
    partial |= axis > 0 && extent == 0 && low > 0;
  }
  if (array.split == 0) {
    const long pitch = detail::dense_strides(Shape(extents), array.element_size)[0];
    const auto agrees = [&](const Access& one) { return one.bytes_per(0) == pitch * loop.step; };
    if (std::ranges::any_of(accesses, agrees)) return extents;
  }
  if (array.split == 0 || partial) {
    for (const Access& access : accesses) {
      if (const auto shown = extents_shown(array, access, extents)) return *shown;
    }
  }
  if (partial) {
    fail(
        "neither the bounds nor the subscripts show how long the rows of '{}' are; start the "
        "bounds at 0",
        array.name);
  }
  return extents;
}

Bounds shadow_of(const headrace_array& array) {
  if (array.split < 0) return {0, 0};
  const auto [low, high] = std::ranges::minmax(std::span(array.shadow, array.shadow_count));
  if (low < -kWidestShadow || high > kWidestShadow)
    fail("the shadow of '{}' is over the limit of {} rows", array.name, kWidestShadow);
  return {static_cast<int>(low), static_cast<int>(high)};
}

/// The first and the last byte of a sure access, in the first and the last iteration, are touched.
void require_within_clauses(const headrace_directive& loop, const headrace_array& array,
                            const Access& access, const detail::LoopArraySpec& spec) {
  const Shape& strides = spec.view.strides;
  for (const long done : {0L, loop.counters[0].count - 1}) {
    for (const long corner : {access.least(1), access.greatest(1) + access.size - 1}) {
      long offset = corner + done * access.bytes_per(0);
      for (int axis = 0; axis < array.rank; ++axis) {
        const long index = graph::floor_div(offset, strides[axis]);
        offset -= index * strides[axis];
        const auto [low, high, extent] = array.axes[axis];
        if (index < low || index > high) {
          fail("at {} the loop touches '{}' at index {} of an axis whose bounds are {} to {}",
               access.where, array.name, index, low, high);
        }
        const long apart = index - (loop.first + done * loop.step);
        const long period = spec.view.extents[axis];
        const long round = apart - period * graph::floor_div(apart - spec.shadow.low, period);
        const long seen = spec.periodic ? round : apart;
        if (axis == array.split && (seen < spec.shadow.low || seen > spec.shadow.high)) {
          fail(
              "at {} the loop touches '{}' at offset {} along its split axis, but its shadow is {} "
              "to {}",
              access.where, array.name, apart, spec.shadow.low, spec.shadow.high);
        }
      }
    }
  }
}

/// The bounds hold all of an object, beyond which the plain loop may not go either.
bool is_listed_whole(const headrace_array& array, const Layout& layout) {
  return layout.bytes.begin == 0 && layout.bytes.end == array.available_bytes;
}

}  // namespace

Layout lay_out(const headrace_directive& loop, const headrace_array& array,
               const Accesses& accesses, const detail::Type& element, IndexRange range) {
  if (array.data == nullptr) fail<Declined>("'{}' is a null pointer", array.name);
  const Shape extents(extents_of(loop, array, accesses));
  const Shape strides = detail::dense_strides(extents, element.size);
  const bool written = std::ranges::any_of(accesses, &Access::writes);
  Layout layout{{.name = array.name,
                 .view = {const_cast<void*>(array.data), &element, extents, strides, written},
                 .in = true,
                 .out = written,
                 .shadow = shadow_of(array),
                 .box = Box()}};
  detail::LoopArraySpec& spec = layout.spec;
  for (int axis = 0; axis < array.rank; ++axis) {
    spec.box->emplace_back(array.axes[axis].low, array.axes[axis].high + 1);
    layout.bytes.begin += array.axes[axis].low * strides[axis];
    layout.bytes.end += array.axes[axis].high * strides[axis];
  }
  layout.bytes.end += array.element_size;
  if (extents.elements() == 0) fail<Declined>("the bounds of '{}' hold nothing", array.name);
  if (array.available_bytes >= 0 && layout.bytes.end > array.available_bytes) {
    fail("the bounds of '{}' span {} bytes, but it has {}", array.name, layout.bytes.end,
         array.available_bytes);
  }
  if (array.is_table != 0) return layout;

  const bool in_box =
      is_listed_whole(array, layout) ||
      std::ranges::all_of(accesses, [&](const Access& one) { return is_within_box(one, spec); });
  bool in_shadow = true;
  if (array.split >= 0) {
    spec.axis = array.split;
    in_shadow = std::ranges::all_of(
        accesses, [&](const Access& one) { return is_within_shadow(loop, one, spec); });
    // A body may guard such a shadow, or wrap it round. The rows at the other end serve both.
    spec.periodic =
        !in_shadow && (spec.shadow.low != 0 || spec.shadow.high != 0) &&
        (range.begin + spec.shadow.low < 0 || range.end + spec.shadow.high > extents[array.split]);
  }
  for (const Access& access : accesses) {
    if (access.sure) require_within_clauses(loop, array, access, spec);
  }
  // Rows that are written cannot come round again, so the array is held whole.
  if (spec.periodic && written) {
    spec.axis.reset();
    spec.periodic = false;
  }
  layout.is_proven = in_box && (in_shadow || !spec.axis);

  if (!written || !std::ranges::all_of(accesses, &Access::writes)) return layout;
  if (const std::optional<Box> box = written_box(accesses, spec.view)) {
    spec.box = box;
    spec.in = false;
  }
  return layout;
}

}  // namespace headrace::directive
