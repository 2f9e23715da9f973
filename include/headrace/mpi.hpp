// One pipeline over the ranks of an MPI communicator. Link headrace::mpi. See docs/mpi.md.
// Whatever here is not a plain accessor is collective: every rank calls it, in the same order.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <headrace/error.hpp>
#include <headrace/program.hpp>

namespace headrace {

namespace distribute {
class Communicator;
class FileLock;
class RankExecutor;
}  // namespace distribute

namespace mpi {

/// Where a rank's block lies in an array.
struct Block {
  Shape origin;
  Shape shape;
};

/// The ranks of a communicator, and how arrays are split among them. Copies are cheap.
class Ranks {
 public:
  /// `split` counts the blocks along each leading axis, and multiplies to the number of ranks. By
  /// default arrays are cut into slabs along axis 0.
  explicit Ranks(MPI_Comm communicator, const Shape& split = {});

  int rank() const;
  int size() const;
  /// This rank's block of an array, or another's. It may be empty.
  Block block_of(const Shape& whole) const;
  Block block_of(const Shape& whole, int rank) const;
  /// As `Device::parse`, but "auto" and "cuda" deal a host's GPUs out to its ranks in turn.
  Device device(std::string_view name = "auto") const;

  /// Calls `work`. If that throws on any rank, all throw the message of the lowest such rank.
  void together(const std::function<void()>& work) const;

 private:
  friend const distribute::Communicator& internals(const Ranks& ranks) { return *ranks.shared_; }
  std::shared_ptr<const distribute::Communicator> shared_;
};

/// What one rank holds of an array.
struct Share {
  std::string name;
  View view;
  /// The view is this rank's block of an array of this shape. With none, it is the whole array,
  /// which every rank holds.
  std::optional<Shape> whole{};
};
using Shares = std::vector<Share>;

struct Options {
  /// Of a rank. By default HEADRACE_THREADS, or else ranks on the same cores share them out.
  std::optional<int> threads{};
  /// Gives MPI the GPU's memory, instead of staging messages through the host's.
  bool cuda_aware = false;
};

/// A program whose every run is shared by the ranks. One thread uses it at a time.
class Program {
 public:
  /// Each rank gives the same pipeline, compiled for its own device. Rank 0 chooses the plans.
  Program(const Ranks& ranks, const headrace::Program& program, const Options& options = {});

  void run(const Shares& inputs, const Shares& outputs, const Arguments& arguments = {}) const;

 private:
  std::shared_ptr<distribute::RankExecutor> executor_;
};

// The views of what follows are dense, and in host memory.

/// Reads a share of the array that lies in a file in C order, from byte `offset` on.
void read_array(const Ranks& ranks, const std::string& path, std::int64_t offset,
                const Share& share);
/// Writes `header`, then the array in C order. `path` holds all of the old file or all of the new.
void write_array(const Ranks& ranks, const std::string& path, std::string_view header,
                 const Share& share);

/// A file with the state of a long job, which any number of ranks can take up.
class Checkpoint {
 public:
  /// `job` and the contents of `inputs` tell this job's checkpoints from another's.
  Checkpoint(Ranks ranks, std::string path, std::string_view job, const Shares& inputs);

  /// Keeps other jobs from the file, for as long as this object or a copy lives. Throws if one that
  /// is running has claimed it, or if it holds another's state.
  void claim() const;
  /// Claims the file, and replaces it whole or not at all.
  void save(std::int64_t step, const Shares& state) const;
  /// Fills `state` and gives its step; nothing if there is no file. Throws if the file is damaged
  /// or another job's.
  std::optional<std::int64_t> restore(const Shares& state) const;

 private:
  Ranks ranks_;
  std::string path_;
  std::string identity_;
  std::shared_ptr<std::unique_ptr<distribute::FileLock>> lock_;
};

}  // namespace mpi
}  // namespace headrace
