#include "io/stored_type.hpp"

#include <array>
#include <cstring>

#include <fmt/core.h>
#include <headrace/numbers.hpp>

namespace io {

namespace {

template <class T, class Held = T>
constexpr StoredType stored_as(std::string_view code) {
  return {code, sizeof(T),
          [](const char* bytes) {
            T value;
            std::memcpy(static_cast<void*>(&value), bytes, sizeof(T));
            return static_cast<double>(value);
          },
          [](const Extents& shape) -> FileArray { return Array<Held>(shape); }};
}

}  // namespace

const StoredType& stored_type(std::string_view code) {
  static constexpr std::array kTypes{stored_as<std::uint8_t, float>("b1"),
                                     stored_as<std::uint8_t>("u1"),
                                     stored_as<std::uint16_t>("u2"),
                                     stored_as<std::uint32_t>("u4"),
                                     stored_as<std::uint64_t>("u8"),
                                     stored_as<std::int8_t>("i1"),
                                     stored_as<std::int16_t>("i2"),
                                     stored_as<std::int32_t>("i4"),
                                     stored_as<std::int64_t>("i8"),
                                     stored_as<headrace::half, float>("f2"),
                                     stored_as<float>("f4"),
                                     stored_as<double>("f8")};
  for (const StoredType& type : kTypes) {
    if (type.code == code) return type;
  }
  throw headrace::Error(fmt::format(
      "elements of type '{:.40}' are not booleans, integers or reals of up to 64 bits", code));
}

AnyArray to_common_type(FileArray samples) {
  const auto convert = []<class T>(Array<T>& array) -> AnyArray {
    if constexpr (kIsPixel<T> || std::is_same_v<T, float>) {
      return std::move(array);
    } else {
      Array<float> reals(array.shape());
      for (std::size_t i = 0; i < array.size(); ++i)
        store(reals, i, static_cast<double>(array.data()[i]));
      return reals;
    }
  };
  return std::visit(convert, samples);
}

FileArray to_file_array(AnyArray samples) {
  return std::visit([](auto& array) -> FileArray { return std::move(array); }, samples);
}

void fail_to_fit(double value, const std::string& place, std::string_view type) {
  throw headrace::Error(fmt::format("the value {} at {} does not fit {}", value, place, type));
}

}  // namespace io
