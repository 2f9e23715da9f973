#include "emit/accessors.hpp"

#include <algorithm>
#include <map>

namespace headrace::emit {
namespace {

/// A read as the functor knows it, along the axes that were written.
struct WrittenRead {
  explicit WrittenRead(const NodeRead& read)
      : graph(read.unit.graph.unordered ? *read.unit.graph.unordered : read.unit.graph),
        declared(graph.stages[read.node.stage].reads[read.number]),
        source(graph.fields[declared.source]),
        number(read.number) {}

  /// A bit for each cell of the window, in C order, by words of 64. Those with no tap are left out.
  std::map<std::uint64_t, std::uint64_t> tap_words() const {
    std::map<std::uint64_t, std::uint64_t> words;
    for (const auto& tap : declared.taps) {
      std::uint64_t cell = 0;
      for (int axis = 0; axis < kAxes; ++axis) {
        const graph::AxisWindow window = declared.window[axis];
        cell = cell * (window.high - window.low + 1) + (tap[axis] - window.low);
      }
      words[cell / 64] |= std::uint64_t{1} << cell % 64;
    }
    return words;
  }

  /// Names the accessor's first argument.
  Type type(Function& f) const {
    std::string offsets;
    for (const int axis : axes_of(source.rank))
      offsets +=
          fmt::format(", Offsets<{}, {}>", declared.window[axis].low, declared.window[axis].high);
    std::vector<std::string> taps;
    for (const auto& [word, bits] : tap_words())
      taps.push_back(fmt::format("TapWord<{}, {:#x}>", word, bits));
    const char* form = is_whole() && source.rank > 0 ? "whole"
                       : declared.takes_offsets      ? "window"
                                                     : "at";
    return f.unit.alias(
        "Read", fmt::format("Declared<{}, {}, Form::{}, Taps<{}>{}>", f.element(*source.type).name,
                            number, form, fmt::join(taps, ", "), offsets));
  }

  bool is_whole() const { return declared.kind == graph::ReadKind::whole; }

  const graph::Graph& graph;
  const graph::Read& declared;
  const graph::Field& source;
  int number;
};

/// A place in a field.
struct Where {
  int rank;
  Coordinates at;
  Expr extents;
};

class AccessorWriter {
 public:
  AccessorWriter(Function& f, const plan::Node& node, const Calls& calls)
      : f_(f), node_(node), calls_(calls), order_(f.graph.order) {}

  /// The functor's argument for each element.
  Exprs arguments(const NodeRead& read, Exprs fetches) const {
    const graph::ReadKind kind = read.declared.kind;
    if (fetches.empty() && read.from_memory()) fetches = {memory_fetcher(f_, read, calls_)};
    if (fetches.size() == 1) fetches = Exprs(calls_.sites.size(), fetches[0]);
    Exprs all;
    for (int element = 0; element < std::ssize(calls_.sites); ++element) {
      if (kind == graph::ReadKind::step) {
        all.push_back(calls_.step);
      } else if (kind == graph::ReadKind::sink) {
        all.push_back(fetches[element]);
      } else if (kind == graph::ReadKind::position) {
        Where where = own_place(element);
        if (is_reordered(f_.graph.stages[node_.stage].domain)) where = as_written(where);
        all.emplace_back(Type{},
                         fmt::format("Position<{}>{{&{}}}", where.rank, place(where, element)));
      } else {
        all.push_back(accessor(read, fetches[element], element));
      }
    }
    return all;
  }

 private:
  Expr accessor(const NodeRead& read, Expr fetch, int element) const {
    const WrittenRead written(read);
    Where where = read.from_memory() ? source_place(read, element) : own_place(element);
    if (is_reordered(read.declared.source)) {
      fetch = with_written_offsets(fetch, place(where, element));
      where = as_written(where);
    }
    Type type = fmt::format("Accessor<{}, {}>", written.type(f_), fetch.type());
    if (!fetch.type().starts_with("decltype"))
      type = f_.unit.alias(read.declared.pointwise() ? "At" : "Window", type);
    return {{}, fmt::format("{}{{{}, &{}{}}}", type, fetch, place(where, element), watch(written))};
  }

  /// The last member of a window's accessor.
  std::string watch(const WrittenRead& read) const {
    const graph::Read& declared = read.declared;
    if (read.is_whole() || !declared.takes_offsets || read.source.rank == 0) return {};
    Exprs allowed;
    for (const int axis : axes_of(read.source.rank))
      allowed.emplace_back(declared.taps.empty() ? declared.window[axis].low
                                                 : declared.taps[0][axis]);
    const std::string pattern = fmt::format("{}::Watch @{{&{}, {}}}", read.type(f_),
                                            f_.reporter(node_.stage), braced({}, allowed));
    return ", &" + f_.declare("watch", {}, pattern).text();
  }

  Expr place(const Where& where, int element) const {
    Exprs indices(where.at.end() - std::max(where.rank, 1), where.at.end());
    return f_.let("place", braced(fmt::format("Place<{}>", where.rank),
                                  {braced({}, indices), address_of(where.extents),
                                   address_of(f_.reporter(node_.stage)),
                                   f_.let("live", calls_.sites[element].live), element}));
  }
  Where own_place(int element) const {
    return {f_.graph.domain_of(node_.stage).rank, calls_.sites[element].point.at, f_.domain};
  }

  Where source_place(const NodeRead& read, int element) const {
    Coordinates anchors;
    for (const int axis : axes_of(read.rank()))
      anchors[axis] = f_.let(named(axis, "anchor"), anchor(read.declared.map_of(axis), element));
    return {read.rank(), anchors, f_.buffer(read.operand.port).extents()};
  }

  bool is_reordered(graph::FieldId field) const {
    return order_.rank > 0 && f_.graph.unordered->fields[field].rank == order_.rank;
  }

  Where as_written(const Where& where) const {
    Coordinates at = where.at;
    Coordinates extents;
    for (int axis = 0; axis < kAxes; ++axis) extents[axis] = item(kLong, where.extents, axis);
    if (const int channels = order_.channels; channels > 0) {
      const Expr pixel = f_.let("pixel", at[kX] / channels);
      at = {at[kZ], at[kY], pixel, at[kX] - pixel * channels};
      extents = {extents[kZ], extents[kY], extents[kX] / channels, channels};
    }
    Where written{order_.rank, {}, {}};
    Exprs written_extents(kAxes);
    for (int axis = 0; axis < kAxes; ++axis) {
      written.at[order_.axes[axis]] = at[axis];
      written_extents[order_.axes[axis]] = extents[axis];
    }
    written.extents =
        f_.let("written_extents", braced("Coordinates", {braced({}, written_extents)}));
    return written;
  }

  /// Hands a functor's offsets on to `fetch` at `place`, along the kernel's own axes.
  Expr with_written_offsets(const Expr& fetch, const Expr& place) const {
    std::string parameters = "const auto&";
    Coordinates offsets;
    for (const int axis : axes_of(order_.rank)) {
      offsets[axis] = {kInt, 'd' + named(axis)};
      parameters += fmt::format(", auto {}", offsets[axis]);
    }
    offsets = order_.permuted(offsets);
    Exprs given{place};
    given.insert(given.end(), offsets.end() - order_.rank, offsets.end());
    if (order_.channels > 0) {
      given.pop_back();
      given.back() = given.back() * order_.channels;
    }
    const Expr source = f_.declare("source", fetch.type(),
                                   fmt::format("const {} @ = {}", fetch.type(), fetch), false);
    return f_.lambda("reordered", parameters, [&] { return effect({}, source.text(), given); });
  }

  Expr anchor(const graph::AxisMap& map, int element) const {
    const auto index_of = [&](int site) {
      return map.follows == kNone ? Expr(0) : calls_.sites[site].point.at[map.follows];
    };
    if (map.variable != kNone) {
      const Expr held = f_.value("IndexMap", f_.unit.arguments.map_offset(map.variable));
      return call(kLong, "mapped", {held, index_of(element)});
    }
    const auto [scale, offset, divisor] = map.constant;
    if (map.constant == graph::IndexMap{}) return index_of(element);
    // A vectoriser has to see that consecutive runs read consecutive elements.
    if (!f_.on_gpu() && calls_.form_run && map.follows == kX && divisor > 1 &&
        divisor == std::ssize(calls_.sites))
      return index_of(0) / divisor * scale + map.constant.anchor(element);
    // From one anchor, NVRTC sees which calls of an inlined stage neighbours share.
    if (f_.on_gpu() && calls_.form_run && map.follows == kX && divisor == 1 && f_.group.inlines() &&
        f_.group.finer.empty())
      return f_.let("anchor_x", cast(kLong, index_of(0)) * scale + offset) + element * scale;
    return floor_div(cast(kLong, index_of(element)) * scale + offset, divisor);
  }

  Function& f_;
  const plan::Node& node_;
  const Calls& calls_;
  const graph::AxisOrder& order_;
};

}  // namespace

Exprs accessors(Function& f, const NodeRead& read, const Calls& calls, Exprs fetches) {
  f.unit.module.most_taps = std::max(f.unit.module.most_taps, read.declared.tap_count());
  return AccessorWriter(f, read.node, calls).arguments(read, std::move(fetches));
}

}  // namespace headrace::emit
