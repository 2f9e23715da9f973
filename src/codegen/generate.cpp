// Writes the glue that names a group's types and sizes. The machinery is in kernels/.
#include "codegen/generate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "codegen/arguments.hpp"
#include "codegen/cpu_glue.hpp"
#include "codegen/embedded.hpp"
#include "codegen/kernels/group.hpp"
#include "codegen/user_code.hpp"

namespace headrace::codegen {
namespace {

using graph::kNone;
using graph::Op;
using plan::Kind;
using plan::Target;

template <class Range, class Projection = std::identity>
std::string integers(const Range& range, Projection project = {}) {
  std::vector<std::int64_t> values;
  values.reserve(std::size(range));
  for (const auto& item : range)
    values.push_back(static_cast<std::int64_t>(std::invoke(project, item)));
  return fmt::format("Integers<{}>", fmt::join(values, ", "));
}

std::string span_of(const plan::Halo& halo) {
  if (halo == plan::kNoHalo) return "NoSpan";
  return fmt::format("Span<{}, {}>", integers(halo, &graph::Interval::begin),
                     integers(halo, [](graph::Interval axis) { return axis.end - 1; }));
}

template <class Adjust>
std::string span_of(const graph::Read& read, Adjust adjust) {
  plan::Halo halo;
  for (int axis = 0; axis < graph::kAxes; ++axis)
    halo[axis] = footprint({0, 1}, {}, adjust(read.window[axis]));
  return span_of(halo);
}

/// A bit for each cell of the window, in C order, by words of 64. Those with no tap are left out.
std::map<std::uint64_t, std::uint64_t> tap_words(const graph::Read& read) {
  std::map<std::uint64_t, std::uint64_t> words;
  for (const auto& tap : read.taps) {
    std::uint64_t cell = 0;
    for (int axis = 0; axis < graph::kAxes; ++axis) {
      const graph::AxisWindow window = read.window[axis];
      cell = cell * (window.high - window.low + 1) + (tap[axis] - window.low);
    }
    words[cell / 64] |= std::uint64_t{1} << cell % 64;
  }
  return words;
}

class GlueWriter {
 public:
  GlueWriter(const graph::Graph& graph, Target target, bool in_chain)
      : graph_(graph), target_(target), in_chain_(in_chain) {}

  /// Returns the piece's number. Pieces that come out the same share one.
  int add_piece(const Piece& piece) {
    const plan::Group& group = piece.fused->group;
    const ArgumentLayout arguments(graph_, group);
    staged_ = piece.fused->layout.staged;
    includes_.insert(fmt::format("{}_{}", name_of(target_), name_of(piece.fused->tactic.kind)));
    std::string text;
    for (std::size_t index = 0; index < group.inlined.size(); ++index) {
      text += fmt::format("using Inlined{} = {};\n", index,
                          stage_type(group.inlined[index], arguments));
    }
    std::vector<std::string> nodes;
    std::vector<graph::StageId> written;
    for (const plan::Node& node : group.nodes) {
      if (node.is_load()) {
        nodes.push_back(
            fmt::format("Load<{}, {}, {}>", alias(*node.type), span_of(node.need), node.port));
        continue;
      }
      const auto stage = std::ranges::find(written, node.stage) - written.begin();
      if (stage == std::ssize(written)) {
        written.push_back(node.stage);
        text += fmt::format("using Stage{} = {};\n", stage, stage_type(node, arguments));
      }
      std::string sources;
      for (const plan::Operand& operand : node.operands)
        sources += fmt::format(", {}", operand.node);
      nodes.push_back(fmt::format("Call<Stage{}, {}, {}, {}{}>", stage, span_of(node.need),
                                  node.port, node.step, sources));
    }
    text += fmt::format("struct Fused : Group<{}, Arguments<{}, {}>, {}, {},\n    {}> {{}};\n",
                        group.rank, group.ports.size(), arguments.value_bytes(),
                        span_of(group.halo), integers(group.periodic), fmt::join(nodes, ",\n    "));
    text += fmt::format("using Runner = {};\n", group.collector.stage == kNone
                                                    ? runner_type(piece)
                                                    : collective_type(piece, arguments));

    const auto number = std::ranges::find(pieces_, text) - pieces_.begin();
    if (number == std::ssize(pieces_)) pieces_.push_back(text);
    return static_cast<int>(number);
  }

  /// `blocks`: how many a multiprocessor has to hold, or 0.
  Source finish(std::string_view entry, int threads, int blocks, bool exact) {
    if (target_ == Target::gpu) includes_.insert("gpu_entry");
    Source source{.text = {}, .headers = kernel_headers(), .prelude = {}, .exact = exact};
    for (const std::string& name : includes_)
      source.text += fmt::format("#include \"codegen/kernels/{}.hpp\"\n", name);
    append_user_code(source, type_names_, target_);
    source.text += "namespace headrace::kernels {\n" + checks_;
    for (std::size_t number = 0; number < pieces_.size(); ++number) {
      source.text += fmt::format("namespace piece{} {{\n{}}}\n", number, pieces_[number]);
    }
    source.text += fmt::format("using Kernel = {};\n}}\n", entry);
    const std::string bounds =
        blocks > 0 ? fmt::format("{}, {}", threads, blocks) : std::to_string(threads);
    source.text += target_ == Target::cpu ? "HEADRACE_CPU_ENTRY\n"
                                          : fmt::format("HEADRACE_GPU_ENTRY({})\n", bounds);
    return source;
  }

  /// Lists every piece's runner, for the kernel that `header` defines.
  std::string runners_for(const char* header) {
    includes_.insert(header);
    std::string runners;
    for (std::size_t number = 0; number < pieces_.size(); ++number)
      runners += fmt::format("{}piece{}::Runner", number > 0 ? ", " : "", number);
    return runners;
  }

 private:
  std::string alias(const graph::Type& type) {
    const std::string name = graph::type_name(type);
    const auto index = std::ranges::find(type_names_, name) - type_names_.begin();
    std::string result = fmt::format("::headrace_types::Type{}", index);
    if (index == std::ssize(type_names_)) {
      type_names_.push_back(name);
      checks_ += require_layout(result, name, type.size, type.alignment);
    }
    return result;
  }

  std::string stage_type(const plan::Node& node, const ArgumentLayout& arguments) {
    const graph::Stage& stage = graph_.stages[node.stage];
    const std::string result = alias(*node.type);
    std::string text =
        fmt::format("Stage<{}, {}, {}, {}, {}", result,
                    stage.calls_functor() ? alias(*stage.functor_type) : "Copy",
                    arguments.functor_offset(node.stage), arguments.id_offset(node.stage),
                    graph_.domain_of(node.stage).rank);
    for (int index = 0; index < std::ssize(stage.reads); ++index)
      text += ",\n    " + read_type(node, index, arguments);
    return text + ">";
  }

  std::string read_type(const plan::Node& node, int index, const ArgumentLayout& arguments) {
    const graph::Read& read = graph_.stages[node.stage].reads[index];
    if (read.kind == graph::ReadKind::position) return "PositionRead";
    if (read.kind == graph::ReadKind::step) return "StepRead";
    if (read.kind == graph::ReadKind::sink) return "SinkRead";
    const graph::Field& source = graph_.fields[read.source];
    const plan::Operand& operand = node.operands[index];
    const bool in_place = operand.port != kNone && read.plain() &&
                          source.domain == graph_.domain_of(node.stage).domain;
    const auto rule = [&](graph::AxisWindow window) {
      return in_place && window.low == 0 && window.high == 0 ? kernels::kNoBorder
                                                             : static_cast<int>(window.edge);
    };
    std::string text = fmt::format("Window<{}, {}, {}, {}, {}, {}, {}", alias(*source.type),
                                   source.rank, span_of(read, std::identity{}),
                                   span_of(read, graph::reach), integers(read.window, rule),
                                   arguments.fill_offset(node.stage, index), operand.port);
    if (operand.port != kNone)
      text += fmt::format(", {}, {}", anchors_type(read, arguments),
                          read.kind == graph::ReadKind::whole);
    if (operand.inlined != kNone &&
        std::ranges::count(staged_, operand.inlined, &plan::Staged::inlined) == 0)
      text += fmt::format(", Inlined{}", operand.inlined);
    if (!read.takes_offsets) return "At<" + text + ">>";
    if (read.taps.empty()) return text + ">";
    text = "Tapped<" + text + ">";
    for (const auto& [number, bits] : tap_words(read))
      text += fmt::format(", TapWord<{}, {:#x}>", number, bits);
    return text + ">";
  }

  static std::string anchors_type(const graph::Read& read, const ArgumentLayout& arguments) {
    if (!read.maps) return "OwnPlace";
    std::vector<std::string> anchors;
    for (const auto& [follows, variable, map] : *read.maps) {
      anchors.push_back(
          variable == kNone
              ? fmt::format("Anchor<{}, {}, {}, {}>", follows, map.scale, map.offset, map.divisor)
              : fmt::format("VariableAnchor<{}, {}>", follows, arguments.map_offset(variable)));
    }
    return fmt::format("Tuple<{}>", fmt::join(anchors, ", "));
  }

  std::string collective_type(const Piece& piece, const ArgumentLayout& arguments) {
    const plan::Group& group = piece.fused->group;
    const auto& [id, result, aux, alarm] = group.collector;
    const graph::Stage& stage = graph_.stages[id];
    std::string collector = fmt::format("Collector<{}, {}, {}, {}", result, aux, alarm,
                                        alias(*graph_.result_of(id).type));
    const bool lines = stage.op == Op::fold || stage.op == Op::scan;
    if (lines)
      collector +=
          fmt::format(", {}, {}, {}, {}", alias(*stage.functor_type), arguments.functor_offset(id),
                      stage.axis, alias(detail::type_of<detail::Folding>()));
    collector += ">";

    const std::string_view device = target_ == Target::gpu ? "Gpu" : "Cpu";
    if (lines)
      return fmt::format("{}Lines<Fused, {}, {}>", device, collector, stage.op == Op::scan);
    if (stage.op == Op::histogram)
      return fmt::format("{}Histogram<Fused, {}, {}>", device, collector,
                         in_chain_ ? 1 : piece.fused->tactic.width);
    if (stage.op != Op::record)
      return fmt::format("{}Emit<Fused, {}, {}>", device, collector, stage.op == Op::write_emitted);
    includes_.insert("probe");
    return fmt::format("Probe<Fused, {}, {}, {}, {}>", collector, runner_type(piece), group.steps,
                       graph_.fields[stage.aux].type->size / group.rank);
  }

  std::string runner_type(const Piece& piece) const {
    const auto& [group, tactic, layout] = *piece.fused;
    const std::string tile = integers(layout.tile);
    if (target_ == Target::cpu) return cpu_runner_type(graph_, *piece.fused);
    if (tactic.kind == Kind::direct) {
      std::string finer;
      for (const auto& [inlined, port, scale] : group.finer) {
        finer += fmt::format(", Finer<Inlined{}, {}, {}, {}>", inlined, port, scale[graph::kY],
                             scale[graph::kX]);
      }
      if (in_chain_) return fmt::format("GpuSmall<Fused{}>", finer);
      std::string tables;
      for (const auto& [port, element_bytes, offset] : layout.tables)
        tables += fmt::format(", Table<{}, {}, {}>", port, element_bytes, offset);
      return fmt::format("GpuDirect<Fused, {}, {}, Tables<{}{}>{}>", tile, tactic.width,
                         tactic.table, tables, finer);
    }
    if (tactic.kind == Kind::tile) {
      std::string carries;
      for (const auto& [to, from] : group.carries)
        carries += fmt::format(", Carry<{}, {}>", to, from);
      return fmt::format("GpuTile<Fused, TileLayout<{}, {}, {}, {}, {}, {}{}>>", tile,
                         integers(layout.seats), tactic.rows, integers(layout.slots),
                         group.repeats > 1 ? layout.scratch_bytes / 2 : 0, group.repeats, carries);
    }
    std::string lines;
    for (const plan::Line& kept : layout.lines) {
      lines += fmt::format(",\n    Line<{}, {}", kept.slices, span_of(kept.sides));
      if (kept.only_reader != kNone)
        lines += fmt::format(", TypeAt<{}, TypeAt<{}, Fused::Nodes>::Stage::Reads>", kept.only_read,
                             kept.only_reader);
      lines += ">";
    }
    return fmt::format("GpuMarch<Fused, MarchLayout<{}, {}, {}, {}, {}{}>>", tactic.width,
                       tactic.rows, tactic.unroll, tactic.prefetch, piece.aligned, lines);
  }

  const graph::Graph& graph_;
  Target target_;
  bool in_chain_;
  /// Of the piece being added. Their readers find them in memory.
  std::span<const plan::Staged> staged_;
  std::vector<std::string> type_names_;
  std::string checks_;
  std::vector<std::string> pieces_;
  std::set<std::string> includes_;
};

}  // namespace

Source generate(const graph::Graph& graph, const Piece& piece, Target target, bool exact) {
  GlueWriter glue(graph, target, false);
  glue.add_piece(piece);
  return glue.finish("OneGroup<piece0::Runner>", piece.fused->layout.threads, 0, exact);
}

Chain generate_chain(const graph::Graph& graph, std::span<const Piece> pieces, bool exact) {
  GlueWriter glue(graph, Target::gpu, true);
  Chain chain;
  for (const Piece& piece : pieces) {
    chain.numbers.push_back(glue.add_piece(piece));
    chain.threads = std::max(chain.threads, piece.fused->layout.threads);
    chain.scratch_bytes = std::max(chain.scratch_bytes, piece.fused->layout.scratch_bytes);
  }
  chain.scratch_bytes += kernels::ChainArguments::kBytes;
  chain.source = glue.finish(fmt::format("GpuChain<{}>", glue.runners_for("gpu_chain")),
                             chain.threads, 0, exact);
  return chain;
}

Persistent generate_persistent(const graph::Graph& graph, std::span<const Piece> pieces,
                               const PersistentShape& shape, bool exact) {
  GlueWriter glue(graph, Target::gpu, false);
  Persistent kernel;
  for (const Piece& piece : pieces) kernel.numbers.push_back(glue.add_piece(piece));
  kernel.source = glue.finish(
      fmt::format("GpuPersistent<{}, {}>", shape.carried_bytes, glue.runners_for("gpu_persistent")),
      shape.threads, shape.blocks, exact);
  return kernel;
}

}  // namespace headrace::codegen
