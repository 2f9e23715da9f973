#include "vocabulary/harness.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "graph/region.hpp"
#include "graph/types.hpp"
#include "support/devices.hpp"

namespace vocabulary {
namespace {

Array stacked(const std::vector<Case>& frames, Arrays Case::*side, const std::string& name) {
  const Array& first = (frames[0].*side).at(name);
  std::vector<Long> extents{std::ssize(frames)};
  extents.insert(extents.end(), first.shape.begin(), first.shape.end());
  Array all{first.type, hr::Shape(extents), {}};
  for (const Case& frame : frames) {
    const auto& bytes = (frame.*side).at(name).bytes;
    all.bytes.insert(all.bytes.end(), bytes.begin(), bytes.end());
  }
  return all;
}

hr::Bindings bound(const Arrays& arrays, bool writable) {
  hr::Bindings bindings;
  for (const auto& [name, array] : arrays) {
    bindings.push_back(
        {name, hr::View({const_cast<std::byte*>(array.bytes.data()), array.type, array.shape,
                         hr::detail::dense_strides(array.shape, array.type->size), writable})});
  }
  return bindings;
}

Arrays poisoned(Arrays arrays) {
  for (auto& [name, array] : arrays) std::ranges::fill(array.bytes, std::byte{0xA5});
  return arrays;
}

bool is_nan(const Array& array, Long place) {
  return array.type == &hr::detail::type_of<float>() &&
         std::isnan(hr::detail::from_bytes<float>(&array.bytes[place * sizeof(float)]));
}

std::string in_hex(const Array& array, Long place) {
  std::string text;
  for (std::size_t byte = 0; byte < array.type->size; ++byte)
    text += fmt::format(" {:02x}", static_cast<int>(array.bytes[place * array.type->size + byte]));
  return text;
}

std::optional<Long> inside(Long index, Long extent, hr::Edge edge) {
  if (index >= 0 && index < extent) return index;
  if (edge == hr::Edge::constant) return std::nullopt;
  if (edge == hr::Edge::clamp) return index < 0 ? 0 : extent - 1;
  if (edge == hr::Edge::wrap) return (index % extent + extent) % extent;
  if (extent == 1) return 0;
  const Long last = extent - 1;
  const Long rest = std::abs(index % last);
  return index / last % 2 == 0 ? rest : last - rest;
}

}  // namespace

Long Array::place_of(const Index& index) const {
  Long place = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) place = place * shape[axis] + index[axis];
  return place;
}

Index Array::index_of(Long place) const {
  Index index{};
  for (std::size_t axis = shape.size(); axis-- > 0; place /= shape[axis])
    index[axis] = place % shape[axis];
  return index;
}

Grid<Word> noise(const hr::Shape& shape, Word seed, std::optional<Word> limit) {
  Long count = 0;
  return tabulate(shape, [&](Index) {
    const Word word = stir(stir(seed, 1), ++count);
    return limit ? word % *limit : word;
  });
}

Case batch(const std::vector<Case>& frames) {
  Case all;
  for (const auto& input : frames[0].inputs) {
    const bool shared = std::ranges::all_of(frames, [&](const Case& frame) {
      return frame.inputs.at(input.first).bytes == input.second.bytes;
    });
    all.inputs.emplace(input.first,
                       shared ? input.second : stacked(frames, &Case::inputs, input.first));
  }
  for (const auto& [name, output] : frames[0].expected)
    all.expected.emplace(name, stacked(frames, &Case::expected, name));
  return all;
}

Arrays outputs_of(const hr::Program& program, const Case& test, const hr::Arguments& arguments) {
  Arrays outputs = poisoned(test.expected);
  program.run(bound(test.inputs, false), bound(outputs, true), arguments);
  return outputs;
}

testing::AssertionResult same(const Arrays& actual, const Arrays& expected) {
  for (const auto& [name, right] : expected) {
    const Array& found = actual.at(name);
    const std::size_t element = right.type->size;
    for (Long place = 0, size = right.size(); place < size; ++place) {
      if (std::memcmp(&found.bytes[place * element], &right.bytes[place * element], element) == 0 ||
          (is_nan(found, place) && is_nan(right, place))) {
        continue;
      }
      return testing::AssertionFailure() << fmt::format(
                 "element {} of '{}', of shape {}, has the bytes{}, not{}", place, name,
                 hr::graph::to_string(right.shape), in_hex(found, place), in_hex(right, place));
    }
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult gives(const hr::Program& program, const Case& test,
                               const hr::Arguments& arguments) {
  return same(outputs_of(program, test, arguments), test.expected);
}

testing::AssertionResult overflows(Long needed, const hr::Program& program, const Case& test,
                                   const hr::Arguments& arguments) {
  const Arrays outputs = poisoned(test.expected);
  try {
    program.run(bound(test.inputs, false), bound(outputs, true), arguments);
  } catch (const hr::CapacityExceeded& error) {
    if (error.needed() == needed) return same(outputs, test.expected);
    return testing::AssertionFailure() << "it needs " << error.needed() << ", not " << needed;
  }
  return testing::AssertionFailure() << "no overflow was reported";
}

Long Axis::anchor(Long index) const {
  const Long scaled = index * scale + offset;
  return scaled / divisor - (scaled % divisor < 0 ? 1 : 0);
}

Word beyond_edges(const Grid<Word>& source, Long y, Long x, hr::Edge along_y, hr::Edge along_x,
                  Word fill) {
  const auto line = inside(y, source.shape[0], along_y);
  const auto column = inside(x, source.shape[1], along_x);
  return line && column ? source.at({*line, *column}) : fill;
}

Word look(const Grid<Word>& source, const Index& index, const Axis& y, const Axis& x, Word fill) {
  const Long line = y.anchor(index[0]);
  const Long column = x.anchor(index[1]);
  Word hash = stir(stir(stir(stir(0, line), source.shape[0]), column), source.shape[1]);
  for (int dy = y.low; dy <= y.high; ++dy) {
    for (int dx = x.low; dx <= x.high; ++dx)
      hash = stir(hash, beyond_edges(source, line + dy, column + dx, y.edge, x.edge, fill));
  }
  return hash;
}

void VocabularyTest::SetUp() {
  using hr::test::DeviceKind;
  if (GetParam() == Mode::gpu) {
    HEADRACE_SKIP_WITHOUT_GPU();
  }
  device_ = make_device(GetParam() == Mode::gpu ? DeviceKind::gpu
                        : on_gpu()              ? DeviceKind::emulator
                                                : DeviceKind::cpu);
}

hr::Program VocabularyTest::compile(const hr::Pipeline& pipeline, const std::string& groups,
                                    bool exact) const {
  hr::Options options{.exact = exact, .checked = GetParam() == Mode::checked, .batched = true};
  if (!groups.empty()) {
    options.plan = hr::Plan::from_json(fmt::format(
        R"({{"format": "headrace-plan", "version": 1, "target": "{}", "groups": [{}]}})",
        on_gpu() ? "gpu" : "cpu", groups));
  }
  return hr::compile(pipeline, *device_, options);
}

std::vector<Mode> modes() {
  if (hr::test::kSanitized) return {Mode::checked, Mode::gpu};
  return {Mode::checked, Mode::cpu, Mode::emulator, Mode::gpu};
}

std::string mode_name(const testing::TestParamInfo<Mode>& info) {
  return std::array{"Checked", "Cpu", "Emulator", "Gpu"}[static_cast<int>(info.param)];
}

}  // namespace vocabulary
