#pragma once

#include <cstddef>
#include <iterator>
#include <type_traits>

#include <headrace/detail/type.hpp>
#include <headrace/shape.hpp>

namespace headrace {

namespace detail {

struct StoreData;

struct ViewData {
  void* data;
  const Type* type;
  Shape extents;
  Shape strides;
  bool writable;
  /// In place of `data`, for a `Source` or a `Sink`.
  const StoreData* store = nullptr;
};

Shape dense_strides(const Shape& extents, std::size_t element_size);
void require_elements(const Shape& extents, std::size_t available);

}  // namespace detail

/// An array in host or GPU memory that someone else owns. Make one with `view`.
class View {
 public:
  explicit View(const detail::ViewData& data) : data_(data) {}

  const Shape& shape() const { return data_.extents; }

 private:
  friend const detail::ViewData& internals(const View& view) { return view.data_; }
  detail::ViewData data_;
};

/// `first` is the element at index 0; `byte_strides` may have any sign.
template <class T>
View view(T* first, const Shape& extents, const Shape& byte_strides) {
  using Element = std::remove_const_t<T>;
  return View({const_cast<Element*>(first), &detail::type_of<Element>(), extents, byte_strides,
               !std::is_const_v<T>});
}

/// A dense array in C order.
template <class Pointer>
requires std::is_pointer_v<Pointer> View view(const Pointer& first, const Shape& extents) {
  return view(first, extents, detail::dense_strides(extents, sizeof(*first)));
}

/// All of a vector, span, array or `Buffer`, whose size must match `extents`.
template <class Container>
requires requires(Container& container) { std::size(container); }
View view(Container&& container, const Shape& extents) {
  detail::require_elements(extents, std::size(container));
  return view(std::data(container), extents);
}

}  // namespace headrace
