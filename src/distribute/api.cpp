#include <random>

#include <headrace/mpi.hpp>

#include "device/cuda/cuda_backend.hpp"
#include "distribute/rank_executor.hpp"
#include "distribute/shared_file.hpp"
#include "graph/fail.hpp"

namespace headrace::mpi {
namespace {

/// Makes no context on any other GPU, where it would take memory.
Device dealt_gpu(int local_rank) {
  const int index = local_rank % std::max(device::cuda::gpu_count(), 1);
  device::cuda::compiler_for(device::cuda::inspect_gpu(index));
  return Device::cuda(index);
}

std::string layout_of(const distribute::StoredBlock& block) {
  return fmt::format("{} {}", graph::to_string(graph::to_shape(block.extents, graph::kAxes)),
                     block.element_bytes);
}

}  // namespace

Ranks::Ranks(MPI_Comm communicator, const Shape& split)
    : shared_(std::make_shared<const distribute::Communicator>(communicator, split)) {}

int Ranks::rank() const { return shared_->rank(); }
int Ranks::size() const { return shared_->size(); }

Block Ranks::block_of(const Shape& whole) const { return block_of(whole, rank()); }

Block Ranks::block_of(const Shape& whole, int rank) const {
  if (rank < 0 || rank >= size()) fail("block_of: there is no rank {} among {}", rank, size());
  const auto axes = static_cast<int>(whole.size());
  const graph::Box box = shared_->split().share_of(distribute::to_extents(whole), axes, rank);
  return {graph::to_shape({box[0].begin, box[1].begin, box[2].begin, box[3].begin}, axes),
          graph::to_shape(distribute::lengths_of(box), axes)};
}

// One plan serves all ranks, so "auto" takes GPUs only if every rank has one.
Device Ranks::device(std::string_view name) const {
  shared_->require_same(name == "auto" ? "auto" : "", "devices");
  std::optional<Device> chosen;
  try {
    together([&] {
      const bool dealt = name == "auto" || name == "cuda";
      chosen = dealt ? dealt_gpu(shared_->local_rank()) : Device::parse(name);
    });
  } catch (const Error&) {
    if (name != "auto") throw;
    return Device::cpu();
  }
  return *chosen;
}

void Ranks::together(const std::function<void()>& work) const { shared_->together(work); }

Program::Program(const Ranks& ranks, const headrace::Program& program, const Options& options) {
  ranks.together(
      [&] { executor_ = std::make_shared<distribute::RankExecutor>(ranks, program, options); });
  executor_->require_same_pipeline();
}

void Program::run(const Shares& inputs, const Shares& outputs, const Arguments& arguments) const {
  executor_->run(inputs, outputs, arguments);
}

void read_array(const Ranks& ranks, const std::string& path, std::int64_t offset,
                const Share& share) {
  ranks.together([&] {
    const distribute::StoredBlock block(internals(ranks), share, true);
    const distribute::SharedFile file(path, MPI_MODE_RDONLY);
    if (offset < 0) fail("{}: the offset {} is negative", path, offset);
    if (file.size() - offset < block.whole_bytes()) fail("{}: the file is truncated", path);
    file.read(offset, block);
  });
}

void write_array(const Ranks& ranks, const std::string& path, std::string_view header,
                 const Share& share) {
  std::optional<distribute::StoredBlock> block;
  ranks.together([&] { block.emplace(internals(ranks), share, false); });
  internals(ranks).require_same(fmt::format("{} {} {}", layout_of(*block), header.size(), path),
                                "paths, headers or shapes");
  // Another job may be writing the same file.
  std::string ending = fmt::format("{:08x}.tmp", std::random_device()());
  internals(ranks).broadcast(ending, 0);
  replace_file(internals(ranks), path, ending, header, {&*block, 1});
}

}  // namespace headrace::mpi
