// The tasks of a part, and what each waits for. The host includes this header too.
//
// A node is one box of one group. It runs once for each round of its phase and each frame of its
// slot, in that order, so one count tells all that it has done, however many steps and frames there
// are. The slots share no buffer, and never wait for each other.
#pragma once

#include "codegen/kernels/tasks.hpp"

namespace headrace::kernels {

inline constexpr int kMaxPhases = 32;

/// Groups that run equally often: those of a loop's fused or single steps, or those between loops.
struct Phase {
  unsigned rounds;
  /// Of one round. With none, its tasks only pass their turn on.
  unsigned steps;
  Index first_step;
};

struct Rounds {
  Array<Phase, kMaxPhases> phase;
  unsigned phases;
  unsigned slots;
  unsigned frames;
  Index first_frame;

  /// The frames that take turns in a slot.
  unsigned waves(unsigned slot) const { return (frames + slots - 1 - slot) / slots; }
};

/// One run of a node.
struct NodeRun {
  unsigned wave;
  unsigned round;

  static NodeRun numbered(unsigned number, unsigned rounds) {
    return {number / rounds, number % rounds};
  }
  /// How often the node has run before.
  unsigned number(unsigned rounds) const { return wave * rounds + round; }
};

/// A node in one slot.
struct TaskId {
  unsigned bits;

  static TaskId of(unsigned node, unsigned slot) { return {node << 8 | slot}; }
  unsigned node() const { return bits >> 8; }
  unsigned slot() const { return bits & 255; }
};

/// The far end of a dependency. A forward one is on the same round or, between phases, on the same
/// frame. Any other is on the round or the frame before.
struct TaskEdge {
  unsigned bits;

  static TaskEdge to(unsigned node, unsigned phase, bool forward) {
    return {node << 8 | phase << 1 | (forward ? 1 : 0)};
  }
  unsigned node() const { return bits >> 8; }
  unsigned phase() const { return bits >> 1 & 127; }
  unsigned forward() const { return bits & 1; }
};

/// A join is a node with no work, which is done when all the nodes of a group are. It stands in for
/// the edges from each of those.
struct alignas(16) TaskNode {
  Coordinates begin;
  Coordinates end;
  Worker worker;
  /// Its group, by its place in the part and among the kernel's runners.
  unsigned member;
  unsigned runner;
  unsigned phase;
  unsigned pool;
  /// Where the group's arguments begin; see `model_arguments`.
  unsigned arguments;
  unsigned argument_bytes;
  unsigned ports;
  /// Its group's join, or 0, and the nodes in that.
  unsigned join;
  unsigned joined;
  /// Else only a frame's last round counts.
  unsigned joins_every_round;
  /// 1 + the first of its group's words, if it can take all its rounds in one turn; else 0.
  unsigned exchange;
  /// Its edges: to those that it needs, then to those that need it.
  unsigned first_need;
  unsigned first_feed;
  unsigned end_feed;
  /// By whether the edge leads to another phase, and whether it is forward.
  Array<Array<unsigned, 2>, 2> needs;

  bool arrives_at_join(NodeRun turn, unsigned rounds) const {
    return join != 0 && (joins_every_round != 0 || turn.round + 1 == rounds);
  }
  unsigned bumps_needed(NodeRun turn) const {
    const unsigned within = needs[0][1] + (turn.wave + turn.round > 0 ? needs[0][0] : 0);
    return within + (turn.round > 0 ? 0 : needs[1][1] + (turn.wave > 0 ? needs[1][0] : 0));
  }
};

/// A halo exchange sends an element in pieces of this size, a word each.
constexpr int exchange_piece_bytes(int element_bytes) {
  return lesser(element_bytes & -element_bytes, 4);
}
constexpr int exchange_words(int element_bytes) {
  return element_bytes / exchange_piece_bytes(element_bytes);
}

/// Of a node in one slot; zero between launches.
struct alignas(16) TaskState {
  /// Turns that were written, and turns that were queued.
  unsigned done;
  unsigned queued;
  /// For even and odd turns: a producer is at most one ahead. A join counts arrivals in the first.
  Array<unsigned, 2> bumps;
};

/// The count that the node at `need` must have reached before `turn` may run.
inline unsigned turns_needed(const Rounds& rounds, unsigned phase, NodeRun turn, TaskEdge need) {
  const unsigned theirs = rounds.phase[need.phase()].rounds;
  if (need.phase() == phase) return turn.number(theirs) + need.forward();
  return (turn.wave + need.forward()) * theirs;
}

/// Moves `turn`, which has ended, to the one that waits for it at `feed`. Returns false if none
/// does.
inline bool follow_edge(const Rounds& rounds, unsigned phase, unsigned slot, TaskEdge feed,
                        NodeRun& turn) {
  const bool last = turn.round + 1 == rounds.phase[phase].rounds;
  if (feed.phase() != phase) {
    if (!last) return false;
    turn = {turn.wave + 1 - feed.forward(), 0};
  } else if (feed.forward() == 0) {
    turn = last ? NodeRun{turn.wave + 1, 0} : NodeRun{turn.wave, turn.round + 1};
  }
  return turn.wave < rounds.waves(slot);
}

inline Index frame_of(const Rounds& rounds, unsigned slot, NodeRun turn) {
  return rounds.first_frame + turn.wave * rounds.slots + slot;
}
inline Index step_of(const Phase& phase, NodeRun turn) {
  return phase.first_step + Index{turn.round} * phase.steps;
}

/// A loop's buffers alternate, so its groups have arguments for the first, the odd and the other
/// rounds. Each set is followed by a byte a port, which is 1 if the buffer has a frame for each
/// slot.
inline constexpr unsigned kLoopArgumentSets = 3;
inline unsigned set_bytes(const TaskNode& node) {
  return node.argument_bytes + divide_up(node.ports, 16U) * 16;
}
inline const char* model_arguments(const char* all, const TaskNode& node, NodeRun turn) {
  const unsigned set = turn.round == 0 ? 0 : 2 - turn.round % 2;
  return all + (node.arguments + set * set_bytes(node));
}

/// Turns a copy of `model` into the task's own arguments. `lanes` callers share the work.
inline void bind_task(const Rounds& rounds, const TaskNode& node, unsigned slot, NodeRun turn,
                      const char* model, char* arguments, unsigned lane, unsigned lanes) {
  const Index frame = frame_of(rounds, slot, turn);
  if (lane == 0) {
    auto& header = *reinterpret_cast<Header*>(arguments);
    header.box = {frame, frame + 1, node.begin, node.end};
    header.step = step_of(rounds.phase[node.phase], turn);
  }
  if (frame == slot) return;
  auto* buffers = reinterpret_cast<Buffer*>(arguments + sizeof(Header));
  HEADRACE_NO_UNROLL
  for (unsigned port = lane; port < node.ports; port += lanes) {
    if (model[node.argument_bytes + port] != 0)
      buffers[port].data += (slot - frame) * buffers[port].frame_stride;
  }
}

}  // namespace headrace::kernels
