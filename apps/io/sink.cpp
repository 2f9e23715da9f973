#include <cctype>
#include <cerrno>
#include <cstring>
#include <filesystem>

#include <fmt/core.h>
#include <headrace/files.hpp>

#include "io/file.hpp"

namespace io {

void fail_to_write() {
  throw headrace::Error(fmt::format("cannot write: {}", std::strerror(errno)));
}

void Sink::write(const void* bytes, std::size_t size) {
  if (std::fwrite(bytes, 1, size, file_) != size) fail_to_write();
}

void Sink::flush() {
  if (std::fflush(file_) != 0) fail_to_write();
}

void write_file(const std::string& path, const std::function<void(Sink&)>& encode) {
  headrace::replace_file(path, [&](std::FILE* file) {
    Sink sink(file);
    naming(path, [&] { encode(sink); });
  });
}

std::string extension_of(const std::string& path) {
  std::string extension = std::filesystem::path(path).extension();
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return extension;
}

}  // namespace io
