// Questions to a trace.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include <headrace/trace.hpp>

#include "device/timeline.hpp"

namespace headrace::test {

/// -1 if the span has no such number.
inline std::int64_t number_of(const device::Span& span, std::string_view key) {
  for (const auto& [name, value] : span.numbers) {
    if (name == key) return value;
  }
  return -1;
}

inline std::vector<device::Span> spans_in(const Trace& trace, std::string_view group) {
  std::vector<device::Span> spans = internals(trace)->spans();
  std::erase_if(spans, [&](const device::Span& span) { return span.track.group != group; });
  return spans;
}

inline std::ptrdiff_t most_at_once(const std::vector<device::Span>& spans) {
  std::ptrdiff_t most = 0;
  for (const device::Span& latest : spans) {
    most = std::max(most, std::ranges::count_if(spans, [&](const device::Span& span) {
                      return span.begin <= latest.begin && latest.begin < span.end;
                    }));
  }
  return most;
}

/// Those of parts.
inline std::vector<device::Span> task_spans(const Trace& trace) {
  std::vector<device::Span> tasks = internals(trace)->spans();
  std::erase_if(tasks, [](const device::Span& span) { return number_of(span, "task") < 0; });
  return tasks;
}

inline testing::AssertionResult none_ran_twice(const std::vector<device::Span>& tasks) {
  std::set<std::tuple<std::string, std::int64_t, std::int64_t, std::int64_t>> seen;
  for (const device::Span& span : tasks) {
    const std::int64_t task = number_of(span, "task");
    if (!seen.emplace(span.name, number_of(span, "frame"), number_of(span, "step"), task).second)
      return testing::AssertionFailure() << "task " << task << " of " << span.name << " ran twice";
  }
  return testing::AssertionSuccess();
}

}  // namespace headrace::test
