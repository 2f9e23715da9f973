#include "transfer/store.hpp"

#include "device/interruption.hpp"
#include "device/status.hpp"
#include "graph/fail.hpp"
#include "transfer/block.hpp"

namespace headrace::transfer {

Lengths lengths_of(const Section& section) {
  Lengths lengths{};
  for (int axis = 0; axis < Array::kAxes; ++axis)
    lengths[axis] = std::max<std::int64_t>(section[axis].size(), 0);
  return lengths;
}

std::int64_t count_elements(const Section& section) {
  return Array{nullptr, 1, lengths_of(section)}.bytes();
}

Section whole_section(const Lengths& lengths) {
  Section section;
  for (int axis = 0; axis < Array::kAxes; ++axis) section[axis] = {0, lengths[axis]};
  return section;
}

Section with_frames(graph::Interval frames, const graph::Box& box) {
  return {frames, box[0], box[1], box[2], box[3]};
}

graph::Box box_of(const Section& section) {
  return {section[1], section[2], section[3], section[4]};
}

Section common_part(const Section& a, const Section& b) {
  Section section;
  for (int axis = 0; axis < Array::kAxes; ++axis) section[axis] = intersection(a[axis], b[axis]);
  return section;
}

Section hull_of(const Section& a, const Section& b) {
  Section section;
  for (int axis = 0; axis < Array::kAxes; ++axis) section[axis] = hull(a[axis], b[axis]);
  return section;
}

Array dense_section(std::byte* data, std::int64_t element_bytes, const Section& section) {
  return dense_like({nullptr, element_bytes, lengths_of(section)}, data);
}

Array part_within(Array array, const Section& held, const Section& part) {
  for (int axis = 0; axis < Array::kAxes; ++axis) {
    const std::int64_t first = held[axis].begin;
    array = array.slice(axis, {part[axis].begin - first, part[axis].end - first});
  }
  return array;
}

Lengths grown_tile(Lengths unit, const Lengths& extents, std::int64_t most) {
  for (int axis = Array::kAxes - 1; axis >= 0; --axis) {
    const std::int64_t times =
        std::max<std::int64_t>(most / count_elements(whole_section(unit)), 1);
    unit[axis] = std::min(unit[axis] * times, std::max<std::int64_t>(extents[axis], 1));
  }
  return unit;
}

Array Store::whole() {
  Array array = dense_section(nullptr, element_bytes_, whole_section(extents_));
  array.store = this;
  return array;
}

Section Store::section_of(const Array& part) const {
  Section section;
  std::int64_t place = part.offset / element_bytes_;
  for (int axis = Array::kAxes - 1; axis >= 0; place /= extents_[axis--])
    section[axis] = {place % extents_[axis], place % extents_[axis] + part.extents[axis]};
  return section;
}

void Store::read(const Section& /*section*/, const Array& /*to*/) {
  fail<InternalError>("a sink is read");
}

void Store::write(const Section& /*section*/, const Array& /*from*/) {
  fail<InternalError>("a source is written");
}

void copy_stored(const Array& to, const Array& from) {
  if (to.store == nullptr) return from.store->read(from.store->section_of(from), to);
  const Section target = to.store->section_of(to);
  if (from.store == nullptr) return to.store->write(target, from);

  // The caller's store has the larger blocks, and minds how it is cut.
  const auto size_of_block = [](const Array& array) {
    return count_elements(whole_section(array.store->block()));
  };
  const Array& leader = size_of_block(to) > size_of_block(from) ? to : from;
  const Section all = leader.store->section_of(leader);
  Block buffer;
  std::int64_t done = 0;
  for_each_tile(whole_section(leader.store->whole().extents), leader.store->block(), all,
                [&](const Section& block) {
                  const Section part = common_part(block, all);
                  const std::int64_t count = count_elements(part);
                  const device::Status::Share share(done, count, count_elements(all));
                  done += count;
                  device::Interruption::check();
                  const Array dense = dense_section(buffer.at_least(count * to.element_bytes),
                                                    to.element_bytes, part);
                  copy_stored(dense, part_within(from, all, part));
                  copy_stored(part_within(to, all, part), dense);
                });
}

}  // namespace headrace::transfer
