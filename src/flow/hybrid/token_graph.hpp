// A ring of oneTBB flow graph nodes, around which parcels travel.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include <headrace/steps.hpp>

namespace headrace::flow {

struct Parcel;

/// Stages are added in order, and none may throw. The parcels that go round are the bound on the
/// tokens in flight.
class TokenGraph {
 public:
  using Stage = std::function<void(Parcel&)>;

  /// `fill` is serial. It gives a parcel the next index, or retires it by returning false.
  explicit TokenGraph(std::function<bool(Parcel&)> fill);
  ~TokenGraph();

  void add(Calls calls, const Stage& stage);
  /// `submit` takes the parcels in order, and must not wait. They go on when any thread gives them
  /// to the function that this returns.
  Stage add_asynchronous(Stage submit);

  /// Returns when every parcel has retired.
  void run(std::span<Parcel> parcels);

 private:
  struct Nodes;
  std::unique_ptr<Nodes> nodes_;
};

}  // namespace headrace::flow
