// `record` over ranks: each piece of a rank's work samples the points that lie in it.
#pragma once

#include <map>
#include <vector>

#include "distribute/rank_run.hpp"

namespace headrace::distribute {

class Records {
 public:
  explicit Records(const RankContext& context) : context_(context) {}

  /// Before a loop: deals the points out.
  void begin(graph::LoopId loop);
  bool has_points(const Piece& piece) const { return !columns_.at(&piece).empty(); }
  /// After it: puts the traces together.
  void end(graph::LoopId loop);

 private:
  /// Those that sample a record: in fused steps, if there are any, and in single ones.
  std::vector<const RankWork*> probes_of(graph::StageId record) const;
  void deal_points(graph::StageId record, const std::vector<const RankWork*>& probes);
  void gather_trace(graph::StageId record, const std::vector<const RankWork*>& probes);

  const RankContext& context_;
  /// The numbers of the points in each piece.
  std::map<const Piece*, std::vector<std::int64_t>> columns_;
};

}  // namespace headrace::distribute
