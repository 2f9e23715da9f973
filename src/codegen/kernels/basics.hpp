// The little that kernels need of a standard library, which NVRTC lacks.
#pragma once

#ifdef __CUDACC_RTC__
#define HEADRACE_NO_UNROLL _Pragma("unroll 1")
#else
#define HEADRACE_NO_UNROLL
#endif
// NVRTC ignores this attribute in its [[gnu::]] spelling.
#define HEADRACE_NO_INLINE __attribute__((noinline))

namespace headrace::kernels {

using Index = long;
static_assert(sizeof(Index) == 8);

/// Every array has four axes; a lower rank uses the last ones.
inline constexpr int kAxes = 4;
inline constexpr int kZ = 1;
inline constexpr int kY = 2;
inline constexpr int kX = 3;
inline constexpr int kNone = -1;

template <class A, class B>
inline constexpr bool kSame = false;
template <class A>
inline constexpr bool kSame<A, A> = true;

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

/// For a positive divisor.
constexpr Index floor_div(Index value, Index divisor) {
  return value >= 0 ? static_cast<Index>(static_cast<unsigned long>(value) / divisor)
                    : -1 - static_cast<Index>(static_cast<unsigned long>(-1 - value) / divisor);
}

template <int... Value>
struct Integers {};

template <class Half, bool Odd>
struct Doubled;
template <int... Value>
struct Doubled<Integers<Value...>, false> {
  using Type = Integers<Value..., (sizeof...(Value) + Value)...>;
};
template <int... Value>
struct Doubled<Integers<Value...>, true> {
  using Type = Integers<Value..., (sizeof...(Value) + Value)..., 2 * sizeof...(Value)>;
};
template <int Count>
struct MakeSequence : Doubled<typename MakeSequence<Count / 2>::Type, Count % 2 == 1> {};
template <>
struct MakeSequence<0> {
  using Type = Integers<>;
};
template <int Count>
using Sequence = typename MakeSequence<Count>::Type;

/// Calls one function with 0 to `Count - 1`.
template <int Count, class Visit>
void repeat([[maybe_unused]] const Visit& visit) {
  [&]<int... Value>(Integers<Value...>) { (visit(Value), ...); }
  (Sequence<Count>{});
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
  static constexpr int kSize = sizeof...(T);
  using Positions = Sequence<kSize>;
  template <template <class> class Map>
  using Mapped = Tuple<Map<T>...>;
};

template <int Position, class T>
T& item_of(Entry<Position, T>& entry) {
  return entry.item;
}
template <int Position, class T>
const T& item_of(const Entry<Position, T>& entry) {
  return entry.item;
}
template <int Position, class T>
Entry<Position, T> entry_of(const Entry<Position, T>* entry);
template <int Position, class List>
using TypeAt = typename decltype(entry_of<Position>(static_cast<List*>(nullptr)))::Type;

/// Lets a `Tuple` list types of which there can be no value.
template <class T>
struct Named {
  using Type = T;
};

template <class T, int Size>
struct Array {
  T items[Size];

  constexpr T& operator[](int index) { return items[index]; }
  constexpr const T& operator[](int index) const { return items[index]; }
};

template <class To, class From>
To same_bits(const From& from) {
  return __builtin_bit_cast(To, from);
}

/// An element as it lies in memory, where any non-zero byte may stand for true.
template <int Size, int Alignment>
struct alignas(Alignment) Bytes {
  unsigned char each[Size];
};
template <class T, int... Bool, int Size, int Alignment>
T with_bools(Bytes<Size, Alignment> bytes) {
  ((bytes.each[Bool] = bytes.each[Bool] != 0), ...);
  return __builtin_bit_cast(T, bytes);
}

template <class T>
T choose(bool condition, const T& yes, T no) {
  if (condition) no = yes;
  return no;
}

/// Elements need not have a default constructor.
template <class T>
T zeroed() {
  if constexpr (requires { T{}; }) {
    return T{};
  } else {
    return same_bits<T>(Array<char, sizeof(T)>{});
  }
}

}  // namespace headrace::kernels
