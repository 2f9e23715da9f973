// The candidate step of flux-modes: a bit for each pair of columns, and the pairs of the set bits.
#include <atomic>
#include <deque>
#include <random>
#include <stdexcept>

#include <fmt/core.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>
#include <headrace/hybrid_pipeline.hpp>

#include "flux_pairs/pair_bits.hpp"
#include "turns.hpp"

namespace bench {
namespace {

using Word = std::uint64_t;
using Pairs = std::vector<flux::Pair>;

constexpr std::int64_t kWords = flux::kShortWords;
constexpr std::int64_t kLefts = 100'000;
constexpr std::int64_t kGroups = 1563;  // of 64 columns: 10¹⁰ pairs
constexpr std::int64_t kGroupWords = flux::kGroup * kWords;
/// A quarter of a column's bits are set, and about one pair in 10⁴ passes.
constexpr int kMost = 35;

std::vector<Word> random_columns(std::int64_t count) {
  std::mt19937_64 random(count);
  std::vector<Word> words(count * kWords);
  for (Word& word : words) {
    word = random();
    word &= random();
  }
  return words;
}

struct Candidates {
  Candidates() {
    std::vector<Pairs> groups(kGroups);
    tbb::parallel_for(std::int64_t{0}, kGroups, [&](std::int64_t group) {
      std::vector<Word> bits(kLefts);
      flux::pair_bits(left, std::span(right).subspan(group * kGroupWords, kGroupWords), kWords,
                      kMost, bits);
      flux::append_pairs(bits, kLefts, {0, group * flux::kGroup}, groups[group]);
    });
    for (const Pairs& pairs : groups) expected.insert(expected.end(), pairs.begin(), pairs.end());
  }

  Entrant entrant(std::string name, Role role, std::function<void()> run) {
    return {{std::move(name), role}, std::move(run), [this] {
              if (found != expected) throw std::runtime_error("the pairs differ");
              found.clear();
            }};
  }
  void gather(const Pairs& pairs) { found.insert(found.end(), pairs.begin(), pairs.end()); }

  hr::Uses tables() const {
    return {hr::consults("left", hr::view(left, {kLefts, kWords})),
            hr::consults("most", hr::view(&kMost, {}))};
  }
  hr::Step on_gpu() const { return hr::program_step("bits", program, tables()); }
  hr::Step on_cpu() const {
    const auto shape = [](const hr::Shapes& in) { return hr::Shape(in.at("right")[0], kLefts); };
    const auto body = [this](const hr::Token& token) {
      flux::pair_bits(left, token.span<const Word>("right"), kWords, kMost,
                      token.span<Word>("bits"));
    };
    return hr::host_step("bits", {hr::reads("right"), hr::writes<Word>("bits", shape)}, body,
                         hr::Calls::parallel);
  }

  hr::Steps steps(const hr::Step& bits) {
    const auto list = [](const hr::Token& token) {
      Pairs& pairs = *token.data<Pairs>("pairs");
      flux::append_pairs(token.span<const Word>("bits"), kLefts,
                         {0, token.rows("right").begin * flux::kGroup}, pairs);
    };
    return {
        hr::partition({{"right", hr::view(right, {kGroups, flux::kGroup, kWords})}}), bits,
        hr::host_step("list", {hr::reads("right"), hr::reads("bits"), hr::writes<Pairs>("pairs")},
                      list, hr::Calls::parallel),
        hr::sink("gather", {hr::reads("pairs")},
                 [this](const hr::Token& token) { gather(*token.data<const Pairs>("pairs")); })};
  }

  Entrant ours(std::string name, Role role, const hr::Step& bits,
               const hr::HybridOptions& options = {}) {
    return entrant(std::move(name), role,
                   [line = hr::HybridPipeline(device), all = steps(bits), options] {
                     line.run(all, options);
                   });
  }

  const hr::Device device = hr::Device::cuda();
  const hr::Program program = hr::compile(flux::pair_bits_pipeline(kWords), device);
  const std::vector<Word> left = random_columns(kLefts);
  const std::vector<Word> right = random_columns(kGroups * flux::kGroup);
  Pairs expected;
  Pairs found;
};

Candidates& candidates() {
  static Candidates problem;
  return problem;
}

/// A ring of streams, each with its buffers. One thread feeds and polls them, and hands the bits
/// that have arrived to oneTBB.
class ByHand {
 public:
  ByHand(Candidates& problem, std::int64_t groups)
      : problem_(problem),
        groups_(groups),
        left_(problem.device, problem.left.size()),
        right_(problem.device, problem.right.size()),
        most_(problem.device, 1) {
    most_.copy_from({&kMost, 1});
    for (int lane = 0; lane < tbb::this_task_arena::max_concurrency() + 6; ++lane)
      lanes_.emplace_back(problem.device, groups * kLefts);
  }

  void run() {
    gpu::upload(left_.data(), problem_.left.data(), left_.size() * sizeof(Word));
    gpu::upload(right_.data(), problem_.right.data(), right_.size() * sizeof(Word));
    gpu::drain();
    const std::int64_t chunks = (kGroups + groups_ - 1) / groups_;
    tbb::task_group tasks;
    for (std::int64_t sent = 0, arrived = 0, gathered = 0; gathered < chunks;) {
      if (arrived < sent && lane(arrived).stream.idle()) {
        tasks.run([this, chunk = arrived++] { list(chunk); });
      } else if (sent < chunks && sent - gathered < std::ssize(lanes_)) {
        send(sent++);
      } else if (lane(gathered).listed.exchange(false)) {
        problem_.gather(lane(gathered++).pairs);
      }
    }
    tasks.wait();
  }

 private:
  struct Lane {
    Lane(const hr::Device& device, std::size_t words)
        : bits(device, words), arrived(device, words, hr::Memory::pinned) {}

    gpu::Stream stream;
    hr::Buffer<Word> bits;
    hr::Buffer<Word> arrived;
    Pairs pairs;
    std::atomic<bool> listed = false;
  };

  Lane& lane(std::int64_t chunk) { return lanes_[chunk % lanes_.size()]; }
  std::int64_t groups_in(std::int64_t chunk) const {
    return std::min(groups_, kGroups - chunk * groups_);
  }

  void send(std::int64_t chunk) {
    Lane& own = lane(chunk);
    const std::int64_t groups = groups_in(chunk);
    const Word* right = right_.data() + chunk * groups_ * kGroupWords;
    problem_.program.run_async(static_cast<hr::Stream>(own.stream.handle()),
                               {{"left", hr::view(left_, {kLefts, kWords})},
                                {"right", hr::view(right, {groups, flux::kGroup, kWords})},
                                {"most", hr::view(most_, {})}},
                               {{"bits", hr::view(own.bits.data(), {groups, kLefts})}});
    own.stream.download(own.arrived.data(), own.bits.data(), groups * kLefts * sizeof(Word));
  }

  void list(std::int64_t chunk) {
    Lane& own = lane(chunk);
    own.pairs.clear();
    flux::append_pairs(std::span(own.arrived.data(), groups_in(chunk) * kLefts), kLefts,
                       {0, chunk * groups_ * flux::kGroup}, own.pairs);
    own.listed = true;
  }

  Candidates& problem_;
  std::int64_t groups_;
  hr::Buffer<Word> left_;
  hr::Buffer<Word> right_;
  hr::Buffer<int> most_;
  std::deque<Lane> lanes_;
};

/// The kernel and the download, each alone and in one piece.
void add_floors(Candidates& problem, Timing& timing) {
  const hr::Device& device = problem.device;
  hr::Buffer<Word> left(device, problem.left.size());
  hr::Buffer<Word> right(device, problem.right.size());
  hr::Buffer<int> most(device, 1);
  left.copy_from(problem.left);
  right.copy_from(problem.right);
  most.copy_from({&kMost, 1});
  hr::Buffer<Word> bits(device, kGroups * kLefts);
  const auto kernel = [&] {
    problem.program.run({{"left", hr::view(left, {kLefts, kWords})},
                         {"right", hr::view(right, {kGroups, flux::kGroup, kWords})},
                         {"most", hr::view(most, {})}},
                        {{"bits", hr::view(bits, {kGroups, kLefts})}});
  };
  timing.figures["kernel_ms"] = median_ms(kernel, kBrief);
  constexpr int kPieces = 16;
  hr::Buffer<Word> host(device, bits.size() / kPieces, hr::Memory::pinned);
  const auto download = [&] {
    for (int piece = 0; piece < kPieces; ++piece)
      gpu::download(host.data(), bits.data() + piece * host.size(), host.size() * sizeof(Word));
  };
  timing.figures["download_ms"] = median_ms(download, kBrief);
}

Measurement against_streams(const Settings& /*settings*/) {
  Candidates& problem = candidates();
  std::vector<Entrant> entrants{problem.ours("pipeline", Role::default_plan, problem.on_gpu())};
  for (const std::int64_t groups : {3, 5, 10, 20}) {
    const std::size_t bytes = groups * (kLefts + kGroupWords) * sizeof(Word) + sizeof(Pairs);
    const std::string size = fmt::format("{:.1f} MB", 1e-6 * static_cast<double>(bytes));
    entrants.push_back(
        problem.entrant("by hand in " + size, Role::baseline,
                        [hand = std::make_shared<ByHand>(problem, groups)] { hand->run(); }));
    entrants.push_back(problem.ours("pipeline in " + size, Role::comparison, problem.on_gpu(),
                                    {.partition_limit = bytes}));
  }
  std::vector<Timing> timings = time_in_turn(entrants, 7);
  add_floors(problem, timings.front());
  timings.front().figures["pairs"] = static_cast<double>(problem.expected.size());
  return {problem.device.model(), timings};
}

Measurement shared_against_alone(const Settings& /*settings*/) {
  Candidates& problem = candidates();
  std::vector<Timing> timings =
      time_in_turn({problem.ours("GPU alone", Role::baseline, problem.on_gpu()),
                    problem.ours("shared", Role::default_plan,
                                 hr::shared_step(problem.on_cpu(), problem.on_gpu()))},
                   11);
  timings.push_back(
      time_in_turn({problem.ours("CPU alone", Role::baseline, problem.on_cpu())}, 1)[0]);
  return {problem.device.model(), timings};
}

}  // namespace

std::vector<Row> candidates_rows() {
  return {{"hybrid/candidates", against_streams}, {"shared/candidates", shared_against_alone}};
}

}  // namespace bench
