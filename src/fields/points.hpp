#pragma once

#include <headrace/observe.hpp>

#include "graph/builder.hpp"

namespace headrace::fields {

/// Adds the stages of one loop's observations.
class Observations {
 public:
  explicit Observations(graph::Builder& builder) : builder_(builder) {}

  /// Within the loop's observer.
  void add(const std::vector<Observation>& observations);
  /// After the loop. `taken` are the steps of an `until`.
  AnyFields finish(const std::optional<AnyField>& taken) const;

 private:
  struct Series {
    AnyField raw;
    enum class Form { snapshots, points, one_point } form = Form::snapshots;
    /// Of a record at real points: those of their corners.
    std::optional<AnyField> weights{};
    int corners = 1;
  };

  Series recorded(const AnyField& field, const AnyField& points);
  Series scalar(const AnyField& field);
  Series snapshots(const AnyField& field, const Size& every);

  graph::Builder& builder_;
  std::vector<Series> series_;
};

}  // namespace headrace::fields
