#pragma once

#include <cstdint>

#include <headrace/operators.hpp>

namespace vocabulary {

using Word = std::uint32_t;

inline Word stir(Word hash, std::int64_t value) {
  hash = (hash + static_cast<Word>(value) + static_cast<Word>(value >> 32)) * 0x9E3779B1U;
  return hash ^ (hash >> 15);
}

template <int Count>
struct Words {
  Word each[Count];
};

/// The value that each read is anchored at.
struct Gather {
  auto operator()(auto... reads) const { return Words<sizeof...(reads)>{{reads()...}}; }
};

/// A hash of all that the accessor of a 2-D window tells.
struct Look {
  Word operator()(auto source) const {
    Word hash = 0;
    for (int axis = 0; axis < 2; ++axis)
      hash = stir(stir(hash, source.anchor(axis)), source.extent(axis));
    for (int dy = source.low(0); dy <= source.high(0); ++dy) {
      for (int dx = source.low(1); dx <= source.high(1); ++dx) hash = stir(hash, source(dy, dx));
    }
    return hash;
  }
};

struct LookAtEach {
  auto operator()(auto... reads) const { return Words<sizeof...(reads)>{{Look{}(reads)...}}; }
};

/// Each table at (y, x), given as 64-bit, 32-bit, unsigned and 8-bit indices.
struct LookUp {
  auto operator()(auto y, auto x, auto... tables) const {
    const auto as = [&]<class Int>(Int /*type*/) {
      return Words<sizeof...(tables)>{{tables(static_cast<Int>(y()), static_cast<Int>(x()))...}};
    };
    return headrace::Results{as(std::int64_t{}), as(int{}), as(unsigned{}), as(std::int8_t{})};
  }
};

struct Split {
  auto operator()(auto word) const {
    return headrace::Results{static_cast<std::uint8_t>(word()), word() * 0.5, word() % 3 == 0};
  }
};

/// x -> x * scale + shift. The scale is odd, so a composition forgets none of its terms.
struct Affine {
  Word scale;
  Word shift;

  constexpr Affine(Word scale_by, Word shift_by) : scale(scale_by), shift(shift_by) {}
  constexpr explicit Affine(Word word) : scale(word | 1U), shift(word >> 7) {}
};

/// Associative, but not commutative.
struct Compose {
  Affine identity() const { return {1, 0}; }
  Affine operator()(Affine first, Affine then) const {
    return {first.scale * then.scale, first.shift * then.scale + then.shift};
  }
};

struct SquarePlus {
  float term;
  float operator()(auto x) const { return x() * x() + term; }
};

struct Item {
  std::int32_t y;
  std::int32_t x;
  Word copy;
};

/// As many items as the element says.
struct Repeat {
  void operator()(auto emit, auto copies, auto place) const {
    for (Word copy = 0; copy < copies(); ++copy)
      emit(Item{static_cast<std::int32_t>(place[0]), static_cast<std::int32_t>(place[1]), copy});
  }
};

struct KeepAbove {
  Word floor;
  void operator()(auto emit, auto x) const {
    if (x() > floor) emit(x());
  }
};

/// Moves a row on by one place, and adds more in each step.
struct Grow {
  Word operator()(auto x, std::int64_t step) const { return x(-1) + static_cast<Word>(step) + 1; }
};

struct Add {
  Word operator()(auto... terms) const { return (0U + ... + static_cast<Word>(terms())); }
};

struct TwoDown {
  Word operator()(auto x) const { return x(0, 1) + x(2, 0); }
};

struct Corner {
  Word operator()(auto x) const { return x(0, 1) + x(1, -1); }
};

/// Reads as far to the right as its element is from the one below. So equal values, as a kernel
/// may make up beyond its tile, read far outside the window.
struct Chase {
  Word operator()(auto x) const { return x(0, static_cast<int>(x(1, 0) - x(0, 0)) - 1000); }
};

struct Distant {
  std::int64_t offset;
  Word operator()(auto x) const { return x(0, offset); }
};

struct Coordinate {
  int axis;
  Word operator()(auto x, auto place) const { return x() + static_cast<Word>(place[axis]); }
};

struct Neighbours {
  int operator()(auto x) const { return x(0, -1) + x(0, 0) + x(1, 0) + (x() == x(0, 1) ? 8 : 0); }
};

struct Reached {
  bool operator()(auto value, auto limit) const { return value() >= limit(); }
};

}  // namespace vocabulary
