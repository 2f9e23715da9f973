// The flow shop of the jobs under way and some of those that wait.
#pragma once

#include <span>

#include "flow/jobs/ticket.hpp"

namespace headrace::flow::jobs {

/// Whether the method knows of submitted work, precedence and devices.
bool plans_ahead(flowshop::Method method);

/// Up to `most` of the waiting tickets, which are by serial: first those that wait for none of the
/// others, so that one thread's backlog does not crowd out the other threads' jobs.
std::vector<Ticket*> choose_window(std::span<Ticket* const> waiting, std::size_t most);

/// A problem that holds no pointer, so it can be solved while the tickets move on.
class Planning {
 public:
  struct Assignment {
    std::int64_t serial;
    std::optional<int> device;
  };

  /// `under_way` is in the order of the lanes. Each ticket's report has its expected times.
  Planning(flowshop::Method method, const std::vector<Station>& stations,
           std::span<Ticket* const> under_way, std::span<Ticket* const> window);

  /// The window, in order.
  std::vector<Assignment> solve() const;

 private:
  void add(const Ticket& ticket);
  void add_precedence(std::span<Ticket* const> earlier, const Ticket& ticket);

  flowshop::Method method_;
  flowshop::Problem problem_;
  std::vector<std::int64_t> serials_;
};

}  // namespace headrace::flow::jobs
