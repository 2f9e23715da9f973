// Structuring elements for binary morphology.
#include <algorithm>
#include <cstdlib>

#include <headrace/filters/morphology.hpp>

#include "filters/rules.hpp"
#include "filters/window.hpp"

namespace headrace::filters {

Array generate_binary_structure(int rank, int connectivity) {
  constexpr int kHighestRank = 12;
  if (rank > kHighestRank)
    refuse(Refusal::value, "the rank is {}; the limit is {}", rank, kHighestRank);
  std::vector<int> distances{0};
  for (int axis = 0; axis < rank; ++axis) {
    std::vector<int> more;
    for (const int distance : distances)
      more.insert(more.end(), {distance + 1, distance, distance + 1});
    distances = more;
  }
  Array structure{std::vector(std::max(rank, 0), 3), {}};
  for (const int distance : distances)
    structure.values.push_back(distance <= std::max(connectivity, 1) ? 1 : 0);
  return structure;
}

Array iterate_structure(const Array& structure, int iterations) {
  constexpr double kMostElements = 1 << 24;
  require_whole(structure, "structure");
  if (iterations < 2 || structure.values.empty()) return structure;
  Array grown{structure.shape, {}};
  double elements = 1;
  for (const int extent : structure.shape) elements *= 1.0 * iterations * (extent - 1) + 1;
  if (elements > kMostElements)
    refuse(Refusal::value, "the structure would have {} elements; the limit is {}", elements,
           kMostElements);
  for (int& extent : grown.shape) extent = iterations * (extent - 1) + 1;

  // Each element of the result is a sum of places in the structure.
  std::vector<std::size_t> places;
  for (std::size_t index = 0; index < structure.values.size(); ++index) {
    std::size_t place = 0;
    std::size_t stride = 1;
    for (std::size_t axis = grown.shape.size(), rest = index; axis-- > 0;) {
      place += rest % structure.shape[axis] * stride;
      rest /= structure.shape[axis];
      stride *= grown.shape[axis];
    }
    if (structure.values[index] != 0) places.push_back(place);
  }
  grown.values.resize(static_cast<std::size_t>(elements));
  grown.values[0] = 1;
  for (int done = 0; done < (elements > 1 ? iterations : 1); ++done) {
    for (std::size_t index = grown.values.size(); index-- > 0;) {
      if (std::exchange(grown.values[index], 0) == 0) continue;
      for (const std::size_t place : places) grown.values[index + place] = 1;
    }
  }
  return grown;
}

}  // namespace headrace::filters
