#include "referee.hpp"

#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <thread>

#include <fmt/core.h>

#include "gpu.hpp"
#include "timing.hpp"

namespace bench {
namespace {

/// After about a second at its power limit, a GPU lowers its clock by up to a quarter for a while.
/// Without a rest, a contender would pay for the one before it, or for the tuner's search.
constexpr std::chrono::milliseconds kRest{500};

bool is_blank(Array::Bytes bytes, std::size_t element_size) {
  return std::ranges::equal(bytes.subspan(element_size), bytes.first(bytes.size() - element_size));
}

}  // namespace

Referee::Referee(const Workload& workload, const Settings& settings)
    : workload_(workload),
      brief_(settings.ours_only),
      // A lone contender has nobody to agree with, and a profiler should see the timed work alone.
      check_early_(!settings.ours_only || settings.try_plans) {}

double Referee::time(const std::string& name, const Contender& contender) {
  const std::optional<Steps>& steps = workload_.steps;
  void (*const drain)() = workload_.uses_gpu ? gpu::drain : [] {};
  const bool may_end_blank = steps && steps->early;
  if (may_end_blank && check_early_) {
    const auto work = contender(steps->early);
    poison();
    work();
    drain();
    check(fmt::format("after {} steps", *steps->early), early_, false);
  }

  const auto work = contender(steps ? std::optional(steps->timed) : std::nullopt);
  work();
  if (!brief_ && workload_.uses_gpu) std::this_thread::sleep_for(kRest);
  if (!brief_) median_ms(work, kWarmUp, drain);
  poison();
  const double ms = median_ms(work, brief_ ? kBrief : kTimed, drain);
  check("after the timed runs", final_, may_end_blank);
  if (!first_) first_ = name;
  return ms;
}

Timing Referee::attempt(Timing timing, const std::function<Contender()>& enter) {
  try {
    if (timing.error.empty()) timing.ms = time(timing.name, enter());
  } catch (const std::exception& error) {
    timing.error = error.what();
  }
  return timing;
}

// Two poisons, so that an element which nobody writes is a mismatch too.
void Referee::poison() const {
  const std::byte poison = first_ ? std::byte{0x7f} : std::byte{0xff};
  if (workload_.uses_gpu) gpu::drain();
  for (const Array& output : workload_.outputs) {
    if (workload_.uses_gpu) {
      gpu::fill(output.memory->data(), poison, output.memory->size());
    } else {
      std::fill_n(output.memory->data(), output.memory->size(), poison);
    }
  }
}

void Referee::check(const std::string& occasion, Outputs& expected, bool may_be_blank) {
  Outputs& got = first_ ? got_ : expected;
  got.resize(workload_.outputs.size());
  for (std::size_t i = 0; i < got.size(); ++i) {
    const Array& output = workload_.outputs[i];
    got[i].resize(output.memory->size());
    output.memory->copy_to(got[i]);

    // The first result meets itself here, which finds its NaNs.
    if (const auto wrong = output.first_mismatch(got[i], expected[i], workload_.tolerance)) {
      const std::string other =
          first_ ? fmt::format(", but {} gave {}", *first_, wrong->expected) : "";
      throw std::runtime_error(fmt::format("WRONG {}: element {} of '{}' is {}{}", occasion,
                                           wrong->index, output.name, wrong->got, other));
    }
    if (!may_be_blank && is_blank(got[i], output.element_size)) {
      throw std::runtime_error(
          fmt::format("WRONG {}: all elements of '{}' are equal", occasion, output.name));
    }
  }
}

}  // namespace bench
