// Chooses the host or the GPU for each token of a shared step, by measured rates.
#pragma once

#include <array>
#include <optional>

namespace headrace::flow {

enum class Side { host, gpu };
/// Who takes tokens. The two sides hinder each other, as both need the host's cores and memory, so
/// each team's rate is measured and none is worked out from the others.
enum class Team { gpu, host, both };

/// What a shared step has learnt; it outlasts a run.
struct Paces {
  struct Score {
    /// 0 while unknown.
    double seconds_per_byte = 0;
    /// How long other teams are to work before this one is tried again.
    double rest_seconds = 0;
  };
  /// A stretch of tokens under one team. Its time runs while any is being worked on.
  struct Shift {
    Team team = Team::gpu;
    int dealt = 0;
    double bytes = 0;
    double seconds = 0;
  };

  /// Those dealt of the first tokens, which warm both sides up.
  int opening_tokens = 0;
  std::array<Score, 3> scores{};
  std::optional<Shift> shift{};
};

/// The fastest team works, and each of the others is tried now and then. Times are in seconds.
class Sharing {
 public:
  struct Room {
    int host_threads;
    int gpu_slots;
    /// In flight in the whole pipeline.
    int tokens;
  };

  Sharing(Paces& paces, Room room) : paces_(paces), room_(room) {}

  /// Nothing if the token has to wait until another has finished.
  std::optional<Side> take(double bytes, double now);
  /// `began` is when the host's call did.
  void finished(Side side, double bytes, double began, double now);

 private:
  Paces::Score& score(Team team) const { return paces_.scores[static_cast<int>(team)]; }
  int& load(Side side) { return loads_[static_cast<int>(side)]; }
  bool is_idle() const { return loads_ == std::array{0, 0}; }

  void move_clock(double now);
  std::optional<Side> choose(double bytes);
  std::optional<Side> side_with_room(Team team);
  bool is_over(const Paces::Shift& shift, double bytes) const;
  void end_shift();
  Team fastest() const;
  Team next_team() const;

  Paces& paces_;
  Room room_;
  std::array<int, 2> loads_{};
  double clock_ = 0;
};

}  // namespace headrace::flow
