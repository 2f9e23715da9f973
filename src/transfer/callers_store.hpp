// The caller's sources and sinks. However a run is cut, each of their chunks passes once a pass,
// and whole: what is needed again, or is not yet complete, waits in pages.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include <headrace/store.hpp>

#include "transfer/block.hpp"
#include "transfer/paged_array.hpp"

namespace headrace::transfer {

/// The axes of an array as the caller numbers them.
struct CallersAxes {
  /// It ends with any axes of the element.
  Shape shape;
  /// Those before, with the batch axis if there is one.
  int count;
  int rank;

  /// Its place among an `Array`'s axes.
  int place_of(int axis) const { return count - axis > rank ? 0 : Array::kAxes - count + axis; }
  Section section_of(const Region& region) const;
  Region region_of(const Section& section) const;
};

class CallersStore : public Store {
 public:
  CallersStore(const detail::StoreData& data, const CallersAxes& axes, std::int64_t element_bytes);

  const detail::StoreData& data() const { return data_; }
  const CallersAxes& axes() const { return axes_; }
  /// Gives it chunks if it has none, so that no element is read after a later one.
  void read_once() { has_blocks_ = true; }
  /// Before it is used. The caller is asked for about `block_bytes` at a time, or for one chunk.
  void open(PagePool& pool, std::int64_t block_bytes);

 protected:
  /// Memory for a section, until this is called again.
  Array buffer_for(const Section& section);
  /// Has the caller fill or take that.
  void exchange(const Section& section, const Array& buffer) const;
  /// Calls `visit` with each block that meets the section. With no chunks, they start at its
  /// corner.
  template <class Visit>
  void for_each_block(const Section& section, const Visit& visit) const {
    if (has_blocks_) return for_each_tile(whole_section(extents_), block_, section, visit);
    for_each_tile(section,
                  grown_tile(kOne, lengths_of(section), count_elements(whole_section(block_))),
                  section, visit);
  }
  /// The place of its first element.
  std::int64_t number_of(const Section& block);

  std::optional<PagedArray> waiting_;
  bool has_blocks_;

 private:
  static constexpr Lengths kOne{1, 1, 1, 1, 1};

  const detail::StoreData& data_;
  CallersAxes axes_;
  Block buffer_;
};

/// Two stores may be one behind our back.
inline bool may_be_one_store(const Array& a, const Array& b) {
  return a.store != nullptr && b.store != nullptr && a.extents == b.extents &&
         a.element_bytes == b.element_bytes;
}

class SourceStore final : public CallersStore {
 public:
  using CallersStore::CallersStore;

  void expect(const Section& section) override { expected_.push_back(section); }
  void read(const Section& section, const Array& to) override;

 private:
  /// Reads a block, and keeps the cells that later reads will need.
  void fetch(const Section& block, const Section& section, const Array& to);

  /// The reads to come, and how many were before them.
  std::deque<Section> expected_;
  std::int64_t reads_ = 0;
  /// By block: the last read that needs it.
  std::map<std::int64_t, std::int64_t> kept_until_;
  /// By the last read that needs them.
  std::map<std::int64_t, std::vector<Section>> cells_;
};

/// It is given each element once.
class SinkStore final : public CallersStore {
 public:
  using CallersStore::CallersStore;

  void write(const Section& section, const Array& from) override;

 private:
  /// By block: its elements that wait.
  std::map<std::int64_t, std::int64_t> arrived_;
};

}  // namespace headrace::transfer
