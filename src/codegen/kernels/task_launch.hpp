// What the launch of a part passes to its kernel. The host includes this header too.
#pragma once

#include "codegen/kernels/task_graph.hpp"

namespace headrace::kernels {

enum class Scheduler { counter, timer, event, ticket };

/// Blocks that take the same tasks. A trigger's pool has none, and its queue holds events.
struct BlockPool {
  unsigned blocks;
  /// Each of them has a ticket of its own in every round, so none need be drawn.
  unsigned dealt;
  /// Its queue has 2 ^ `queue_bits` cells.
  unsigned first_cell;
  unsigned queue_bits;
  /// By phase: its tasks among `PartLaunch::tasks`, in dependency order.
  Array<unsigned, kMaxPhases + 1> first_task;
};

struct PoolMember {
  unsigned pool;
  unsigned rank;
};

/// Each count has a cache line to itself. Tickets are drawn from `head`.
struct QueueEnds {
  alignas(128) unsigned long head;
  alignas(128) unsigned long tail;
};

/// The start of a part's state.
struct Control {
  static constexpr int kMostSms = 512;

  alignas(128) unsigned tasks_finished;
  alignas(128) unsigned stalled;
  unsigned blocks_left;
  unsigned sms_seen;
  unsigned records;
  /// By the hardware's number for an SM: the blocks that arrived, and 1 + its number among ours.
  Array<unsigned, kMostSms> sm_blocks;
  Array<unsigned, kMostSms> sm_rank;
};

/// In pinned memory; `part` counts from 1, and stays 0 if nothing stalls.
struct Stall {
  Index part;
  Index frame;
  Index step;
  Index node;
  /// The node that it waits for, or `kNone`.
  Index awaited;
};

struct alignas(16) PartLaunch {
  const TaskNode* nodes;
  const TaskEdge* edges;
  const TaskId* tasks;
  const BlockPool* pools;
  const PoolMember* members;
  /// Null if they follow this struct.
  const char* arguments;

  Control* control;
  QueueEnds* ends;
  TaskState* states;
  unsigned long* cells;
  unsigned long state_bytes;
  /// These follow the state, and last from launch to launch. The counts are by slot and node.
  unsigned* exchange_counts;
  unsigned long* exchange_words;
  unsigned long state_and_exchange_bytes;

  Stall* stall;
  /// Room for every task, or null.
  TraceRecord* trace;
  Index timeout_ns;
  /// That the trigger will get.
  unsigned long events;
  Scheduler scheduler;
  unsigned part;
  unsigned node_count;
  unsigned task_count;
  unsigned batch;
  unsigned period_ns;
  /// The pool's number; past the last if there is no trigger.
  unsigned trigger;
  /// Of each SM, if blocks take their places by SM; else 0.
  unsigned members_per_sm;
  Rounds rounds;
};

/// A block's shared memory holds this much of its own, then a task's arguments, then its scratch.
inline constexpr int kBlockStateBytes = 1408;

}  // namespace headrace::kernels
