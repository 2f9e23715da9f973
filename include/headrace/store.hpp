// Arrays that are not in memory: in a file, a database or a bucket. A run takes them in pieces.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <utility>

#include <headrace/view.hpp>

namespace headrace {

/// A box within an array.
struct Region {
  Shape origin;
  Shape shape;
};

struct StoreLayout {
  Shape shape;
  /// The boxes that are stored together. Each is then asked for, or given, once and whole. Leave
  /// it empty if any box is as cheap as another.
  Shape chunks{};
  /// Such as a path. A run refuses a sink with the name of one of its other stores.
  std::string name{};
};

namespace detail {

struct StoreData {
  StoreLayout layout;
  const Type* type;
  bool writable;
  /// Fills a region's dense elements or, if it is writable, takes them.
  std::function<void(const Region&, std::span<std::byte>)> exchange;

  View view() const {
    return View(
        {nullptr, type, layout.shape, dense_strides(layout.shape, type->size), writable, this});
  }
};

}  // namespace detail

/// An input that `Program::run` takes in place of a `View`. Its function is called by one thread at
/// a time, which may not be the caller's. What that throws ends the run, and reaches the caller.
template <class T>
class Source {
 public:
  /// `read` fills the region's elements, in C order.
  Source(StoreLayout layout, std::function<void(const Region&, std::span<T>)> read)
      : data_{std::move(layout), &detail::type_of<T>(), false,
              [read = std::move(read)](const Region& region, std::span<std::byte> bytes) {
                read(region, {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)});
              }} {}

  operator View() const { return data_.view(); }

 private:
  detail::StoreData data_;
};

/// The same for an output. It is given each element once, perhaps while a source is being read.
template <class T>
class Sink {
 public:
  Sink(StoreLayout layout, std::function<void(const Region&, std::span<const T>)> write)
      : data_{std::move(layout), &detail::type_of<T>(), true,
              [write = std::move(write)](const Region& region, std::span<std::byte> bytes) {
                write(region, {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)});
              }} {}

  operator View() const { return data_.view(); }

 private:
  detail::StoreData data_;
};

}  // namespace headrace
