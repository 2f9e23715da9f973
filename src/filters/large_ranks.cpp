#include "filters/large_ranks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include <headrace/text_stage.hpp>

#include "filters/loops.hpp"

namespace headrace::filters {
namespace {

// `below` counts the values that are less than `level`.
constexpr std::string_view kSlidingHistogram = R"(    unsigned {count} bins[256] = {{}};
    int level = 0;
    int below = 0;
{fill}    for (int i = 0; i < {run}; ++i) {{
      if (i > 0) {{
{leave}{enter}      }}
      while (below > {rank}) below -= bins[--level];
      while (below + int(bins[level]) <= {rank}) below += bins[level++];
      out[i] = T(level - {bias});
    }}
)";

// The result stays between `low` and `high`, which are always keys of the window.
constexpr std::string_view kBisection = R"(    using Key = {key};
    using Span = unsigned {span};
    const auto key_of = [](T x) -> Key {{ {key_of} }};
{copy}    Key low = key_of(a({first}));
    Key high = low;
{range}    const Key least = low;
    const Key greatest = high;
    while (low < high) {{
      const Key middle = Key(Span(low) + (Span(high) - Span(low)) / 2);
      Key under = least;
      Key over = greatest;
      Key up_to = 0;
{split}      if (int(up_to) > {rank}) high = under;
      else low = over;
    }}
    {result}
)";
constexpr std::string_view kKeyRange =
    "low = key < low ? key : low; high = key > high ? key : high;";
constexpr std::string_view kSplitKeys =
    "const Key mask = -Key(key <= middle); up_to -= mask; "
    "const Key lower = (key & mask) | (least & ~mask); under = lower > under ? lower : under; "
    "const Key upper = (greatest & mask) | (key & ~mask); over = upper < over ? upper : over;";

/// Those whose neighbour so far along the axis is no tap.
Taps rim_of(const Taps& taps, int axis, int step) {
  Taps moved = taps;
  for (Tap& tap : moved) tap.offsets[axis] -= step;
  Taps rim;
  std::ranges::set_difference(taps, moved, std::back_inserter(rim), {}, &Tap::offsets,
                              &Tap::offsets);
  return rim;
}

}  // namespace

AnyField rank_by_histogram(const Bordered<>& field, const Taps& taps, int rank) {
  constexpr int kRun = 64;
  const int axes = field.field.rank();
  int axis = 0;
  for (int other = 1; other < axes; ++other) {
    if (rim_of(taps, other, 1).size() < rim_of(taps, axis, 1).size()) axis = other;
  }
  const int bias = detail::is_signed(field.field.dtype()) ? 128 : 0;
  const auto count = [&](const Taps& some, std::string_view shift, char sign) {
    return for_each_tap(
        some, axes,
        fmt::format("const int bin = v({0}) + {1}; bins[bin] {2}= 1; below {2}= bin < level;",
                    shift, bias, sign),
        axis);
  };
  const std::string body =
      fmt::format(kSlidingHistogram, fmt::arg("count", taps.size() <= 0xFFFF ? "short" : "int"),
                  fmt::arg("fill", count(taps, "0", '+')), fmt::arg("run", kRun),
                  fmt::arg("leave", count(rim_of(taps, axis, -1), "i - 1", '-')),
                  fmt::arg("enter", count(rim_of(taps, axis, 1), "i", '+')), fmt::arg("rank", rank),
                  fmt::arg("bias", bias));
  return text_stage({body, field.field.dtype(), kRun, axis}, field, window_of(taps, axes),
                    "rank_filter");
}

AnyField rank_by_bisection(const Bordered<>& field, const Taps& taps, int rank) {
  // A CPU copies a window that fits its cache, so that its vectors can take the passes.
  constexpr std::size_t kMostCopied = 1 << 14;
  const DType type = field.field.dtype();
  const int axes = field.field.rank();
  const bool is_copied = taps.size() <= kMostCopied;
  const auto for_each_key = [&](std::string_view statement) {
    const std::string reread =
        for_each_tap(taps, axes, fmt::format("const Key key = key_of(v(0)); {}", statement));
    if (!is_copied) return reread;
    return fmt::format(
        "#ifdef __CUDACC_RTC__\n{}#else\n    for (const Key key : keys) {{ {} }}\n#endif\n", reread,
        statement);
  };
  const std::string copy =
      fmt::format("#ifndef __CUDACC_RTC__\n    Key keys[{}];\n{}#endif\n", taps.size(),
                  for_each_tap(taps, axes, "keys[tap] = key_of(v(0));"));

  // A float's bits have its order, once those of a negative one are flipped. NaN lies at the ends.
  const bool is_float = detail::is_float(type);
  const char* word = detail::bytes_of(type) == 8 ? "long" : "int";
  const std::string flip =
      fmt::format("(bits ^ Key(Span(bits >> {}) >> 1))", 8 * detail::bytes_of(type) - 1);
  const std::string result = fmt::format(
      "const auto value_of = [](Key bits) {{ return __builtin_bit_cast(T, {}); }};\n"
      "    const T first = value_of(least);\n    const T last = value_of(greatest);\n"
      "    out[0] = first != first ? first : last != last ? last : value_of(low);",
      flip);
  const std::string body = fmt::format(
      kBisection,
      fmt::arg("key", is_float || (!is_copied && detail::bytes_of(type) == 2) ? word : "T"),
      fmt::arg("span", word),
      fmt::arg("key_of", is_float
                             ? "const Key bits = __builtin_bit_cast(Key, x); return " + flip + ';'
                             : "return x;"),
      fmt::arg("copy", is_copied ? copy : ""),
      fmt::arg("first", fmt::join(std::span(taps[0].offsets).first(axes), ", ")),
      fmt::arg("range", for_each_key(kKeyRange)), fmt::arg("split", for_each_key(kSplitKeys)),
      fmt::arg("rank", rank), fmt::arg("result", is_float ? result : "out[0] = low;"));
  return text_stage({body, type}, field, window_of(taps, axes), "rank_filter");
}

}  // namespace headrace::filters
