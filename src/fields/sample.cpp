// Defines <headrace/sample.hpp>.
#include "fields/sample.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include <headrace/sample.hpp>
#include <headrace/shapes.hpp>

#include "fields/field_ranges.hpp"
#include "fields/spline.hpp"
#include "fields/stencil.hpp"
#include "formula/interpolation.hpp"
#include "graph/fail.hpp"

namespace headrace {
namespace fields {
namespace {

class SampleLowering {
 public:
  SampleLowering(graph::Builder& builder, const formula::Formula& formula, Broadcast& shape,
                 const std::string& name, detail::Origin origin)
      : builder_(builder), formula_(formula), shape_(shape), name_(name), origin_(origin) {}

  formula::Formula lowered() {
    find_reaches();
    for (auto& [id, sample] : samples_) sample.read = read_for(formula_.graph[id], sample.reach);
    std::vector<formula::Source> sources = formula_.sources;
    for (const Argument& read : reads_) {
      limit_extents(read);
      sources.push_back({read.field.dtype(), read.field.rank()});
      shape_.add(read);
    }
    return rewritten(formula_, sources, [&](formula::Graph& graph, formula::Id id, auto& copies) {
      if (!samples_.contains(id)) return formula::kNoId;
      return gathered(graph, formula_.graph[id].with(copies), samples_.at(id)).id;
    });
  }

 private:
  struct Sample {
    /// By axis, or none.
    std::vector<Bounds> reach;
    int read = 0;
  };

  static int order_of(const formula::Node& node) { return static_cast<int>(node.value.bits); }
  bool is_real(formula::Id coordinate) const {
    return detail::is_float(formula_.graph[coordinate].type);
  }

  void find_reaches() {
    std::vector<formula::Id> coordinates;
    for (formula::Id id = 0; id < formula_.graph.size(); ++id) {
      if (formula_.graph[id].opcode != formula::Opcode::sample) continue;
      samples_.emplace(id, Sample{});
      std::ranges::copy(formula_.graph[id].inputs(), std::back_inserter(coordinates));
    }
    const auto ranges = FieldRanges(builder_.unfinished()).of(formula_, coordinates, shape_);
    std::span rest(ranges);
    for (auto& [id, sample] : samples_) {
      const std::size_t rank = formula_.graph[id].inputs().size();
      sample.reach = reach_of(formula_.graph[id], rest.first(rank));
      rest = rest.subspan(rank);
    }
  }

  std::vector<Bounds> reach_of(const formula::Node& node,
                               std::span<const formula::ValueRange> ranges) const {
    const bool is_stated = node.offsets[0] != formula::kAnyReach;
    if (std::ssize(ranges) != shape_.rank()) {
      if (!is_stated) return {};
      fail("sample: a reach needs coordinates with the field's {} axes, but they have {}",
           ranges.size(), shape_.rank());
    }
    std::vector<Bounds> reach;
    for (int axis = 0; const auto& [low, high, along] : ranges) {
      const int most = is_stated ? node.offsets[axis] : formula::kLongestReach;
      if (along == axis++ && low >= -most && high <= most) {
        reach.emplace_back(static_cast<int>(std::floor(low)), static_cast<int>(std::ceil(high)));
      } else if (is_stated) {
        reach.emplace_back(-most, most);
      } else {
        return {};
      }
    }
    return reach;
  }

  /// Samples of one field share its spline, and one window.
  int read_for(const formula::Node& node, const std::vector<Bounds>& reach) {
    unsigned axes = 0;
    for (int axis = 0; axis < std::ssize(node.inputs()) && order_of(node) == 3; ++axis)
      axes |= is_real(node.operands[axis]) ? 1U << axis : 0;
    const std::pair source(node.number, axes);
    if (!sources_.contains(source)) {
      const Argument& given = shape_.arguments()[node.number];
      sources_.emplace(source, axes == 0 ? given : add_spline(given, axes, name_, origin_));
    }
    const auto [entry, is_new] = numbers_.try_emplace({source, reach.empty()}, reads_.size());
    if (is_new) reads_.push_back(sources_.at(source));
    std::vector<Bounds>& window = reads_[entry->second].window;
    window.resize(reach.size(), {0, 0});
    for (std::size_t axis = 0; axis < reach.size(); ++axis) {
      const Bounds support = formula::support_of(is_real(node.operands[axis]) ? order_of(node) : 0);
      window[axis] = {std::min(window[axis].low, reach[axis].low + support.low),
                      std::max(window[axis].high, reach[axis].high + support.high)};
    }
    return entry->second;
  }

  void limit_extents(const Argument& read) const {
    Size longest = 0;
    for (int axis = 0; axis < read.field.rank(); ++axis)
      longest = max(longest, read.window.empty() ? read.field.extent(axis) : shape_.extent(axis));
    require_at_most(read.field, longest, formula::kLongestSampledAxis,
                    fmt::format("the length of an axis that stage '{}' samples", name_));
  }

  formula::Value gathered(formula::Graph& graph, const formula::Node& node,
                          const Sample& sample) const {
    const Argument& read = reads_[sample.read];
    std::vector<formula::SampledAxis> axes;
    for (int axis = 0; const formula::Id coordinate : node.inputs()) {
      axes.push_back({{&graph, coordinate},
                      repeats_beyond(read.edges[axis]),
                      sample.reach.empty() ? std::nullopt : std::optional(sample.reach[axis]),
                      read.padding[axis]});
      ++axis;
    }
    const formula::Node gather{formula::Opcode::gather, detail::part_of(read.field.dtype()),
                               node.part, static_cast<int>(formula_.sources.size()) + sample.read};
    return interpolated(gather, axes, order_of(node), node.type);
  }

  graph::Builder& builder_;
  const formula::Formula& formula_;
  Broadcast& shape_;
  const std::string& name_;
  detail::Origin origin_;
  std::map<formula::Id, Sample> samples_;
  /// By the formula's source, and the axes of its spline.
  std::map<std::pair<int, unsigned>, Argument> sources_;
  /// Among `reads_`, by those and whether it is read whole.
  std::map<std::pair<std::pair<int, unsigned>, bool>, int> numbers_;
  std::vector<Argument> reads_;
};

}  // namespace

formula::Formula lower_samples(graph::Builder& builder, formula::Formula formula, Broadcast& shape,
                               const std::string& name, detail::Origin origin) {
  if (!contains(formula, formula::Opcode::sample)) return formula;
  return SampleLowering(builder, formula, shape, name, origin).lowered();
}

}  // namespace fields

AnyField sample(const AnyField& field, const std::vector<detail::Operand>& coordinates,
                const Sampling& sampling, const Edges& edges, const Expr& fill) {
  return fields::add_pointwise(
      [&](std::span<const Neighbours> tables, std::span<const Expr> numbers) {
        return tables[0].sample(numbers, sampling);
      },
      {{field, edges, fill}}, coordinates, "sample");
}

}  // namespace headrace
