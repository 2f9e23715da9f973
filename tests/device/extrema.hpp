// Ways to write a minimum or maximum of three integers, of which one is negated.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>

namespace extrema {

inline constexpr int kSpellings = 24;

inline int spelled(int spelling, int a, int b, int c) {
  using std::max;
  using std::min;
  const auto half = [](int value) { return static_cast<std::int16_t>(value); };
  const auto bits = [](int value) { return static_cast<unsigned>(value); };
  const auto larger = [](int x, int y) { return x > y ? x : y; };
  // clang-format off
  switch (spelling) {
    case 0: return max({a, -b, c});
    case 1: return max({-a, b, c});
    case 2: return max({a, b, -c});
    case 3: return min({a, -b, c});
    case 4: return max(a, max(-b, c));
    case 5: return min(min(-a, -b), c);
    case 6: return larger(larger(a, -b), c);
    case 7: return max({a, 0 - b, c});
    case 8: return max({a, b * -1, c});
    case 9: return max({a, ~b + 1, c});
    case 10: return max({a, b / -1, c});
    case 11: return max(max(b, -b), c);
    case 12: return min({a, -std::abs(b), c});
    case 13: return max({half(a), half(-b), half(c)});
    case 14: return min({half(-a), half(-b), half(c)});
    case 15: return static_cast<int>(max({bits(a), 0U - bits(b), bits(c)}));
    case 16: return max({a, -b, c, 0});
    case 17: return max(std::clamp(a, -std::abs(b), std::abs(b)), c);
    case 18: return max({a + c, -b, c});
    case 19: return max({a - b, b - a, c});
    case 20: return max({a, -(a + b), c});
    case 21: return -min({a, b, -c});
    case 22: return static_cast<int>(max<std::int64_t>({a, -std::int64_t{b}, c}));
    default: return max({a, c < 0 ? -b : b, c});
  }
  // clang-format on
}

using Results = std::array<int, kSpellings>;

/// Each spelling reads elements of its own, so that the compiler shares nothing between them.
struct EverySpelling {
  Results operator()(auto a, auto b, auto c) const {
    Results results{};
    for (int spelling = 0; spelling < kSpellings; ++spelling)
      results[spelling] = spelled(spelling, a()[spelling], b()[spelling], c()[spelling]);
    return results;
  }
};

struct Negated {
  int operator()(auto x) const { return -x(); }
};

struct Largest {
  int operator()(auto a, auto b, auto c) const { return std::max({a(), b(), c()}); }
};

/// The sign alternates in a loop whose length the compiler does not know.
struct Alternating {
  int turns;
  int operator()(auto a, auto b) const {
    int best = a();
    for (int turn = 0, sign = 1; turn < turns; ++turn, sign = -sign)
      best = std::max({best, sign * (b() + turn), -(b() ^ turn)});
    return best;
  }
};

}  // namespace extrema
