// The one file of the benchmarks that looks inside the library: no public call lists tactics.
#include "plan_space.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "execute/executor.hpp"
#include "our_plans.hpp"
#include "tune/quotes.hpp"

namespace bench {
namespace {

namespace plan = hr::plan;
namespace tuning = hr::tuning;

/// Another tactic for one group of a base.
struct Change {
  std::size_t base;
  std::size_t group;
  plan::Tactic tactic;
  /// Its place, by the cost model, among the group's tactics of that kind.
  int rank;
};

std::vector<Change> list_changes(const tuning::Problem& problem,
                                 const std::vector<plan::Plan>& bases) {
  std::vector<Change> changes;
  for (std::size_t base = 0; base < bases.size(); ++base) {
    for (std::size_t group = 0; group < bases[base].groups.size(); ++group) {
      tuning::Quoter quoter(problem, tuning::stages_of(problem.graph, bases[base].groups[group]));
      std::map<plan::Kind, int> of_kind;
      for (const tuning::Quote& candidate : quoter.candidates()) {
        for (const tuning::Quote& quote : quoter.by_depth(candidate.tactic))
          changes.push_back({base, group, quote.tactic, of_kind[quote.tactic.kind]++});
      }
    }
  }
  std::ranges::stable_sort(changes, {}, &Change::rank);
  return changes;
}

plan::Plan changed(plan::Plan plan, const Change& change) {
  plan.groups[change.group].tactic = change.tactic;
  return plan;
}

/// Times no plan twice.
class Batches {
 public:
  explicit Batches(const TimeAll& time_all) : time_all_(time_all) {}

  bool add(const plan::Plan& plan) {
    const bool is_new = std::ranges::find(seen_, plan) == seen_.end();
    if (is_new) waiting_.emplace_back(std::make_shared<plan::Plan>(seen_.emplace_back(plan)));
    return is_new;
  }
  std::vector<double> time() { return time_all_(std::exchange(waiting_, {})); }
  std::size_t size() const { return seen_.size(); }

 private:
  const TimeAll& time_all_;
  std::vector<plan::Plan> seen_;
  std::vector<hr::Plan> waiting_;
};

}  // namespace

void search_exhaustively(const Workload& workload, const hr::Device& device,
                         const std::vector<hr::Plan>& bases, std::size_t count,
                         const TimeAll& time_all) {
  const hr::Program program = hr::compile(workload.pipeline, device);
  const hr::graph::Graph& graph = internals(program).graph();
  hr::execute::Call call(graph);
  call.bind_shapes(input_shapes(workload), timed_arguments(workload));
  std::vector<plan::Plan> plain;
  plain.reserve(bases.size());
  for (const hr::Plan& base : bases) plain.push_back(internals(base));

  Batches batches(time_all);
  std::vector<Change> tried;
  for (const Change& change :
       list_changes({graph, call.sizes, internals(device)->machine()}, plain)) {
    if (tried.size() < count && batches.add(changed(plain[change.base], change)))
      tried.push_back(change);
  }
  const std::vector<double> times = batches.time();
  std::multimap<double, Change> by_time;
  for (std::size_t i = 0; i < tried.size(); ++i) by_time.emplace(times[i], tried[i]);

  for (auto second = by_time.begin(); second != by_time.end(); ++second) {
    for (auto first = by_time.begin(); first != second && batches.size() < count; ++first) {
      const auto& [a, b] = std::pair(first->second, second->second);
      if (a.base == b.base) batches.add(changed(changed(plain[a.base], a), b));
    }
  }
  for (auto entry = by_time.rbegin(); entry != by_time.rend(); ++entry) {
    const Change& change = entry->second;
    if (std::isfinite(entry->first)) plain[change.base] = changed(plain[change.base], change);
  }
  for (const plan::Plan& combined : plain) batches.add(combined);
  batches.time();
}

}  // namespace bench
