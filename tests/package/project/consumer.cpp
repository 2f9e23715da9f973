#include <array>
#include <cstdio>

#include <headrace/headrace.hpp>

#include "negate.hpp"
#include "scale.hpp"

namespace hr = headrace;

int main() try {
  hr::Pipeline p;
  const auto scaled = p.stage(Scale{}, hr::at(p.input<int, 1>("x")));
  p.output("scaled", scaled);
  p.output("negated", p.stage(Negate{}, hr::at(scaled)));

  const std::array x{10};
  std::array<Element, 1> y{};
  std::array<int, 1> z{};
  hr::compile(p, hr::Device::cpu())
      .run({{"x", hr::view(x, {1})}},
           {{"scaled", hr::view(y, {1})}, {"negated", hr::view(z, {1})}});
  std::printf("%d %d\n", y[0].value, z[0]);
} catch (const hr::Error& error) {
  std::puts(error.what());
}
