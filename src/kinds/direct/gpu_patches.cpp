#include "kinds/direct/gpu_patches.hpp"

#include <algorithm>

#include "emit/pointwise.hpp"

namespace headrace::kinds {
namespace {

using namespace emit;

/// Of the elements from a corner, row by row.
struct Patch {
  Point corner;
  int rows;
  int columns;

  Patch scaled(const graph::Extents& by) const {
    return {corner.with(kY, corner.at[kY] * by[kY]).with(kX, corner.at[kX] * by[kX]),
            rows * static_cast<int>(by[kY]), columns * static_cast<int>(by[kX])};
  }
};

class PatchWriter {
 public:
  PatchWriter(Function& f, const Point& first, const Expr& rows_to_next)
      : f_(f),
        own_{first, 1, f.config.width},
        rows_to_next_(rows_to_next),
        access_(usual_access(f).knowing(Known::inside)) {}

  void write() {
    for (const plan::Node& node : f_.group.nodes)
      values_.push_back(node.is_load() ? load_patch(node.port, own_) : compute(node, own_));
    // Last, so that no load has to wait behind a store.
    for (const plan::Finer& finer : f_.group.finer)
      store_patch(finer.port, own_.scaled(finer.scale), kept_.at(finer.port));
    for (std::size_t index = 0; index < values_.size(); ++index) {
      const plan::Node& node = f_.group.nodes[index];
      if (!node.is_load() && node.port != kNone) store_patch(node.port, own_, values_[index]);
    }
  }

 private:
  Expr row_address(int port, const Patch& patch, const Expr& row) {
    return address_at(f_, f_.buffer(port), patch.corner.moved(kY, row), access_);
  }

  Exprs load_patch(int port, const Patch& patch) {
    const Element& element = f_.buffer(port).element;
    Exprs addresses;
    for (int row = 0; row < patch.rows; ++row) addresses.push_back(row_address(port, patch, row));
    Exprs values = load_rows(f_, element, addresses, patch.columns);
    // Patches take so many registers that few warps are there to wait for memory.
    for (int row = 0; f_.rank > 1 && row < patch.rows; ++row)
      prefetch(f_, row_address(port, patch, rows_to_next_ * patch.rows + row),
               element.size() * patch.columns);
    return values;
  }

  void store_patch(int port, const Patch& patch, const Exprs& values) {
    for (int row = 0; row < patch.rows; ++row) {
      const auto first = values.begin() + row * patch.columns;
      store_row(f_, f_.buffer(port).element, row_address(port, patch, row),
                {first, first + patch.columns});
    }
  }

  Exprs compute(const plan::Node& node, const Patch& patch) {
    Calls calls{{}, f_.header("step"), access_};
    for (int cell = 0; cell < patch.rows * patch.columns; ++cell)
      calls.sites.push_back(
          {patch.corner.moved(kY, cell / patch.columns).moved(kX, cell % patch.columns)});
    return evaluate(f_, node, calls, [&](const NodeRead& read) -> Exprs {
      if (read.from_node()) return own_values(values_[read.operand.node]);
      if (const auto window = plan::tiling_of(f_.graph, node.stage, read.declared))
        return tiling_fetchers(read, patch, *window);
      const auto table = std::ranges::find(f_.layout.tables, read.operand.port, &plan::Table::port);
      if (table == f_.layout.tables.end() || !read.whole() || read.window(kX).edge != Edge::clamp)
        return {};
      const Element& element = f_.buffer(table->port).element;
      return {f_.lambda("look_up", "const Place<1>& /*site*/, auto index", [&] {
        const Expr entry(
            kInt, fmt::format("clamped<decltype(index)>(index, 0, {})", f_.config.table - 1));
        return load_scratch(element,
                            Expr(kAddress, "scratch") + entry * element.size() + table->offset);
      })};
    });
  }

  /// For a read whose windows cover its source side by side.
  Exprs tiling_fetchers(const NodeRead& read, const Patch& patch, const graph::Extents& window) {
    const int port = read.operand.port;
    const Patch source = patch.scaled(window);
    Exprs values;
    if (read.producer() == nullptr) {
      values = load_patch(port, source);
    } else {
      const Expr domain = std::exchange(f_.domain, f_.buffer(port).extents());
      values = compute(*read.producer(), source);
      f_.domain = domain;
      const auto finer = std::ranges::find(f_.group.finer, port, &plan::Finer::port);
      if (finer != f_.group.finer.end() && finer->scale[kY] == source.rows &&
          finer->scale[kX] * own_.columns == source.columns)
        kept_[port] = values;
    }
    const Element element = f_.buffer(port).element;
    const Expr cells = f_.array("cells", element.name, values);
    Exprs fetchers(patch.rows * patch.columns);
    for (int cell = 0; cell < std::ssize(fetchers); ++cell) {
      const int centre =
          cell / patch.columns * window[kY] * source.columns + cell % patch.columns * window[kX];
      fetchers[cell] =
          cells_about(cells, element, f_.rank, {1, 1, source.rows, source.columns}, centre);
    }
    return fetchers;
  }

  Function& f_;
  Patch own_;
  Expr rows_to_next_;
  Access access_;
  std::vector<Exprs> values_;
  std::map<int, Exprs> kept_;
};

}  // namespace

Expr tables_fit(const Function& f) {
  Expr fit = true;
  for (const plan::Table& table : f.layout.tables)
    fit = fit && f.buffer(table.port).extent(kX) <= f.config.table;
  return fit;
}

// Each table repeats its last element up to its entries. Indices are then clamped to a constant,
// which costs nothing where their type is too narrow to pass it.
void fill_tables(Function& f, const Expr& frame) {
  f.rolled_loop("entry", thread_index(), f.config.table, f.threads, [&](const Expr& entry) {
    for (const auto& [port, bytes, offset] : f.layout.tables) {
      const Buffer& buffer = f.buffer(port);
      const Expr value =
          load(buffer.element, buffer.frame(frame) + lesser(entry, buffer.extent(kX) - 1) * bytes);
      f.run("reinterpret_cast<{}*>(scratch + {})[{}] = {}", value.type(), offset, entry, value);
    }
  });
}

void compute_patches(Function& f, const Point& first, const Expr& rows_to_next) {
  PatchWriter(f, first, rows_to_next).write();
}

}  // namespace headrace::kinds
