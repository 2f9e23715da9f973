#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

namespace headrace {

namespace graph {
struct Expression;
}

/// An integer known when a program runs: an expression in constants, extents and parameters.
class Size {
 public:
  template <std::integral Int>
  Size(Int constant) : Size(of_constant(static_cast<std::int64_t>(constant))) {}
  explicit Size(std::shared_ptr<const graph::Expression> root) : root_(std::move(root)) {}

 private:
  friend const std::shared_ptr<const graph::Expression>& internals(const Size& size) {
    return size.root_;
  }
  static Size of_constant(std::int64_t value);
  std::shared_ptr<const graph::Expression> root_;
};

Size operator+(const Size& left, const Size& right);
Size operator-(const Size& left, const Size& right);
Size operator*(const Size& left, const Size& right);
/// Rounds down.
Size operator/(const Size& left, const Size& right);
Size min(const Size& left, const Size& right);
Size max(const Size& left, const Size& right);

namespace detail {

template <int Rank>
struct ExplicitShape {
  std::vector<Size> extents;
};

}  // namespace detail

/// A stage's extents, where they are not those of its reads.
template <std::convertible_to<Size>... Extent>
detail::ExplicitShape<sizeof...(Extent)> shape(const Extent&... extents) {
  return {{Size(extents)...}};
}

}  // namespace headrace
