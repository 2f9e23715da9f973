// An image pyramid: grey, histogram equalisation, then repeated halving.
#pragma once

#include <cstdint>
#include <string>

#include <headrace/pipeline.hpp>

namespace pyramid {

constexpr int kMaxLevels = 32;

/// Spreads the values of `grey` evenly over the range of T, which is `uint8_t` or `uint16_t`.
template <class T>
headrace::Field<T, 2> equalise(headrace::Pipeline& p, headrace::Field<T, 2> grey);

enum class Input { grey, rgb };

/// Input "image" is a grid of T or of `std::array<T, 3>`; frames go on the batch axis. The outputs
/// are grids of T. Level 0 has the input's size, and each halving rounds down.
template <class T>
headrace::Pipeline pipeline(Input input, int levels);

/// The name of a level's output.
std::string level_name(int level);
/// How many levels have pixels in them.
int most_levels(std::int64_t rows, std::int64_t columns);

}  // namespace pyramid
