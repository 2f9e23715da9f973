// The library's stored formats.
#include <headrace/pipeline.hpp>

#include "device/digest.hpp"
#include "fuzz/harnesses.hpp"
#include "graph/builder.hpp"
#include "plan/schedule.hpp"
#include "support/stages.hpp"
#include "tune/bundle.hpp"
#include "tune/store.hpp"

namespace fuzz {
namespace {

namespace hr = headrace;
using hr::plan::Target;

/// The one that the plans in tests/plan are for.
const hr::graph::Graph& sample_graph() {
  static const hr::graph::Graph graph = [] {
    hr::Pipeline p;
    const auto x = p.input<float, 2>("x");
    auto y = p.stage(sample::Add{}, at(p.stage(sample::Add{}, at(x))));
    for (int loop = 0; loop < 2; ++loop) {
      y = p.iterate(9, y, [&](auto t) {
        return p.stage(sample::Diffuse{0.1F}, around(t, 1, hr::Edge::clamp), at(x));
      });
    }
    p.output("counts", p.histogram(y, 16, 0, 1));
    return internals(p).finish();
  }();
  return graph;
}

void try_plan(const hr::plan::Plan& plan) {
  require(hr::plan::from_json(to_json(plan)) == plan, "a plan reads back as it was written");
  make_schedule(sample_graph(), plan, {plan.target, 4, 1e9, 1e11, 48 << 10, 1 << 20});
}

int take_byte(std::string_view& bytes) {
  if (bytes.empty()) return 0;
  const auto byte = static_cast<unsigned char>(bytes.front());
  bytes.remove_prefix(1);
  return byte;
}

/// Small, or near a power of two up to the format's limit.
int take_number(std::string_view& bytes) {
  const int byte = take_byte(bytes);
  return byte < 128 ? byte + 1 : (2 << byte % 30) - byte / 64 % 2;
}

void edit(hr::plan::Plan& plan, std::string_view& bytes) {
  const auto pick = [&](auto& items) -> auto& { return items[take_byte(bytes) % items.size()]; };
  static const auto settings = hr::plan::config_settings();
  hr::plan::GroupPlan& group = pick(plan.groups);
  if (const int choice = take_byte(bytes) % 8; choice == 0) {
    group.config = {pick(hr::plan::kKinds)};
  } else if (choice == 1) {
    group.config.*pick(settings).member = take_number(bytes);
  } else if (choice <= 3) {
    auto& extents = choice == 2 ? group.config.tile : group.membership.grain;
    extents.resize(take_byte(bytes) % 6);
    for (std::int64_t& extent : extents) extent = take_number(bytes);
  } else if (choice == 4) {
    pick(plan.groups).stages.emplace_back(std::string(group.stages.back()));
    group.stages.pop_back();
    std::erase_if(plan.groups, [](const auto& each) { return each.stages.empty(); });
  } else if (choice == 5) {
    plan.parts.push_back({static_cast<hr::plan::Model>(take_byte(bytes) % 3),
                          static_cast<hr::plan::Scheduler>(take_byte(bytes) % 4)});
  } else if (choice == 6) {
    group.membership.part = take_byte(bytes) % 4;
  } else if (!plan.parts.empty()) {
    hr::plan::Part& part = pick(plan.parts);
    const std::array numbers{
        &part.frames,      &part.batch,     &part.sms,        &part.blocks,
        &part.trigger_sms, &part.period_ns, &part.timeout_ms, &group.membership.share};
    *pick(numbers) = take_number(bytes);
  }
}

}  // namespace

void plan(std::string_view bytes) {
  try_plan(hr::plan::from_json(bytes));
  hr::tuning::entry_from_json(bytes);
}

void legality(std::string_view bytes) {
  hr::plan::Plan plan{take_byte(bytes) % 4 == 0 ? Target::cpu : Target::gpu};
  for (const hr::graph::Stage& stage : sample_graph().stages) {
    plan.groups.push_back({{stage.name},
                           stage.op == hr::graph::Op::map
                               ? hr::plan::KernelConfig{.tile = {8, 32}}
                               : hr::plan::KernelConfig{hr::plan::Kind::collective}});
  }
  while (!bytes.empty()) edit(plan, bytes);
  try_plan(plan);
}

void bundle(std::string_view bytes) {
  hr::tuning::bundle_from_bytes("headrace bundle 1\n" + hr::device::digest({&bytes, 1}) +
                                std::string(bytes));
}

}  // namespace fuzz
