#include "io/tiff_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include <fmt/core.h>

namespace io {

namespace {

constexpr std::size_t kMaxUnseekableTiffBytes = std::size_t{512} << 20U;

/// A TIFF file's parts may lie in any order, so one that is piped or gzipped is held in memory.
int open_seekable(Source& source) {
  if (source.offset()) return open(source.path().c_str(), O_RDONLY | O_CLOEXEC);
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> copy(
      fdopen(memfd_create("tiff", MFD_CLOEXEC), "w+b"), std::fclose);
  if (!copy) return -1;
  Sink sink(copy.get());
  std::array<char, 1 << 16> block;
  for (std::size_t total = 0; const std::size_t size = source.read_some(&block, block.size());) {
    total += size;
    if (total > kMaxUnseekableTiffBytes) {
      throw headrace::Error(fmt::format("a piped or gzipped TIFF is over the limit of {} MiB",
                                        kMaxUnseekableTiffBytes >> 20U));
    }
    sink.write(block.data(), size);
  }
  sink.flush();
  return fcntl(fileno(copy.get()), F_DUPFD_CLOEXEC, 0);
}

[[gnu::format(printf, 4, 0)]] int note_tiff_message(TIFF* /*tiff*/, void* text,
                                                    const char* /*module*/, const char* format,
                                                    va_list values) {
  auto* first = static_cast<std::string*>(text);
  if (first == nullptr || !first->empty()) return 1;
  std::array<char, 256> message{};
  std::vsnprintf(message.data(), message.size(), format, values);
  *first = message.data();
  return 1;
}

}  // namespace

// Unmapped, as a mapped file that shrinks ends the process.
TiffFile::TiffFile(Source& source) { open(open_seekable(source), "rm"); }

TiffFile::TiffFile(Sink& sink, bool is_big) : writes_(true) {
  open(fcntl(fileno(sink.file()), F_DUPFD_CLOEXEC, 0), is_big ? "w8" : "w");
}

void TiffFile::open(int descriptor, const char* mode) {
  const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(
      TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
  if (descriptor < 0 || !options)
    throw headrace::Error(fmt::format("cannot open: {}", std::strerror(errno)));
  size_ = lseek(descriptor, 0, SEEK_END);
  lseek(descriptor, 0, SEEK_SET);
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), note_tiff_message, &error_);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), note_tiff_message, nullptr);
  tiff_.reset(TIFFFdOpenExt(descriptor, "the file", mode, options.get()));
  if (!tiff_) close(descriptor);
  check(tiff_ != nullptr);
}

void TiffFile::check(bool succeeded) {
  if (succeeded) return error_.clear();
  if (writes_) fail_to_write();
  throw headrace::Error(
      fmt::format("invalid TIFF: {}", error_.empty() ? "the file is damaged" : error_));
}

void TiffFile::expect(std::uint64_t offset, std::uint64_t size) const {
  if (offset > size_ || size > size_ - offset) throw headrace::Error("the file is truncated");
}

}  // namespace io
