// Pages of host memory up to a limit, and beyond that of a file that has no name.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "device/system.hpp"
#include "transfer/array.hpp"

namespace headrace::transfer {

/// Thread-safe, for different pages. The file is made when it is first needed.
class PagePool {
 public:
  static constexpr std::int64_t kPageBytes = std::int64_t{64} << 10;

  struct Page {
    /// Null if it is in the file.
    std::byte* memory;
    std::int64_t offset;
  };

  explicit PagePool(std::int64_t memory_bytes) : room_(memory_bytes / kPageBytes) {}

  Page take();
  void release(Page page);

  /// Of a page in the file, which is laid out as `buffer`: copies the bytes from the first element
  /// of `part` to its last. Those never written are zeros.
  void load(Page page, const std::byte* buffer, const Array& part) const;
  void save(Page page, const std::byte* buffer, const Array& part) const;

 private:
  void open_file();
  [[noreturn]] void refuse(const char* verb) const;

  std::mutex mutex_;
  std::int64_t room_;
  std::vector<std::unique_ptr<std::byte[]>> memory_;
  std::vector<Page> free_in_memory_;
  std::vector<Page> free_in_file_;
  std::string directory_;
  std::optional<device::File> file_;
  std::int64_t file_bytes_ = 0;
};

}  // namespace headrace::transfer
