#include "dispatch/heats.hpp"

#include <algorithm>
#include <set>

#include <headrace/error.hpp>
#include <headrace/tune.hpp>

#include "execute/executor.hpp"
#include "side_by_side.hpp"
#include "timing.hpp"

namespace bench {

Heats::Heats(Subject subject, const hr::Device& device)
    : subject_(std::move(subject)),
      device_(device),
      unplanned_(hr::compile(*subject_.pipeline, device, {.exact = subject_.exact})),
      sizes_(internals(unplanned_).graph()) {
  for (const auto& [name, view] : subject_.inputs) shapes_[name] = view.shape();
  hr::execute::Call call(internals(unplanned_).graph());
  call.bind_shapes(shapes_, subject_.arguments);
  sizes_ = call.sizes;
}

hr::tuning::TuningProblem Heats::problem() const {
  return {internals(unplanned_).graph(), sizes_, internals(device_)->machine()};
}

hr::plan::Plan Heats::default_plan() const {
  return internals(unplanned_.plan(shapes_, subject_.arguments));
}

hr::plan::Plan Heats::tuned_plan(double seconds) const {
  const hr::Program program = hr::compile(*subject_.pipeline, device_, {.exact = subject_.exact});
  return internals(
      hr::tune(program, subject_.inputs, subject_.outputs, subject_.arguments, {.seconds = seconds})
          .plan);
}

void Heats::screen(Entries& entries) const {
  std::vector<std::optional<hr::Program>> programs(entries.size());
  side_by_side(entries.size(), [&](std::size_t i) {
    try {
      programs[i] = program_of(entries[i].plan);
    } catch (const hr::Error& error) {
      entries[i].refusal = error.what();
    }
  });
  constexpr Repeats kScreening{.runs = 3, .total_ms = 4};
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const auto program = std::exchange(programs[i], std::nullopt);
    if (!program) continue;
    run(*program);
    entries[i].ms = median_ms([&] { run(*program); }, kScreening);
  }
  std::ranges::stable_sort(entries, {}, &Entry::ms);
}

Timing Heats::confirm(const Entry& entry, Role role) const {
  Timing timing{entry.name, role, {}, entry.refusal};
  timing.plan.emplace(std::make_shared<hr::plan::Plan>(entry.plan));
  try {
    if (timing.error.empty())
      timing.ms = subject_.time_and_check(entry.name, program_of(entry.plan));
  } catch (const std::exception& error) {
    timing.error = error.what();
  }
  return timing;
}

double Heats::share_outside_tasks(const hr::plan::Plan& plan) const {
  run(program_of(plan));
  const hr::Trace trace;
  run(program_of(plan, {.trace = trace}));
  std::set<hr::device::Track> blocks;
  double busy = 0;
  std::int64_t begin = std::numeric_limits<std::int64_t>::max();
  std::int64_t end = 0;
  for (const hr::device::Span& span : internals(trace)->spans()) {
    if (!span.track.row.starts_with("part")) continue;
    blocks.insert(span.track);
    busy += static_cast<double>(span.end - span.begin);
    begin = std::min(begin, span.begin);
    end = std::max(end, span.end);
  }
  return 1 - busy / static_cast<double>(blocks.size()) / static_cast<double>(end - begin);
}

hr::Program Heats::program_of(const hr::plan::Plan& plan, hr::Options options) const {
  options.plan.emplace(std::make_shared<hr::plan::Plan>(plan));
  options.exact = subject_.exact;
  hr::Program program = hr::compile(*subject_.pipeline, device_, options);
  program.plan(shapes_, subject_.arguments);
  return program;
}

void Heats::run(const hr::Program& program) const {
  program.run(subject_.inputs, subject_.outputs, subject_.arguments);
}

}  // namespace bench
