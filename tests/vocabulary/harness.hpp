// Compares a program's outputs with arrays that plain loops have computed.
#pragma once

#include <gtest/gtest.h>

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <headrace/headrace.hpp>

#include "support/throws.hpp"
#include "vocabulary/stages.hpp"

namespace vocabulary {

namespace hr = headrace;
using hr::test::throws;
using Long = std::int64_t;
/// The axes beyond an array's rank are 0.
using Index = std::array<Long, 4>;

/// Dense, in C order.
struct Array {
  const hr::detail::Type* type;
  hr::Shape shape;
  std::vector<std::byte> bytes;

  Long place_of(const Index& index) const;
  Index index_of(Long place) const;
  Long size() const { return shape.elements(); }
};

template <class T>
struct Grid : Array {
  /// All bytes are zero.
  explicit Grid(const hr::Shape& extents)
      : Array{&hr::detail::type_of<T>(), extents,
              std::vector<std::byte>(extents.elements() * sizeof(T))} {}

  T& operator[](Long place) { return reinterpret_cast<T*>(bytes.data())[place]; }
  const T& operator[](Long place) const { return reinterpret_cast<const T*>(bytes.data())[place]; }
  T& at(const Index& index) { return (*this)[place_of(index)]; }
  const T& at(const Index& index) const { return (*this)[place_of(index)]; }
};

template <class Element>
auto tabulate(const hr::Shape& shape, Element element) {
  Grid<decltype(element(Index{}))> grid(shape);
  for (Long place = 0, size = grid.size(); place < size; ++place)
    grid[place] = element(grid.index_of(place));
  return grid;
}

template <class T>
Grid<T> row(const std::vector<T>& values) {
  return tabulate({values.size()}, [&](Index i) -> T { return values[i[0]]; });
}

template <class T>
Grid<T> scalar(T value) {
  return tabulate({}, [&](Index) { return value; });
}

/// Pseudo-random words, below `limit` if there is one.
Grid<Word> noise(const hr::Shape& shape, Word seed = 1, std::optional<Word> limit = {});

using Arrays = std::map<std::string, Array>;

struct Case {
  Arrays inputs;
  Arrays expected;
};

/// One batch of `frames`. An input that is the same in all of them is left unbatched.
Case batch(const std::vector<Case>& frames);

/// Runs into poisoned arrays of the expected shapes and types.
Arrays outputs_of(const hr::Program& program, const Case& test,
                  const hr::Arguments& arguments = {});
/// Equal bytes, or float NaN on both sides.
testing::AssertionResult same(const Arrays& actual, const Arrays& expected);
testing::AssertionResult gives(const hr::Program& program, const Case& test,
                               const hr::Arguments& arguments = {});
/// The run throws `CapacityExceeded` that asks for `needed`, and still gives what is expected.
testing::AssertionResult overflows(Long needed, const hr::Program& program, const Case& test,
                                   const hr::Arguments& arguments = {});

/// A read along one axis, as the manual defines it.
struct Axis {
  Long scale = 1;
  Long offset = 0;
  Long divisor = 1;
  int low = 0;
  int high = 0;
  hr::Edge edge = hr::Edge::clamp;

  Long anchor(Long index) const;
};

Word beyond_edges(const Grid<Word>& source, Long y, Long x, hr::Edge along_y, hr::Edge along_x,
                  Word fill);
/// What `Look` gives at `index`.
Word look(const Grid<Word>& source, const Index& index, const Axis& y, const Axis& x,
          Word fill = 0);

enum class Mode { checked, cpu, emulator, gpu };

class VocabularyTest : public testing::TestWithParam<Mode> {
 protected:
  void SetUp() override;
  bool on_gpu() const { return GetParam() == Mode::emulator || GetParam() == Mode::gpu; }
  /// `groups` is the JSON text of a plan's groups; with none, the default plan.
  hr::Program compile(const hr::Pipeline& pipeline, const std::string& groups = {},
                      bool exact = false) const;

 private:
  std::optional<hr::Device> device_;
};

/// Under the sanitizers, the property tests alone pay for compiling kernels on the host.
std::vector<Mode> modes();
std::string mode_name(const testing::TestParamInfo<Mode>& info);

#define HEADRACE_IN_EVERY_MODE(Suite) \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(modes()), mode_name)

}  // namespace vocabulary
