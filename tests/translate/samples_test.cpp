// Translated loops against the same files compiled with their pragmas ignored.
#include <gtest/gtest.h>

#include <map>
#include <string>
#include <vector>

#include "directive/run.hpp"
#include "samples/samples.h"
#include "support/devices.hpp"
#include "support/throws.hpp"

namespace {

using Sample = void (*)(long);

std::map<std::pair<std::string, bool>, Sample>& samples() {
  static std::map<std::pair<std::string, bool>, Sample> all;
  return all;
}

std::vector<double> kept_values;

}  // namespace

void keep(double value) { kept_values.push_back(value); }

void add_sample(const char* name, int translated, Sample run) {
  samples()[{name, translated != 0}] = run;
}

namespace headrace::test {
namespace {

/// Less than the arrays of any of the four kinds of loop.
constexpr long kTightLimit = 12 << 10;
constexpr long kWideLimit = 1 << 28;

long number_before(const std::string& report, const std::string& words) {
  const std::size_t end = report.find(words);
  return std::stol(report.substr(report.rfind(' ', end - 1)));
}

class Translated : public testing::TestWithParam<DeviceKind> {
 protected:
  void SetUp() override {
    if (GetParam() == DeviceKind::gpu) {
      HEADRACE_SKIP_WITHOUT_GPU();
    }
    directive::settings() = {make_device(GetParam(), {.check_with_nvrtc = true}), false,
                             [this](const std::string& line) { reports.push_back(line); }};
  }

  /// Each run's report has to hold its own of `expected`.
  void expect_same(const std::string& name, const std::vector<std::string>& expected,
                   long limit = kWideLimit) {
    samples().at({name, false})(limit);
    const std::vector<double> plain = std::exchange(kept_values, {});
    reports.clear();
    samples().at({name, true})(limit);
    ASSERT_FALSE(plain.empty());
    EXPECT_EQ(std::exchange(kept_values, {}), plain) << name;
    ASSERT_EQ(reports.size(), expected.size()) << name;
    for (std::size_t run = 0; run < expected.size(); ++run)
      EXPECT_NE(reports[run].find(expected[run]), std::string::npos) << reports[run];
  }

  void expect_same_under_limit(const std::string& name, const std::string& parallel,
                               long factor = 1) {
    expect_same(name, {parallel});
    expect_same(name, {parallel}, kTightLimit);
    if (GetParam() == DeviceKind::cpu) return;
    EXPECT_LE(number_before(reports[0], " bytes held"), factor * kTightLimit) << reports[0];
    EXPECT_GT(number_before(reports[0], " uploaded") + number_before(reports[0], " downloaded"),
              2 * factor * kTightLimit);
  }

  void expect_copies(std::size_t run, long uploaded, long downloaded) {
    if (GetParam() == DeviceKind::cpu) return;
    EXPECT_EQ(number_before(reports.at(run), " uploaded"), uploaded);
    EXPECT_EQ(number_before(reports.at(run), " downloaded"), downloaded);
  }

  std::vector<std::string> reports;
};
HEADRACE_ON_EVERY_DEVICE(Translated);

TEST_P(Translated, StencilsBringBackOnlyTheInterior) {
  expect_same("c_paper", {"parallel in k, j, i; 38 chunks of 1 on 3 streams"});
  expect_copies(0, 13 * 11 * 40 * 4, 11 * 9 * 38 * 4);
  for (const char* name : {"c_stencil", "cxx_stencil"}) {
    expect_same_under_limit(name, "parallel in k, j, i;");
    expect_copies(0, 21 * 19 * 40 * 4, 19 * 17 * 38 * 4);
  }
}

TEST_P(Translated, LatticeKernelsWrapRound) {
  expect_same_under_limit("c_lattice", "parallel in t, z, y, x;", 4);
  expect_same_under_limit("cxx_lattice", "parallel in t, z, y, x;", 3);
}

TEST_P(Translated, ProductsKeepTheirSumsInOrder) {
  expect_same_under_limit("c_product", "parallel in i, j;");
  expect_copies(0, (150 * 17 + 17 * 23) * 8, 150 * 23 * 8);
  expect_same_under_limit("cxx_product", "parallel in i, j;");
}

TEST_P(Translated, ReductionsStartFromTheirVariables) {
  expect_same_under_limit("c_reduction", "parallel in i;");
  expect_same_under_limit("cxx_reduction", "parallel in i;");
}

TEST_P(Translated, DependentLoopsStaySequential) {
  expect_same("recurrences", {"parallel in i;", "parallel in k;", "parallel in k;"});
  expect_same("siblings", {"parallel in k, i, j;", "parallel in k;"});
  expect_same("meetings", {"parallel in k;", "parallel in i;"});
  expect_same("histogram", {"on the host: the iterations of every loop may depend"});
}

TEST_P(Translated, UnwrittenElementsKeepTheirValues) {
  expect_same("gaps", {"parallel in k, i;", "parallel in k, i;"});
  expect_copies(0, 2 * 24 * 10 * 4, 24 * 10 * 4);
  expect_same("columns", {"parallel in i, k;"});
}

TEST_P(Translated, AliasesRunAsWritten) {
  expect_same("aliases",
              {"parallel in i;", "on the host: 'from' overlaps 'to'", "'scale' is a null pointer"});
}

TEST_P(Translated, WhatOnlyCHasIsRewritten) { expect_same("c_dialect", {"parallel in k;"}); }

TEST_P(Translated, CxxNamesMeanWhatTheyDid) {
  expect_same("cxx_dialect", {"parallel in k, i;"});
  if (GetParam() == DeviceKind::cpu) return;
  EXPECT_TRUE(throws<OutOfMemory>("four.cpp:", [] { samples().at({"cxx_dialect", true})(100); }));
}

TEST_P(Translated, CheckedModeChangesNoResult) {
  directive::settings().checked = true;
  expect_same("c_lattice", {"parallel in t, z, y, x;"});
}

/// A translated C function ends the program. The child starts afresh, as CUDA does not survive a
/// fork.
TEST_P(Translated, NarrowShadowsAreCaught) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto run = [](const char* name) { samples().at({name, true})(kWideLimit); };
  const auto failure = testing::ExitedWithCode(1);
  EXPECT_EXIT(run("plain_shadow"), failure,
              "hazards.c:[0-9]+ the loop touches 'in' at offset -1 .* 0 to 0");
  EXPECT_EXIT(run("guarded_shadow"), failure,
              "hazards.c:[0-9]+: .* 'in' at offset 2 .* shadow is 0 to 1");
  EXPECT_EXIT(run("narrow_shadow"), failure,
              "hazards.c:[0-9]+: .* 'in' at offset 2 .* shadow is 0 to 1");
}

TEST_P(Translated, SubscriptsThatCannotBeFollowedGiveThePlainResult) {
  expect_same("unfollowed", {"parallel in k, i;", "parallel in k;", "parallel in k;"});
}

TEST_P(Translated, SubscriptsThatCannotBeFollowedAreCaughtBeyondTheClauses) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  for (const auto& [name, message] : std::map<std::string, std::string>{
           {"stray_modulo", "'a' at offset (2|-22) along axis 0, but its shadow is -1 to 1"},
           {"stray_pointer", "'in' at offset 3 along axis 0, but its shadow is 0 to 1"},
           {"stray_write", "'out' at offset 1 along axis 0, but its shadow is 0 to 0"},
           {"stray_index", "'scale' at index 20 along axis 0, but may touch only 0 to 19"},
           {"stray_ghost", "'a' at index -1 along axis 0, but may touch only 0 to 23"}}) {
    // The emulator cannot end a thread, so that loop would go on.
    if (name == "stray_index" && GetParam() == DeviceKind::emulator) continue;
    const Sample run = samples().at({name, true});
    EXPECT_EXIT(run(kWideLimit), testing::ExitedWithCode(1), "hazards.c:[0-9]+: .*" + message);
  }
}

}  // namespace
}  // namespace headrace::test
