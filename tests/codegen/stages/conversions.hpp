#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include <headrace/numbers.hpp>

namespace stages {

struct Convert {
  std::array<std::int64_t, 16> operator()(auto read) const {
    using headrace::saturate_cast;
    const float x = read();
    const auto bits = [](auto narrow) { return std::bit_cast<std::uint16_t>(narrow); };
    const float widened = x == x ? static_cast<float>(headrace::half(x)) : 0;
    return {bits(headrace::half(x)),
            bits(headrace::bfloat16(x)),
            bits(headrace::half(x * 1.0000001)),
            bits(saturate_cast<headrace::half>(x)),
            std::bit_cast<std::uint32_t>(widened),
            saturate_cast<std::int8_t>(x),
            saturate_cast<std::uint8_t>(x),
            saturate_cast<std::int16_t>(x),
            saturate_cast<std::uint16_t>(x),
            saturate_cast<std::int32_t>(x),
            saturate_cast<std::uint32_t>(x),
            saturate_cast<std::int64_t>(x),
            static_cast<std::int64_t>(saturate_cast<std::uint64_t>(x)),
            saturate_cast<std::int32_t>(double{x}),
            saturate_cast<std::uint8_t>(saturate_cast<int>(x)),
            saturate_cast<std::int8_t>(headrace::half(x))};
  }
};

}  // namespace stages
