// What stands behind a JobQueue.
#pragma once

#include <list>
#include <mutex>

#include "flow/jobs/job_table.hpp"

namespace headrace::flow::jobs {

class Proxy;

class Queue {
 public:
  Queue(const std::vector<Device>& devices, const JobQueueOptions& options);
  ~Queue();

  std::vector<JobFuture> submit(std::span<Job> jobs);

 private:
  /// A program, and the same pipeline for each device that can run it.
  struct Twins {
    Program original;
    std::vector<std::optional<Program>> by_device;
  };

  std::unique_ptr<Ticket> ticket_for(detail::JobSpec& spec);
  std::unique_ptr<Ticket> program_ticket(detail::JobSpec& spec);
  std::shared_ptr<const Twins> twins_of(const Program& program);

  const std::vector<Station> stations_;
  const std::optional<std::size_t> memory_limit_;
  std::mutex twins_mutex_;
  std::list<std::shared_ptr<const Twins>> twins_;  // the latest used first
  JobTable table_;
  std::vector<std::unique_ptr<Proxy>> proxies_;
};

}  // namespace headrace::flow::jobs
