// The processes that share a job, each with a block of every array.
#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "io/array.hpp"
#include "io/file.hpp"

namespace io {

/// Every process makes the same calls in the same order, but for the first three members.
class Team {
 public:
  virtual ~Team() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  virtual Block block_of(const Extents& whole, int rank) const = 0;
  /// What each process gives, by rank.
  virtual std::vector<std::string> gather(std::string_view bytes) = 0;
  /// Each reads its block of the array that begins at `offset`, in C order.
  virtual void read(const std::string& path, std::int64_t offset, const Block& block,
                    std::size_t element_bytes, void* to) = 0;
  /// As `write_file`: `header`, then the array.
  virtual void write(const std::string& path, std::string_view header, const Block& block,
                     std::size_t element_bytes, const void* from) = 0;

  template <class T>
  std::vector<T> from_all(const T& own) {
    std::vector<T> all;
    for (const std::string& bytes : gather({reinterpret_cast<const char*>(&own), sizeof(T)}))
      std::memcpy(&all.emplace_back(), bytes.data(), sizeof(T));
    return all;
  }
};

// In what follows, a null team is a process on its own, whose block is the whole array.

Block own_block(const Team* team, const Extents& whole);

template <class T>
std::vector<T> from_all(Team* team, const T& own) {
  return team != nullptr ? team->from_all(own) : std::vector{own};
}

/// Every process gets the same sum.
template <class T>
T total(Team* team, const T& own) {
  T sum{};
  for (const T& term : from_all(team, own)) sum = sum + term;
  return sum;
}

/// Calls `visit(index in the whole array, index in the block, count)` for each of its rows.
template <class Visit>
void for_each_row(const Block& block, const Visit& visit) {
  const std::size_t row = block.shape.empty() ? 1 : block.shape.back();
  for (std::size_t first = 0; first < block.size(); first += row)
    visit(block.index_in_whole(first), first, row);
}

template <class T>
Array<T> own_block_of(const Team* team, Array<T> whole) {
  if (team == nullptr) return whole;
  auto array = Array<T>::of(own_block(team, whole.shape()));
  for_each_row(array.block(), [&](std::size_t from, std::size_t to, std::size_t count) {
    std::memcpy(array.data() + to, whole.data() + from, count * sizeof(T));
  });
  return array;
}

template <class T>
Array<T> put_together(Team& team, const Array<T>& own) {
  Array<T> whole(own.block().whole);
  const std::vector<std::string> blocks =
      team.gather({reinterpret_cast<const char*>(own.data()), own.values().size_bytes()});
  for (int rank = 0; rank < team.size(); ++rank) {
    for_each_row(team.block_of(whole.shape(), rank), [&](std::size_t to, std::size_t from,
                                                         std::size_t count) {
      std::memcpy(whole.data() + to, &blocks[rank][from * sizeof(T)], count * sizeof(T));
    });
  }
  return whole;
}

/// The first process calls `encode(sink, whole array)`, as `write_file` would.
template <class T, class Encode>
void write_whole(const std::string& path, const Array<T>& own, Team* team, const Encode& encode) {
  if (team == nullptr) return write_file(path, [&](Sink& sink) { encode(sink, own); });
  const Array<T> whole = put_together(*team, own);
  if (team->rank() == 0) write_whole(path, whole, nullptr, encode);
}

}  // namespace io
