// A 7-point sweep over the interior of a volume in host memory, as a chunked loop.
#pragma once

#include <headrace/chunked_loop.hpp>

inline constexpr float kCentreWeight = 0.4F;
inline constexpr float kNeighbourWeight = 0.1F;

inline headrace::LoopReport sweep(const headrace::ChunkedLoop& loop, const headrace::View& now,
                                  const headrace::View& next,
                                  const headrace::LoopOptions& options) {
  namespace hr = headrace;
  const hr::Shape& n = now.shape();
  const hr::IndexRange zs(1, n[0] - 1);
  const hr::IndexRange ys(1, n[1] - 1);
  const hr::IndexRange xs(1, n[2] - 1);
  const hr::LoopArrays arrays{hr::copy_in("a", now).split(0, {-1, 1}),
                              hr::copy_out("next", next).split(0).only({zs, ys, xs})};
  const hr::LoopText text{.index = "z",
                          .inner = {{"y", ys}, {"x", xs}},
                          .arguments = {{"c0", kCentreWeight}, {"c1", kNeighbourWeight}},
                          .body = R"(
    next(z, y, x) = c0 * a(z, y, x) + c1 * (a(z - 1, y, x) + a(z + 1, y, x) + a(z, y - 1, x) +
                                            a(z, y + 1, x) + a(z, y, x - 1) + a(z, y, x + 1));)"};
  return loop.run(zs, arrays, text, options);
}
