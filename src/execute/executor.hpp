// What stands behind a Program: prepared shapes and idle workspaces, shared by its threads.
#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <string>

#include "execute/workspace.hpp"

namespace headrace::execute {

class Executor {
 public:
  Executor(graph::Graph graph, std::shared_ptr<device::Backend> backend, Options options);

  std::shared_ptr<device::Event> run(Stream stream, const Bindings& inputs, const Bindings& outputs,
                                     const Arguments& arguments);
  Shapes output_shapes(const Shapes& inputs, const Arguments& arguments) const;
  plan::Plan plan(const Shapes& inputs, const Arguments& arguments);
  std::string explain(const Shapes& inputs, const Arguments& arguments);

 private:
  class Lease;

  /// Plans for the workspace's call if its shapes are new, and loads the kernels it needs.
  std::shared_ptr<const Prepared> prepare(Workspace& workspace);
  std::shared_ptr<const Prepared> find_prepared(const graph::Sizes& sizes);
  std::shared_ptr<const Prepared> prepare_new(Workspace& workspace);
  void load_kernels(const Prepared& prepared, Workspace& workspace);

  std::shared_ptr<const graph::Graph> graph_;
  std::shared_ptr<device::Backend> backend_;
  Options options_;
  std::mutex mutex_;
  std::list<std::shared_ptr<const Prepared>> prepared_;  // the latest used first
  std::list<Workspace> idle_;
};

}  // namespace headrace::execute
