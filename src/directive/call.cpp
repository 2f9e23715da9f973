#include "directive/call.hpp"

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <map>
#include <span>

#include "directive/dependence.hpp"
#include "graph/fail.hpp"
#include "graph/region.hpp"

namespace headrace::directive {
namespace {

/// Of one local array of variable length; a GPU reserves it for every thread that it can hold.
constexpr long kMostScratchBytes = 16 << 10;

constexpr long kStretch = 2048;

/// Memory that the loop uses under one name.
struct NamedBytes {
  const char* name;
  std::intptr_t begin;
  std::intptr_t end;
  bool written;
};

}  // namespace

LoopCall::LoopCall(const headrace_directive& loop, bool on_cpu, bool checked) : loop_(loop) {
  const long last = loop.first + (loop.counters[0].count - 1) * loop.step;
  range_ = {std::min(loop.first, last), std::max(loop.first, last) + 1};
  text_.exact = true;
  text_.checked = false;
  for (int number = 0; number < loop.array_count; ++number) add_array(number);
  unsigned long mapped = 0;
  for (int number = 0; number < loop.array_count; ++number) {
    const detail::LoopArraySpec& spec = layouts_[number].spec;
    const bool is_table = loop.arrays[number].is_table != 0;
    const bool guarded = !is_table && (checked || !layouts_[number].is_proven);
    text_.checked |= guarded;
    if (!guarded) analysis_.proven |= 1UL << number;
    if (guarded || spec.periodic || spec.axis > 0) mapped |= 1UL << number;
  }
  text_.declarations += fmt::format("#define HEADRACE_MAPPED {}UL\n", mapped);
  require_apart();
  if (std::abs(loop.step) != 1) {
    text_.arguments.emplace_back("headrace_first", loop.first);
    text_.arguments.emplace_back("headrace_step", loop.step);
    text_.body = "if ((headrace_n0 - headrace_first) % headrace_step != 0) return;\n";
  }
  choose_parallel_loops(on_cpu);
  add_values();
  add_scratch();
  text_.declarations += loop.declarations;
}

/// Stands for a struct that the text declares.
const detail::Type& LoopCall::declared_type(const std::string& name, long size, long alignment) {
  const std::string& mangled = names_.emplace_back(std::to_string(name.size()) + name);
  return types_.emplace_back(detail::Type{mangled.c_str(), static_cast<std::size_t>(size),
                                          static_cast<std::size_t>(alignment), true, true,
                                          nullptr});
}

void LoopCall::add_array(int number) {
  const headrace_array& array = loop_.arrays[number];
  const std::string element = fmt::format("headrace_element{}", number);
  text_.declarations += fmt::format("struct alignas({}) {} {{ char bytes[{}]; }};\n",
                                    array.element_alignment, element, array.element_size);
  accesses_.push_back(array_accesses(loop_, number));
  layouts_.push_back(lay_out(loop_, array, accesses_.back(),
                             declared_type(element, array.element_size, array.element_alignment),
                             range_));
  layouts_.back().spec.name = fmt::format("headrace_a{}", number);
}

/// The device has a copy for each name, which would miss a write under another.
void LoopCall::require_apart() const {
  std::vector<NamedBytes> used;
  const auto add = [&](const char* name, const volatile void* data, IndexRange bytes,
                       bool written) {
    const auto address = reinterpret_cast<std::intptr_t>(data);
    const NamedBytes own{name, address + bytes.begin, address + bytes.end, written};
    for (const NamedBytes& other : used) {
      if ((written || other.written) && own.begin < other.end && other.begin < own.end)
        fail<Declined>("'{}' overlaps '{}', and one of them is written", other.name, name);
    }
    used.push_back(own);
  };
  for (int number = 0; number < loop_.array_count; ++number) {
    const Layout& layout = layouts_[number];
    add(loop_.arrays[number].name, loop_.arrays[number].data, layout.bytes, layout.spec.out);
  }
  for (const headrace_value& value : std::span(loop_.values, loop_.value_count))
    add(value.name, value.address, {0, value.size}, false);
  for (const headrace_value& total : std::span(loop_.totals, loop_.total_count)) {
    if (total.address == nullptr) fail<Declined>("'{}' is behind a null pointer", total.name);
    add(total.name, total.address, {0, total.size}, true);
  }
}

bool LoopCall::is_parallel(int level) const {
  if (loop_.counters[level].count <= 1) return true;
  for (int number = 0; number < loop_.array_count; ++number) {
    const detail::LoopArraySpec& spec = layouts_[number].spec;
    // The clauses say that each iteration has rows of its own.
    if (level == 0 && spec.axis && spec.shadow.high - spec.shadow.low < std::abs(loop_.step))
      continue;
    Accesses accesses = accesses_[number];
    if (level > 0)
      std::erase_if(accesses,
                    [&](const Access& one) { return one.phase != loop_.counters[level].phase; });
    if (!is_independent(accesses, level)) return false;
  }
  return true;
}

/// How far an iteration moves the access that matters most: the first write, else a read.
long LoopCall::stride_of(int level) const {
  for (const bool writes : {true, false}) {
    for (const Accesses& accesses : accesses_) {
      for (const Access& access : accesses) {
        if (access.writes == writes && access.bytes_per(level) != 0)
          return std::abs(access.bytes_per(level));
      }
    }
  }
  return 0;
}

/// The phases share the chunked loop's inner indices, `headrace_iN`.
void LoopCall::add_phase(int phase, bool on_cpu) {
  std::string& body = text_.body;
  std::vector<IndexRange>& ranges = analysis_.phases.emplace_back();
  if (loop_.phases > 1) {
    ranges.emplace_back(phase, phase + 1);
    body += fmt::format("if (headrace_i0 == {}) ", phase);
  }
  body += fmt::format("{{\nconst int headrace_phase = {};\n", phase);

  std::multimap<long, int, std::greater<>> by_stride;
  for (int level = 1; level < loop_.counter_count; ++level) {
    const headrace_counter& counter = loop_.counters[level];
    if (counter.is_level == 0) continue;
    // A loop without iterations must not take away those of the loops around it.
    const bool spread = counter.phase == phase && counter.count > 0 && is_parallel(level);
    if (counter.phase == phase)
      text_.declarations += fmt::format("#define HEADRACE_SPREAD{} {:d}\n", level, spread);
    if (spread) {
      by_stride.emplace(counter.count > 1 ? stride_of(level) : LONG_MAX, level);
    } else {
      body += fmt::format("const long headrace_n{} = 0;\n", level);
    }
  }
  for (const auto& [stride, level] : by_stride) {
    const long count = loop_.counters[level].count;
    const std::string index = fmt::format("headrace_i{}", ranges.size());
    parallel_.emplace_back(loop_.counters[level].name);
    // A host compiler vectorises subscripts of type `int` only in a loop that counts in `int`.
    if (on_cpu && level == by_stride.rbegin()->second && count <= INT_MAX) {
      ranges.emplace_back(0, graph::ceil_div(count, kStretch));
      text_.arguments.emplace_back(fmt::format("headrace_count{}", level), count);
      body += fmt::format(
          R"(const int headrace_end = ::headrace::kernels::lesser(headrace_count{0}, ({1} + 1) * {2});
#ifndef __clang__
#pragma GCC ivdep
#endif
for (int headrace_n{0} = {1} * {2}; headrace_n{0} < headrace_end; ++headrace_n{0})
)",
          level, index, kStretch);
    } else {
      ranges.emplace_back(0, count);
      body += fmt::format("const long headrace_n{} = {};\n", level, index);
    }
  }
  body += fmt::format("{}\n}}\n", loop_.body);
  while (text_.inner.size() < ranges.size())
    text_.inner.push_back({fmt::format("headrace_i{}", text_.inner.size()), {0, 1}});
}

void LoopCall::choose_parallel_loops(bool on_cpu) {
  text_.index = "headrace_n0";
  text_.ordered = !is_parallel(0);
  if (text_.ordered && loop_.step < 0)
    fail<Declined>("the loop counts down, and its iterations may depend on each other");
  if (!text_.ordered) parallel_.emplace_back(loop_.counters[0].name);
  for (int phase = 0; phase < loop_.phases; ++phase) add_phase(phase, on_cpu);
  for (std::vector<IndexRange>& ranges : analysis_.phases)
    ranges.resize(text_.inner.size(), {0, 1});
  if (parallel_.empty()) fail<Declined>("the iterations of every loop may depend on each other");
}

void LoopCall::add_values() {
  for (int number = 0; number < loop_.value_count; ++number) {
    const headrace_value& value = loop_.values[number];
    const std::string name = fmt::format("headrace_w{}", number);
    text_.arguments.push_back(value.is_real != 0 ? Argument(name, value.real)
                                                 : Argument(name, value.integer));
  }
  for (int number = 0; number < loop_.total_count; ++number) {
    const headrace_value& total = loop_.totals[number];
    const detail::Type& type =
        declared_type(fmt::format("headrace_total{}", number), total.size, total.alignment);
    const detail::Type& combine = declared_type(fmt::format("headrace_combine{}", number), 1, 1);
    text_.reductions.emplace_back(
        detail::LoopReductionSpec{fmt::format("headrace_r{}", number),
                                  {&combine, {std::byte()}, {}},
                                  {const_cast<void*>(total.address), &type, {}, {}, true}});
  }
}

void LoopCall::add_scratch() {
  for (int number = 0; true; ++number) {
    const Accesses lengths = scratch_lengths(loop_, number);
    if (lengths.empty()) return;
    long bytes = 64;
    for (const Access& length : lengths) {
      if (length.size == 0 || length.greatest() > kMostScratchBytes) {
        fail<Declined>("the local array at {} is over the limit of {} bytes", length.where,
                       kMostScratchBytes);
      }
      // Few different sizes, as each costs a compile.
      while (bytes < length.greatest()) bytes *= 2;
    }
    text_.declarations += fmt::format("#define HEADRACE_SCRATCH{} {}\n", number, bytes);
  }
}

LoopOptions LoopCall::options() const {
  const auto streams = static_cast<int>(std::clamp<long>(loop_.streams.value, INT_MIN, INT_MAX));
  AdaptiveOptions hints;
  if (loop_.chunk.given != 0) hints.first_chunk = loop_.chunk.value;
  if (loop_.streams.given != 0) hints.max_streams = streams;
  LoopOptions options{loop_.adaptive != 0 ? adaptive_schedule(hints)
                                          : static_schedule(loop_.chunk.value, streams)};
  if (const auto [given, bytes] = loop_.memory_limit; given != 0) {
    if (bytes < 0) fail("the memory limit is {} bytes", bytes);
    options.memory_limit = bytes;
  }
  return options;
}

LoopReport LoopCall::run(flow::Loop& runner) const {
  LoopArrays arrays;
  for (const Layout& layout : layouts_) arrays.emplace_back(layout.spec);
  try {
    return runner.run(range_, arrays, text_, options(), analysis_);
  } catch (const Error& error) {
    // The user knows the arrays by other names than the kernel's.
    std::string message = error.what();
    for (int number = 0; number < loop_.array_count; ++number) {
      const std::string& own = layouts_[number].spec.name;
      if (const std::size_t at = message.find("'" + own + "'"); at != std::string::npos)
        message.replace(at + 1, own.size(), loop_.arrays[number].name);
    }
    rethrow_saying(message);
  }
}

}  // namespace headrace::directive
