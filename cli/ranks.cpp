#include "ranks.hpp"

#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <memory>
#include <utility>

#include <fmt/core.h>

#include "command.hpp"

namespace cli {

namespace {

std::unique_ptr<Ranks> joined_ranks;

long number_in(const char* variable) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::strtol(text, nullptr, 10) : 0;
}

bool is_set(const char* variable) { return std::getenv(variable) != nullptr; }

bool is_under_pmix() { return is_set("PMIX_RANK") && is_set("PMIX_NAMESPACE"); }

/// The variable by which a launcher tells that it has started other ranks too, or null.
const char* sign_of_other_ranks() {
  // Open MPI; Hydra of MPICH and Intel MPI, and Slurm's PMI; MVAPICH; Hydra over a port.
  constexpr std::array<std::pair<const char*, const char*>, 4> kRanksAndSizes{
      {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
       {"PMI_RANK", "PMI_SIZE"},
       {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
       {"MPI_LOCALRANKID", "MPI_LOCALNRANKS"}}};
  for (const auto& [rank, size] : kRanksAndSizes) {
    if (is_set(rank) && is_set(size)) return number_in(size) > 1 ? size : nullptr;
  }
  return is_under_pmix() && number_in("PMIX_RANK") > 0 ? "PMIX_RANK" : nullptr;
}

}  // namespace

bool launched_by_mpi() { return is_under_pmix() || sign_of_other_ranks() != nullptr; }

Ranks& join_ranks() {
  if (joined_ranks) return *joined_ranks;
  const char* sign = sign_of_other_ranks();  // before MPI sets variables of its own
  const long told = sign != nullptr ? number_in(sign) : 0;
  void* module = dlopen("headrace-ranks.so", RTLD_NOW | RTLD_GLOBAL);
  void* entry = module != nullptr ? dlsym(module, "headrace_join_ranks") : nullptr;
  if (entry == nullptr) {
    throw headrace::Error(fmt::format(
        "mpirun and --checkpoint need MPI, and a Headrace that was built with it: {}", dlerror()));
  }
  joined_ranks.reset(reinterpret_cast<decltype(&headrace_join_ranks)>(entry)());
  if (sign != nullptr && joined_ranks->size() == 1) {
    throw headrace::Error(fmt::format(
        "{0} is {1}, but MPI finds no other rank, so each would do the whole job. Use the mpirun "
        "of the MPI that Headrace was built with, or unset {0} for a run of its own",
        sign, told));
  }
  return *joined_ranks;
}

Ranks* team() { return joined_ranks && joined_ranks->size() > 1 ? joined_ranks.get() : nullptr; }

bool leads() { return team() == nullptr || team()->rank() == 0; }

int conclude(int status, std::optional<std::string> failure) {
  if (team() != nullptr) failure = team()->agree_on_end(failure);
  if (failure && leads()) tell(*failure);
  joined_ranks.reset();
  return failure && status == 0 ? kFailedJob : status;
}

}  // namespace cli
