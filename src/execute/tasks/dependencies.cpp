#include "execute/tasks/dependencies.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>

#include "plan/port_region.hpp"

namespace headrace::execute {
namespace {

using graph::FieldId;
using graph::Interval;
using graph::kAxes;
using graph::kNone;

/// Past this many edges a task, two groups wait for each other's joins instead.
constexpr std::int64_t kMostEdgesOfTask = 32;

/// A member's use of some memory.
struct Access {
  int member;
  int port;
  bool writes;
  /// It reads what the round before wrote, in the other buffer of a carry's two.
  bool lags;
};

/// A task of the writer and one of the other member, by their numbers in their grids.
using Overlaps = std::vector<std::pair<unsigned, unsigned>>;

/// Of `pieces`, which follow each other from 0 to `extent`, those that `region` meets. It may wrap.
std::vector<unsigned> pieces_met(std::span<const Interval> pieces, Interval region,
                                 std::int64_t extent) {
  std::vector<unsigned> met;
  if (region.empty()) return met;
  const std::int64_t begin = region.begin - graph::floor_div(region.begin, extent) * extent;
  const std::int64_t end = begin + std::min(region.size(), extent);
  for (const Interval part : {Interval{0, end - extent}, Interval{begin, end}}) {
    auto piece = std::ranges::upper_bound(pieces, part.begin, {}, &Interval::end);
    for (; piece != pieces.end() && piece->begin < part.end; ++piece)
      met.push_back(static_cast<unsigned>(piece - pieces.begin()));
  }
  met.erase(std::unique(met.begin(), met.end()), met.end());
  return met;
}

class DependencyFinder {
 public:
  DependencyFinder(const graph::Graph& graph, const plan::Schedule& schedule,
                   const graph::Sizes& sizes, TaskGraph& tasks)
      : graph_(graph),
        schedule_(schedule),
        sizes_(sizes),
        tasks_(tasks),
        joins_(tasks.members.size()) {}

  void find() {
    for (const auto& [field, accesses] : accesses_by_memory()) {
      for (const Access& writer : accesses) {
        for (const Access& other : accesses) {
          if (writer.writes && (!other.writes || other.member > writer.member))
            order(writer, other);
        }
      }
    }
    for (unsigned node = 0; node < tasks_.task_nodes; ++node) link(node, node, false);
    list_edges();
  }

 private:
  const plan::Group& group_of(int member) const {
    return schedule_.groups[tasks_.members[member].group].group;
  }

  /// The two buffers of a carry count as one, under the name of its result.
  std::map<FieldId, std::vector<Access>> accesses_by_memory() const {
    std::map<FieldId, const graph::Carry*> carry_of;
    for (const PartPhase& phase : tasks_.phases) {
      if (phase.loop == kNone) continue;
      for (const graph::Carry& carry : graph_.loops[phase.loop].carries)
        carry_of[carry.current] = carry_of[carry.next] = &carry;
    }
    std::map<FieldId, std::vector<Access>> accesses;
    for (int member = 0; member < std::ssize(tasks_.members); ++member) {
      if (tasks_.members[member].grid.size() == 0) continue;
      for (int port = 0; port < std::ssize(group_of(member).ports); ++port) {
        const auto [field, role] = group_of(member).ports[port];
        if ((role != plan::Role::read && role != plan::Role::written) ||
            graph::volume(sizes_.extents[field]) == 0)
          continue;
        const graph::Carry* carry = carry_of.contains(field) ? carry_of[field] : nullptr;
        const bool lags = carry != nullptr && field == carry->current;
        accesses[carry != nullptr ? carry->result : field].push_back(
            {member, port, role == plan::Role::written, lags});
        if (lags) accesses[carry->initial].push_back({member, port, false, false});
      }
    }
    return accesses;
  }

  graph::Box region(const Access& access, const graph::Box& box) const {
    return plan::touched_region(graph_, group_of(access.member), access.port, box, sizes_);
  }

  /// Nothing if joins serve better.
  std::optional<Overlaps> overlaps(const Access& writer, const Access& other) const {
    const TaskGrid& written = tasks_.members[writer.member].grid;
    const TaskGrid& touched = tasks_.members[other.member].grid;
    const std::int64_t all = written.size() * touched.size();
    Overlaps pairs;
    if (group_of(writer.member).collector.stage != kNone ||
        group_of(other.member).collector.stage != kNone) {
      if (all > kMostEdgesOfTask) return std::nullopt;
      for (unsigned pair = 0; pair < all; ++pair)
        pairs.emplace_back(pair % written.size(), pair / written.size());
      return pairs;
    }
    graph::PerAxis<std::vector<Interval>> pieces;
    for (int axis = 0; axis < kAxes; ++axis) {
      graph::Box box = written.box(0);
      for (const Interval cut : written.cuts[axis]) {
        box[axis] = cut;
        pieces[axis].push_back(region(writer, box)[axis]);
      }
    }
    const graph::Extents& extents =
        sizes_.extents[group_of(writer.member).ports[writer.port].field];
    for (unsigned task = 0; task < touched.size(); ++task) {
      const graph::Box box = region(other, touched.box(task));
      std::vector<unsigned> met{0};
      for (int axis = 0; axis < kAxes; ++axis) {
        const std::vector<unsigned> along = pieces_met(pieces[axis], box[axis], extents[axis]);
        for (const unsigned outer : std::exchange(met, {})) {
          for (const unsigned piece : along) met.push_back(outer * pieces[axis].size() + piece);
        }
      }
      for (const unsigned producer : met) pairs.emplace_back(producer, task);
      if (std::ssize(pairs) > kMostEdgesOfTask * (written.size() + touched.size()))
        return std::nullopt;
    }
    if (std::ssize(pairs) == all && all > kMostEdgesOfTask) return std::nullopt;
    return pairs;
  }

  // Each waits for the other: the later for the earlier's turn, and the earlier, before it uses the
  // memory again, for the later's. That also keeps either from running far ahead.
  void order(const Access& writer, const Access& other) {
    const Member& first = tasks_.members[writer.member];
    const Member& second = tasks_.members[other.member];
    const bool same_phase = first.phase == second.phase;
    const bool abreast = same_phase && other.lags;
    const bool writer_leads = !abreast && writer.member < other.member;
    const bool other_leads = !abreast && other.member < writer.member;
    if (const auto pairs = overlaps(writer, other)) {
      for (const auto& [one, two] : *pairs) {
        link(first.first_node + one, second.first_node + two, writer_leads);
        link(second.first_node + two, first.first_node + one, other_leads);
      }
      return;
    }
    link_all(writer.member, other.member, writer_leads);
    link_all(other.member, writer.member, other_leads);
    if (!abreast) return;
    // A join counts one round at a time.
    link_all(writer.member, writer.member, false);
    link_all(other.member, other.member, false);
  }

  /// Whether a node of one phase ever comes back to wait for an earlier turn in another.
  bool looks_back(unsigned phase, unsigned other) const {
    return sizes_.frames > tasks_.slots || (phase == other && tasks_.phases[phase].loop != kNone);
  }

  void link(std::int64_t from, std::int64_t to, bool forward) {
    if (forward || looks_back(tasks_.nodes[to].phase, tasks_.nodes[from].phase))
      links_.push_back({static_cast<unsigned>(to), static_cast<unsigned>(from), !forward});
  }

  void link_all(int from, int to, bool forward) {
    const Member& producer = tasks_.members[from];
    const Member& consumer = tasks_.members[to];
    if (!forward && !looks_back(consumer.phase, producer.phase)) return;
    if (joins_[from] == 0) {
      joins_[from] = static_cast<unsigned>(tasks_.nodes.size());
      kernels::TaskNode& join = tasks_.nodes.emplace_back();
      join.member = from;
      join.phase = producer.phase;
    }
    for (kernels::TaskNode& node :
         std::span(tasks_.nodes).subspan(producer.first_node, producer.grid.size())) {
      node.join = joins_[from];
      node.joined = static_cast<unsigned>(producer.grid.size());
      if (producer.phase == consumer.phase) node.joins_every_round = 1;
    }
    for (std::int64_t task = 0; task < consumer.grid.size(); ++task)
      link(joins_[from], consumer.first_node + task, forward);
  }

  void list_edges() {
    // Of two links between the same nodes, the forward one implies the other.
    std::ranges::sort(links_);
    const auto repeated = std::ranges::unique(
        links_, [](const Link& a, const Link& b) { return a.to == b.to && a.from == b.from; });
    links_.erase(repeated.begin(), repeated.end());

    std::vector<kernels::TaskNode>& nodes = tasks_.nodes;
    for (const Link& link : links_) {
      ++nodes[link.to].first_feed;
      ++nodes[link.from].end_feed;
    }
    unsigned edges = 0;
    std::vector<unsigned> next_need;
    for (kernels::TaskNode& node : nodes) {
      next_need.push_back(node.first_need = edges);
      node.first_feed += edges;
      edges = node.first_feed + std::exchange(node.end_feed, node.first_feed);
    }
    tasks_.edges.resize(edges);
    for (const auto& [to, from, back] : links_) {
      tasks_.edges[next_need[to]++] = kernels::TaskEdge::to(from, nodes[from].phase, !back);
      tasks_.edges[nodes[from].end_feed++] = kernels::TaskEdge::to(to, nodes[to].phase, !back);
      ++nodes[to].needs[nodes[from].phase != nodes[to].phase ? 1 : 0][back ? 0 : 1];
    }
  }

  struct Link {
    unsigned to;
    unsigned from;
    bool back;
    auto operator<=>(const Link&) const = default;
  };

  const graph::Graph& graph_;
  const plan::Schedule& schedule_;
  const graph::Sizes& sizes_;
  TaskGraph& tasks_;
  /// By member; 0 until it needs one.
  std::vector<unsigned> joins_;
  std::vector<Link> links_;
};

}  // namespace

void add_dependencies(const graph::Graph& graph, const plan::Schedule& schedule,
                      const graph::Sizes& sizes, TaskGraph& tasks) {
  DependencyFinder(graph, schedule, sizes, tasks).find();
}

}  // namespace headrace::execute
