#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include <headrace/error.hpp>

namespace io {

using Extents = std::vector<std::int64_t>;

constexpr std::int64_t kMaxElements = std::int64_t{1} << 33;

/// Throws if there are no elements, or more than `kMaxElements`.
std::size_t count_elements(const Extents& shape);
/// As "512 x 512".
std::string describe(const Extents& shape);
/// The element at `index` in C order, as "[3, 7]".
std::string describe_index(const Extents& shape, std::size_t index);

/// The part of an array that one of several processes holds. It may be empty.
struct Block {
  Extents whole;
  Extents origin;
  Extents shape;

  static Block all_of(const Extents& whole) { return {whole, Extents(whole.size()), whole}; }
  /// Throws as `count_elements` does, unless it is the empty block of an array that is not.
  std::size_t size() const;
  std::size_t index_in_whole(std::size_t index) const;
  /// As `describe_index`, in the whole array.
  std::string describe_index(std::size_t index) const;
};

/// A dense array in C order. It starts uninitialised, so a header that promises more than its file
/// holds costs no time.
template <class T>
class Array {
 public:
  explicit Array(const Extents& shape) { allocate(Block::all_of(shape)); }
  static Array of(Block block) {
    Array array;
    array.allocate(std::move(block));
    return array;
  }

  const Block& block() const { return block_; }
  const Extents& shape() const { return block_.shape; }
  std::size_t size() const { return size_; }
  T* data() { return values_.get(); }
  const T* data() const { return values_.get(); }
  std::span<T> values() { return {data(), size_}; }
  std::span<const T> values() const { return {data(), size_}; }

 private:
  Array() = default;
  void allocate(Block block) {
    block_ = std::move(block);
    size_ = block_.size();
    values_.reset(new (std::nothrow) T[size_]);
    if (!values_)
      throw headrace::OutOfMemory("not enough memory for an array of " + describe(block_.shape));
  }

  Block block_;
  std::size_t size_ = 0;
  std::unique_ptr<T[]> values_;
};

/// The types that all commands take.
using AnyArray = std::variant<Array<std::uint8_t>, Array<std::uint16_t>, Array<float>>;
/// Those that files hold, but for bools and halves.
using FileArray =
    std::variant<Array<std::uint8_t>, Array<std::uint16_t>, Array<std::uint32_t>,
                 Array<std::uint64_t>, Array<std::int8_t>, Array<std::int16_t>, Array<std::int32_t>,
                 Array<std::int64_t>, Array<float>, Array<double>>;

/// It has a white, and PNG holds it.
template <class T>
constexpr bool kIsPixel = std::is_unsigned_v<T> && sizeof(T) <= 2;

}  // namespace io
