#include "arrays.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

#include <headrace/buffer.hpp>
#include <headrace/error.hpp>

#include "gil.hpp"
#include "text/results.hpp"

namespace headrace::python {
namespace {

using nb::dlpack::dtype_code;

nb::dlpack::dtype dlpack_type(const text::Element& scalar) {
  using enum text::Element::Kind;
  const dtype_code code = scalar.kind == boolean            ? dtype_code::Bool
                          : scalar.kind == signed_integer   ? dtype_code::Int
                          : scalar.kind == unsigned_integer ? dtype_code::UInt
                          : scalar.kind == complex          ? dtype_code::Complex
                          : scalar.name == "bfloat16"       ? dtype_code::Bfloat
                                                            : dtype_code::Float;
  if (scalar.kind == record) {
    throw Error("only NumPy has arrays of structs such as " + scalar.name +
                "; use an element such as (\"int32\", 2)");
  }
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * scalar.type.size), 1};
}

std::string name_of(nb::dlpack::dtype type) {
  constexpr std::array kCodes{"int", "uint", "float", "handle", "bfloat", "complex"};
  if (type.code == static_cast<int>(dtype_code::Bool)) return "bool";
  if (type.code >= kCodes.size() || type.lanes != 1) return "a type that Headrace lacks";
  return kCodes[type.code] + std::to_string(type.bits);
}

/// DLPack's `DLManagedTensorVersioned`, which nanobind does not show.
struct VersionedTensor {
  static constexpr std::uint64_t kIsReadOnly = 1;
  static constexpr std::uint64_t kIsCopied = 2;

  std::uint32_t major;
  std::uint32_t minor;
  void* manager;
  void (*deleter)(void*);
  std::uint64_t flags;
  nb::dlpack::dltensor tensor;
};

/// The start of DLPack's `DLPackExchangeAPI`.
struct ExchangeApi {
  std::uint32_t major;
  std::uint32_t minor;
  std::array<void*, 4> unused;
  int (*describe)(void* array, nb::dlpack::dltensor* tensor);
};

template <class Content>
const Content* content_of(nb::handle capsule, const char* name) {
  if (PyCapsule_IsValid(capsule.ptr(), name) == 0) return nullptr;
  return static_cast<const Content*>(PyCapsule_GetPointer(capsule.ptr(), name));
}

}  // namespace

Borrowed::Borrowed(nb::handle exported, const text::Element& scalar, const std::string& name,
                   bool is_output, nb::handle exchange)
    : owner(nb::borrow(exported)) {
  const auto refuse = [&](const std::string& why) {
    throw Error((is_output ? "output '" : "input '") + name + "' " + why);
  };
  const auto* api = content_of<ExchangeApi>(exchange, "dlpack_exchange_api");
  if (api == nullptr && PyCapsule_CheckExact(exported.ptr()) == 0) {
    Py_buffer buffer;
    if (PyObject_GetBuffer(exported.ptr(), &buffer, PyBUF_STRIDES) != 0) throw nb::python_error();
    const std::unique_ptr<Py_buffer, void (*)(Py_buffer*)> release(&buffer, PyBuffer_Release);
    if (is_output && buffer.readonly != 0) refuse("is read-only");
    view = {buffer.buf, &scalar.type, Shape(std::span(buffer.shape, buffer.ndim)),
            Shape(std::span(buffer.strides, buffer.ndim)), is_output};
    return;
  }

  // The capsule is not consumed, so it frees its tensor in the end.
  const auto* tensor = content_of<nb::dlpack::dltensor>(exported, "dltensor");
  if (const auto* versioned = content_of<VersionedTensor>(exported, "dltensor_versioned")) {
    if (versioned->major > 1) refuse("gave a capsule of a DLPack later than version 1");
    if (is_output && (versioned->flags & VersionedTensor::kIsCopied) != 0)
      refuse("was exported as a copy, so what is written would be lost");
    if (is_output && (versioned->flags & VersionedTensor::kIsReadOnly) != 0) refuse("is read-only");
    tensor = &versioned->tensor;
  }
  nb::dlpack::dltensor described;
  if (api != nullptr && api->major == 1 && api->describe != nullptr) {
    if (api->describe(exported.ptr(), &described) != 0) throw nb::python_error();
    tensor = &described;
  }
  if (tensor == nullptr) refuse("gave a DLPack capsule that cannot be read");
  constexpr std::array kReachable{nb::device::cpu::value, nb::device::cuda::value,
                                  nb::device::cuda_host::value, nb::device::cuda_managed::value};
  if (std::ranges::count(kReachable, tensor->device.device_type) == 0)
    refuse("is neither in host memory nor on a CUDA device");
  if (tensor->dtype != dlpack_type(scalar))
    refuse("has elements of " + name_of(tensor->dtype) + ", not " + scalar.name);
  if (tensor->device.device_type == nb::device::cuda::value ||
      tensor->device.device_type == nb::device::cuda_managed::value)
    gpu = tensor->device.device_id;
  const Shape extents(std::span(tensor->shape, tensor->ndim));
  view = {static_cast<char*>(tensor->data) + tensor->byte_offset, &scalar.type, extents,
          detail::dense_strides(extents, scalar.type.size), is_output};
  if (extents.elements() == 0 || tensor->strides == nullptr) return;
  std::array<std::int64_t, Shape::kMaxAxes> strides{};
  // In unsigned arithmetic: CuPy's negative strides have lost their top bits.
  for (std::size_t axis = 0; axis < extents.size(); ++axis)
    strides[axis] = static_cast<std::int64_t>(tensor->strides[axis] * scalar.type.size);
  view.strides = Shape(std::span(strides).first(extents.size()));
}

nb::tuple origin_and_shape(const Region& region) {
  return nb::make_tuple(extents_of(region.origin), extents_of(region.shape));
}

// Both ways copy, since a store may keep what it is given.
detail::StoreData adapted_store(nb::handle adapter, const text::Element& scalar, bool is_output) {
  const auto read = [owner = nb::borrow(adapter)](const Region& region, std::span<std::byte> to) {
    const Locked locked;
    const auto bytes = nb::cast<nb::ndarray<const std::uint8_t, nb::ndim<1>, nb::c_contig>>(
        call_back(nb::getattr(owner, "read"), origin_and_shape(region)), false);
    if (bytes.size() != to.size()) throw InternalError("a store gave too few or too many bytes");
    const Unlocked unlocked;
    std::memcpy(to.data(), bytes.data(), to.size());
  };
  const auto write = [owner = nb::borrow(adapter)](const Region& region,
                                                   std::span<std::byte> from) {
    const Locked locked;
    const nb::bytearray bytes(from.data(), from.size());
    call_back(nb::getattr(owner, "write"), nb::make_tuple(origin_and_shape(region), bytes));
  };
  using Numbers = std::vector<std::int64_t>;
  detail::StoreData data{
      {Shape(member<Numbers>(adapter, "shape")), Shape(member<Numbers>(adapter, "chunks")),
       member<std::string>(adapter, "name")},
      &scalar.type,
      is_output,
      read};
  if (is_output) data.exchange = write;
  return data;
}

nb::object new_array(const text::Element& scalar, const Shape& shape, std::optional<int> gpu) {
  const nb::dlpack::dtype type = dlpack_type(scalar);
  const std::size_t bytes = shape.elements() * scalar.type.size;
  auto* memory =
      new std::shared_ptr<void>(gpu ? detail::allocate(Device::cuda(*gpu), Memory::device, bytes, 1)
                                    : text::host_result(bytes));
  const nb::capsule owner(memory, [](void* held) noexcept {
    const Unlocked unlocked;  // freeing a GPU's memory waits for its work
    delete static_cast<std::shared_ptr<void>*>(held);
  });
  const std::vector<std::size_t> extents(shape.begin(), shape.end());
  return nb::cast(nb::ndarray<nb::array_api>(
      memory->get(), extents.size(), extents.data(), owner, nullptr, type,
      gpu ? nb::device::cuda::value : nb::device::cpu::value, gpu.value_or(0)));
}

}  // namespace headrace::python
