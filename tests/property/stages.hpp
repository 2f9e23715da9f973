// Integer stages whose result depends on the value and the place of everything they read.
#pragma once

#include <cstdint>
#include <type_traits>

namespace property {

struct Rgb {
  std::uint8_t red;
  std::uint8_t green;
  std::uint8_t blue;
};

inline std::uint32_t bits(std::uint32_t value) { return value; }
inline std::uint32_t bits(Rgb value) {
  return value.red + 256U * value.green + 65536U * value.blue;
}

template <class T>
T from_bits(std::uint32_t hash) {
  hash ^= hash >> 15;
  if constexpr (std::is_same_v<T, Rgb>) {
    return {static_cast<std::uint8_t>(hash), static_cast<std::uint8_t>(hash >> 8),
            static_cast<std::uint8_t>(hash >> 16)};
  } else {
    return static_cast<T>(hash);
  }
}

inline std::uint32_t stir(std::uint32_t hash, std::int64_t value) {
  return (hash + static_cast<std::uint32_t>(value)) * 0x9E3779B1U;
}

/// Every tap of the window or, with `CrossOnly`, those with at most one offset that is not 0.
template <int Rank, bool CrossOnly, class... Offset>
std::uint32_t stir_window(std::uint32_t hash, auto source, Offset... offsets) {
  constexpr int kAxis = sizeof...(Offset);
  if constexpr (kAxis == Rank) {
    if (CrossOnly && (0 + ... + (offsets != 0 ? 1 : 0)) > 1) return hash;
    return stir(hash, bits(source(offsets...)));
  } else {
    for (int offset = source.low(kAxis); offset <= source.high(kAxis); ++offset) {
      hash = stir_window<Rank, CrossOnly>(hash, source, offsets..., offset);
    }
    return hash;
  }
}

template <int Rank, class Result, bool CrossOnly = false>
struct Mix {
  std::uint32_t salt;

  Result operator()(auto... reads) const {
    std::uint32_t hash = salt;
    ((hash = stir_read(hash, reads)), ...);
    return from_bits<Result>(hash);
  }

  static std::uint32_t stir_read(std::uint32_t hash, auto read) {
    if constexpr (std::is_integral_v<decltype(read)>) {
      return stir(hash, read);
    } else if constexpr (requires { read.low(0); }) {
      return stir_window<Rank, CrossOnly>(hash, read);
    } else {
      for (int axis = 0; axis < Rank; ++axis) hash = stir(hash, read[axis] * 3 + read.extent(axis));
      return hash;
    }
  }
};

}  // namespace property
