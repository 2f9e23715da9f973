#include "device/cuda/batch.hpp"

#include <algorithm>

#include "device/cuda/cuda_kernel.hpp"

namespace headrace::device::cuda {

void Batch::add(const Launch& launch) {
  const Node node{static_cast<const CudaKernel*>(launch.kernel)->function_for(launch.scratch_bytes),
                  static_cast<unsigned>(launch.blocks),
                  static_cast<unsigned>(launch.threads),
                  static_cast<unsigned>(launch.scratch_bytes),
                  arguments.size(),
                  launch.arguments.size(),
                  launch.cooperative};
  arguments.insert(arguments.end(), launch.arguments.begin(), launch.arguments.end());
  const std::size_t index = nodes.size();
  for (const std::size_t distance : launch.after) {
    if (distance <= index) waits.emplace_back(index, index - distance);
  }
  nodes.push_back(node);
}

void Batch::clear() {
  nodes.clear();
  arguments.clear();
  waits.clear();
}

KernelNodeParams Batch::params_of(std::size_t node, void** node_arguments) const {
  const Node& own = nodes[node];
  return {own.function,     own.blocks,     1,       1,       own.threads, 1, 1,
          own.shared_bytes, node_arguments, nullptr, nullptr, nullptr};
}

std::vector<CUgraphNode_st*> Batch::add_to(CUgraph_st* graph, const Context& context) const {
  const Driver& driver = *context.driver;
  std::vector<CUgraphNode_st*> handles(nodes.size());
  for (std::size_t i = 0; i < handles.size(); ++i) {
    void* own = arguments_of(i);
    const KernelNodeParams params = params_of(i, &own);
    call(driver, &Driver::cuGraphAddKernelNode, &handles[i], graph, nullptr, 0, &params);
    if (!nodes[i].cooperative) continue;
    const LaunchAttribute on{1, {}};
    call(driver, &Driver::cuGraphKernelNodeSetAttribute, handles[i], kLaunchCooperative, &on);
  }
  for (const auto& [node, earlier] : waits) {
    const bool alone = std::ranges::count(waits, node, &Wait::first) == 1;
    const bool cooperative = nodes[node].cooperative || nodes[earlier].cooperative;
    const EdgeData edge = context.overlaps_launches && alone && !cooperative
                              ? EdgeData{kPortProgrammatic, 0, kEdgeProgrammatic, {}}
                              : EdgeData{};
    call(driver, &Driver::cuGraphAddDependencies, graph, &handles[earlier], &handles[node], &edge,
         1);
  }
  return handles;
}

}  // namespace headrace::device::cuda
