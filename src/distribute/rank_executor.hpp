// What stands behind an mpi::Program on one rank.
#pragma once

#include <oneapi/tbb/task_arena.h>

#include <memory>
#include <string>
#include <vector>

#include <headrace/mpi.hpp>

#include "distribute/binding.hpp"
#include "distribute/exchanger.hpp"
#include "distribute/rank_plan.hpp"
#include "execute/executor.hpp"

namespace headrace::distribute {

class RankExecutor {
 public:
  /// Not collective.
  RankExecutor(mpi::Ranks ranks, Program program, const mpi::Options& options);

  /// With its functors' members and its fill values.
  void require_same_pipeline() const;
  void run(const mpi::Shares& inputs, const mpi::Shares& outputs, const Arguments& arguments);

 private:
  /// All that runs of one shape share. Its members refer to each other.
  struct Shaped {
    Shaped(const RankExecutor& owner, plan::Plan plan, std::string shape_key);

    std::string key;
    execute::Prepared prepared;
    Ownership ownership;
    RankPlan rank_plan;
  };
  /// An array of the caller's that kernels cannot use where it is.
  struct Staged {
    int buffer;
    transfer::Array array;
    bool is_output;
  };

  std::string shape_key() const;
  void reshape(const Arguments& arguments);
  void load_kernels();
  void reserve();
  /// Gives the error flags of all ranks, and after them a stray read's report.
  std::vector<std::int64_t> submit();

  mpi::Ranks ranks_;
  const Communicator& communicator_;
  Program program_;
  execute::Executor& executor_;
  std::shared_ptr<const graph::Graph> graph_;
  device::Backend& backend_;
  /// MPI is given a real GPU's memory.
  bool is_direct_;
  tbb::task_arena threads_;
  ShareBinder binder_;
  execute::Call call_;
  std::unique_ptr<const Shaped> shaped_;
  std::vector<transfer::Array> arrays_;  // by buffer
  std::vector<Staged> staged_;
  std::byte* memory_ = nullptr;
  std::optional<execute::Report> report_;
  execute::Dispatcher dispatcher_;
  transfer::Engine engine_;
  Exchanger exchanger_;
};

}  // namespace headrace::distribute
