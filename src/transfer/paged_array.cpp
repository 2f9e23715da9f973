#include "transfer/paged_array.hpp"

#include "transfer/copy.hpp"

namespace headrace::transfer {
namespace {

Lengths corner_of(const Section& cell) {
  Lengths corner{};
  std::ranges::transform(cell, corner.begin(), &graph::Interval::begin);
  return corner;
}

/// Nearly a cube, but with longer rows, and of one frame unless that leaves room.
Lengths cell_within(const Lengths& tile, std::int64_t most) {
  constexpr Lengths kCostOfLength{std::int64_t{1} << 20, 2, 2, 2, 1};
  Lengths cell{1, 1, 1, 1, 1};
  while (true) {
    int shortest = -1;
    for (int axis = 0; axis < Array::kAxes; ++axis) {
      if (cell[axis] < tile[axis] && (shortest < 0 || cell[axis] * kCostOfLength[axis] <=
                                                          cell[shortest] * kCostOfLength[shortest]))
        shortest = axis;
    }
    if (shortest < 0) return cell;
    const std::int64_t length = cell[shortest];
    const std::int64_t others = count_elements(whole_section(cell)) / length;
    cell[shortest] = std::min({2 * length, tile[shortest], most / others});
    if (cell[shortest] == length) return cell;
  }
}

}  // namespace

PagedArray::PagedArray(PagePool& pool, std::int64_t element_bytes, const Lengths& extents,
                       const Lengths& tile)
    : Store(element_bytes, extents), pool_(pool), tile_(tile) {
  block_ = cell_within(tile, PagePool::kPageBytes / element_bytes);
}

void PagedArray::read(const Section& section, const Array& to) {
  for_each_cell(section, [&](const Section& cell) {
    const std::scoped_lock lock(mutex_);
    const auto found = pages_.find(corner_of(cell));
    if (found == pages_.end()) return;
    const PagePool::Page page = found->second;
    std::byte* const data = page.memory != nullptr ? page.memory : buffer_.data();
    const Section part = common_part(cell, section);
    const Array held = part_within(dense_section(data, element_bytes_, cell), cell, part);
    if (page.memory == nullptr) pool_.load(page, data, held);
    Copy(part_within(to, section, part), held).run_here();
  });
}

void PagedArray::write(const Section& section, const Array& from) {
  for_each_cell(section, [&](const Section& cell) {
    const std::scoped_lock lock(mutex_);
    auto found = pages_.find(corner_of(cell));
    const bool is_new = found == pages_.end();
    if (is_new) found = pages_.emplace(corner_of(cell), pool_.take()).first;
    const PagePool::Page page = found->second;
    if (page.memory == nullptr) buffer_.resize(PagePool::kPageBytes);
    std::byte* const data = page.memory != nullptr ? page.memory : buffer_.data();
    const Section part = common_part(cell, section);
    const Array held = part_within(dense_section(data, element_bytes_, cell), cell, part);
    const bool has_gaps = held.addresses().size() > held.bytes();
    if (page.memory == nullptr && has_gaps && !is_new) pool_.load(page, data, held);
    Copy(held, part_within(from, section, part)).run_here();
    if (page.memory == nullptr) pool_.save(page, data, held);
  });
}

void PagedArray::drop(const Section& section) {
  const std::scoped_lock lock(mutex_);
  for_each_cell(section, [&](const Section& cell) {
    if (const auto entry = pages_.extract(corner_of(cell))) pool_.release(entry.mapped());
  });
}

}  // namespace headrace::transfer
