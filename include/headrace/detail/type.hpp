// What the library knows of a user's type once the templates are behind it.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstring>
#include <type_traits>
#include <typeinfo>
#include <vector>

namespace headrace::detail {

struct Type {
  const char* mangled_name;
  std::size_t size;
  std::size_t alignment;
  bool trivially_copyable;
  bool pointer_free;
  const Type* component;  // T of a std::array<T, N>, else null
  /// Of a struct that was described at run time: '1' for each byte that is a bool, else '0'.
  const char* bools = nullptr;
};

// bit_cast is a constant expression only for types with no pointer, reference or union inside.
template <class T>
concept ConstantFromBytes = requires {
  typename std::bool_constant<(static_cast<void>(std::bit_cast<T>(std::array<char, sizeof(T)>{})),
                               true)>;
};

template <class T>
constexpr bool is_pointer_free() {
#ifdef __clang__  // its constant bit_cast also rejects complex numbers and bit-fields
  return !std::is_pointer_v<T>;
#else
  return ConstantFromBytes<T> || !__is_literal_type(T);  // no constant has such a type
#endif
}

template <class T>
const Type& type_of();

template <class T>
const Type* component_of(const T* /*tag*/) {
  return nullptr;
}
template <class T, std::size_t Count>
const Type* component_of(const std::array<T, Count>* /*tag*/) {
  return &type_of<T>();
}

template <class T>
const Type& type_of() {
  static const Type type{typeid(T).name(),     sizeof(T),
                         alignof(T),           std::is_trivially_copyable_v<T>,
                         is_pointer_free<T>(), component_of(static_cast<const T*>(nullptr))};
  return type;
}

template <class T>
std::vector<std::byte> to_bytes(const T& value) {
  // An empty type's one byte is never initialised.
  if constexpr (std::is_empty_v<T>) return {std::byte{0}};
  alignas(T) std::byte copy[sizeof(T)];
  std::memcpy(copy, static_cast<const void*>(&value), sizeof(T));
#if __has_builtin(__builtin_clear_padding)
  // So that equal values have equal bytes.
  if constexpr (std::is_trivially_copyable_v<T>)
    __builtin_clear_padding(reinterpret_cast<T*>(copy));
#endif
  return {copy, copy + sizeof(T)};
}

}  // namespace headrace::detail
