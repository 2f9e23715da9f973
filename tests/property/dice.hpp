#pragma once

#include <cstdint>
#include <cstdlib>
#include <initializer_list>
#include <random>

namespace property {

/// Seeded draws that are the same with every standard library.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  /// Both ends included.
  int between(int low, int high) { return low + static_cast<int>(engine_() % (high - low + 1)); }
  bool one_in(int sides) { return between(1, sides) == 1; }
  template <class T>
  T among(std::initializer_list<T> choices) {
    return choices.begin()[between(0, static_cast<int>(choices.size()) - 1)];
  }
  std::mt19937_64& engine() { return engine_; }

 private:
  std::mt19937_64 engine_;
};

/// HEADRACE_TEST_ROUNDS makes each property test draw that many cases instead of one.
inline int rounds() {
  const char* text = std::getenv("HEADRACE_TEST_ROUNDS");
  return text != nullptr ? static_cast<int>(std::strtol(text, nullptr, 10)) : 1;
}

}  // namespace property
