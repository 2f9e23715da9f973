#include "execute/tasks/cpu_tasks.hpp"

#include <atomic>
#include <cstring>

#include "device/cpu/cpu_backend.hpp"
#include "device/interruption.hpp"
#include "device/parallel.hpp"
#include "execute/tracer.hpp"

namespace headrace::execute {
namespace {

using kernels::TaskId;
using kernels::TaskNode;

/// Returns whether that was the last of `needed`, and if so starts the count anew.
bool bump(unsigned& count, unsigned needed) {
  const std::atomic_ref shared(count);
  if (shared.fetch_add(1, std::memory_order_acq_rel) + 1 != needed) return false;
  shared.store(0, std::memory_order_relaxed);
  return true;
}

class CpuTasks {
 public:
  CpuTasks(const PreparedPart& part, const PartCall& call,
           std::span<const device::Kernel* const> kernels, std::span<kernels::TaskState> states,
           device::Timeline* timeline)
      : part_(part),
        tasks_(part.tasks),
        call_(call),
        kernels_(kernels),
        states_(states),
        timeline_(timeline) {}

  /// The first numbers stand for every task, of which those run that need nothing.
  void start(std::int64_t number, const device::Spawn& spawn) const {
    const TaskId task = TaskId::of(number % tasks_.task_nodes, number / tasks_.task_nodes);
    if (call_.rounds.waves(task.slot()) > 0 && tasks_.nodes[task.node()].bumps_needed({0, 0}) == 0)
      run(task, spawn);
  }

  void run(TaskId task, const device::Spawn& spawn) const {
    device::Interruption::check();
    const TaskNode& node = tasks_.nodes[task.node()];
    const kernels::Phase& phase = call_.rounds.phase[static_cast<int>(node.phase)];
    const kernels::NodeRun turn =
        kernels::NodeRun::numbered(state_of(task.node(), task.slot()).done++, phase.rounds);
    if (phase.steps > 0) compute(task, turn);
    bump_consumers(node, task.slot(), turn, spawn);
    if (node.arrives_at_join(turn, phase.rounds) &&
        bump(state_of(node.join, task.slot()).bumps[0], node.joined))
      bump_consumers(tasks_.nodes[node.join], task.slot(), turn, spawn);
  }

 private:
  kernels::TaskState& state_of(unsigned node, unsigned slot) const {
    return states_[slot * tasks_.nodes.size() + node];
  }

  void compute(TaskId task, kernels::NodeRun turn) const {
    const TaskNode& node = tasks_.nodes[task.node()];
    // As in a GPU block's shared memory, the scratch follows the arguments.
    char* arguments = static_cast<char*>(device::cpu::thread_scratch(part_.shared_bytes));
    const char* model =
        model_arguments(reinterpret_cast<const char*>(call_.arguments.data()), node, turn);
    std::memcpy(arguments, model, node.argument_bytes);
    bind_task(call_.rounds, node, task.slot(), turn, model, arguments, 0, 1);
    const std::int64_t begin = timeline_ != nullptr ? device::Timeline::now() : 0;
    kernels_[tasks_.members[node.member].group]->host_entry()(
        arguments, node.worker.index, node.worker.count,
        arguments + graph::round_up(node.argument_bytes, 128));
    if (timeline_ == nullptr) return;
    device::Span span =
        task_span(part_, {begin, device::Timeline::now(), frame_of(call_.rounds, task.slot(), turn),
                          step_of(call_.rounds.phase[static_cast<int>(node.phase)], turn),
                          task.node(), 0, 0});
    span.track = device::Timeline::this_thread();
    timeline_->add(std::move(span));
  }

  void bump_consumers(const TaskNode& node, unsigned slot, kernels::NodeRun ended,
                      const device::Spawn& spawn) const {
    for (unsigned edge = node.first_feed; edge < node.end_feed; ++edge) {
      const kernels::TaskEdge feed = tasks_.edges[edge];
      kernels::NodeRun turn = ended;
      if (!follow_edge(call_.rounds, node.phase, slot, feed, turn)) continue;
      const unsigned parity =
          turn.number(call_.rounds.phase[static_cast<int>(feed.phase())].rounds) % 2;
      if (bump(state_of(feed.node(), slot).bumps[static_cast<int>(parity)],
               tasks_.nodes[feed.node()].bumps_needed(turn)))
        spawn(TaskId::of(feed.node(), slot).bits);
    }
  }

  const PreparedPart& part_;
  const TaskGraph& tasks_;
  const PartCall& call_;
  std::span<const device::Kernel* const> kernels_;
  std::span<kernels::TaskState> states_;
  device::Timeline* timeline_;
};

}  // namespace

void run_tasks_on_cpu(const PreparedPart& part, const PartCall& call,
                      std::span<const device::Kernel* const> kernels,
                      std::vector<kernels::TaskState>& states, device::Timeline* timeline) {
  states.assign(part.tasks.nodes.size() * part.tasks.slots, {});
  const CpuTasks tasks(part, call, kernels, states, timeline);
  device::parallel_tasks(
      part.tasks.task_nodes * part.tasks.slots,
      [&](std::int64_t number, const device::Spawn& spawn) { tasks.start(number, spawn); },
      [&](std::int64_t id, const device::Spawn& spawn) {
        tasks.run({static_cast<unsigned>(id)}, spawn);
      });
}

}  // namespace headrace::execute
