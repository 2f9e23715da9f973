// Calls a stage's functor for some elements, with an accessor for each of its reads.
#pragma once

#include "emit/memory.hpp"
#include "emit/reads.hpp"

namespace headrace::emit {

struct Site {
  Point point;
  /// False where the functor is called on stand-ins for values, and its result is discarded.
  Expr live = true;
};

/// Gives, for a read from a node, what each site's accessor gets its values from: an initialiser of
/// a type that is called with a `Place` and the offsets. For an emit, its sink. A single one serves
/// every site, and none leaves the read to memory.
using Supplier = std::function<Exprs(const NodeRead&)>;

struct Calls {
  std::vector<Site> sites;
  /// Of the innermost loop.
  Expr step;
  Access access{};
  /// The sites are neighbours along x, from a multiple of their number.
  bool form_run = false;
};

/// The node's value at each site.
Exprs evaluate(Function& f, const plan::Node& node, const Calls& calls,
               const Supplier& supply = {});

/// For the element at this position among the sites, the cells of a read's window in C order; of
/// a sparse one, only its taps.
using Windows = std::function<Exprs(const NodeRead&, int element)>;
/// As `evaluate`, for nodes in registers, through a function of one element. NVRTC simplifies a
/// function that takes only values before it inlines it, so it does that work once.
Exprs evaluate_by_value(Function& f, const plan::Node& node, const Calls& calls,
                        const Windows& windows);

/// The parameters of a fetch, with offsets of `type`, and the values that they give.
struct FetchParameters {
  FetchParameters(int rank, const Type& type);

  std::string list;
  Expr place{"Place", "site"};
  Expr element;
  Coordinates anchor;
  Coordinates offsets;
};

/// What a supplier gives for a pointwise read.
Exprs own_values(Exprs values);
/// The same for a window in an array whose last axes have these extents. `centre` is the index of
/// offset 0, which may lie outside it.
Expr cells_about(const Expr& array, const Element& element, int rank, const graph::Extents& extents,
                 std::int64_t centre);
/// The same through a lambda, whose `body` gets its parameters.
Expr fetch_by(Function& f, const NodeRead& read,
              const std::function<Expr(const FetchParameters&)>& body);
/// The same from a buffer. If the source is inlined, it computes the element there and then.
Expr memory_fetcher(Function& f, const NodeRead& read, const Calls& calls);

/// Calls a function that computes an inlined stage at one site. `extents` are the stage's.
Expr call_producer(Unit& unit, const plan::Node& producer, const Expr& extents, const Site& site,
                   const Expr& step, Access access);

}  // namespace headrace::emit
