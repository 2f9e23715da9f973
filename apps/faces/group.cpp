#include "faces/group.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <tuple>

namespace faces {

namespace {

constexpr double kTolerance = 0.2;

struct Cluster {
  Rect mean;
  int hits;
};

void sort_by_place(std::vector<Rect>& rects) {
  std::ranges::sort(rects, {}, [](const Rect& r) { return std::tie(r.x, r.y, r.width, r.height); });
}

int edge_tolerance(int width, int height) {
  return static_cast<int>(kTolerance * (width + height) * 0.5);
}

bool similar(const Rect& a, const Rect& b) {
  return std::max({std::abs(a.x - b.x), std::abs(a.y - b.y),
                   std::abs(a.x + a.width - b.x - b.width),
                   std::abs(a.y + a.height - b.y - b.height)}) <=
         edge_tolerance(std::min(a.width, b.width), std::min(a.height, b.height));
}

/// For each hit, one that stands for all those connected to it by similarity. `hits` are sorted.
std::vector<std::size_t> components(const std::vector<Rect>& hits) {
  std::vector<std::size_t> parent(hits.size());
  std::iota(parent.begin(), parent.end(), 0);
  const auto root = [&](std::size_t i) {
    while (parent[i] != i) i = parent[i] = parent[parent[i]];
    return i;
  };
  for (std::size_t i = 0; i < hits.size(); ++i) {
    const Rect& hit = hits[i];
    const int reach = edge_tolerance(hit.width, hit.height);
    for (std::size_t j = i + 1; j < hits.size() && hits[j].x - hit.x <= reach; ++j) {
      if (std::abs(hits[j].y - hit.y) <= reach && similar(hit, hits[j])) parent[root(j)] = root(i);
    }
  }
  for (std::size_t i = 0; i < hits.size(); ++i) parent[i] = root(i);
  return parent;
}

std::vector<Cluster> clusters_of(const std::vector<Rect>& hits, int min_neighbors) {
  struct Total {
    std::int64_t x, y, width, height;
    int hits;
  };
  std::vector<Total> totals(hits.size());
  for (auto hit = hits.begin(); const std::size_t root : components(hits)) {
    Total& total = totals[root];
    total = {total.x + hit->x, total.y + hit->y, total.width + hit->width,
             total.height + hit->height, total.hits + 1};
    ++hit;
  }
  std::vector<Cluster> clusters;
  for (const Total& total : totals) {
    if (total.hits <= min_neighbors) continue;
    const auto mean = [share = 1.0F / static_cast<float>(total.hits)](std::int64_t sum) {
      return static_cast<int>(std::rint(static_cast<float>(sum) * share));
    };
    clusters.push_back(
        {{mean(total.x), mean(total.y), mean(total.width), mean(total.height)}, total.hits});
  }
  return clusters;
}

bool swallows(const Cluster& outer, const Cluster& inner) {
  if (&outer == &inner || (outer.hits <= std::max(3, inner.hits) && inner.hits >= 3)) return false;
  const Rect& a = outer.mean;
  const Rect& b = inner.mean;
  const double dx = std::rint(a.width * kTolerance);
  const double dy = std::rint(a.height * kTolerance);
  return b.x >= a.x - dx && b.y >= a.y - dy && b.x + b.width <= a.x + a.width + dx &&
         b.y + b.height <= a.y + a.height + dy;
}

}  // namespace

std::vector<Rect> group(std::vector<Rect> hits, int min_neighbors, int rows, int columns) {
  if (min_neighbors > 0) {
    sort_by_place(hits);
    const std::vector<Cluster> clusters = clusters_of(hits, min_neighbors);
    hits.clear();
    for (const Cluster& inner : clusters) {
      const auto hides = [&](const Cluster& outer) { return swallows(outer, inner); };
      if (std::ranges::none_of(clusters, hides)) hits.push_back(inner.mean);
    }
  }
  for (Rect& rect : hits) {
    rect.width = std::min(rect.width, columns - rect.x);
    rect.height = std::min(rect.height, rows - rect.y);
  }
  sort_by_place(hits);
  return hits;
}

}  // namespace faces
