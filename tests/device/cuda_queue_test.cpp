// The CUDA queue against a driver that runs nothing, and notes what it is asked.
#include "device/cuda/cuda_queue.hpp"

#include <algorithm>
#include <deque>

#include "device/cuda/cuda_kernel.hpp"
#include "device/cuda/graph_cache.hpp"
#include "device/heap_counter.hpp"
#include "device/kernels.hpp"

struct CUgraphNode_st {
  CUgraph_st* graph;
  unsigned value;
};
struct CUgraph_st {
  std::deque<CUgraphNode_st> nodes;
};
struct CUgraphExec_st : CUgraph_st {};
struct CUstream_st {
  bool destroyed = false;
  std::size_t waits_for_launches = 0;
};
struct CUevent_st {
  std::size_t after_launches = 0;
};

namespace headrace::test {
namespace {

namespace cuda = device::cuda;

struct DriverNotes {
  int context_depth = 0;
  int instantiated = 0;
  int updated = 0;
  int live_graphs = 0;
  int live_events = 0;
  int shared_limit = 0;
  int launch_result = 0;
  std::vector<unsigned> launched;  // each launch's value
} notes;

unsigned value_in(void** parameters) { return static_cast<Arguments*>(parameters[0])->value; }

// Every call goes through here.
int succeed(const CUstream_st* stream = nullptr) {
  EXPECT_GE(notes.context_depth, 1);
  EXPECT_FALSE(stream != nullptr && stream->destroyed);
  return cuda::kSuccess;
}

void fake_graphs(cuda::Driver& driver) {
  driver.cuGraphCreate.address = [](CUgraph_st** graph, unsigned) {
    *graph = new CUgraph_st;
    ++notes.live_graphs;
    return succeed();
  };
  driver.cuGraphAddKernelNode.address = [](CUgraphNode_st** node, CUgraph_st* graph,
                                           CUgraphNode_st* const*, std::size_t,
                                           const cuda::KernelNodeParams* params) {
    graph->nodes.push_back({graph, value_in(params->parameters)});
    *node = &graph->nodes.back();
    return succeed();
  };
  driver.cuGraphAddDependencies.address = [](CUgraph_st* graph, CUgraphNode_st* const* from,
                                             CUgraphNode_st* const* to, const cuda::EdgeData*,
                                             std::size_t count) {
    const auto earlier =
        std::ranges::find_if(graph->nodes, [&](auto& node) { return &node == *from; });
    EXPECT_TRUE(count == 1 && *to == &*std::next(earlier));
    return succeed();
  };
  driver.cuGraphInstantiateWithFlags.address = [](CUgraphExec_st** made, CUgraph_st* graph, auto) {
    *made = new CUgraphExec_st{*graph};
    ++notes.instantiated;
    return succeed();
  };
  driver.cuGraphExecKernelNodeSetParams.address = [](CUgraphExec_st* graph, CUgraphNode_st* node,
                                                     const cuda::KernelNodeParams* params) {
    for (std::size_t i = 0; i < graph->nodes.size(); ++i) {
      if (&node->graph->nodes[i] == node) graph->nodes[i].value = value_in(params->parameters);
    }
    ++notes.updated;
    return succeed();
  };
  driver.cuGraphLaunch.address = [](CUgraphExec_st* graph, CUstream_st* stream) {
    if (notes.launch_result != 0) return notes.launch_result;
    for (const CUgraphNode_st& node : graph->nodes) notes.launched.push_back(node.value);
    return succeed(stream);
  };
  driver.cuGraphExecDestroy.address = [](CUgraphExec_st* graph) {
    delete graph;
    return succeed();
  };
  driver.cuGraphDestroy.address = [](CUgraph_st* graph) {
    delete graph;
    --notes.live_graphs;
    return succeed();
  };
}

void fake_events(cuda::Driver& driver) {
  driver.cuEventCreate.address = [](CUevent_st** event, unsigned) {
    *event = new CUevent_st;
    ++notes.live_events;
    return succeed();
  };
  driver.cuEventRecord.address = [](CUevent_st* event, CUstream_st* stream) {
    event->after_launches = notes.launched.size();
    return succeed(stream);
  };
  driver.cuStreamWaitEvent.address = [](CUstream_st* stream, CUevent_st* event, unsigned) {
    stream->waits_for_launches = event->after_launches;
    return succeed(stream);
  };
  driver.cuEventSynchronize.address = [](CUevent_st*) { return succeed(); };
  driver.cuEventDestroy.address = [](CUevent_st* event) {
    delete event;
    --notes.live_events;
    return succeed();
  };
}

cuda::Driver fake_driver() {
  notes = {};
  notes.launched.reserve(10'000);
  cuda::Driver driver;
  driver.cuCtxPushCurrent.address = [](CUctx_st*) { return ++notes.context_depth, 0; };
  driver.cuCtxPopCurrent.address = [](CUctx_st**) { return --notes.context_depth, 0; };
  driver.cuGetErrorName.address = [](int, const char** text) { return *text = "NAME", 0; };
  driver.cuGetErrorString.address = [](int, const char** text) { return *text = "meaning", 0; };
  driver.cuThreadExchangeStreamCaptureMode.address = [](int*) { return 0; };
  driver.cuModuleLoadData.address = [](auto...) { return succeed(); };
  driver.cuModuleGetFunction.address = [](auto...) { return succeed(); };
  driver.cuFuncGetAttribute.address = [](auto...) { return succeed(); };
  driver.cuFuncSetAttribute.address = [](CUfunc_st*, int, int bytes) {
    notes.shared_limit = bytes;
    return succeed();
  };
  driver.cuLaunchKernel.address = [](auto, auto, auto, auto, auto, auto, auto, auto,
                                     CUstream_st* stream, void** parameters, auto) {
    notes.launched.push_back(value_in(parameters));
    return succeed(stream);
  };
  fake_graphs(driver);
  fake_events(driver);
  return driver;
}

class CudaQueue : public testing::Test {
 protected:
  void TearDown() override {
    queue.reset();
    EXPECT_EQ(notes.context_depth, 0);
    EXPECT_EQ(notes.live_graphs, 0);
    EXPECT_EQ(notes.live_events, 0);
  }

  // Launches the values 0, 1, 2 and so on. The first launch alone gets `data`.
  void run(unsigned batches, unsigned batch_size, unsigned* data = nullptr) {
    notes.launched.clear();
    for (unsigned i = 0; i < batches * batch_size; ++i) {
      launch(*queue, kernel, {}, {i == 0 ? data : nullptr, i});
      if ((i + 1) % batch_size == 0) queue->flush();
    }
    queue->record()->wait();
    ASSERT_EQ(notes.launched.size(), batches * batch_size);
    for (unsigned i = 0; i < notes.launched.size(); ++i) ASSERT_EQ(notes.launched[i], i);
  }

  const cuda::Driver driver = fake_driver();
  const cuda::Context context{&driver, nullptr};
  const cuda::CudaKernel kernel{context, "", {1000, 5000}};
  std::unique_ptr<device::Queue> queue = cuda::make_cuda_queue(context);
};

TEST_F(CudaQueue, ARepeatedRunOnlyReplaysAndANewPointerUpdatesOneNode) {
  run(4, 16);
  const long allocations = heap_allocations();
  run(4, 16);
  EXPECT_EQ(notes.updated, 0);
  unsigned word = 0;
  run(4, 16, &word);
  EXPECT_EQ(notes.updated, 1);
  EXPECT_EQ(notes.instantiated, 4);
  EXPECT_EQ(notes.live_events, 1);
  EXPECT_EQ(heap_allocations(), allocations);
}

TEST_F(CudaQueue, KeepsABoundedNumberOfGraphs) {
  run(3, 1);
  EXPECT_EQ(notes.instantiated, 0);
  run(30, 2);
  run(30, 2);
  EXPECT_EQ(notes.instantiated, cuda::GraphCache::kCopiesOfSequence);
  for (unsigned size = 3; size < 80; ++size) run(1, size);
  EXPECT_EQ(notes.live_graphs, cuda::GraphCache::kCapacity);
}

TEST_F(CudaQueue, NeverReusesAnEventThatIsHeld) {
  const auto held = queue->record();
  EXPECT_NE(queue->record(), held);
}

TEST_F(CudaQueue, OrdersANewStreamAfterADestroyedOne) {
  CUstream_st first;
  CUstream_st second;
  queue->use_stream(&first);
  launch(*queue, kernel, {}, {});
  queue->flush();
  first.destroyed = true;
  queue->use_stream(&second);
  EXPECT_EQ(second.waits_for_launches, 1U);
}

TEST_F(CudaQueue, RaisesTheSharedMemoryLimitWhenNeeded) {
  launch(*queue, kernel, {1, 1, 1000}, {});
  EXPECT_EQ(notes.shared_limit, 0);
  launch(*queue, kernel, {1, 1, 1001}, {});
  EXPECT_EQ(notes.shared_limit, 5000);
}

TEST_F(CudaQueue, NamesAFailedCallAndDropsItsBatch) {
  notes.launch_result = cuda::kErrorOutOfMemory;
  EXPECT_TRUE(throws<OutOfMemory>("cuGraphLaunch failed: meaning (NAME)", [&] { run(1, 2); }));
  notes.launch_result = 0;
  run(1, 3);
}

}  // namespace
}  // namespace headrace::test
