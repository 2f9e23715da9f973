#include "fields/functor.hpp"

#include <fmt/format.h>

#include <mutex>
#include <set>

#include "device/digest.hpp"
#include "formula/evaluate.hpp"
#include "formula/print.hpp"
#include "usercode/registry.hpp"

namespace headrace::fields {

const detail::Type& functor_from(std::string_view includes, std::string_view members,
                                 const formula::Layout& layout) {
  const std::string name =
      "headrace_formula_" + device::digest(std::array<std::string_view, 1>{members}).substr(0, 20);
  static std::mutex& mutex = *new std::mutex;
  static std::set<std::string>& registered = *new std::set<std::string>;
  const std::scoped_lock lock(mutex);
  if (!registered.contains(name)) {
    usercode::register_unit(
        {{"formula", fmt::format("{}struct {} {{\n{}}};\n", includes, name, members), {}}});
    registered.insert(name);
  }
  return graph::spelt_type(name, layout.size, layout.alignment);
}

const detail::Type& functor_of(const formula::Formula& formula) {
  const auto [includes, members] = print(formula);
  return functor_from(includes, members, formula.member_layout);
}

graph::Derivation derivation_of(const formula::Formula& formula, int param) {
  return {param, [uniforms = formula::Uniforms(formula.graph, formula.members),
                  offsets = formula.member_layout.offsets](const graph::Sizes& sizes, auto params,
                                                           std::span<std::byte> bytes) {
            uniforms.compute(sizes, params, offsets, bytes.data());
          }};
}

const detail::Type& part_functor(int index) {
  return graph::spelt_type(fmt::format("headrace::detail::Part<{}>", index), 1, 1);
}

}  // namespace headrace::fields
