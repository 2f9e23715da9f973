// What the ranks agree on, and how they wait for each other.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "distribute/split.hpp"

namespace headrace::distribute {

/// MPI counts in `int`, so longer buffers travel in pieces.
inline constexpr std::int64_t kMostMessageBytes = std::int64_t{1} << 30;

/// Whether all are complete, which empties the list. Lets MPI make progress.
bool poll(std::vector<MPI_Request>& requests);
/// Yields, and in a long wait sleeps: another rank may need the core, or be compiling.
void await(std::vector<MPI_Request>& requests);

/// A duplicate, so that no message of ours meets one of the user's. A failure within MPI is fatal.
class Communicator {
 public:
  /// Bytes that all ranks must have alike, and their name in the plural.
  struct Fact {
    std::string_view bytes;
    std::string what;
  };

  Communicator(MPI_Comm original, const Shape& split);
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator();

  MPI_Comm handle() const { return handle_; }
  int rank() const { return rank_; }
  int size() const { return split_.ranks(); }
  const Split& split() const { return split_; }
  /// Among the ranks of its host.
  int local_rank() const { return local_rank_; }
  /// HEADRACE_THREADS, or this rank's part of the cores that it may use. At least 1.
  int fair_threads() const { return fair_threads_; }

  void together(const std::function<void()>& work) const;
  /// Throws on every rank unless all give the same text.
  void require_same(std::string_view text, std::string_view what) const;
  /// All give as many.
  void require_same(std::span<const Fact> facts) const;
  void broadcast(std::string& text, int root) const;
  /// Every rank gets the result.
  void reduce(std::span<std::int64_t> values, MPI_Op op) const;
  std::uint64_t wrapping_sum(std::uint64_t value) const;
  void merge_bits(std::span<std::byte> bytes) const;
  /// For a failure that the others cannot be told of, as they wait for this rank's messages.
  [[noreturn]] void abort(std::string_view message) const;

 private:
  void reduce(void* values, std::int64_t count, MPI_Datatype type, MPI_Op op) const;
  void survey_host(int threads);

  Split split_;
  MPI_Comm handle_ = MPI_COMM_NULL;
  int rank_ = 0;
  int local_rank_ = 0;
  int fair_threads_ = 1;
};

}  // namespace headrace::distribute
