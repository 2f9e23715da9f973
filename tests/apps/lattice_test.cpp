#include "lattice/lattice.hpp"

#include <gtest/gtest.h>
#include <headrace/headrace.hpp>

#include "apps/data.hpp"
#include "lattice/checks.hpp"
#include "lattice/ildg.hpp"
#include "support/devices.hpp"

namespace lattice {
namespace {

namespace hr = headrace;

hr::View field_view(auto& field) {
  return hr::view(field.data(), hr::Shape(std::span(field.shape())));
}

class Lattice : public hr::test::DeviceTest {
 protected:
  static Plaquettes plaquettes(const hr::Device& on, const Gauge& links,
                               const hr::Options& options = {}) {
    Traces sums{};
    hr::compile(plaquette_pipeline(), on, options)
        .run({{"links", field_view(links)}}, {{"traces", hr::view(&sums, {})}});
    return averages(sums, std::ssize(links));
  }

  static Dslash dslash(const hr::Device& on, const hr::Options& options = {}) {
    return [program = hr::compile(dslash_pipeline(), on, options)](const Gauge& links,
                                                                   const Fermion& psi) {
      Fermion result(psi.shape());
      program.run({{"links", field_view(links)}, {"psi", field_view(psi)}},
                  {{"result", field_view(result)}});
      return result;
    };
  }

  Random random{7};
  const Gauge rough = random_gauge({12, 3, 4, 5}, random, 10);
};
HEADRACE_ON_EVERY_DEVICE(Lattice);

// From ks_imp_dyn/test/su3_rmd.2.sample-out of the MILC code, where the unit field gives 3.
TEST_P(Lattice, HasThePublishedPlaquette) {
  SKIP_WITHOUT_DATA("lattice");
  const Plaquettes found =
      plaquettes(device(), io::read_file(data_path("lattice/lat.sample.l4444.ildg"), read_ildg));
  EXPECT_NEAR(3 * found.spatial, 1.7946751560761729, 1e-9);
  EXPECT_NEAR(3 * found.temporal, 1.7744257976067317, 1e-9);
  EXPECT_NEAR(found.all, 0.5948501589, 1e-9);
  EXPECT_NEAR(found.link_trace, 0.64675873741896339, 1e-9);
}

TEST_P(Lattice, HasAWilsonDslash) {
  const Dslash right = dslash(device());
  EXPECT_LT(gamma5_error(right, rough), kDslashTolerance);
  EXPECT_LT(covariance_error(right, rough), kDslashTolerance);
  EXPECT_LT(free_field_error(right, rough.shape()), kDslashTolerance);
}

TEST_P(Lattice, IsTheSameInChunks) {
  if (GetParam() == hr::test::DeviceKind::cpu) GTEST_SKIP() << "the CPU works in place";
  // A chunk of a reduction has at least 2,048 sites.
  const Gauge large = random_gauge({24, 6, 6, 6}, random, 10);
  EXPECT_NEAR(
      plaquettes(device(), large, {.memory_limit = large.size() * sizeof(Links) * 3 / 4}).all,
      plaquettes(device(), large).all, 1e-14);
  const hr::Options tight{.memory_limit = rough.size() * sizeof(Links) * 3 / 4};
  const Fermion psi = random_fermion(rough.shape(), random);
  EXPECT_LT(distance(dslash(device(), tight)(rough, psi), dslash(device())(rough, psi)), 1e-3);
}

TEST(LatticeChecks, FailForAWrongDslash) {
  Random random(8);
  const Gauge links = random_gauge({3, 3, 3, 3}, random, 10);
  const Dslash local = [](const Gauge& gauge, const Fermion& psi) {
    Fermion result(psi.shape());
    for (std::size_t site = 0; site < psi.size(); ++site) {
      for (int spin = 0; spin < kSpins; ++spin)
        result.data()[site].spin[spin] = gauge.data()[site].along[0] * psi.data()[site].spin[spin];
    }
    return result;
  };
  EXPECT_GT(gamma5_error(local, links), 0.1);
  EXPECT_GT(covariance_error(local, links), 0.1);
  EXPECT_GT(free_field_error(local, links.shape()), 0.1);
}

}  // namespace
}  // namespace lattice
