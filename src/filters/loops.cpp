#include "filters/loops.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include <headrace/text_stage.hpp>

namespace headrace::filters {
namespace {

// A segment is a few taps in a row along the run. Its elements are loaded once for the whole run,
// into a GPU's registers, or to where a CPU's vectors can take them. A GPU would wait for a load
// after each test of the length, so segments are cut evenly.
constexpr std::string_view kSegmentLoop =
    R"(    static constexpr short kSegments[][1 + {rank}] = {{{segments}}};
    static constexpr Result kWeights[] = {{{weights}}};
    for (int i = 0; i < {run}; ++i) out[i] = {first};
    int tap = 0;
    for (const auto& segment : kSegments) {{
{starts}      T line[{run} + {longest} - 1];
      for (int i = 0; i < {run} + {longest} - 1; ++i) line[i] = a({offsets});
      const auto next = [&](Result total, int k, int i) -> Result {{
        const Result weight = kWeights[tap + k];
        const Result x = line[k + i];
        return {next};
      }};
#ifdef __CUDACC_RTC__
#pragma unroll
      for (int k = 0; k < {longest}; ++k) {{
        if (k >= {shortest} && k >= segment[0]) break;
        for (int i = 0; i < {run}; ++i) out[i] = next(out[i], k, i);
      }}
#else
      int k = 0;
#pragma GCC unroll 1
      for (; k + 4 <= segment[0]; k += 4) {{
#pragma GCC unroll 8
        for (int i = 0; i < {run}; ++i)
          out[i] = next(next(next(next(out[i], k, i), k + 1, i), k + 2, i), k + 3, i);
      }}
#pragma GCC unroll 1
      for (; k < segment[0]; ++k) {{
#pragma GCC unroll 8
        for (int i = 0; i < {run}; ++i) out[i] = next(out[i], k, i);
      }}
#endif
      tap += segment[0];
    }}
)";

std::string literal_of(double value, DType type) {
  if (!detail::is_float(type))
    return fmt::format("Result({}L)",
                       std::abs(value) < 0x1p63 ? static_cast<std::int64_t>(value) : 0);
  if (std::isfinite(value)) return fmt::format("Result({:.17e})", value);
  return fmt::format("Result(__builtin_bit_cast(double, {:#x}UL))",
                     std::bit_cast<std::uint64_t>(value));
}

std::string loops_over_box(const Taps& taps, int rank) {
  std::string text;
  int turns = static_cast<int>(taps.size());
  for (int axis = 0; const auto [low, high] : bounds_of(taps, rank)) {
    // NVRTC would take seconds to write out the whole window.
    const int length = high - low + 1;
    if (turns > 32)
      text += fmt::format("#ifdef __CUDACC_RTC__\n#pragma unroll {}\n#endif\n",
                          turns == length ? 8 : 1);
    text += fmt::format("    for (int d{0} = {1}; d{0} <= {2}; ++d{0})\n", axis++, low, high);
    turns /= length;
  }
  return text;
}

/// A chord is a run of taps along the last axis. The table has its first tap, and where it ends.
std::string loops_over_chords(const Taps& taps, int rank) {
  const int last = rank - 1;
  std::string table;
  int count = 0;
  for (std::size_t next = 0; next < taps.size(); ++count) {
    const Offsets first = taps[next].offsets;
    Offsets end = first;
    for (; next < taps.size() && taps[next].offsets == end; ++next) ++end[last];
    table += fmt::format("{{{}, {}}},", fmt::join(std::span(first).first(rank), ", "), end[last]);
  }
  std::string starts;
  for (int axis = 0; axis < rank; ++axis)
    starts += fmt::format("{0}d{1} = kChords[chord][{1}]", axis == 0 ? "" : ", ", axis);
  return fmt::format(
      "    static constexpr short kChords[{0}][{1} + 1] = {{{2}}};\n"
      "    for (int chord = 0; chord < {0}; ++chord)\n"
      "    for (int {3}, end = kChords[chord][{1}]; d{4} < end; ++d{4})\n",
      count, rank, table, starts, last);
}

}  // namespace

std::string for_each_tap(const Taps& taps, int rank, std::string_view statement, int axis) {
  std::vector<std::string> offsets;
  offsets.reserve(rank);
  for (int each = 0; each < rank; ++each)
    offsets.push_back(fmt::format("d{}{}", each, each == axis ? " + shift" : ""));
  return fmt::format(
      "    {{\n    int tap = 0;\n{}    {{\n"
      "      const auto v = [&](int shift) -> T {{ return a({}); }};\n"
      "      {}\n      ++tap;\n    }}\n    }}\n",
      is_box(taps) ? loops_over_box(taps, rank) : loops_over_chords(taps, rank),
      fmt::join(offsets, ", "), statement);
}

AnyField folded(const Bordered<>& field, Taps taps, const Fold& fold, const std::string& name) {
  constexpr int kRun = 32;
  constexpr int kLongestSegment = 16;
  const int rank = field.field.rank();
  std::vector<Bounds> window = bounds_of(taps, rank);
  const auto length_of = [](Bounds bounds) { return bounds.high - bounds.low + 1; };
  // Of equals the first, since a GPU's threads lie along the last.
  const auto axis =
      static_cast<int>(std::ranges::max_element(window, {}, length_of) - window.begin());
  const auto evenly = [](int length, int most) {
    const int pieces = (length + most - 1) / most;
    return (length + pieces - 1) / pieces;
  };
  const int longest = evenly(length_of(window[axis]), kLongestSegment);
  std::ranges::stable_sort(taps, {}, [&](Tap tap) {
    tap.offsets[axis] = 0;
    return tap.offsets;
  });

  std::string segments;
  std::string weights;
  int shortest = longest;
  for (std::size_t next = 0; next < taps.size();) {
    const Offsets first = taps[next].offsets;
    int chord = 0;
    for (Offsets at = first; next + chord < taps.size() && taps[next + chord].offsets == at;
         ++at[axis])
      ++chord;
    const int length = evenly(chord, longest);
    shortest = std::min(shortest, length);
    segments += fmt::format("{{{}, {}}},", length, fmt::join(std::span(first).first(rank), ", "));
    for (const Tap& tap : std::span(taps).subspan(std::exchange(next, next + length), length))
      weights += literal_of(tap.weight.real(), fold.result) + ',';
  }
  std::string starts;
  std::vector<std::string> offsets;
  for (int each = 0; each < rank; ++each) {
    // This lets the compiler prove that no read strays.
    starts += fmt::format("      const int d{} = std::clamp<int>(segment[{}], {}, {});\n", each,
                          each + 1, window[each].low, window[each].high);
    offsets.push_back(fmt::format("d{}{}", each, each == axis ? " + i" : ""));
  }
  window[axis].high += longest - 1;
  const std::string body = fmt::format(
      kSegmentLoop, fmt::arg("rank", rank), fmt::arg("segments", segments),
      fmt::arg("weights", weights), fmt::arg("first", fold.first), fmt::arg("starts", starts),
      fmt::arg("run", kRun), fmt::arg("longest", longest), fmt::arg("shortest", shortest),
      fmt::arg("offsets", fmt::join(offsets, ", ")), fmt::arg("next", fold.next));
  return text_stage({body, fold.result, kRun, axis}, field, window, name);
}

}  // namespace headrace::filters
