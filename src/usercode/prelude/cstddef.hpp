#pragma once

// This folder stands in for the standard library under NVRTC, which has none. Each header also
// includes what libstdc++'s does, as stage headers that build on the host may rely on that.

namespace std {

using ::ptrdiff_t;
using ::size_t;
using nullptr_t = decltype(nullptr);

enum class byte : unsigned char {};

template <class Integer>
constexpr Integer to_integer(byte b) {
  return static_cast<Integer>(b);
}
constexpr byte operator|(byte a, byte b) { return byte(unsigned(a) | unsigned(b)); }
constexpr byte operator&(byte a, byte b) { return byte(unsigned(a) & unsigned(b)); }
constexpr byte operator^(byte a, byte b) { return byte(unsigned(a) ^ unsigned(b)); }
constexpr byte operator~(byte a) { return byte(~unsigned(a) & 0xFFU); }
constexpr byte operator<<(byte a, int shift) { return byte((unsigned(a) << shift) & 0xFFU); }
constexpr byte operator>>(byte a, int shift) { return byte(unsigned(a) >> shift); }

}  // namespace std
