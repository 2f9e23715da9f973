#include "flux/modes.hpp"

#include <headrace/host_memory.hpp>

#include <algorithm>
#include <array>
#include <mutex>
#include <numeric>
#include <tuple>
#include <utility>

#include <fmt/core.h>
#include <headrace/error.hpp>

#include "flux/elementarity.hpp"
#include "flux/nullspace.hpp"

namespace flux {

namespace hr = headrace;

namespace {

/// Where a column keeps the directions of each reaction.
struct BitLayout {
  explicit BitLayout(const Network& network)
      : reversible(
            static_cast<int>(std::ranges::count(network.reactions, true, &Reaction::backward))) {
    int two_way = 0;
    int one_way = 2 * reversible;
    for (const Reaction& reaction : network.reactions) {
      forward.push_back(reaction.backward ? 2 * two_way++ : one_way++);
    }
    words = std::max(kShortWords, (one_way + 63) / 64);
  }

  int bit(int reaction, int sign) const { return forward[reaction] + (sign < 0 ? 1 : 0); }

  int reversible;
  std::vector<int> forward;
  int words;
};

std::int64_t modes_in_half_of_memory(const Network& network, const BitLayout& layout) {
  // A mode has its fluxes, five copies of its column, its nodes of the tree, and some indices.
  const std::int64_t bytes = 8 * (std::ssize(network.reactions) + 5 * layout.words + 24);
  return static_cast<std::int64_t>(headrace::host_memory_bytes()) / 2 / bytes;
}

/// The elementary modes of the network in which only some reactions count: the others may run
/// either way, and are not in the columns. Each step makes one more count.
class Enumeration {
 public:
  Enumeration(const Network& network, const hr::Device& device, const hr::Options& options,
              const Settings& settings)
      : reactions_(network.reactions),
        layout_(network),
        max_modes_(settings.max_modes.value_or(modes_in_half_of_memory(network, layout_))),
        search_(layout_.words, device, options, settings.rehearse),
        columns_(layout_.words) {
    start(nullspace_of(network));
  }

  int steps_left() const { return static_cast<int>(waiting_.size()); }
  std::int64_t size() const { return columns_.size(); }

  void step(Modes& totals) {
    const int reaction = take_next_reaction();
    const std::vector<Pair> parents = elementary_pairs(reaction, totals);
    std::vector<Fluxes> born;
    born.reserve(parents.size());
    for (const auto [positive, negative] : parents) {
      born.push_back(Fluxes::cancelling(fluxes_[positive], fluxes_[negative], reaction));
    }

    const Columns old_columns = std::exchange(columns_, Columns(layout_.words));
    for (std::int64_t i = 0; Fluxes & mode : std::exchange(fluxes_, {})) {
      const Column column = old_columns[i++];
      const int sign = mode.sign(reaction);
      if (sign < 0 && !reactions_[reaction].backward) continue;
      columns_.push_back(column);
      if (sign != 0) columns_.set_in_last(layout_.bit(reaction, sign));
      fluxes_.push_back(std::move(mode));
    }
    std::vector<std::uint64_t> both(layout_.words);
    for (const auto [positive, negative] : parents) {
      std::ranges::transform(old_columns[positive], old_columns[negative], both.begin(),
                             std::bit_or());
      columns_.push_back(both);
    }
    std::ranges::move(born, std::back_inserter(fluxes_));
    ++steps_done_;
  }

  std::vector<Fluxes> take_sorted() {
    std::vector<Fluxes> sorted;
    sorted.reserve(fluxes_.size());
    for (const std::int64_t i : by_column(all())) sorted.push_back(std::move(fluxes_[i]));
    return sorted;
  }

 private:
  void start(const Nullspace& nullspace) {
    std::map<int, Sparse> basis;
    for (int r = 0; r < std::ssize(reactions_); ++r) {
      for (const auto& [free, entry] : nullspace.fluxes[r]) basis[free].emplace(r, entry);
      if (!std::ranges::binary_search(nullspace.free, r)) waiting_.push_back(r);
    }
    for (const auto& [free, vector] : basis) {
      for (const int sign : {1, -1}) {
        if (sign < 0 && !reactions_[free].backward) continue;
        Sparse directed;
        add_multiple(directed, sign, vector);
        require_room(size() + 1);
        fluxes_.emplace_back(directed, static_cast<int>(reactions_.size()));
        columns_.resize(columns_.size() + 1);
        columns_.set_in_last(layout_.bit(free, sign));
      }
    }
  }

  /// Irreversible reactions come first, as only they remove modes; then the fewest pairs decide.
  int take_next_reaction() {
    std::vector<std::array<std::int64_t, 3>> signs(reactions_.size());
    for (const Fluxes& mode : fluxes_) {
      for (const int r : waiting_) ++signs[r][mode.sign(r) + 1];
    }
    const auto next = std::ranges::min_element(waiting_, {}, [&](int r) {
      return std::tuple(reactions_[r].backward, signs[r][0] * signs[r][2]);
    });
    const int reaction = *next;
    waiting_.erase(next);
    return reaction;
  }

  std::vector<std::int64_t> all() const {
    std::vector<std::int64_t> modes(size());
    std::iota(modes.begin(), modes.end(), 0);
    return modes;
  }

  std::vector<std::int64_t> by_column(std::vector<std::int64_t> modes) const {
    std::ranges::sort(modes, [&](std::int64_t a, std::int64_t b) {
      return std::ranges::lexicographical_compare(columns_[a], columns_[b]);
    });
    return modes;
  }

  /// Sorted, so that neighbouring candidates are alike.
  std::vector<std::int64_t> with_sign(int reaction, int sign) const {
    std::vector<std::int64_t> modes = all();
    std::erase_if(modes, [&](std::int64_t i) { return fluxes_[i].sign(reaction) != sign; });
    return by_column(std::move(modes));
  }

  Columns columns_of(const std::vector<std::int64_t>& modes) const {
    Columns result(layout_.words);
    for (const std::int64_t i : modes) result.push_back(columns_[i]);
    return result;
  }

  /// Each is a mode that runs `reaction` forward and one that runs it backward.
  std::vector<Pair> elementary_pairs(int reaction, Modes& totals) {
    const std::vector<std::int64_t> positive = with_sign(reaction, 1);
    const std::vector<std::int64_t> negative = with_sign(reaction, -1);
    if (positive.empty() || negative.empty()) return {};
    totals.pairs += std::ssize(positive) * std::ssize(negative);
    const std::int64_t kept = size() - (reactions_[reaction].backward ? 0 : std::ssize(negative));

    const ElementarityTest test(columns_, layout_.reversible);
    std::vector<Pair> parents;
    std::mutex mutex;
    // Two adjacent rays of a cone of d dimensions share d - 2 zeros, and d + steps reactions count.
    search_.run(columns_of(positive), columns_of(negative), steps_done_ + 2,
                [&](std::span<Pair> candidates) {
                  for (Pair& pair : candidates) pair = {positive[pair.left], negative[pair.right]};
                  const std::vector<Pair> passed = test.sift(candidates);
                  const std::lock_guard lock(mutex);
                  totals.candidates += std::ssize(candidates);
                  parents.insert(parents.end(), passed.begin(), passed.end());
                  require_room(kept + std::ssize(parents));
                });
    return parents;
  }

  void require_room(std::int64_t modes) const {
    if (modes <= max_modes_) return;
    throw hr::Error(
        fmt::format("the modes pass the limit of {} with {} steps still to go; remove "
                    "reactions, such as exchanges that are not needed",
                    max_modes_, waiting_.size()));
  }

  const std::vector<Reaction>& reactions_;
  BitLayout layout_;
  std::int64_t max_modes_;
  CandidateSearch search_;
  std::vector<int> waiting_;
  int steps_done_ = 0;
  Columns columns_;
  std::vector<Fluxes> fluxes_;
};

}  // namespace

void Modes::expand(std::size_t mode, std::vector<mpz_class>& original) const {
  for (mpz_class& flux : original) flux = 0;
  for (int r = 0; r < std::ssize(compressed.members); ++r) {
    if (fluxes[mode].sign(r) == 0) continue;
    const mpz_class flux = fluxes[mode][r];
    for (const auto& [member, ratio] : compressed.members[r]) {
      original[member] = flux * ratio.get_num();
    }
  }
}

Modes elementary_modes(const Network& network, const hr::Device& device, const hr::Options& options,
                       const Settings& settings) {
  Modes modes{.compressed = compress(network), .fluxes = {}};
  Enumeration enumeration(modes.compressed.network, device, options, settings);
  for (int done = 0, steps = enumeration.steps_left(); done < steps; ++done) {
    if (settings.progress) settings.progress(done, steps, enumeration.size());
    enumeration.step(modes);
  }
  modes.fluxes = enumeration.take_sorted();
  return modes;
}

}  // namespace flux
