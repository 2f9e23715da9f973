// The command under mpirun. All that needs MPI is in a module, which is loaded only then.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include <headrace/program.hpp>

#include "io/team.hpp"

namespace cli {

/// A failure of one rank reaches the others in their next call.
class Ranks : public io::Team {
 public:
  /// In these, each view is a rank's block of an array of shape `whole`, or a scalar.
  using Run = std::function<void(const io::Extents& whole, const headrace::Bindings& inputs,
                                 const headrace::Bindings& outputs, const headrace::Arguments&)>;
  struct Checkpoint {
    std::function<std::optional<std::int64_t>()> restore;
    std::function<void(std::int64_t step)> save;
  };

  virtual void split(const io::Extents& counts) = 0;
  virtual headrace::Device device(const std::string& name) = 0;
  virtual Run distribute(const headrace::Program& program) = 0;
  virtual Checkpoint checkpoint(const std::string& path, const std::string& job,
                                const io::Extents& whole, const headrace::Bindings& inputs,
                                const headrace::Binding& state) = 0;
  /// The last call, with this rank's failure if it has one. Gives the job's.
  virtual std::optional<std::string> agree_on_end(const std::optional<std::string>& failure) = 0;
};

/// What the module exports. Deleting the result ends MPI.
extern "C" Ranks* headrace_join_ranks();

bool launched_by_mpi();
/// Loads the module and starts MPI, once. A process that mpirun has not started is a rank alone.
/// Throws if another MPI's launcher has.
Ranks& join_ranks();
/// Null unless the process has joined others.
Ranks* team();
/// Whether this is the process that prints, and writes the files that are not shared.
bool leads();
/// Tells of a failure on any rank, once, and gives the exit status.
int conclude(int status, std::optional<std::string> failure);

}  // namespace cli
