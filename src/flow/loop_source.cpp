// Writes the glue around a chunked loop's text. The machinery is in flow/kernels/.
#include "flow/loop_source.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "codegen/embedded.hpp"
#include "usercode/user_code.hpp"

namespace headrace::flow {
namespace {

/// The body joins the declarations, so that it sees their macros.
std::string loop_header(const LoopSignature& loop) {
  std::vector<std::string> parameters;
  parameters.reserve(loop.indices.size() + loop.arrays.size() + loop.values.size());
  for (const std::string& index : loop.indices) parameters.push_back("const long " + index);
  for (const auto& array : loop.arrays) parameters.push_back("const auto " + array.element.name);
  for (const auto& value : loop.values) parameters.push_back("const auto& " + value.name);
  for (const auto& [total, combine] : loop.reductions) parameters.push_back("auto& " + total.name);
  return fmt::format(
      "{}\n\n#line 1 \"the names of the loop\"\ninline void headrace_loop_body({}) {{\n"
      "#line 1 \"body\"\n{}\n\n}}\n",
      loop.declarations, fmt::join(parameters, ", "), loop.body);
}

}  // namespace

const std::vector<codegen::SourceFile>& loop_headers() {
  static const std::vector<codegen::SourceFile> all = [] {
    using namespace std::string_view_literals;
    std::vector<codegen::SourceFile> files{
#include "embedded/loop_kernels.inc"
    };
    std::ranges::copy(codegen::kernel_headers(), std::back_inserter(files));
    return files;
  }();
  return all;
}

codegen::Source generate_loop(const LoopSignature& loop, plan::Target target) {
  const bool gpu = target == plan::Target::gpu;
  std::vector<std::string> types;
  std::string checks;
  const auto alias = [&](const LoopSignature::Value& value) {
    std::string name = fmt::format("::headrace_types::Type{}", types.size());
    types.push_back(value.type);
    checks += usercode::require_layout(name, value.type, value.size, value.alignment);
    return name;
  };

  const std::size_t error_flag = loop.arrays.size() + 2 * loop.reductions.size();
  std::vector<std::string> passed;
  passed.reserve(loop.indices.size() + loop.arrays.size() + loop.values.size());
  for (std::size_t level = 0; level < loop.indices.size(); ++level)
    passed.push_back(fmt::format("at[{}]", level));
  for (std::size_t number = 0; number < loop.arrays.size(); ++number) {
    const auto& [element, rank, axis, periodic, written, checked, bools] = loop.arrays[number];
    const std::string guard =
        checked ? fmt::format("{}, at[0], ports[{}], processor", number, error_flag) : "";
    const std::string type = (written ? "" : "const ") + alias(element);
    std::string array = fmt::format("GlobalArray<{}, {}, {}, {}, {}>", type, rank, axis, periodic,
                                    checked ? "Guard" : "NoGuard");
    if (!bools.empty()) array = fmt::format("BoolArray<{}, {}>", array, fmt::join(bools, ", "));
    passed.push_back(fmt::format("{}(ports[{}], {{{}}})", array, number, guard));
  }
  std::string members;
  for (std::size_t number = 0; number < loop.values.size(); ++number) {
    members += fmt::format("  {} value{};\n", alias(loop.values[number]), number);
    passed.push_back(fmt::format("value{}", number));
  }
  std::string totals;
  std::string identities;
  std::string shares;
  for (std::size_t number = 0; number < loop.reductions.size(); ++number) {
    const std::string total = alias(loop.reductions[number].total);
    const std::string combine = alias(loop.reductions[number].combine);
    const std::size_t port = loop.arrays.size() + number;
    members += fmt::format("  {} combine{};\n", combine, number);
    totals += fmt::format(" {} total{};", total, number);
    identities += fmt::format("combine{}.identity(), ", number);
    shares += fmt::format(
        "    visit(LoopShare<{0}, {1}>{{combine{2}, totals.total{2}, ports[{3}], ports[{4}]}});\n",
        combine, total, number, port, port + loop.reductions.size());
    passed.push_back(fmt::format("totals.total{}", number));
  }

  codegen::Source source{
      .text = fmt::format("#include \"flow/kernels/{}_loop.hpp\"\n", gpu ? "gpu" : "cpu"),
      .headers = loop_headers(),
      .prelude = {},
      .exact = loop.exact};
  usercode::append_user_code(source, types, target,
                             codegen::SourceFile{"declarations", loop_header(loop)});
  const bool any_checked = std::ranges::any_of(loop.arrays, &LoopSignature::Array::checked);
  source.text += fmt::format(R"(namespace headrace::kernels {{
{}struct alignas(16) Loop {{
  using Processor = {};
  using Guard = ShadowGuard<Processor, {}>;
  static constexpr bool kChecks = {};
  static constexpr int kIndices = {};
  LoopSpace space;
  LoopPort ports[{}];
{}  struct Totals {{{} }};
  const long* fault() const {{ return &static_cast<LoopErrorFlag*>(ports[{}].data)->fault; }}
  Totals identities() const {{ return {{{}}}; }}
  void for_each_share(Totals& totals, const auto& visit) const {{
{}  }}
  void operator()(const Index* at, Totals& totals, const Processor& processor) const {{
    ::headrace_loop_body({});
  }}
}};
}}
HEADRACE_LOOP_ENTRY
)",
                             checks, gpu ? "GpuLoop" : "CpuLoop", loop.indices_wrap, any_checked,
                             loop.indices.size(), error_flag + 1, members, totals, error_flag,
                             identities, shares, fmt::join(passed, ",\n        "));
  return source;
}

}  // namespace headrace::flow
