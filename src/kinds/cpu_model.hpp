// The cost model of loops over rows on a CPU. Work is counted in cycles, for one vector of
// elements.
#pragma once

#include "kinds/common.hpp"

namespace headrace::kinds {

/// The most that a box of `extents` needs of a read's source, wherever it lies. Nothing for a read
/// that is not anchored by rising, constant maps.
std::optional<Extents> read_extents(const graph::Read& read, const Extents& extents);

class CpuModel : protected Kernel {
 public:
  /// With `has_tasks` false, rows are whole and not cut into chunks.
  CpuModel(const Kernel& kernel, const Workload& workload, bool has_tasks = true);
  virtual ~CpuModel() = default;

  Cost cost() const;

 protected:
  static constexpr double kVectorBytes = 64;
  static constexpr double kRowCycles = 30;
  static constexpr double kFirstLevelBytes = 32 << 10;

  /// Of a node, over what a task computes of it.
  virtual double node_cycles(int index, const Extents& box) const;
  /// To write a vector to the scratch area and read it back.
  virtual double cache_cycles() const;
  virtual bool gathers_from_enlarged() const { return false; }
  /// Whether the elements whose window leaves this source are computed one by one.
  virtual bool has_slow_borders(const Operand& /*operand*/) const { return true; }

  static double size_of(const Node& node) { return node.type->size; }
  static double rows_in(const Extents& box) { return graph::real_volume(box) / box[kX]; }
  /// Without what each row costs.
  double loop_cycles(const Node& node, const Extents& box) const;

 private:
  Extents box_of(const Node& node) const;
  double vectors_in(const Node& node, const Extents& box) const;
  double vector_cycles(const Node& node) const;
  double bytes_fetched(const Node& node, const Extents& box) const;

  bool has_tasks_;
  Cost traffic_;
  double tasks_;
  Extents extents_;
  Extents task_{};  // the mean task's
  graph::PerAxis<double> cuts_{};
};

}  // namespace headrace::kinds
