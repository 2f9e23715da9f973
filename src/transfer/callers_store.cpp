#include "transfer/callers_store.hpp"

#include <span>
#include <utility>

#include "device/cancellation.hpp"
#include "transfer/copy.hpp"

namespace headrace::transfer {

Section CallersAxes::section_of(const Region& region) const {
  Section section;
  section.fill({0, 1});
  for (int axis = 0; axis < count; ++axis)
    section[place_of(axis)] = {region.origin[axis], region.origin[axis] + region.shape[axis]};
  return section;
}

Region CallersAxes::region_of(const Section& section) const {
  std::array<std::int64_t, Shape::kMaxAxes> origin{};
  std::array<std::int64_t, Shape::kMaxAxes> lengths{};
  std::ranges::copy(shape, lengths.begin());
  for (int axis = 0; axis < count; ++axis) {
    origin[axis] = section[place_of(axis)].begin;
    lengths[axis] = section[place_of(axis)].size();
  }
  return {Shape(std::span(origin).first(shape.size())),
          Shape(std::span(lengths).first(shape.size()))};
}

CallersStore::CallersStore(const detail::StoreData& data, const CallersAxes& axes,
                           std::int64_t element_bytes)
    : Store(element_bytes, lengths_of(axes.section_of({{0, 0, 0, 0, 0}, axes.shape}))),
      has_blocks_(data.layout.chunks.size() > 0),
      data_(data),
      axes_(axes) {}

void CallersStore::open(PagePool& pool, std::int64_t block_bytes) {
  Lengths chunk = kOne;
  for (int axis = 0; axis < axes_.count && data_.layout.chunks.size() > 0; ++axis) {
    chunk[axes_.place_of(axis)] =
        std::max<std::int64_t>(std::min(data_.layout.chunks[axis], axes_.shape[axis]), 1);
  }
  block_ = grown_tile(chunk, extents_, block_bytes / element_bytes_);
  waiting_.emplace(pool, element_bytes_, extents_, block_);
}

Array CallersStore::buffer_for(const Section& section) {
  return dense_section(buffer_.at_least(count_elements(section) * element_bytes_), element_bytes_,
                       section);
}

void CallersStore::exchange(const Section& section, const Array& buffer) const {
  if (device::CancellationScope::current().stop_requested()) throw device::Cancelled();
  data_.exchange(axes_.region_of(section), {buffer.data, static_cast<std::size_t>(buffer.bytes())});
}

std::int64_t CallersStore::number_of(const Section& block) {
  return part_within(whole(), whole_section(extents_), block).offset;
}

void SourceStore::read(const Section& section, const Array& to) {
  if (!expected_.empty()) expected_.pop_front();
  for_each_block(section, [&](const Section& block) {
    const auto kept = kept_until_.find(number_of(block));
    if (kept == kept_until_.end()) return fetch(block, section, to);
    const Section part = common_part(block, section);
    waiting_->read(part, part_within(to, section, part));
    if (kept->second == reads_) kept_until_.erase(kept);
  });
  if (const auto ended = cells_.extract(reads_++)) {
    for (const Section& cell : ended.mapped()) waiting_->drop(cell);
  }
}

void SourceStore::fetch(const Section& block, const Section& section, const Array& to) {
  const Section part = common_part(block, section);
  // By read, the latest first.
  std::vector<std::pair<std::int64_t, Section>> later;
  Section needed = part;
  for (std::int64_t ahead = has_blocks_ ? std::ssize(expected_) : 0; ahead > 0; --ahead) {
    const Section met = common_part(block, expected_[ahead - 1]);
    if (std::ranges::any_of(met, &graph::Interval::empty)) continue;
    later.emplace_back(reads_ + ahead, met);
    needed = hull_of(needed, met);
  }
  const Array buffer = buffer_for(needed);
  exchange(needed, buffer);
  Copy(part_within(to, section, part), part_within(buffer, needed, part)).run_here();
  if (later.empty()) return;

  kept_until_[number_of(block)] = later.front().first;
  waiting_->for_each_cell(needed, [&](const Section& cell) {
    const auto last = std::ranges::find_if(later, [&](const auto& read) {
      return count_elements(common_part(cell, read.second)) > 0;
    });
    if (last == later.end()) return;
    const Section held = common_part(cell, needed);
    waiting_->write(held, part_within(buffer, needed, held));
    cells_[last->first].push_back(cell);
  });
}

void SinkStore::write(const Section& section, const Array& from) {
  for_each_block(section, [&](const Section& block) {
    const Section part = common_part(block, section);
    const Array given = part_within(from, section, part);
    const std::int64_t number = number_of(block);
    arrived_[number] += count_elements(part);
    if (arrived_[number] < count_elements(block)) return waiting_->write(part, given);
    arrived_.erase(number);
    const Array buffer = buffer_for(block);
    if (part != block) {
      waiting_->read(block, buffer);
      waiting_->drop(block);
    }
    Copy(part_within(buffer, block, part), given).run_here();
    exchange(block, buffer);
  });
}

}  // namespace headrace::transfer
