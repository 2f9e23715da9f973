// Nothing that an earlier token left shows in an array that a step writes in part.
#include <headrace/hybrid_pipeline.hpp>
#include <headrace/process_network.hpp>

#include "flow/streams_rig.hpp"

namespace streams_test {
namespace {

class WrittenArrays : public test::DeviceTest {
 protected:
  static constexpr int kTokens = 40;
  /// It shares no factor with a number of slots.
  static constexpr int kWidth = 7;

  struct Tally {
    std::string text;
    int count = 0;
  };

  static Words only(std::int64_t token, unsigned value) {
    Words words(kWidth);
    words[token % kWidth] = value;
    return words;
  }

  Steps steps_after(const Step& first) {
    const auto blend = [blender = Blender(GetParam(), device())](const Token& token) {
      const std::int64_t place = token.index() % kWidth;
      const unsigned* a = token.data<const unsigned>("a") + place;
      blender(token.stream(), token.data<unsigned>("b") + place, a, a, 1, 5);
    };
    const auto note = [](const Token& token) {
      token.data<Words>("list")->push_back(1);
      ++token.data<Tally>("tally")->count;
    };
    const auto check = [this](const Token& token) {
      const auto words = [&](const char* name) {
        return Words(token.span<const unsigned>(name).begin(),
                     token.span<const unsigned>(name).end());
      };
      EXPECT_EQ(words("a"), only(token.index(), 9));
      EXPECT_EQ(words("b"), only(token.index(), Blend{5}.of(9, 9)));
      EXPECT_EQ(*token.data<const Words>("list"), Words{1});
      EXPECT_EQ(token.data<const Tally>("tally")->count, 1);
      ++checked_;
    };
    return {first, device_step("blend", {reads("a"), writes<unsigned>("b", {kWidth})}, blend),
            host_step("note", {reads("b"), writes<Words>("list"), writes<Tally>("tally")}, note),
            sink("check", {reads("a"), reads("b"), reads("list"), reads("tally")}, check)};
  }

  int checked_ = 0;
};
HEADRACE_ON_EVERY_DEVICE(WrittenArrays);

TEST_P(WrittenArrays, StartEmptyInAPipeline) {
  const auto fill = [](const Token& token) {
    token.data<unsigned>("a")[token.index() % kWidth] = 9;
    return token.index() < kTokens;
  };
  HybridPipeline(device()).run(steps_after(source("fill", {writes<unsigned>("a", {kWidth})}, fill)),
                               {.tokens_in_flight = 3});
  EXPECT_EQ(checked_, kTokens);
}

TEST_P(WrittenArrays, StartEmptyInANetwork) {
  const auto fill = [](const Process& self) {
    for (int token = 0; token < kTokens; ++token) self.write<unsigned>("a")[token % kWidth] = 9;
  };
  ProcessNetwork(device()).run(
      steps_after(host_process("fill", {writes<unsigned>("a", {kWidth})}, fill)));
  EXPECT_EQ(checked_, kTokens);
}

TEST(Uses, OnlyAWriteIsUncleared) {
  EXPECT_THROW(static_cast<void>(reads("a").uncleared()), Error);
}

}  // namespace
}  // namespace streams_test
