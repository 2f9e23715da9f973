#include "execute/overlap.hpp"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <numeric>
#include <span>

namespace headrace::execute {
namespace {

using transfer::Array;

constexpr int kMaxOverlapTries = 100000;

/// A stride, and the highest index that multiplies it.
struct Term {
  std::int64_t stride = 0;
  std::int64_t most = 0;
};

/// Whether some indices make the terms, in falling order of stride, add up to `target`.
bool can_sum(std::span<const Term> terms, std::int64_t target, int& tries) {
  if (terms.empty()) return target == 0;
  std::int64_t rest = 0;
  std::int64_t divisor = terms[0].stride;
  for (const Term& term : terms.subspan(1)) {
    rest += term.stride * term.most;
    divisor = std::gcd(divisor, term.stride);
  }
  if (target % divisor != 0) return false;
  const std::int64_t first =
      std::max<std::int64_t>(graph::ceil_div(target - rest, terms[0].stride), 0);
  for (std::int64_t index = first; index <= std::min(target / terms[0].stride, terms[0].most);
       ++index) {
    --tries;
    if (tries < 0 || can_sum(terms.subspan(1), target - index * terms[0].stride, tries))
      return true;
  }
  return false;
}

}  // namespace

// A byte of `a`, counted up from its lowest, is a byte of `b`, counted down from its highest.
bool may_overlap(const Array& a, const Array& b) {
  const graph::Interval range_a = a.addresses();
  const graph::Interval range_b = b.addresses();
  if (a.store != nullptr || b.store != nullptr || a.empty() || b.empty() ||
      range_a.end <= range_b.begin || range_b.end <= range_a.begin)
    return false;

  std::array<Term, 2 * Array::kAxes + 1> terms{};
  std::size_t count = 0;
  const auto add = [&](std::int64_t stride, std::int64_t most) {
    if (stride == 0 || most == 0) return;
    Term* same = std::ranges::find(terms.data(), terms.data() + count, stride, &Term::stride);
    if (same == terms.data() + count) ++count;
    *same = {stride, same->most + most};
  };
  for (const Array* array : {&a, &b}) {
    add(1, array->element_bytes - 1);
    for (int axis = 0; axis < Array::kAxes; ++axis)
      add(std::abs(array->strides[axis]), array->extents[axis] - 1);
  }
  std::ranges::sort(terms, std::greater{}, &Term::stride);
  int tries = kMaxOverlapTries;
  return can_sum(std::span(terms).first(count), range_b.end - 1 - range_a.begin, tries);
}

bool may_overlap_itself(const Array& array) {
  if (array.empty()) return false;
  std::array<Term, Array::kAxes> axes;
  for (int axis = 0; axis < Array::kAxes; ++axis) {
    axes[axis] = {std::abs(array.strides[axis]), array.extents[axis] - 1};
  }
  std::ranges::sort(axes, {}, &Term::stride);
  std::int64_t covered = array.element_bytes;
  for (const Term& axis : axes) {
    if (axis.most > 0 && axis.stride < covered) return true;
    covered += axis.stride * axis.most;
  }
  return false;
}

}  // namespace headrace::execute
