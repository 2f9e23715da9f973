#include "faces/stream.hpp"

#include <algorithm>
#include <utility>

#include "faces/group.hpp"

namespace faces {

namespace hr = headrace;

namespace {

/// A stream cannot run a frame again, so each level has room for far more hits than a crowd gives.
constexpr std::int64_t kPixelsForAHit = 512;
constexpr std::int64_t kLeastStreamHits = 2048;

template <class T>
hr::Use consulting(const char* name, const std::vector<T>& table) {
  return hr::consults(name, hr::view(table, {table.size()}));
}

}  // namespace

hr::Steps stream_steps(const std::string& image, const Cascade& cascade, const Search& search,
                       int min_neighbors, const hr::Device& device, const hr::Options& options) {
  std::vector<std::string> lists(levels_of(cascade, search).size());
  hr::Uses uses{hr::writes<std::vector<Rect>>("faces")};
  for (std::size_t level = 0; level < lists.size(); ++level) {
    uses.push_back(hr::reads(lists[level] = hits_name(level)));
  }
  const auto gather = [lists, search, min_neighbors](const hr::Token& frame) {
    auto& hits = *frame.data<std::vector<Rect>>("faces");
    hits.clear();
    for (const std::string& list : lists) {
      const auto rects = frame.span<const Rect>(list);
      hits.insert(hits.end(), rects.begin(), std::ranges::find(rects, 0, &Rect::width));
    }
    hits = group(std::move(hits), min_neighbors, search.rows, search.columns);
  };
  const std::int64_t capacity =
      std::max(kLeastStreamHits, std::int64_t{search.rows} * search.columns / kPixelsForAHit);
  hr::Steps steps;
  for (const Pass& pass : passes_of(cascade, search)) {
    steps.push_back(hr::program_step(
        steps.empty() ? "detect" : "detect from level " + std::to_string(pass.first_level),
        compile_pass(cascade, search, capacity, pass, device, options),
        {hr::reads(image).as("image"), consulting("gates", cascade.gates),
         consulting("weaks", cascade.weaks), consulting("subsets", cascade.subsets)}));
  }
  steps.push_back(hr::host_step("group", uses, gather, hr::Calls::parallel));
  return steps;
}

}  // namespace faces
