#include "transfer/page_pool.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "graph/fail.hpp"

namespace headrace::transfer {

PagePool::Page PagePool::take() {
  const std::scoped_lock lock(mutex_);
  if (free_in_memory_.empty() && std::ssize(memory_) < room_)
    return {memory_.emplace_back(std::make_unique_for_overwrite<std::byte[]>(kPageBytes)).get(), 0};
  std::vector<Page>& free = free_in_memory_.empty() ? free_in_file_ : free_in_memory_;
  if (!free.empty()) {
    const Page page = free.back();
    free.pop_back();
    return page;
  }
  if (!file_) open_file();
  file_bytes_ += kPageBytes;
  return {nullptr, file_bytes_ - kPageBytes};
}

void PagePool::release(Page page) {
  const std::scoped_lock lock(mutex_);
  (page.memory != nullptr ? free_in_memory_ : free_in_file_).push_back(page);
}

void PagePool::open_file() {
  directory_ = device::environment("TMPDIR");
  // /tmp is often in memory.
  if (directory_.empty()) directory_ = ::access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
  int descriptor =
      ::open(directory_.c_str(), O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (descriptor < 0 && errno == EOPNOTSUPP) {  // as on NFS
    std::string name = directory_ + "/headrace-XXXXXX";
    descriptor = ::mkostemp(name.data(), O_CLOEXEC);
    if (descriptor >= 0) ::unlink(name.c_str());
  }
  if (descriptor < 0) refuse("make");
  file_.emplace(descriptor);
}

void PagePool::load(Page page, const std::byte* buffer, const Array& part) const {
  std::byte* const end = part.data + part.addresses().size();
  for (std::byte* next = part.data; next < end;) {
    const ssize_t count =
        ::pread(file_->descriptor(), next, end - next, page.offset + (next - buffer));
    if (count < 0 && errno != EINTR) refuse("read");
    if (count == 0) return std::fill(next, end, std::byte{0});
    next += std::max<ssize_t>(count, 0);
  }
}

void PagePool::save(Page page, const std::byte* buffer, const Array& part) const {
  const std::byte* const end = part.data + part.addresses().size();
  for (const std::byte* next = part.data; next < end;) {
    const ssize_t count =
        ::pwrite(file_->descriptor(), next, end - next, page.offset + (next - buffer));
    if (count < 0 && errno != EINTR) refuse("write");
    next += std::max<ssize_t>(count, 0);
  }
}

void PagePool::refuse(const char* verb) const {
  const std::string cause = device::last_system_error();
  fail(
      "cannot {} a temporary file in {}, for what does not fit in memory: {}; set TMPDIR to "
      "another directory, or allow more memory",
      verb, directory_, cause);
}

}  // namespace headrace::transfer
