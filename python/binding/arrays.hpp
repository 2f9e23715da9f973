// Arrays that cross to and from Python without a copy.
#pragma once

#include <nanobind/ndarray.h>

#include <optional>
#include <string>

#include <headrace/store.hpp>

#include "binding.hpp"

namespace headrace::python {

/// An array of the caller's, which lives as long as this does. Destroy it with the GIL.
struct Borrowed {
  /// `exported` is a DLPack capsule, or a NumPy array whose dtype is known to be `scalar`, or
  /// an array whose type has this capsule for DLPack's `exchange` in C.
  Borrowed(nb::handle exported, const text::Element& scalar, const std::string& name,
           bool is_output, nb::handle exchange = nb::none());

  detail::ViewData view{};
  nb::object owner;
  std::optional<int> gpu;
};

/// Of an `Adapter` of `_stores.py`, which lives as long as the result does. Destroy that with the
/// GIL.
detail::StoreData adapted_store(nb::handle adapter, const text::Element& scalar, bool is_output);
nb::tuple origin_and_shape(const Region& region);

/// A new, dense array that offers DLPack and, on the host, the buffer protocol.
nb::object new_array(const text::Element& scalar, const Shape& shape, std::optional<int> gpu);

}  // namespace headrace::python
