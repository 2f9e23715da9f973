// Release 0.1.0 made the files beside this one from this pipeline, on a CPU, for an input of
// 40 x 50: a store entry by `import_plan`, and a bundle, of which one kernel is kept.
#pragma once

#include <headrace/headrace.hpp>

#include "stages.hpp"

namespace stored {

inline headrace::Pipeline pipeline() {
  using namespace headrace;
  Pipeline p;
  const auto levels = p.stage(Split{}, at(p.input<unsigned, 2>("x")));
  const auto [last, older] = p.iterate(p.param("steps", 5), levels, [&](auto u, auto before) {
    return std::tuple(p.stage(Wave{}, around(u, 1, Edge::wrap), at(before)), u);
  });
  p.output("older", older);
  p.output("sum", p.reduce(Sum<unsigned>{}, last));
  p.output("squares", p.reduce(Sum<unsigned>{}, p.stage(Square{}, at(last))));
  return p;
}

}  // namespace stored
