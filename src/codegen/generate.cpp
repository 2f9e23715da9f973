// Writes the glue that names a group's types and sizes. The machinery is in kernels/.
#include "codegen/generate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "codegen/arguments.hpp"
#include "codegen/embedded.hpp"
#include "codegen/user_code.hpp"

namespace headrace::codegen {
namespace {

using graph::kNone;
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

class GlueWriter {
 public:
  GlueWriter(const graph::Graph& graph, Target target) : graph_(graph), target_(target) {}

  void add_part(const Part& part, int number) {
    const plan::Group& group = part.fused->group;
    const ArgumentLayout arguments(graph_, group);
    line("namespace part{} {{", number);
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
        line("using Stage{} = {};", stage, stage_type(node, arguments));
      }
      std::string sources;
      for (const plan::Operand& operand : node.operands)
        sources += fmt::format(", {}", operand.node);
      nodes.push_back(fmt::format("Call<Stage{}, {}, {}, {}{}>", stage, span_of(node.need),
                                  node.port, node.step, sources));
    }
    line("struct Fused : Group<{}, Arguments<{}, {}>, {}, {},\n    {}> {{}};", group.rank,
         group.ports.size(), arguments.value_bytes(), span_of(group.halo), integers(group.periodic),
         fmt::join(nodes, ",\n    "));
    line("using Runner = {};", runner_type(part));
    line("}}");
  }

  void add_entry(std::span<const Part> parts) {
    int threads = 1;
    line("struct AllArguments {{");
    for (std::size_t number = 0; number < parts.size(); ++number) {
      line("  part{0}::Runner::Arguments of{0};", number);
      threads = std::max(threads, parts[number].fused->layout.threads);
    }
    line("}};");
    line(
        "inline void run_parts(const AllArguments& arguments, Worker worker, char* "
        "scratch) {{");
    const std::string policy =
        target_ == Target::gpu ? fmt::format("<GpuMemory<{}>, {}>", parts.size() > 1, threads) : "";
    for (std::size_t number = 0; number < parts.size(); ++number) {
      if (number > 0 && target_ == Target::gpu) line("  simt::barrier();");
      line(
          "  part{0}::Runner::run{1}(arguments.of{0}, arguments.of{0}.header.box, worker, "
          "scratch);",
          number, policy);
    }
    line("}}\n}}");
    if (target_ == Target::cpu) {
      line("HEADRACE_CPU_ENTRY");
    } else {
      line("HEADRACE_GPU_ENTRY({})", threads);
    }
  }

  const std::vector<std::string>& type_names() const { return type_names_; }
  std::string text() const {
    return fmt::format("namespace headrace::kernels {{\n{}{}", checks_, body_);
  }

 private:
  template <class... Values>
  void line(fmt::format_string<Values...> format, Values&&... values) {
    body_ += fmt::format(format, std::forward<Values>(values)...) + "\n";
  }

  std::string alias(const graph::Type& type) {
    const std::string name = graph::type_name(type);
    const auto index = std::ranges::find(type_names_, name) - type_names_.begin();
    std::string result = fmt::format("::headrace_types::Type{}", index);
    if (index == std::ssize(type_names_)) {
      type_names_.push_back(name);
      checks_ += fmt::format(
          "static_assert(sizeof({0}) == {1} && alignof({0}) == {2},\n"
          "    \"{3} has another size or alignment here than in the host program\");\n",
          result, type.size, type.alignment, name);
    }
    return result;
  }

  std::string stage_type(const plan::Node& node, const ArgumentLayout& arguments) {
    const graph::Stage& stage = graph_.stages[node.stage];
    const std::string result = alias(*node.type);
    std::string text =
        fmt::format("Stage<{}, {}, {}", result,
                    stage.functor_type != nullptr ? alias(*stage.functor_type) : "Copy",
                    arguments.functor_offset(node.stage));
    for (int index = 0; index < std::ssize(stage.reads); ++index) {
      text += ",\n    " + read_type(stage.reads[index], arguments.fill_offset(node.stage, index),
                                    node.operands[index].port);
    }
    return text + ">";
  }

  std::string read_type(const graph::Read& read, int fill_offset, int port) {
    if (read.kind == graph::ReadKind::position) return "PositionRead";
    if (read.kind == graph::ReadKind::step) return "StepRead";
    return fmt::format("Window<{}, {}, {}, {}, {}, {}>", alias(*graph_.fields[read.source].type),
                       span_of(read, std::identity{}), span_of(read, graph::reach),
                       integers(read.window, &graph::AxisWindow::edge), fill_offset, port);
  }

  std::string runner_type(const Part& part) const {
    const auto& [group, tactic, layout] = *part.fused;
    const std::string tile = integers(layout.tile);
    if (target_ == Target::cpu) {
      if (tactic.kind == Kind::direct) return fmt::format("CpuDirect<Fused, {}>", tile);
      return fmt::format("CpuTile<Fused, {}, {}, {}>", tile, integers(layout.frame),
                         integers(layout.slots));
    }
    if (tactic.kind == Kind::direct)
      return fmt::format("GpuDirect<Fused, {}, {}>", tile, tactic.width);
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
                       tactic.rows, tactic.unroll, tactic.prefetch, part.aligned, lines);
  }

  const graph::Graph& graph_;
  Target target_;
  std::vector<std::string> type_names_;
  std::string checks_;
  std::string body_;
};

}  // namespace

Source generate(const graph::Graph& graph, std::span<const Part> parts, Target target, bool exact) {
  Source source{.text = {}, .headers = kernel_headers(), .prelude = {}, .exact = exact};
  GlueWriter glue(graph, target);
  for (int number = 0; number < std::ssize(parts); ++number) {
    source.text += fmt::format("#include \"codegen/kernels/{}_{}.hpp\"\n", name_of(target),
                               name_of(parts[number].fused->tactic.kind));
    glue.add_part(parts[number], number);
  }
  glue.add_entry(parts);
  append_user_code(source, glue.type_names(), target);
  source.text += glue.text();
  return source;
}

}  // namespace headrace::codegen
