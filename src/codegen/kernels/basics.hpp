// The little that kernels need of a standard library, which NVRTC lacks.
#pragma once

#ifdef __CUDACC_RTC__
#define HEADRACE_UNROLL _Pragma("unroll")
#define HEADRACE_NO_UNROLL _Pragma("unroll 1")
// Register arrays stay in registers only if everything that touches them is inlined.
#define HEADRACE_INLINE __forceinline__
#define HEADRACE_INLINE_LAMBDA __attribute__((always_inline))
#else
#define HEADRACE_UNROLL
#define HEADRACE_NO_UNROLL
#define HEADRACE_INLINE inline
#define HEADRACE_INLINE_LAMBDA
#endif

namespace headrace::kernels {

using Index = long;
static_assert(sizeof(Index) == 8);

/// Every array has four axes; a lower rank uses the last ones.
inline constexpr int kAxes = 4;
inline constexpr int kZ = 1;
inline constexpr int kY = 2;
inline constexpr int kX = 3;
inline constexpr int kNone = -1;

template <class T>
constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}
template <class T>
constexpr T greater(T a, T b) {
  return a < b ? b : a;
}
template <class T>
constexpr T clamped(T value, T low, T high) {
  return lesser(greater(value, low), high);
}
/// For values that are not negative.
template <class T>
constexpr T divide_up(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <class A, class B>
inline constexpr bool kSame = false;
template <class A>
inline constexpr bool kSame<A, A> = true;

template <int Value>
struct Constant {
  static constexpr int kValue = Value;
};

template <int... Value>
struct Integers {
  static constexpr int at(int index) {
    int found = 0;
    int position = 0;
    ((found = position++ == index ? Value : found), ...);
    return found;
  }
};

template <int Count, int... Done>
struct MakeSequence : MakeSequence<Count - 1, Count - 1, Done...> {};
template <int... Done>
struct MakeSequence<0, Done...> {
  using Type = Integers<Done...>;
};
template <int Count>
using Sequence = typename MakeSequence<Count>::Type;

/// Calls `visit` with `Constant<i>` for each i.
template <int... Value, class Visit>
HEADRACE_INLINE void for_each(Integers<Value...> /*values*/, Visit visit) {
  (visit(Constant<Value>{}), ...);
}

template <int Position, class T>
struct Entry {
  using Type = T;
  T item;
};
template <class Positions, class... T>
struct Entries;
template <int... Position, class... T>
struct Entries<Integers<Position...>, T...> : Entry<Position, T>... {};

/// A list of types and, as an object, one value of each.
template <class... T>
struct Tuple : Entries<Sequence<sizeof...(T)>, T...> {
  using Positions = Sequence<sizeof...(T)>;
  template <template <class> class Map>
  using Mapped = Tuple<Map<T>...>;
};

template <int Position, class T>
HEADRACE_INLINE T& item_of(Entry<Position, T>& entry) {
  return entry.item;
}
template <int Position, class T>
HEADRACE_INLINE const T& item_of(const Entry<Position, T>& entry) {
  return entry.item;
}
template <int Position, class T>
Entry<Position, T> entry_of(const Entry<Position, T>* entry);
template <int Position, class List>
using TypeAt = typename decltype(entry_of<Position>(static_cast<List*>(nullptr)))::Type;

template <class T, int Size>
struct Array {
  T items[Size];

  constexpr T& operator[](int index) { return items[index]; }
  constexpr const T& operator[](int index) const { return items[index]; }
};

template <class To, class From>
HEADRACE_INLINE To same_bits(const From& from) {
  return __builtin_bit_cast(To, from);
}

/// Elements need not have a default constructor.
template <class T>
HEADRACE_INLINE T zeroed() {
  if constexpr (requires { T{}; }) {
    return T{};
  } else {
    return same_bits<T>(Array<char, sizeof(T)>{});
  }
}

}  // namespace headrace::kernels
