// The call of the chunked loop that a translated loop stands for, with this run's numbers.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include <headrace/chunked_loop.hpp>

#include "directive/layout.hpp"
#include "flow/loop.hpp"

namespace headrace::directive {

/// translate/kernel_text.hpp lists the names that it declares for the kernel.
class LoopCall {
 public:
  /// The counts have to be set. Throws `Declined`, or `Error` if the clauses are wrong.
  LoopCall(const headrace_directive& loop, bool on_cpu, bool checked);

  LoopReport run(flow::Loop& runner) const;
  /// The names of the parallel loops. Neighbouring threads differ in the last.
  const std::vector<std::string>& parallel() const { return parallel_; }

 private:
  const detail::Type& declared_type(const std::string& name, long size, long alignment);
  void add_array(int number);
  void require_apart() const;
  bool is_parallel(int level) const;
  long stride_of(int level) const;
  void add_phase(int phase, bool on_cpu);
  void choose_parallel_loops(bool on_cpu);
  void add_values();
  void add_scratch();
  LoopOptions options() const;

  const headrace_directive& loop_;
  IndexRange range_{0, 0};
  std::deque<std::string> names_;
  std::deque<detail::Type> types_;
  std::vector<Accesses> accesses_;
  std::vector<Layout> layouts_;
  LoopText text_;
  flow::LoopAnalysis analysis_{.indices_wrap = false};
  std::vector<std::string> parallel_;
};

}  // namespace headrace::directive
