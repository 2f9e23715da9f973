#include "distribute/communicator.hpp"

#include <sched.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <thread>

#include "device/cgroup.hpp"
#include "device/parallel.hpp"
#include "device/system.hpp"
#include "graph/fail.hpp"

namespace headrace::distribute {
namespace {

/// A sleep of a sixteenth of the time waited so far adds little to it.
constexpr int kWaitsPerSleep = 16;
constexpr std::chrono::microseconds kBusyWait{1000};
constexpr std::chrono::microseconds kLongestSleep{2000};

int count_ranks(MPI_Comm communicator) {
  int initialised = 0;
  int finalised = 0;
  MPI_Initialized(&initialised);
  MPI_Finalized(&finalised);
  if (initialised == 0 || finalised != 0) fail("MPI is not running: call MPI_Init_thread first");
  if (communicator == MPI_COMM_NULL) fail("the communicator is MPI_COMM_NULL");
  int size = 0;
  MPI_Comm_size(communicator, &size);
  return size;
}

/// A letter for the exception's type, then its message.
std::string encode_failure(const std::exception_ptr& failure) try {
  std::rethrow_exception(failure);
} catch (const CompileError& error) {
  return std::string("c") + error.what();
} catch (const OutOfMemory& error) {
  return std::string("m") + error.what();
} catch (const std::bad_alloc&) {
  return "mnot enough memory";
} catch (const InternalError& error) {
  return std::string("i") + error.what();
} catch (const std::exception& error) {
  return std::string("e") + error.what();
} catch (...) {
  return "ean exception of an unknown type";
}

[[noreturn]] void throw_failure(char kind, const std::string& message) {
  if (kind == 'c') throw CompileError(message);
  if (kind == 'm') throw OutOfMemory(message);
  if (kind == 'i') throw InternalError(message);
  throw Error(message);
}

}  // namespace

bool poll(std::vector<MPI_Request>& requests) {
  int complete = 0;
  MPI_Testall(static_cast<int>(requests.size()), requests.data(), &complete, MPI_STATUSES_IGNORE);
  if (complete != 0) requests.clear();
  return complete != 0;
}

void await(std::vector<MPI_Request>& requests) {
  using Clock = std::chrono::steady_clock;
  for (const Clock::time_point start = Clock::now(); !poll(requests);) {
    const Clock::duration waited = Clock::now() - start;
    if (waited < kBusyWait) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(
          std::min<Clock::duration>(waited / kWaitsPerSleep, kLongestSleep));
    }
  }
}

Communicator::Communicator(MPI_Comm original, const Shape& split)
    : split_({}, count_ranks(original)) {
  std::vector<MPI_Request> request(1);
  MPI_Comm_idup(original, &handle_, request.data());
  await(request);
  MPI_Comm_set_errhandler(handle_, MPI_ERRORS_ARE_FATAL);
  MPI_Comm_rank(handle_, &rank_);
  try {
    require_same(graph::to_string(split), "splits");
    split_ = Split(split, size());
    int threads = 1;
    together([&] { threads = device::worker_threads(); });
    survey_host(threads);
  } catch (...) {
    MPI_Comm_free(&handle_);
    throw;
  }
}

// An object in `main` often outlives the call of MPI_Finalize.
Communicator::~Communicator() {
  int finalised = 0;
  MPI_Finalized(&finalised);
  if (finalised == 0) MPI_Comm_free(&handle_);
}

void Communicator::survey_host(int threads) {
  MPI_Comm host = MPI_COMM_NULL;
  MPI_Comm_split_type(handle_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &host);
  MPI_Comm_rank(host, &local_rank_);
  cpu_set_t own{};
  sched_getaffinity(0, sizeof(own), &own);
  std::vector<cpu_set_t> all(count_ranks(host));
  MPI_Allgather(&own, sizeof(own), MPI_BYTE, all.data(), sizeof(own), MPI_BYTE, host);
  MPI_Comm_free(&host);
  int sharers = 0;
  for (cpu_set_t& other : all) {
    CPU_AND(&other, &other, &own);
    if (CPU_COUNT(&other) > 0) ++sharers;
  }
  // The ranks of a host share its CPUs, and usually one quota.
  int share = CPU_COUNT(&own) / std::max(sharers, 1);
  if (const auto quota = device::cgroup_limits().cpus)
    share = std::min(share, static_cast<int>(*quota / all.size()));
  const bool is_given = !device::environment("HEADRACE_THREADS").empty();
  fair_threads_ = is_given ? threads : std::clamp(share, 1, threads);
}

void Communicator::together(const std::function<void()>& work) const {
  std::string failure;
  try {
    work();
  } catch (...) {
    failure = encode_failure(std::current_exception());
  }
  const bool failed = !failure.empty();
  std::array<std::int64_t, 2> least{failed ? rank_ : size(), failed ? 1 : 0};
  reduce(least, MPI_MIN);
  const auto [first, all_failed] = least;
  if (first == size()) return;
  broadcast(failure, static_cast<int>(first));
  throw_failure(failure[0],
                (all_failed != 0 ? "" : fmt::format("rank {}: ", first)) + failure.substr(1));
}

void Communicator::require_same(std::string_view text, std::string_view what) const {
  require_same(std::array{Fact{text, std::string(what)}});
}

void Communicator::require_same(std::span<const Fact> facts) const {
  std::vector<std::int64_t> least;
  for (const Fact& fact : facts) {
    const auto hash = static_cast<std::int64_t>(XXH3_64bits(fact.bytes.data(), fact.bytes.size()));
    least.insert(least.end(), {hash, ~hash});
  }
  reduce(least, MPI_MIN);
  for (std::size_t index = 0; index < facts.size(); ++index) {
    if (least[2 * index] != ~least[2 * index + 1])
      fail("the ranks were given different {}", facts[index].what);
  }
}

void Communicator::broadcast(std::string& text, int root) const {
  std::int64_t length = rank_ == root ? std::ssize(text) : 0;
  reduce({&length, 1}, MPI_MAX);
  text.resize(length);
  std::vector<MPI_Request> request(1);
  MPI_Ibcast(text.data(), static_cast<int>(length), MPI_BYTE, root, handle_, request.data());
  await(request);
}

void Communicator::reduce(void* values, std::int64_t count, MPI_Datatype type, MPI_Op op) const {
  std::vector<MPI_Request> request(1);
  MPI_Iallreduce(MPI_IN_PLACE, values, static_cast<int>(count), type, op, handle_, request.data());
  await(request);
}

void Communicator::reduce(std::span<std::int64_t> values, MPI_Op op) const {
  if (!values.empty()) reduce(values.data(), std::ssize(values), MPI_INT64_T, op);
}

std::uint64_t Communicator::wrapping_sum(std::uint64_t value) const {
  reduce(&value, 1, MPI_UINT64_T, MPI_SUM);
  return value;
}

void Communicator::merge_bits(std::span<std::byte> bytes) const {
  for (std::int64_t done = 0; done < std::ssize(bytes); done += kMostMessageBytes)
    reduce(&bytes[done], std::min(std::ssize(bytes) - done, kMostMessageBytes), MPI_BYTE, MPI_BOR);
}

void Communicator::abort(std::string_view message) const {
  fmt::print(stderr, "headrace: rank {}: {}\n", rank_, message);
  MPI_Abort(handle_, EXIT_FAILURE);
  std::abort();
}

}  // namespace headrace::distribute
