#include "tune/identity.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>
#include <vector>

#include "device/digest.hpp"
#include "usercode/user_code.hpp"

namespace headrace::tuning {
namespace {

std::string read_signature(const graph::Graph& graph, const graph::Read& read) {
  std::string text = fmt::format(" read {}", static_cast<int>(read.kind));
  if (!read.has_source()) return text;
  const graph::Field& source = graph.fields[read.source];
  text += fmt::format(" {} {}", source.type->mangled_name, source.rank);
  for (int axis = 0; axis < graph::kAxes; ++axis) {
    const graph::AxisWindow& window = read.window[axis];
    const graph::AxisMap map = read.map_of(axis);
    text += fmt::format(" ({} {} {} {} {} {} {} {})", window.low, window.high,
                        static_cast<int>(window.edge), map.follows, map.variable != graph::kNone,
                        map.constant.scale, map.constant.offset, map.constant.divisor);
  }
  for (const auto& tap : read.taps) text += fmt::format(" [{}]", fmt::join(tap, " "));
  return text;
}

/// Each file's digest, so that neither its path nor the order of inclusion counts.
std::set<std::string> header_digests(const std::set<std::string>& functors) {
  std::set<std::string> digests;
  for (const std::string& functor : functors) {
    for (const std::string& text : usercode::stage_header_texts(functor))
      digests.insert(device::digest(std::array<std::string_view, 1>{text}));
  }
  return digests;
}

std::int64_t rounded_extent(std::int64_t extent) {
  if (extent == 0) return 0;
  return std::llround(std::exp2(std::round(2 * std::log2(static_cast<double>(extent))) / 2));
}

const graph::Type& stored_functor(const graph::Graph& graph, const graph::Stage& stage) {
  const auto found = graph.stored_types.find(stage.functor_type);
  return *(found == graph.stored_types.end() ? stage.functor_type : found->second);
}

}  // namespace

std::string stage_signature(const graph::Graph& graph, graph::StageId id) {
  const graph::Stage& stage = graph.stages[id];
  std::string text = fmt::format(
      "{} {} {} {}",
      stage.functor_type != nullptr ? stored_functor(graph, stage).mangled_name : "copy",
      static_cast<int>(stage.op), stage.axis, graph.domain_of(id).rank);
  for (const graph::Read& read : stage.reads) text += read_signature(graph, read);
  return text + '\n';
}

std::string pipeline_digest(const graph::Graph& compiled) {
  const graph::Graph& graph = compiled.as_written();
  std::string text;
  std::set<std::string> functors;
  for (graph::LoopId scope = graph::kNone; scope < std::ssize(graph.loops); ++scope) {
    for (const graph::Item item : graph.body_of(scope)) {
      text += fmt::format("{} {}:", item.loop, fmt::join(graph.sources_of(item), " "));
      if (item.stage == graph::kNone) continue;
      const graph::Stage& stage = graph.stages[item.stage];
      text += fmt::format("{} {} {}", stage.name, graph.domain_of(item.stage).domain,
                          stage_signature(graph, item.stage));
      if (stage.functor_type != nullptr)
        functors.insert(graph::type_name(stored_functor(graph, stage)));
    }
    text += fmt::format("gives {}\n", fmt::join(graph.exports_of(scope), " "));
  }
  text += fmt::format("{}", fmt::join(header_digests(functors), " "));
  return device::digest(std::array<std::string_view, 1>{text});
}

std::string size_class(const graph::Graph& graph, const graph::Sizes& sizes) {
  std::string text = fmt::format("{} frames", rounded_extent(sizes.frames));
  for (const auto* ports : {&graph.inputs, &graph.outputs}) {
    for (const graph::Port& port : *ports) {
      graph::Extents extents = sizes.extents[port.field];
      for (std::int64_t& extent : extents) extent = rounded_extent(extent);
      text += ' ';
      text += graph::to_string(graph::to_shape(extents, graph.fields[port.field].rank));
    }
  }
  return text;
}

}  // namespace headrace::tuning
