// What kernels report by flag: an emit past its capacity, a recorded point outside its field, a
// read outside its window, a stalled part.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "execute/tasks/prepared_part.hpp"

namespace headrace::execute {

/// Throws if any is raised: `flags` has one for each of `graph.flags`, and `stray` is the report of
/// a stray read.
void throw_if_flagged(const graph::Graph& graph, std::span<const std::int64_t> flags,
                      std::int64_t stray = 0);

/// A run's words of pinned memory, and its end. Kernels write them only when something is wrong, so
/// a run that is right pays no copy.
class Report final : public device::Event {
 public:
  static std::size_t bytes(const graph::Graph& graph);

  /// `subject` is for an error that reaches the user by another way than `wait`.
  Report(std::shared_ptr<const graph::Graph> graph, std::shared_ptr<void> pinned,
         const char* subject);
  Report(const Report&) = delete;
  Report& operator=(const Report&) = delete;
  /// Prints an error that nobody has heard. The kernels have ended.
  ~Report() override { print_unheard(); }

  kernels::Stall* stall() const { return static_cast<kernels::Stall*>(pinned_.get()); }
  std::int64_t* stray() const { return reinterpret_cast<std::int64_t*>(stall() + 1); }
  std::span<std::int64_t> flags() const { return {stray() + 1, graph_->flags.size()}; }
  void clear();

  void wait() const override;
  bool reached() const override { return done_->reached(); }
  /// Its error is known some other way.
  void dismiss() const { heard_ = true; }
  /// Once the whole run is submitted.
  void ends_with(std::shared_ptr<device::Event> done, const PreparedParts& parts);

 private:
  friend class Reports;

  std::span<std::int64_t> words() const;
  void throw_if_raised() const;
  /// Empty if there is no error that nobody has heard. An error is taken once.
  std::string take_unheard();
  void print_unheard();

  std::shared_ptr<const graph::Graph> graph_;
  std::shared_ptr<void> pinned_;
  const char* subject_;
  std::shared_ptr<device::Event> done_;
  PreparedParts parts_;
  mutable std::atomic<bool> heard_ = false;
  mutable std::atomic<bool> ended_ = false;
};

/// A program's reports. One serves again only once its run has ended and nobody holds it.
class Reports {
 public:
  Reports(std::shared_ptr<const graph::Graph> graph, device::Backend& backend)
      : graph_(std::move(graph)), backend_(backend) {}
  Reports(const Reports&) = delete;
  Reports& operator=(const Reports&) = delete;
  ~Reports();

  /// For one run.
  std::shared_ptr<Report> take();
  /// For all the runs whose end is not known: those that are enqueued, or replayed in a graph.
  std::shared_ptr<Report> common();
  /// Throws the first error that has come and that no `wait` can tell, and forgets the others.
  /// Never waits.
  void check();

 private:
  std::shared_ptr<Report> make(const char* subject);

  std::shared_ptr<const graph::Graph> graph_;
  device::Backend& backend_;
  std::mutex mutex_;
  // Pinning is slow, so one block serves many reports.
  std::shared_ptr<void> block_;
  std::size_t room_ = 0;
  std::vector<std::shared_ptr<Report>> busy_;  // the oldest first
  std::vector<std::shared_ptr<Report>> free_;
  std::shared_ptr<Report> common_;
};

/// Null unless only the `wait` of this end of a run tells whether the run was right.
inline const Report* report_of(const device::Event& end) {
  return dynamic_cast<const Report*>(&end);
}

}  // namespace headrace::execute
