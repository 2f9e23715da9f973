#include "device/note.hpp"

#include <cstdio>
#include <mutex>
#include <set>

namespace headrace::device {

void note_once(const std::string& subject, const std::string& text) {
  static std::mutex mutex;
  static auto& told = *new std::set<std::string>;  // as the backends, it is never destroyed
  const std::lock_guard lock(mutex);
  if (told.insert(subject).second) std::fprintf(stderr, "headrace: %s\n", text.c_str());
}

}  // namespace headrace::device
