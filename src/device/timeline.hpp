// What happened when, for a trace file and for NVIDIA's profilers.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

namespace headrace::device {

/// A row of the picture, such as {"SM 3", "block 7"}. Its spans nest or follow each other.
/// A span with no row goes to the first of its group's lanes that is free.
struct Track {
  std::string group;
  std::string row;

  auto operator<=>(const Track&) const = default;
};

struct Span {
  Track track;
  std::string name;
  /// By `Timeline::now`.
  std::int64_t begin;
  std::int64_t end;
  std::vector<std::pair<const char*, std::int64_t>> numbers{};
};

/// Thread-safe. It keeps the first `kMaxSpans`, and counts the rest.
class Timeline {
 public:
  static constexpr std::int64_t kMaxSpans = 1 << 20;

  /// In nanoseconds.
  static std::int64_t now();
  static Track this_thread();

  void add(Span span);
  void count_dropped(std::int64_t count) { dropped_ += count; }
  std::int64_t room() const;
  std::vector<Span> spans() const;

  /// In the Trace Event Format of Chrome and Perfetto.
  std::string to_json() const;

 private:
  mutable std::mutex mutex_;
  std::vector<Span> spans_;
  std::atomic<std::int64_t> dropped_ = 0;
};

/// Host work that lasts for a scope: an NVTX range and, unless `timeline` is null, a span.
class HostRange {
 public:
  HostRange(Timeline* timeline, const char* name);
  HostRange(const HostRange&) = delete;
  HostRange& operator=(const HostRange&) = delete;
  ~HostRange();

 private:
  Timeline* timeline_;
  const char* name_;
  std::int64_t begin_;
};

}  // namespace headrace::device
