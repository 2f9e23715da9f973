// Operators for reductions and scans, and the library's own functors. A stage header may include
// this one. It is compiled for the GPU too, so it includes no standard header.
#pragma once

#include <headrace/numbers.hpp>

namespace headrace {

namespace detail {

template <class T>
concept Real = Number<T> && !Integer<T>;

template <class T>
constexpr T greatest() {
  if constexpr (!Integer<T>) {
    return static_cast<T>(float_from(0x7F800000U));
  } else if constexpr (static_cast<T>(-1) > T{}) {
    return static_cast<T>(-1);
  } else {
    return static_cast<T>((1ULL << (8 * sizeof(T) - 1)) - 1);
  }
}

template <class T>
constexpr T least() {
  if constexpr (!Integer<T>) {
    return static_cast<T>(float_from(0xFF800000U));
  } else if constexpr (static_cast<T>(-1) > T{}) {
    return T{};
  } else {
    return static_cast<T>(-greatest<T>() - 1);
  }
}

}  // namespace detail

// An operator is associative, and has an `identity`. That gives the accumulator's type, to which
// each element is cast.

template <class T>
struct Sum {
  constexpr T identity() const { return T{}; }
  constexpr T operator()(T a, T b) const { return static_cast<T>(a + b); }
};

/// NaN if any element is. `Min<bool>` asks whether all are true.
template <class T>
struct Min {
  constexpr T identity() const { return detail::greatest<T>(); }
  constexpr T operator()(T a, T b) const { return a <= b || !(a <= identity()) ? a : b; }
};

/// NaN if any element is. `Max<bool>` asks whether any is true.
template <class T>
struct Max {
  constexpr T identity() const { return detail::least<T>(); }
  constexpr T operator()(T a, T b) const { return a >= b || !(a >= identity()) ? a : b; }
};

namespace detail {
template <int Index>
struct Part;
}

/// A functor that returns `Results{a, b}` makes a stage with one field for each.
template <class... T>
class Results;
template <class Last>
class Results<Last> {
 public:
  constexpr explicit Results(Last value) : first_(value) {}

 private:
  template <int Index>
  friend struct detail::Part;
  Last first_;
};
template <class First, class Second, class... Rest>
class Results<First, Second, Rest...> {
 public:
  constexpr Results(First value, Second next, Rest... others)
      : first_(value), rest_(next, others...) {}

 private:
  template <int Index>
  friend struct detail::Part;
  First first_;
  Results<Second, Rest...> rest_;
};
template <class... T>
Results(T...) -> Results<T...>;

/// Where a histogram counts values outside its range.
enum class Outliers {
  drop,   ///< nowhere
  clamp,  ///< in the first or the last bin
};

namespace detail {

template <int Index>
struct Part {
  auto operator()(auto results) const { return of(results()); }

  static auto of(const auto& results) {
    if constexpr (Index == 0) {
      return results.first_;
    } else {
      return Part<Index - 1>::of(results.rest_);
    }
  }
};

/// A product that is rounded before anything is added to it, as the host's arrays have it.
inline double unfused_product(double a, double b) {
#ifdef __CUDACC_RTC__
  return __dmul_rn(a, b);
#else
  return __builtin_fma(a, b, 0.0);
#endif
}

/// -1 for a value that is not counted. The edges are those of NumPy's `histogram`.
struct Bin {
  double low;
  double high;
  int bins;
  Outliers outliers;
  /// The edges are worked out in `float`, as NumPy does for ends of that type.
  bool float_steps = false;
  /// `checked_bin` sets these.
  double step = 0;
  double per_unit = 0;

  int operator()(auto source) const {
    if constexpr (Integer<decltype(source())>) {
      return of(static_cast<double>(source()));
    } else {
      return of(source());
    }
  }

  template <class T>
  int of(T value) const {
    if (value < static_cast<T>(low)) return outliers == Outliers::clamp ? 0 : -1;
    if (value > static_cast<T>(high)) return outliers == Outliers::clamp ? bins - 1 : -1;
    if (!(value <= static_cast<T>(high))) return -1;
    const double guess = (static_cast<double>(value) - low) * per_unit;
    int bin = guess < 1 ? 0 : guess < bins ? static_cast<int>(guess) : bins - 1;
    while (bin > 0 && value < edge<T>(bin)) --bin;
    while (bin < bins - 1 && value >= edge<T>(bin + 1)) ++bin;
    return bin;
  }

  template <class T>
  T edge(int bin) const {
    const double from_low = unfused_product(bin, step);
    if (float_steps) return static_cast<T>(static_cast<float>(from_low) + static_cast<float>(low));
    return static_cast<T>(from_low + low);
  }
};

/// The totals of reductions that run as one. `Rest` is a total, or a pair of the others.
template <class First, class Rest>
struct Totals {
  First first;
  Rest rest;

  template <class A, class B>
  constexpr explicit operator Totals<A, B>() const {
    return {static_cast<A>(first), static_cast<B>(rest)};
  }
};
template <class First, class Rest>
constexpr Totals<First, Rest> totals_of(First first, Rest rest) {
  return {first, rest};
}

/// Their operators.
template <class First, class Rest>
struct Operators {
  First first;
  Rest rest;

  constexpr auto identity() const { return totals_of(first.identity(), rest.identity()); }
  template <class A, class B>
  constexpr Totals<A, B> operator()(Totals<A, B> a, Totals<A, B> b) const {
    return {static_cast<A>(first(a.first, b.first)), static_cast<B>(rest(a.rest, b.rest))};
  }
};

/// How a reduction or a scan takes its elements.
struct Folding {
  /// A float beyond an integer's range saturates.
  template <class Total, class Element>
  static constexpr Total as_total(const Element& element) {
    if constexpr (Integer<Total> && Real<Element>) {
      if constexpr (Total(2) != Total(1)) return saturate_cast<Total>(element);
    }
    return static_cast<Total>(element);
  }

  /// The operator that keeps the total of a line while it grows. Rounded to a short float after
  /// each element, a long sum would drift, and at last stand still.
  template <class Op>
  static constexpr Op running(const Op& op) {
    return op;
  }
  template <Real T>
  static constexpr Sum<double> running(const Sum<T>& /*op*/) {
    return {};
  }
  template <template <class> class Complex, class = decltype(Complex<float>().imag())>
  static constexpr Sum<Complex<double>> running(const Sum<Complex<float>>& /*op*/) {
    return {};
  }
  template <class First, class Rest>
  static constexpr auto running(const Operators<First, Rest>& op) {
    return Operators<decltype(running(op.first)), decltype(running(op.rest))>{running(op.first),
                                                                              running(op.rest)};
  }
};

/// Makes `Totals` of these types, each from an element.
template <class First, class... Rest>
struct Pack {
  auto operator()(auto read, auto... others) const {
    if constexpr (sizeof...(Rest) == 0) {
      return Folding::as_total<First>(read());
    } else {
      return totals_of(Folding::as_total<First>(read()), Pack<Rest...>{}(others...));
    }
  }
};

template <int Index>
struct Unpack {
  auto operator()(auto totals) const { return of(totals()); }

  template <class Last>
  static Last of(const Last& total) {
    return total;
  }
  template <class First, class Rest>
  static auto of(const Totals<First, Rest>& totals) {
    if constexpr (Index == 0) {
      return totals.first;
    } else {
      return Unpack<Index - 1>::of(totals.rest);
    }
  }
};

/// Counts what `functor` emits, and hands each item to `sink` with its number.
template <class T, class Functor>
struct Emit {
  Functor functor;

  int operator()(auto sink, auto... reads) const {
    int count = 0;
    if constexpr (Integer<T>) {
      functor(
          [&]<class Item = T>(const Item& item) { sink(count++, Folding::as_total<T>(item)); },
          reads...);
    } else {
      functor([&](const T& item) { sink(count++, item); }, reads...);
    }
    return count;
  }
};

struct StepCount {
  long operator()() const { return 0; }
  long operator()(long step) const { return step; }
};

}  // namespace detail

}  // namespace headrace
