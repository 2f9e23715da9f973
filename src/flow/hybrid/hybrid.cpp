#include "flow/hybrid/hybrid.hpp"

#include <algorithm>
#include <list>

#include "device/parallel.hpp"
#include "flow/hybrid/device_section.hpp"
#include "flow/hybrid/load_balancer.hpp"
#include "flow/hybrid/token_graph.hpp"
#include "graph/fail.hpp"
#include "graph/region.hpp"

namespace headrace::flow {

/// One run.
class Hybrid::Line {
 public:
  Line(const Wiring& wiring, const HybridOptions& options, device::Backend& backend, Kept& kept)
      : wiring_(wiring),
        layout_(wiring, options),
        backend_(backend),
        kept_(kept),
        failure_(options.stop),
        graph_([this](Parcel& parcel) { return fill(parcel); }) {
    failure_.rethrow_if_happened();
    free_what_passes_limits(options);
    reserve();
    make_parcels();
    connect();
  }

  HybridReport run() {
    const auto host_is_untried = [&](const Node& node) {
      return node.on_host && kept_.paces[node.spec->name].opening_tokens == 0;
    };
    if (layout_.partitioner) {
      layout_.partitioner->start(layout_.grain,
                                 std::ranges::any_of(wiring_.nodes, host_is_untried));
    } else {
      plan_shared_programs(layout_.shapes);
    }
    graph_.run(parcels_);
    sections_.clear();
    failure_.rethrow_if_happened();
    return report();
  }

 private:
  /// The shapes of the tokens whose partitions have these numbers of rows.
  struct Format {
    std::vector<std::int64_t> rows;
    std::vector<Shape> shapes;
    std::int64_t bytes = 0;
  };

  // What an earlier run left may be larger than this one is allowed.
  void free_what_passes_limits(const HybridOptions& options) {
    std::vector<std::int64_t> sizes;
    if (options.memory_limit || options.pinned_limit) {
      sizes = {layout_.tokens * layout_.pinned_bytes, layout_.staging_bytes};
      for (const Section& section : layout_.sections)
        sizes.push_back(layout_.device_bytes(section));
    }
    if (sizes == kept_.limited_sizes) return;
    kept_.limited_sizes = sizes;
    kept_.engines.clear();
    kept_.pinned = {};
  }

  void reserve() {
    const auto host_body = [](const Node& node) {
      return node.on_gpu ? node.on_host.get() : &node;
    };
    std::int64_t ordinary_bytes = layout_.tokens * layout_.ordinary_bytes;
    for (const Node& node : wiring_.nodes) {
      if (const Node* body = host_body(node)) ordinary_bytes += lasting_bytes(*body);
    }
    ordinary_ = kept_.ordinary.at_least(ordinary_bytes);
    pinned_ =
        kept_.pinned.at_least(layout_.tokens * layout_.pinned_bytes, backend_, Memory::pinned);

    std::byte* next = ordinary_ + layout_.tokens * layout_.ordinary_bytes;
    for (const Node& node : wiring_.nodes) {
      host_lasting_.push_back(next);
      if (const Node* body = host_body(node)) {
        fill_lasting(*body, next, nullptr);
        next += lasting_bytes(*body);
      }
    }
    device_lasting_.resize(wiring_.nodes.size());
    for (std::size_t index = 0; index < layout_.sections.size(); ++index) {
      const Section& section = layout_.sections[index];
      if (index == kept_.engines.size()) {
        kept_.engines.emplace_back(
            backend_,
            transfer::Budget{.pinned_bytes = static_cast<std::size_t>(layout_.staging_bytes)});
      }
      next = kept_.engines[index].reserve(layout_.device_bytes(section));
      for (int node = section.begin; node < section.end; ++node) {
        device_lasting_[node] = next;
        next += lasting_bytes(wiring_.nodes[node]);
      }
    }
  }

  void make_parcels() {
    parcels_.resize(layout_.tokens);
    for (int place = 0; place < layout_.tokens; ++place) {
      Parcel& parcel = parcels_[place];
      parcel.rows.assign(wiring_.wires.size(), {0, 0});
      for (std::size_t wire = 0; wire < wiring_.wires.size(); ++wire)
        parcel.on_host.push_back(make_home(parcel, place, wire));
      for (std::size_t index = 0; index < wiring_.nodes.size(); ++index) {
        const Node& node = wiring_.nodes[index];
        parcel.callers.emplace_back(wiring_, node,
                                    (node.on_gpu ? device_lasting_ : host_lasting_)[index]);
        auto& host_caller = parcel.host_callers.emplace_back();
        if (node.on_host) host_caller.emplace(wiring_, *node.on_host, host_lasting_[index]);
      }
    }
  }

  std::byte* make_home(Parcel& parcel, int place, std::size_t wire) const {
    const std::int64_t offset = layout_.offsets[wire];
    switch (layout_.homes[wire]) {
      case Home::ordinary:
        return ordinary_ + place * layout_.ordinary_bytes + offset;
      case Home::pinned:
        return pinned_ + place * layout_.pinned_bytes + offset;
      case Home::objects:
        parcel.objects.push_back(
            wiring_.wires[wire].written->construct(layout_.shapes[wire].elements()));
        return static_cast<std::byte*>(parcel.objects.back().get());
      default:
        return nullptr;
    }
  }

  void connect() {
    std::size_t section = 0;
    for (int index = 1; index < std::ssize(wiring_.nodes);) {
      if (wiring_.nodes[index].on_gpu) {
        connect_section(layout_.sections[section], kept_.engines[section]);
        index = layout_.sections[section++].end;
        continue;
      }
      graph_.add(wiring_.nodes[index].spec->calls, [this, index](Parcel& parcel) {
        failure_.guard([&] { parcel.call_on_host(parcel.callers[index]); });
      });
      ++index;
    }
  }

  void connect_section(const Section& section, transfer::Engine& engine) {
    const int index = section.begin;
    const SectionWork::Setting setting{
        wiring_, section, engine, failure_, device_lasting_[index], layout_.slots};
    std::optional<DeviceSection>& device = sections_.emplace_back();
    const auto submit = [&device](Parcel& parcel) { device->submit(parcel); };
    const Node& node = wiring_.nodes[index];
    if (!node.on_host) {
      device.emplace(setting, layout_, backend_, graph_.add_asynchronous(submit));
      return;
    }

    for (int other = 0; other < index; ++other) {
      if (wiring_.nodes[other].on_host && wiring_.nodes[other].spec->name == node.spec->name)
        fail("two shared steps are named '{}'", node.spec->name);
    }
    LoadBalancer& balancer = balancers_.emplace_back(
        kept_.paces[node.spec->name],
        Sharing::Room{device::worker_threads(), layout_.slots, layout_.tokens});
    const TokenGraph::Stage pass_on =
        graph_.add_asynchronous([&balancer](Parcel& parcel) { balancer.arrive(parcel); });
    balancer.outlets = {pass_on, submit};
    device.emplace(setting, layout_, backend_, [&balancer, pass_on](Parcel& parcel) {
      balancer.finished(parcel);
      pass_on(parcel);
    });
    graph_.add(Calls::parallel, [this, &balancer, index](Parcel& parcel) {
      if (!parcel.for_host) return;
      parcel.since = LoadBalancer::Clock::now();
      failure_.guard([&] { parcel.call_on_host(*parcel.host_callers[index]); });
      balancer.finished(parcel);
    });
  }

  bool fill(Parcel& parcel) {
    bool filled = false;
    if (!ended_) {
      parcel.index = tokens_;
      failure_.guard([&] { filled = layout_.partitioner ? cut(parcel) : produce(parcel); });
    }
    ended_ = !filled;
    if (filled) ++tokens_;
    return filled;
  }

  bool produce(Parcel& parcel) const {
    parcel.shapes = &layout_.shapes;
    parcel.bytes = layout_.token_bytes;
    return parcel.call_on_host(parcel.callers.front());
  }

  // The partition is the first node, so its arrays are the first wires.
  bool cut(Parcel& parcel) {
    const std::vector<UseSpec>& arrays = wiring_.nodes.front().spec->uses;
    const std::span<IndexRange> rows = std::span(parcel.rows).first(arrays.size());
    if (!layout_.partitioner->next(rows)) return false;
    for (std::size_t wire = 0; wire < arrays.size(); ++wire) {
      const detail::ViewData& all = *arrays[wire].contents;
      const std::int64_t row_bytes = detail::dense_strides(all.extents, all.type->size)[0];
      parcel.on_host[wire] = static_cast<std::byte*>(all.data) + rows[wire].begin * row_bytes;
    }
    const Format& format = format_for(rows);
    parcel.shapes = &format.shapes;
    parcel.bytes = format.bytes;
    return true;
  }

  const Format& format_for(std::span<const IndexRange> rows) {
    const auto length = [](IndexRange range) { return range.end - range.begin; };
    for (const Format& format : formats_) {
      if (std::ranges::equal(format.rows, rows, {}, {}, length)) return format;
    }
    Format& format = formats_.emplace_back();
    for (const IndexRange range : rows) format.rows.push_back(length(range));
    format.shapes = wiring_.shapes(format.rows);
    for (std::size_t index = 0; index < wiring_.wires.size(); ++index) {
      const Wire& wire = wiring_.wires[index];
      const Shape& shape = format.shapes[index];
      if (shape.elements() > layout_.shapes[index].elements()) {
        fail("step '{}' gives '{}' the shape {}, though larger inputs gave only {}",
             wiring_.nodes[wire.writer].spec->name, wire.name(), graph::to_string(shape),
             graph::to_string(layout_.shapes[index]));
      }
      format.bytes += wire.bytes(shape);
    }
    plan_shared_programs(format.shapes);
    return format;
  }

  // Or the time to plan and compile would be measured as that of a token.
  void plan_shared_programs(std::span<const Shape> shapes) const {
    for (const Node& node : wiring_.nodes) {
      if (!node.on_host) continue;
      for (const Node* body : {&node, static_cast<const Node*>(node.on_host.get())}) {
        if (const auto& program = body->spec->program)
          program->plan(input_shapes(*body, wiring_.wires, shapes), body->spec->arguments);
      }
    }
  }

  HybridReport report() const {
    HybridReport report{.tokens = tokens_, .tokens_in_flight = layout_.tokens};
    for (const LoadBalancer& balancer : balancers_) {
      report.shared_on_host += balancer.dealt[static_cast<int>(Side::host)];
      report.shared_on_device += balancer.dealt[static_cast<int>(Side::gpu)];
    }
    report.partition_bytes = layout_.token_bytes;
    report.pinned_bytes = layout_.tokens * layout_.pinned_bytes;
    for (const Section& section : layout_.sections)
      report.device_bytes += layout_.device_bytes(section);
    return report;
  }

  const Wiring& wiring_;
  Layout layout_;
  device::Backend& backend_;
  Kept& kept_;
  Failure failure_;

  std::byte* ordinary_ = nullptr;
  std::byte* pinned_ = nullptr;
  /// By node.
  std::vector<std::byte*> host_lasting_;
  std::vector<std::byte*> device_lasting_;
  std::vector<Parcel> parcels_;
  std::list<Format> formats_;
  std::int64_t tokens_ = 0;
  bool ended_ = false;

  TokenGraph graph_;
  std::list<LoadBalancer> balancers_;
  // Last, so that their threads have left the graph before it goes.
  std::list<std::optional<DeviceSection>> sections_;
};

HybridReport Hybrid::run(const Steps& steps, const HybridOptions& options) {
  const Wiring wiring(steps, *backend_);
  wiring.require_line();
  std::unique_ptr<Kept> kept = shelf_.take();
  const HybridReport report = Line(wiring, options, *backend_, *kept).run();
  shelf_.put_back(std::move(kept));
  return report;
}

}  // namespace headrace::flow
