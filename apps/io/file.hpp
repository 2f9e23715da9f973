// Reading and writing bytes. Every error from `read_file` and `write_file` names the file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <string_view>

#include <headrace/error.hpp>

struct gzFile_s;

namespace io {

/// Deflate gives at most so many bytes for one.
constexpr std::uint64_t kMaxInflation = 1032;

/// A file or pipe, gzipped or not, read from start to end.
class Source {
 public:
  explicit Source(const std::string& path);

  /// Looks at the next bytes without taking them.
  bool starts_with(std::string_view magic);
  /// Returns less than `size` only at the end.
  std::size_t read_some(void* to, std::size_t size);
  void read_exactly(void* to, std::size_t size);
  std::string read_rest(std::size_t limit);
  /// Throws if the file cannot have so many bytes. Call it before making room for a declared size.
  void expect(std::uint64_t size) const;
  /// Passes over bytes, unread if the file allows. Whether it has so many shows in the next read.
  void skip(std::int64_t size);

  const std::string& path() const { return path_; }
  /// The offset of the next byte, if this is a regular file and not gzipped.
  std::optional<std::int64_t> offset() const;

 private:
  std::string path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::string seen_;
};

/// Calls `action`, and puts `name` in front of its errors.
template <class Action>
auto naming(const std::string& name, const Action& action) {
  try {
    return action();
  } catch (const headrace::Error& error) {
    throw headrace::Error(name + ": " + error.what());
  } catch (const std::bad_alloc&) {
    throw headrace::Error(name + ": not enough memory");
  }
}

template <class Decode>
auto read_file(const std::string& path, const Decode& decode) {
  return naming(path, [&] {
    Source source(path);
    return decode(source);
  });
}

class Sink {
 public:
  explicit Sink(std::FILE* file) : file_(file) {}

  void write(const void* bytes, std::size_t size);
  void write(std::string_view text) { write(text.data(), text.size()); }
  void flush();
  /// For a library that writes the whole file itself.
  std::FILE* file() const { return file_; }

 private:
  std::FILE* file_;
};

/// Throws the text of `errno`.
[[noreturn]] void fail_to_write();
/// As `headrace::replace_file`: `path` holds all of the old or all of the new.
void write_file(const std::string& path, const std::function<void(Sink&)>& encode);

/// In lower case, with the dot.
std::string extension_of(const std::string& path);

}  // namespace io
