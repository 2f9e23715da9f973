// A store around an array in host memory, which counts what passes.
#pragma once

#include <algorithm>
#include <cstring>
#include <map>
#include <vector>

#include <headrace/store.hpp>

namespace headrace::test {

class CountingStore {
 public:
  using Index = std::vector<std::int64_t>;

  CountingStore(const View& memory, const Shape& chunks, bool is_sink)
      : memory_(internals(memory)),
        data_{{memory.shape(), chunks},
              memory_.type,
              is_sink,
              [this](const Region& region, std::span<std::byte> bytes) { pass(region, bytes); }} {}
  CountingStore(const CountingStore&) = delete;
  CountingStore& operator=(const CountingStore&) = delete;

  View view() const { return data_.view(); }
  std::int64_t elements() const { return elements_; }
  /// Of all chunks, the most calls that have touched one.
  int most_visits() const {
    int most = 0;
    for (const auto& [chunk, visits] : visits_) most = std::max(most, visits.first);
    return most;
  }

 private:
  void pass(const Region& region, std::span<std::byte> bytes) {
    const std::size_t size = memory_.type->size;
    const Shape& chunks = data_.layout.chunks;
    ++calls_;
    Index chunk(chunks.size());
    for (std::int64_t element = 0; element < region.shape.elements(); ++element, ++elements_) {
      auto* place = static_cast<std::byte*>(memory_.data);
      std::int64_t rest = element;
      for (std::size_t axis = region.shape.size(); axis-- > 0; rest /= region.shape[axis]) {
        const std::int64_t index = region.origin[axis] + rest % region.shape[axis];
        place += index * memory_.strides[axis];
        if (!chunk.empty()) chunk[axis] = index / chunks[axis];
      }
      std::byte* dense = &bytes[element * size];
      std::memcpy(data_.writable ? place : dense, data_.writable ? dense : place, size);
      auto& [count, last_call] = visits_[chunk];
      count += std::exchange(last_call, calls_) == calls_ ? 0 : 1;
    }
  }

  detail::ViewData memory_;
  detail::StoreData data_;
  int calls_ = 0;
  std::int64_t elements_ = 0;
  std::map<Index, std::pair<int, int>> visits_;
};

}  // namespace headrace::test
