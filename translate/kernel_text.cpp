#include "kernel_text.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "flow/loop_source.hpp"
#include "lowering.hpp"

namespace headrace::translate {
namespace {

class KernelWriter {
 public:
  KernelWriter(const Nest& nest, Analysis& analysis)
      : nest_(nest),
        analysis_(analysis),
        outside_(*analysis.outside),
        edits_(nest.unit.source(), nest.is_c),
        reach_(nest),
        lowering_(nest, analysis, reach_, edits_) {}

  KernelText write() {
    parameters_.emplace_back("headrace_phase");
    stand_ins_ = "  extern const int headrace_phase;\n";
    for (std::size_t phase = 0; phase < analysis_.phases.size(); ++phase)
      edits_.wrap(analysis_.phases[phase]->range, fmt::format("if (headrace_phase == {}) ", phase),
                  "");
    lowering_.walk(nest_.loop);
    // A capture's type may reach further, and a function may capture more.
    for (int declared = 0; true; ++declared) {
      while (const Node* reached = reach_.next()) lowering_.walk(*reached);
      if (declared == std::ssize(outside_.all())) break;
      declare(declared);
    }
    lowering_.finish();
    for (int number = 0; number < std::ssize(analysis_.counters); ++number) {
      if (analysis_.counters[number].is_level) spread(number);
    }
    text_.declarations = reach_.global_text(edits_) + totals_;
    write_iteration();
    require_compiles();
    return std::move(text_);
  }

 private:
  void add_parameter(char letter, std::size_t number, const std::string& stand_in) {
    parameters_.push_back(fmt::format("headrace_{}{}", letter, number));
    stand_ins_ += fmt::format("  extern {} {};\n", stand_in, parameters_.back());
  }

  std::string add_value(HostValue value) {
    add_parameter('w', text_.values.size(), value.is_real ? "const double" : "const long");
    text_.values.push_back(std::move(value));
    return parameters_.back();
  }

  std::string add_slot(const Capture& capture) {
    add_parameter('a', capture.slot, "const headrace_stand_in");
    arrays_.push_back(parameters_.back());
    return fmt::format("{}base<{}>(headrace_arrays)", kLowered, capture.slot);
  }

  std::string array_declaration(const Capture& array, const std::string& name) {
    const Subscripts subscripts(array);
    const std::string base = add_slot(array);
    std::vector<std::string> lengths;
    for (std::size_t count = 1; is_variable_length(subscripts.types[count - 1]); ++count)
      lengths.push_back(add_value({length_after(subscripts, count, count + 1)}));
    const CXType element = subscripts.types[0];
    if (!lengths.empty())
      return fmt::format("auto {} = {}", name,
                         lowering_.rows(element, *array.first_use, base, lengths));
    const std::string type =
        fmt::format("{}Same<{}>{}*", kLowered, reach_.spell(element, *array.first_use),
                    subscripts.is_const ? " const" : "");
    return fmt::format("{0} {1} = static_cast<{0}>({2})", type, name, base);
  }

  std::string add_total(const Capture& total, const std::string& type) {
    const std::string& operation = total.detail;
    const long bits = 8 * clang_Type_getSizeOf(total.type);
    std::string identity = is_one_of(operation, "* &&") ? "1" : operation == "&" ? "-1" : "0";
    std::string combined = fmt::format("a.value {} b.value", operation);
    if (is_one_of(operation, "min max")) {
      const bool least = operation == "min";
      identity = is_real(total.type)
                     ? fmt::format("{}__builtin_bit_cast(float, 0x7F800000U)", least ? "" : "-")
                 : is_unsigned(total.type)
                     ? (least ? "-1" : "0")
                     : fmt::format("{}((1UL << {}) - 1)", least ? "" : "~", bits - 1);
      combined = fmt::format("b.value {} a.value ? b.value : a.value", least ? '<' : '>');
    }
    totals_ += fmt::format(R"(struct headrace_total{0} {{ {1} value; }};
struct headrace_combine{0} {{
  using Total = headrace_total{0};
  Total identity() const {{ return {{({1})({2})}}; }}
  Total operator()(Total a, Total b) const {{ return {{({1})({3})}}; }}
}};
)",
                           text_.totals.size(), type, identity, combined);
    add_parameter('r', text_.totals.size(), fmt::format("headrace_total{}", text_.totals.size()));
    text_.totals.push_back(&total);
    return parameters_.back() + ".value";
  }

  void declare(int number) {
    const Capture& capture = outside_[number];
    const Node& use = *capture.first_use;
    const std::string name = fmt::format("headrace_c{}", number);
    const auto type = [&] {
      return fmt::format("{}Same<{}>", kLowered, reach_.spell(capture.type, use));
    };
    std::string line;
    if (capture.role == Role::constant) return;
    if (capture.role == Role::array) {
      line = array_declaration(capture, name);
    } else if (capture.role == Role::table) {
      line = fmt::format("{0}& {1} = *static_cast<{0}*>({2})", type(), name, add_slot(capture));
    } else if (capture.role == Role::value) {
      const std::string value =
          add_value({capture.guarded(capture.host), is_real(capture.type), &capture});
      line = fmt::format("{0} {1} = static_cast<{0}>({2})", type(), name, value);
    } else if (capture.role == Role::total) {
      line = fmt::format("{}& {} = {}", type(), name, add_total(capture, type()));
    } else if (capture.decayed) {
      line = fmt::format("{}* {}", reach_.spell(element_of(capture.type), use), name);
    } else if (is_variable_length(capture.type)) {
      nest_.unit.refuse(use, "declare the variable-length array '{}' within the loop",
                        capture.host);
    } else {
      line = fmt::format("{} {}{}", type(), name, capture.role == Role::unlisted ? "{}" : "");
    }
    locals_ += nest_.unit.source().line_of(use.range.begin).line_directive() + line + ";\n";
    members_.push_back(name);
  }

  /// Makes a loop of the nest run one iteration, if threads share it out.
  void spread(int number) {
    const Counter& counter = analysis_.counters[number];
    const std::vector<std::size_t> marks = parts_of(nest_.unit, *counter.loop).marks;
    const auto part = [&](int which) {
      return edits_.render({marks[which] + 1, marks[which + 1]});
    };
    const std::string variable = edits_.render(counter.variable->range);
    add_parameter('n', number, "const long");
    std::string header;
    if (number == 0) {
      header = fmt::format(
          "if ({}; ({} = headrace_n0), true) "
          "for (bool headrace_once = true; headrace_once; headrace_once = false)",
          part(0), variable);
    } else {
      const std::string step =
          counter.step.constant() ? counter.step.text() : add_value({counter.step.text()});
      header = fmt::format(
          "if ({0}; ({1} += HEADRACE_SPREAD{2} ? headrace_n{2} * (decltype(+{1}))({3}) : 0), true) "
          "for (bool headrace_once = true; HEADRACE_SPREAD{2} ? headrace_once : ({4}); "
          "headrace_once = false, ({5}))",
          part(0), variable, number, step, part(1), part(2));
    }
    edits_.replace({counter.loop->range.begin, marks[3] + 1}, header);
  }

  /// It goes into the namespace of the loop's function, where names mean what they did.
  void write_iteration() {
    std::string opening;
    std::string closing;
    std::string path;
    for (CXCursor scope = nest_.function.cursor; clang_isDeclaration(scope.kind) != 0;
         scope = clang_getCursorSemanticParent(scope)) {
      if (scope.kind != CXCursor_Namespace) continue;
      opening.insert(0, namespace_head(scope) + " {\n");
      closing += '}';
      if (!name_of(scope).empty()) path.insert(0, name_of(scope) + "::");
    }
    members_.emplace_back("headrace_arrays");
    const Location place = nest_.unit.source().line_of(nest_.loop.range.begin);
    text_.declarations += fmt::format(
        "{}{}inline void headrace_iteration(auto& {}) {{\n{}"
        "const auto headrace_arrays = {}gather<HEADRACE_MAPPED>({});\n{}",
        opening, place.line_directive(), fmt::join(parameters_, ", auto& "),
        reach_.local_text(edits_), kLowered, fmt::join(arrays_, ", "), locals_);
    // A member's type has to be spelled before a member hides the name.
    std::string members;
    for (const std::string& member : members_) {
      text_.declarations += fmt::format("using {0}_type = decltype({0});\n", member);
      members += fmt::format(" {0}_type& {0};", member);
    }
    text_.declarations += fmt::format("const struct {{{} }} headrace_context{{{}}};\n{}{};\n}}{}\n",
                                      members, fmt::join(members_, ", "), place.line_directive(),
                                      edits_.render(nest_.loop.range), closing);
    text_.body = fmt::format("::{}headrace_iteration({});", path, fmt::join(parameters_, ", "));
  }

  /// So that whatever has no translation is an error now, and not when the program runs.
  void require_compiles() const {
    std::string text = Location{"headrace", 1, 1}.line_directive();
    for (const char* name : {"codegen/kernels/basics.hpp", "flow/kernels/loop_lowered.hpp"}) {
      std::string header =
          std::ranges::find(flow::loop_headers(), name, &codegen::SourceFile::name)->text;
      if (const std::size_t include = header.find("#include"); include != std::string::npos)
        header.insert(include, "//");
      text += header;
    }
    text +=
        "struct headrace_stand_in { char& operator[](long) const; };\n#define HEADRACE_MAPPED "
        "~0UL\n";
    for (std::size_t number = 0; number < analysis_.counters.size(); ++number)
      text += fmt::format("#define HEADRACE_SPREAD{} 1\n", number);
    for (std::size_t number = 0; number < analysis_.scratch_places.size(); ++number)
      text += fmt::format("#define HEADRACE_SCRATCH{} 16\n", number);
    text += fmt::format("{}void headrace_loop_body() {{\n{}{}}}\n", text_.declarations, stand_ins_,
                        text_.body);

    const Expansion source(text);
    const Unit unit(
        source,
        {"-xc++", "-std=c++20", "-Werror=vla", "-Werror=c99-extensions", "-Werror=gnu",
         "-Wno-gnu-anonymous-struct", "-Werror=reorder-init-list"},
        fmt::format("the loop at {} reaches this, which cannot be compiled for a device: ",
                    nest_.site.where));
  }

  const Nest& nest_;
  Analysis& analysis_;
  Outside& outside_;
  Edits edits_;
  Reach reach_;
  Lowering lowering_;

  KernelText text_;
  std::vector<std::string> parameters_;
  std::vector<std::string> arrays_;
  std::vector<std::string> members_;
  std::string stand_ins_;
  std::string locals_;
  std::string totals_;
};

}  // namespace

std::string length_after(const Subscripts& subscripts, std::size_t count, std::size_t later) {
  const std::string divisor = subscripts.size(later);
  const std::string quotient = fmt::format("{} / {}", subscripts.size(count), divisor);
  return is_variable_length(subscripts.types[later - 1])
             ? fmt::format("({} == 0 ? 0 : {})", divisor, quotient)
             : quotient;
}

KernelText write_kernel(const Nest& nest, Analysis& analysis) {
  return KernelWriter(nest, analysis).write();
}

}  // namespace headrace::translate
