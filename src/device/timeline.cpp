#include "device/timeline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <map>
#include <nlohmann/json.hpp>

#ifdef HEADRACE_NVTX
#include <nvtx3/nvToolsExt.h>
#endif

namespace headrace::device {
namespace {

using Json = nlohmann::ordered_json;

/// "SM 9" comes before "SM 10".
struct ShorterFirst {
  bool operator()(const std::string& a, const std::string& b) const {
    return a.size() != b.size() ? a.size() < b.size() : a < b;
  }
};

void assign_lanes(std::vector<Span>& spans) {
  std::ranges::stable_sort(spans, {}, &Span::begin);
  std::map<std::string, std::vector<std::int64_t>> busy_until;
  for (Span& span : spans) {
    if (!span.track.row.empty()) continue;
    std::vector<std::int64_t>& lanes = busy_until[span.track.group];
    auto lane = std::ranges::find_if(lanes, [&](std::int64_t end) { return end <= span.begin; });
    if (lane == lanes.end()) lane = lanes.emplace(lane);
    *lane = span.end;
    span.track.row = fmt::format("lane {}", lane - lanes.begin());
  }
}

}  // namespace

std::int64_t Timeline::now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

Track Timeline::this_thread() {
  static std::atomic<int> threads;
  thread_local const int number = threads++;
  return {"CPU", fmt::format("thread {}", number)};
}

void Timeline::add(Span span) {
  const std::scoped_lock lock(mutex_);
  if (std::ssize(spans_) < kMaxSpans) {
    spans_.push_back(std::move(span));
  } else {
    ++dropped_;
  }
}

std::int64_t Timeline::room() const {
  const std::scoped_lock lock(mutex_);
  return kMaxSpans - std::ssize(spans_);
}

std::vector<Span> Timeline::spans() const {
  const std::scoped_lock lock(mutex_);
  return spans_;
}

std::string Timeline::to_json() const {
  std::vector<Span> spans = this->spans();
  assign_lanes(spans);
  std::map<std::string, std::map<std::string, std::pair<int, int>, ShorterFirst>, ShorterFirst> ids;
  for (const Span& span : spans) ids[span.track.group][span.track.row];

  std::string events;
  const auto add = [&](const Json& event) {
    events += (events.empty() ? "\n" : ",\n") + event.dump();
  };
  int process = 0;
  int thread = 0;
  for (auto& [group, rows] : ids) {
    add({{"ph", "M"}, {"name", "process_name"}, {"pid", ++process}, {"args", {{"name", group}}}});
    for (auto& [row, id] : rows) {
      id = {process, ++thread};
      add({{"ph", "M"},
           {"name", "thread_name"},
           {"pid", process},
           {"tid", thread},
           {"args", {{"name", row}}}});
    }
  }
  const std::int64_t start = spans.empty() ? 0 : spans.front().begin;
  for (const Span& span : spans) {
    const auto [pid, tid] = ids[span.track.group][span.track.row];
    Json event{{"ph", "X"},
               {"name", span.name},
               {"pid", pid},
               {"tid", tid},
               {"ts", static_cast<double>(span.begin - start) / 1e3},
               {"dur", static_cast<double>(span.end - span.begin) / 1e3}};
    for (const auto& [key, value] : span.numbers) event["args"][key] = value;
    add(event);
  }
  return fmt::format(
      "{{\"displayTimeUnit\":\"ns\",\"otherData\":{{\"dropped\":{}}},\"traceEvents\":[{}\n]}}\n",
      dropped_.load(), events);
}

HostRange::HostRange(Timeline* timeline, const char* name)
    : timeline_(timeline), name_(name), begin_(timeline != nullptr ? Timeline::now() : 0) {
#ifdef HEADRACE_NVTX
  // NVTX would initialise itself, but other threads read its table meanwhile.
  [[maybe_unused]] static const bool initialised = (nvtxInitialize(nullptr), true);
  nvtxRangePushA(name);
#endif
}

HostRange::~HostRange() {
#ifdef HEADRACE_NVTX
  nvtxRangePop();
#endif
  if (timeline_ != nullptr)
    timeline_->add({Timeline::this_thread(), name_, begin_, Timeline::now()});
}

}  // namespace headrace::device
