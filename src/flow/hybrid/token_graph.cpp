#include "flow/hybrid/token_graph.hpp"

#include <oneapi/tbb/flow_graph.h>

#include <list>
#include <utility>

#include "flow/hybrid/parcel.hpp"

#include "device/parallel.hpp"

namespace headrace::flow {

struct TokenGraph::Nodes {
  using Function = tbb::flow::function_node<Parcel*, Parcel*>;
  using Asynchronous = tbb::flow::async_node<Parcel*, Parcel*>;

  Function& make_function(std::size_t concurrency, const Stage& stage) {
    return functions.emplace_back(graph, concurrency, [stage](Parcel* parcel) {
      stage(*parcel);
      return parcel;
    });
  }

  void append(tbb::flow::receiver<Parcel*>& input, tbb::flow::sender<Parcel*>* output) {
    if (last == nullptr) {
      first = &input;
    } else {
      tbb::flow::make_edge(*last, input);
    }
    last = output;
  }

  void restore_order() {
    if (std::exchange(in_order, true)) return;
    auto& node = sequencers.emplace_back(
        graph, [](const Parcel* parcel) { return static_cast<std::size_t>(parcel->index); });
    append(node, &node);
  }

  // Isolated, so that cancelling a caller's own task group cannot strand a parcel.
  tbb::task_group_context context{tbb::task_group_context::isolated};
  tbb::flow::graph graph{context};
  std::list<Function> functions;
  std::list<Asynchronous> asynchronous;
  std::list<tbb::flow::sequencer_node<Parcel*>> sequencers;
  tbb::flow::receiver<Parcel*>* first = nullptr;
  tbb::flow::sender<Parcel*>* last = nullptr;
  /// A serial node starts its next call before it passes a result on, so only the source, which
  /// passes its parcels on itself, keeps their order.
  bool in_order = true;
};

TokenGraph::TokenGraph(std::function<bool(Parcel&)> fill) {
  // A flow graph runs in the arena in which it is made.
  device::on_workers([&] { nodes_ = std::make_unique<Nodes>(); });
  nodes_->make_function(tbb::flow::serial, [this, fill = std::move(fill)](Parcel& parcel) {
    if (fill(parcel)) nodes_->first->try_put(&parcel);
  });
}

TokenGraph::~TokenGraph() = default;

void TokenGraph::add(Calls calls, const Stage& stage) {
  if (calls == Calls::serial) nodes_->restore_order();
  auto& node = nodes_->make_function(
      calls == Calls::serial ? tbb::flow::serial : tbb::flow::unlimited, stage);
  nodes_->append(node, &node);
  nodes_->in_order = false;
}

TokenGraph::Stage TokenGraph::add_asynchronous(Stage submit) {
  using Gateway = Nodes::Asynchronous::gateway_type;
  nodes_->restore_order();
  auto& node = nodes_->asynchronous.emplace_back(
      nodes_->graph, tbb::flow::serial,
      [submit = std::move(submit)](Parcel* parcel, Gateway& gateway) {
        gateway.reserve_wait();
        submit(*parcel);
      });
  nodes_->append(node, &tbb::flow::output_port<0>(node));
  nodes_->in_order = false;
  return [&gateway = node.gateway()](Parcel& parcel) {
    gateway.try_put(&parcel);
    gateway.release_wait();
  };
}

void TokenGraph::run(std::span<Parcel> parcels) {
  Nodes::Function& source = nodes_->functions.front();
  nodes_->append(source, nullptr);
  for (Parcel& parcel : parcels) source.try_put(&parcel);
  nodes_->graph.wait_for_all();
}

}  // namespace headrace::flow
