// An array in a pool's pages. Each holds a small box, so any section takes few of them.
#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "transfer/page_pool.hpp"
#include "transfer/store.hpp"

namespace headrace::transfer {

/// It has pages only where it was written. Thread-safe.
class PagedArray final : public Store {
 public:
  /// No cell, which is the box in one page, crosses the border of a `tile`.
  PagedArray(PagePool& pool, std::int64_t element_bytes, const Lengths& extents,
             const Lengths& tile);

  /// Leaves alone what was never written.
  void read(const Section& section, const Array& to) override;
  void write(const Section& section, const Array& from) override;
  /// Gives back the pages of the cells that meet the section.
  void drop(const Section& section);

  /// Calls `visit` with each cell that meets the section.
  template <class Visit>
  void for_each_cell(const Section& section, const Visit& visit) const {
    for_each_tile(whole_section(extents_), tile_, section,
                  [&](const Section& tile) { for_each_tile(tile, block_, section, visit); });
  }

 private:
  PagePool& pool_;
  Lengths tile_;
  std::mutex mutex_;
  /// By the cell's first element.
  std::map<Lengths, PagePool::Page> pages_;
  std::vector<std::byte> buffer_;
};

}  // namespace headrace::transfer
