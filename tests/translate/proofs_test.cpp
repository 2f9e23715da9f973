// The proofs that a translated loop makes when it runs, against every byte counted.
#include <gtest/gtest.h>

#include <array>
#include <map>
#include <random>
#include <set>

#include "directive/containment.hpp"
#include "directive/dependence.hpp"
#include "directive/written_box.hpp"

namespace headrace::test {
namespace {

using directive::Access;
using Iteration = std::array<long, 3>;

/// Accesses to an array of 6 x 5 x 8 bytes, from three loops.
struct RandomNest {
  explicit RandomNest(unsigned seed) : random(seed) {
    for (long& count : counts) count = pick({1, 2, 3, 4});
    Access access{"", true, true, pick({1, 1, 2}), 0, {}};
    for (int number = 0, many = static_cast<int>(pick({1, 2, 2, 3})); number < many; ++number) {
      for (int level = 0; level < 3; ++level) {
        if (number > 0 && pick({0, 0, 0, 1}) == 0) continue;
        const long usual = std::array{40, 8, 1}[level];
        const long bytes = pick({usual, usual, usual, usual, -usual, 2 * usual, 0, 8, 3});
        access.strides.erase(level);
        if (bytes != 0 && counts[level] > 1) access.strides[level] = {bytes, counts[level]};
      }
      access.offset = 0;
      access.offset = pick({0, 0, 1, 2, 8, 9, 40, 49}) - access.least();
      accesses.push_back(access);
      access.writes = pick({0, 1}) == 1;
    }
  }

  long pick(std::initializer_list<long> choices) {
    return choices.begin()[random() % choices.size()];
  }

  /// For each byte, the iterations that touch it and whether they write.
  std::map<long, std::set<std::pair<Iteration, bool>>> touches() const {
    std::map<long, std::set<std::pair<Iteration, bool>>> all;
    for (long flat = 0; flat < counts[0] * counts[1] * counts[2]; ++flat) {
      const Iteration at{flat / counts[2] / counts[1], flat / counts[2] % counts[1],
                         flat % counts[2]};
      for (const Access& access : accesses) {
        long offset = access.offset;
        for (int level = 0; level < 3; ++level) offset += at[level] * access.bytes_per(level);
        for (long byte = 0; byte < access.size; ++byte)
          all[offset + byte].emplace(at, access.writes);
      }
    }
    return all;
  }

  std::mt19937 random;
  Iteration counts{};
  directive::Accesses accesses;
};

TEST(DirectiveProofs, NeverCallADependentLoopIndependent) {
  int proved = 0;
  int dependent = 0;
  for (unsigned seed = 0; seed < 600; ++seed) {
    const RandomNest nest(seed);
    std::array<bool, 3> meets{};
    for (const auto& [byte, users] : nest.touches()) {
      for (const auto& [one, writes] : users) {
        for (const auto& [other, other_writes] : users) {
          for (int level = 0; writes && level < 3; ++level)
            meets[level] |= one[level] != other[level] && (level == 0 || one[0] == other[0]);
        }
      }
    }
    for (int level = 0; level < 3; ++level) {
      if (nest.counts[level] == 1) continue;
      const bool independent = directive::is_independent(nest.accesses, level);
      EXPECT_FALSE(independent && meets[level]) << "seed " << seed << ", level " << level;
      proved += independent ? 1 : 0;
      dependent += meets[level] ? 1 : 0;
    }
  }
  EXPECT_GT(proved, 300);
  EXPECT_GT(dependent, 300);
}

TEST(DirectiveProofs, NeverCallAStrayAccessContained) {
  const Shape extents{6, 5, 8};
  const Shape pitches{40, 8, 1};
  std::array<int, 2> proved{};
  for (unsigned seed = 0; seed < 3000; ++seed) {
    RandomNest nest(seed);
    nest.accesses.resize(1);
    const int axis = static_cast<int>(nest.pick({0, 0, 1, 2}));
    const auto offset = [&](long sign) { return static_cast<int>(sign * nest.pick({0, 1, 4})); };
    detail::LoopArraySpec array{"a",  {nullptr, &detail::type_of<char>(), extents, pitches, true},
                                true, true,
                                axis, {offset(-1), offset(1)}};
    array.box.emplace();
    for (const long extent : extents)
      array.box->emplace_back(nest.pick({0, 0, 0, 1}), extent - nest.pick({0, 0, 3}));
    headrace_counter outer{};
    outer.count = nest.counts[0];
    headrace_directive loop{};
    loop.first = nest.pick({0, 1});
    loop.step = 1;
    loop.counters = &outer;

    const bool in_box = directive::is_within_box(nest.accesses[0], array);
    const bool in_shadow = directive::is_within_shadow(loop, nest.accesses[0], array);
    proved[0] += in_box ? 1 : 0;
    proved[1] += in_shadow ? 1 : 0;
    for (const auto& [byte, users] : nest.touches()) {
      const Iteration at{byte / 40, byte / 8 % 5, byte % 8};
      for (int each = 0; in_box && each < 3; ++each) {
        const IndexRange allowed = (*array.box)[each];
        ASSERT_TRUE(allowed.begin <= at[each] && at[each] < allowed.end) << "seed " << seed;
      }
      for (const auto& [iteration, writes] : users) {
        const long apart = at[axis] - loop.first - iteration[0];
        ASSERT_TRUE(!in_shadow || (array.shadow.low <= apart && apart <= array.shadow.high))
            << "seed " << seed;
      }
    }
  }
  EXPECT_GT(proved[0], 300);
  EXPECT_GT(proved[1], 300);
}

TEST(DirectiveTables, OfAnotherVersionEndTheProgram) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  headrace_directive loop{};
  loop.version = HEADRACE_DIRECTIVE_VERSION + 1;
  EXPECT_EXIT(headrace_run_directive(&loop), testing::ExitedWithCode(1), "translate it again");
}

TEST(DirectiveProofs, FindOnlyBoxesThatAreWrittenExactly) {
  int found = 0;
  const detail::ViewData view{nullptr, &detail::type_of<char>(), {6, 5, 8}, {40, 8, 1}, true};
  for (unsigned seed = 0; seed < 1500; ++seed) {
    RandomNest nest(seed);
    for (Access& access : nest.accesses) access.writes = true;
    const auto box = directive::written_box(nest.accesses, view);
    if (!box) continue;
    ++found;
    long volume = 1;
    for (const IndexRange& axis : *box) volume *= axis.end - axis.begin;
    const auto written = nest.touches();
    EXPECT_EQ(volume, std::ssize(written)) << "seed " << seed;
    for (const auto& [byte, users] : written) {
      const Iteration at{byte / 40, byte / 8 % 5, byte % 8};
      for (int axis = 0; axis < 3; ++axis)
        ASSERT_TRUE((*box)[axis].begin <= at[axis] && at[axis] < (*box)[axis].end)
            << "seed " << seed;
    }
  }
  EXPECT_GT(found, 150);
}

}  // namespace
}  // namespace headrace::test
