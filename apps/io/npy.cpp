#include "io/npy.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <filesystem>

#include <fmt/core.h>
#include <headrace/shape.hpp>

#include "io/npy_header.hpp"
#include "io/stored_type.hpp"

namespace io {

static_assert(std::endian::native == std::endian::little);

namespace {

/// Where the file's element number `stored` lies in C order.
std::size_t place_of(std::size_t stored, const NpyHeader& header) {
  if (!header.fortran_order) return stored;
  std::size_t place = 0;
  for (const std::size_t extent : header.shape) {
    place = place * extent + stored % extent;
    stored /= extent;
  }
  return place;
}

template <class T>
bool is_native(const NpyHeader& header) {
  return header.type == code_of<T>() && !header.big_endian && !header.fortran_order;
}

[[noreturn]] void fail_on_excess(const NpyHeader& header) {
  throw headrace::Error(
      fmt::format("the file goes on after its array of {}", describe(header.shape)));
}

/// `read(to, bytes)` gives the array's stored elements in order.
template <class T>
void read_converting(const auto& read, const NpyHeader& header, Array<T>& array) {
  constexpr std::size_t kBlockElements = 1 << 13;
  const StoredType& type = stored_type(header.type);
  const bool is_same_type = header.type == code_of<T>();
  std::string block(kBlockElements * type.size, '\0');
  for (std::size_t first = 0; first < array.size(); first += kBlockElements) {
    const std::size_t count = std::min(kBlockElements, array.size() - first);
    read(block.data(), count * type.size);
    for (std::size_t i = 0; i < count; ++i) {
      char* bytes = &block[i * type.size];
      if (header.big_endian) std::reverse(bytes, bytes + type.size);
      const std::size_t place = place_of(first + i, header);
      if (is_same_type) {
        std::memcpy(array.data() + place, bytes, sizeof(T));
      } else {
        store(array, place, type.load(bytes));
      }
    }
  }
}

void expect_elements(Source& source, const NpyHeader& header) {
  source.expect(count_elements(header.shape) * stored_type(header.type).size);
}

template <class T>
void read_elements(Source& source, const NpyHeader& header, Array<T>& array) {
  if (is_native<T>(header)) {
    source.read_exactly(array.data(), array.values().size_bytes());
  } else {
    read_converting([&](void* to, std::size_t bytes) { source.read_exactly(to, bytes); }, header,
                    array);
  }
  if (char extra = 0; source.read_some(&extra, 1) != 0) fail_on_excess(header);
}

template <class T>
void write_elements(Sink& sink, const Array<T>& array) {
  sink.write(encode_npy_header({.type = code_of<T>(), .shape = array.shape()}));
  sink.write(array.data(), array.values().size_bytes());
}

template <class T>
Array<T> read_block(const std::string& path, std::int64_t offset, const NpyHeader& header,
                    Team& team) {
  const std::size_t size = stored_type(header.type).size;
  const std::size_t elements = headrace::Shape(std::span(header.shape)).elements();
  const Block block = own_block(&team, header.shape);
  const std::size_t stored = std::filesystem::file_size(path) - offset;
  if (stored / size < elements) throw headrace::Error("the file is truncated");
  if (stored > elements * size) fail_on_excess(header);
  auto array = Array<T>::of(block);
  if (is_native<T>(header)) {
    team.read(path, offset, block, size, array.data());
    return array;
  }
  std::string unconverted(array.size() * size, '\0');
  team.read(path, offset, block, size, unconverted.data());
  std::size_t taken = 0;
  read_converting([&](char* to, std::size_t count) { taken += unconverted.copy(to, count, taken); },
                  header, array);
  return array;
}

}  // namespace

template <class T>
Array<T> read_npy(Source& source, Team* team) {
  const NpyHeader header = read_npy_header(source);
  if (team != nullptr && !header.fortran_order && source.offset())
    return read_block<T>(source.path(), *source.offset(), header, *team);
  expect_elements(source, header);
  Array<T> whole(header.shape);
  read_elements(source, header, whole);
  return own_block_of(team, std::move(whole));
}

Image read_any_npy(Source& source) {
  const NpyHeader header = read_npy_header(source);
  expect_elements(source, header);
  FileArray samples = stored_type(header.type).make_array(header.shape);
  std::visit([&](auto& array) { read_elements(source, header, array); }, samples);
  return {std::move(samples), ImageFormat::npy};
}

void write_npy(Sink& sink, const FileArray& samples) {
  std::visit([&](const auto& array) { write_elements(sink, array); }, samples);
}

template <class T>
void write_npy(const std::string& path, const Array<T>& array, Team* team) {
  if (team == nullptr) return write_file(path, [&](Sink& sink) { write_elements(sink, array); });
  team->write(path, encode_npy_header({.type = code_of<T>(), .shape = array.block().whole}),
              array.block(), sizeof(T), array.data());
}

template Array<std::uint8_t> read_npy(Source& source, Team* team);
template Array<float> read_npy(Source& source, Team* team);
template void write_npy(const std::string& path, const Array<std::uint8_t>& array, Team* team);
template void write_npy(const std::string& path, const Array<float>& array, Team* team);

}  // namespace io
