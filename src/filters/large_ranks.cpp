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

// Values are compared as integer keys. The result stays between `low` and `high`, which are always
// keys of the window.
constexpr std::string_view kBisection = R"(#ifdef __CUDACC_RTC__
    using Key = {word};
#else
    using Key = {key};
#endif
    using Span = std::make_unsigned_t<Key>;
{conversions}{copy}    int i = 0;
    Key low = key_of(a({first}));
    Key high = low;
    Key nans = 0;
{range}    const Key least = low;
    const Key greatest = high;
    while (low < high) {{
      const Key middle = Key(Span(low) + Span(Span(high) - Span(low)) / 2);
      Key under = least;
      Key over = greatest;
      Key up_to = 0;
{split}      if (int(up_to) > {rank}) high = under;
      else low = over;
    }}
    out[0] = value_of(low, nans);
)";
constexpr std::string_view kKeyRange =
    "low = key < low ? key : low; high = key > high ? key : high; nans += is_nan(key);";
constexpr std::string_view kSplitKeys =
    "const Key mask = -Key(key <= middle); up_to -= mask; "
    "const Key lower = (key & mask) | (least & ~mask); under = lower > under ? lower : under; "
    "const Key upper = (greatest & mask) | (key & ~mask); over = upper < over ? upper : over;";

// Along a line one value leaves and one enters, so the result moves at most to the next key.
constexpr std::string_view kWalk = R"(    int below = 0;
    int up_to = 0;
{count}    for (i = 1; i < {run}; ++i) {{
      const Key left = key_of(a({leaving}));
      const Key entered = key_of(a({entering}));
      below += (entered < low) - (left < low);
      up_to += (entered <= low) - (left <= low);
      nans += is_nan(entered) - is_nan(left);
      if (below > {rank} || up_to <= {rank}) {{
        const Span flip = below > {rank} ? ~Span(0) : 0;
        const Span next = Span((Span(low) ^ flip) + 1);
        Span gap = ~Span(0);
{nearest}        low = Key(Span(next + gap) ^ flip);
        Key equals = 0;
{equals}        below = flip ? below - int(equals) : up_to;
        up_to = below + int(equals);
      }}
      out[i] = value_of(low, nans);
    }}
)";
constexpr std::string_view kNearestKey =
    "const Span own = Span((Span(key) ^ flip) - next); gap = own < gap ? own : gap;";

constexpr std::string_view kIntegerKeys = R"(    const auto key_of = [](T x) { return Key(x); };
    const auto is_nan = [](Key) { return 0; };
    const auto value_of = [](Key key, Key) { return T(key); };
)";
// A float's bits have its order, once those of a negative one are flipped. NaN lies at the ends.
constexpr std::string_view kFloatKeys =
    R"(    const auto flipped = [](Key bits) { return bits ^ Key(Span(bits >> (8 * sizeof(Key) - 1)) >> 1); };
    const auto key_of = [&](T x) { return flipped(__builtin_bit_cast(Key, x)); };
    const Key top = key_of(std::numeric_limits<T>::infinity());
    const auto is_nan = [&](Key key) { return int((key > top) | (key < ~top)); };
    const auto value_of = [&](Key key, Key nans) {
      return nans > 0 ? std::numeric_limits<T>::quiet_NaN() : __builtin_bit_cast(T, flipped(key));
    };
)";

/// Those whose neighbour so far along the axis is no tap.
Taps rim_of(const Taps& taps, int axis, int step) {
  Taps moved = taps;
  for (Tap& tap : moved) tap.offsets[axis] -= step;
  Taps rim;
  std::ranges::set_difference(taps, moved, std::back_inserter(rim), {}, &Tap::offsets,
                              &Tap::offsets);
  return rim;
}

/// That along which the fewest values change. Of equals the first, since a GPU's threads lie along
/// the last.
int sliding_axis(const Taps& taps, int axes) {
  int best = 0;
  for (int axis = 1; axis < axes; ++axis) {
    if (rim_of(taps, axis, 1).size() < rim_of(taps, best, 1).size()) best = axis;
  }
  return best;
}

}  // namespace

AnyField rank_by_histogram(const Bordered<>& field, const Taps& taps, int rank) {
  constexpr int kRun = 64;
  const int axes = field.field.rank();
  const int axis = sliding_axis(taps, axes);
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
  return text_stage({body, field.field.dtype(), kRun, axis}, field, bounds_of(taps, axes),
                    "rank_filter");
}

AnyField rank_by_bisection(const Bordered<>& field, const Taps& taps, int rank) {
  // A CPU copies a window that fits its cache, so that its vectors can take the passes.
  constexpr std::size_t kMostCopied = 1 << 14;
  const DType type = field.field.dtype();
  const int axes = field.field.rank();
  const int axis = sliding_axis(taps, axes);
  const int run = rim_of(taps, axis, 1).size() == 1 ? 64 : 1;
  const bool is_copied = taps.size() <= kMostCopied;
  const auto for_each_key = [&](std::string_view statement) {
    std::string reread =
        for_each_tap(taps, axes, fmt::format("const Key key = key_of(v(i)); {}", statement), axis);
    if (!is_copied) return reread;
    return fmt::format(
        "#ifdef __CUDACC_RTC__\n{}#else\n"
        "    for (int tap = 0; tap < {}; ++tap) {{ const Key key = keys[i + tap]; {} }}\n#endif\n",
        reread, taps.size(), statement);
  };
  const auto place = [&](const Tap& tap, std::string_view shift) {
    std::vector<std::string> offsets;
    offsets.reserve(axes);
    for (int each = 0; each < axes; ++each)
      offsets.push_back(fmt::format("{}{}", tap.offsets[each], each == axis ? shift : ""));
    return fmt::to_string(fmt::join(offsets, ", "));
  };
  const std::string copy = fmt::format(
      "#ifndef __CUDACC_RTC__\n    Key keys[{0} + {1}];\n{2}"
      "    for (int i = 1; i < {1}; ++i) keys[{0} - 1 + i] = key_of(a({3}));\n#endif\n",
      taps.size(), run, for_each_tap(taps, axes, "keys[tap] = key_of(v(0));"),
      place(taps.back(), " + i"));
  // A key also counts taps. A GPU is slow on narrow ones.
  const bool is_narrow = detail::bytes_of(type) == 2;
  const char* word = !detail::is_float(type) && !is_narrow ? "T"
                     : type == DType::float64              ? "long"
                                                           : "int";
  const char* key = is_narrow && is_copied ? "T" : word;
  std::string body =
      fmt::format(kBisection, fmt::arg("key", key), fmt::arg("word", word),
                  fmt::arg("conversions", detail::is_float(type) ? kFloatKeys : kIntegerKeys),
                  fmt::arg("copy", is_copied ? copy : ""), fmt::arg("first", place(taps[0], "")),
                  fmt::arg("range", for_each_key(kKeyRange)),
                  fmt::arg("split", for_each_key(kSplitKeys)), fmt::arg("rank", rank));
  if (run > 1) {
    body += fmt::format(kWalk,
                        fmt::arg("count", for_each_key("below += key < low; up_to += key <= low;")),
                        fmt::arg("run", run), fmt::arg("leaving", place(taps[0], " + i - 1")),
                        fmt::arg("entering", place(taps.back(), " + i")), fmt::arg("rank", rank),
                        fmt::arg("nearest", for_each_key(kNearestKey)),
                        fmt::arg("equals", for_each_key("equals += key == low;")));
  }
  return text_stage({body, type, run, axis}, field, bounds_of(taps, axes), "rank_filter");
}

}  // namespace headrace::filters
