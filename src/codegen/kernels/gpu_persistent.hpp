// A part in one cooperative launch: each block takes a task, runs its group on it, and tells the
// tasks that wait for it, until none is left. The model, the scheduler and the grain are arguments.
#pragma once

#include "codegen/kernels/block_pool.hpp"
#include "codegen/kernels/halo_exchange.hpp"
#include "codegen/kernels/task_counters.hpp"
#include "codegen/kernels/task_tickets.hpp"
#include "codegen/kernels/task_triggers.hpp"

namespace headrace::kernels {

template <int CarriedBytes>
struct PartArguments {
  PartLaunch launch;
  alignas(16) Array<char, CarriedBytes> carried;
};

template <int Threads, int CarriedBytes, class... Runner>
class GpuPersistent {
 public:
  using Arguments = PartArguments<CarriedBytes>;

  static void run(const Arguments& arguments) {
    const PartLaunch& launch = arguments.launch;
    simt::await_earlier_launch();
    if (in_first_warp()) {
      take_member(launch);
      simt::sync_warp();
      if (lane_index() == 0 && launch.scheduler != Scheduler::ticket) open_queue(launch);
    }
    simt::barrier();
    const bool joined = !block_state().finished;
    simt::barrier();
    if (joined && block_state().member.pool == launch.trigger) {
      run_trigger<Threads>(launch);
    } else if (joined &&
               (launch.scheduler != Scheduler::counter || enqueue_first_tasks<Threads>(launch))) {
      work(arguments);
    }
    leave<Threads>(launch);
  }

 private:
  static consteval int scratch_offset() {
    unsigned long most = 0;
    ((most = greater(most, sizeof(typename Runner::Given))), ...);
    return kBlockStateBytes + divide_up(static_cast<int>(most), 128) * 128;
  }
  static char* task_arguments() { return simt::shared_memory() + kBlockStateBytes; }

  static void work(const Arguments& arguments) {
    const PartLaunch& launch = arguments.launch;
    BlockState& own = block_state();
    HEADRACE_NO_UNROLL
    while (true) {
      if (in_first_warp()) {
        const bool found = take_task(arguments);
        if (lane_index() == 0) own.finished = !found;
      }
      simt::barrier();
      if (own.finished) return;
      if (own.steps > 0) {
        int number = 0;
        ((own.node.runner == number++ ? run_task<Runner>() : void()), ...);
      }
      if (!finish_task(launch)) return;
    }
  }

  /// The first warp does this, while the last tells of the task before.
  static bool take_task(const Arguments& arguments) {
    const PartLaunch& launch = arguments.launch;
    BlockState& own = block_state();
    const bool by_ticket = launch.scheduler == Scheduler::ticket;
    const bool found = by_ticket ? lane_index() == 0 && draw_task(launch) : receive_task(launch);
    if (simt::ballot(found) == 0) return false;
    simt::sync_warp();

    using Unit = simt::WordOf<16>::Type;
    const TaskNode& node = own.node;
    if (own.copied != own.task.node() + 1) {
      copy_units<Unit>(&own.node, &launch.nodes[own.task.node()], sizeof(TaskNode));
      simt::sync_warp();
      if (const unsigned need = node.first_need + lane_index(); by_ticket && need < node.first_feed)
        own.needs[lane_index()] = launch.edges[need];
    }
    const char* model = model_arguments(
        launch.arguments != nullptr ? launch.arguments : arguments.carried.items, node, own.turn);
    copy_units<Unit>(task_arguments(), model, node.argument_bytes);
    simt::sync_warp();
    bind_task(launch.rounds, node, own.task.slot(), own.turn, model, task_arguments(), lane_index(),
              kWarpSize);
    if (lane_index() == 0) {
      own.copied = own.task.node() + 1;
      own.steps = static_cast<int>(launch.rounds.phase[node.phase].steps);
    }
    if (by_ticket && !await_producers(launch)) return false;
    if (launch.trace != nullptr && lane_index() == 0) own.began = simt::nanoseconds();
    return true;
  }

  template <class Own>
  static void run_group(const typename Own::Given& __restrict__ arguments) {
    Own::run(arguments, arguments.header.box, block_state().node.worker,
             simt::shared_memory() + scratch_offset());
  }
  /// Apart, the groups compile in the sum of their times; inlined, in far more.
  template <class Own>
  HEADRACE_NO_INLINE static void run_task() {
    run_group<Own>(*reinterpret_cast<const typename Own::Given*>(task_arguments()));
  }

  /// Returns false after a stall.
  static bool finish_task(const PartLaunch& launch) {
    BlockState& own = block_state();
    // Read before the barrier, after which the first warp may take the next task.
    const TaskId task = own.task;
    const NodeRun turn = own.turn;
    const Phase& phase = launch.rounds.phase[own.node.phase];
    const unsigned join = own.node.arrives_at_join(turn, phase.rounds) ? own.node.join : 0;
    const unsigned joined = own.node.joined;
    const Index began = own.began;
    simt::barrier();
    const bool herald = simt::thread_index() == Threads - 1;
    bool completed_join = false;
    if (herald) {
      const Index ended = launch.trace != nullptr ? simt::nanoseconds() : 0;
      completed_join = mark_written(launch, task, turn.number(phase.rounds), join, joined);
      if (launch.trace != nullptr && phase.steps > 0) {
        launch.trace[simt::add_relaxed(&launch.control->records, 1U)] = {
            began,
            ended,
            frame_of(launch.rounds, task.slot(), turn),
            step_of(phase, turn),
            task.node(),
            simt::sm_index(),
            simt::block_index()};
      }
    }
    if (launch.scheduler == Scheduler::ticket || launch.scheduler == Scheduler::timer) return true;
    return tell_consumers(launch, completed_join);
  }

  HEADRACE_NO_INLINE static bool tell_consumers(const PartLaunch& launch, bool completed_join) {
    const BlockState& own = block_state();
    const bool joins = simt::any_in_block(completed_join);
    const TaskId join = TaskId::of(own.node.join, own.task.slot());
    bool running = true;
    if (launch.scheduler == Scheduler::event) {
      const int thread = simt::thread_index();
      running =
          send(launch, thread < (joins ? 2 : 1), launch.trigger, thread == 0 ? own.task : join);
    } else {
      running = bump_consumers<Threads>(launch, own.node) &&
                (!joins || bump_consumers<Threads>(launch, launch.nodes[join.node()]));
    }
    simt::barrier();
    return running;
  }
};

}  // namespace headrace::kernels
