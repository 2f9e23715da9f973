#include <algorithm>
#include <array>
#include <deque>
#include <numeric>
#include <vector>

#include "flow/jobs/outcome.hpp"
#include "transfer/link.hpp"

namespace headrace::flow::jobs {
namespace {

constexpr std::int64_t kProbeBytes = std::int64_t{16} << 20;
constexpr int kPieces = 16;
/// Each direction takes turns among so many host buffers. With one, which the host's caches hold,
/// opposed copies slow each other less than jobs' copies do.
constexpr int kHostBuffers = 4;
/// Other work on the host moves a link's rates from one millisecond to the next. So the trials take
/// turns, for as many rounds as fit.
constexpr double kProbeSeconds = 0.15;
constexpr std::size_t kLeastRounds = 3;

double mean_of_middle_third(std::vector<double> times) {
  std::ranges::sort(times);
  const std::ptrdiff_t third = std::ssize(times) / 3;
  const double sum = std::reduce(times.begin() + third, times.end() - third);
  return std::max(sum / static_cast<double>(std::ssize(times) - 2 * third), 1e-9);
}

/// Keeps one lane busy with equal copies, and times them by their ends, so that starting costs
/// nothing.
class LinkProbe {
 public:
  explicit LinkProbe(device::Backend& backend)
      : device_(backend.allocate(2 * kProbeBytes, Memory::device)),
        pinned_(backend.allocate(2 * kProbeBytes * kHostBuffers, Memory::pinned)),
        link_(backend, 2 * kProbeBytes) {}

  struct Trial {
    bool down = false;
    /// The other direction is busy throughout.
    bool opposed = false;
    std::int64_t bytes = kProbeBytes;
    int copies = 2;
    std::byte* ordinary = nullptr;
  };

  /// Of one copy, for each trial.
  template <std::size_t Count>
  std::array<double, Count> seconds(const std::array<Trial, Count>& trials) {
    std::array<std::vector<double>, Count> times;
    const double end = now_seconds() + kProbeSeconds;
    while (times[0].size() < kLeastRounds || now_seconds() < end) {
      for (std::size_t index = 0; index < Count; ++index)
        times[index].push_back(run(trials[index]));
    }
    std::array<double, Count> typical{};
    std::ranges::transform(times, typical.begin(), mean_of_middle_third);
    return typical;
  }

 private:
  const transfer::Transfer& submit(bool down, const Trial& trial) {
    const auto array = [&](void* memory) {
      return transfer::packed_array(static_cast<std::byte*>(memory) + (down ? kProbeBytes : 0), 1,
                                    1, {1, 1, 1, trial.bytes}, trial.bytes);
    };
    const transfer::Array held = array(device_.get());
    std::byte* pinned = static_cast<std::byte*>(pinned_.get()) +
                        2 * kProbeBytes * (turns_[down ? 1 : 0]++ % kHostBuffers);
    const transfer::Array host = array(trial.ordinary != nullptr ? trial.ordinary : pinned);
    transfer::Transfer& transfer = transfers_.emplace_back();
    transfer.add(down ? host : held, down ? held : host);
    down ? link_.download(transfer) : link_.upload(transfer);
    return transfer;
  }

  double wait(const transfer::Transfer& transfer) {
    link_.drive([&] {
      const bool landed = transfer.settled() && transfer.event()->reached();
      return landed ? transfer::Link::Progress::finished : transfer::Link::Progress::none;
    });
    return now_seconds();
  }

  double run(const Trial& trial) {
    transfers_.clear();
    const transfer::Transfer* opposite = nullptr;
    for (int copy = 0; trial.opposed && copy < 2 * trial.copies + 1; ++copy)
      opposite = &submit(!trial.down, trial);
    const transfer::Transfer& lead = submit(trial.down, {.ordinary = trial.ordinary});
    for (int copy = 0; copy < trial.copies; ++copy) submit(trial.down, trial);
    const double begin = wait(lead);
    const double end = wait(transfers_.back());
    if (opposite != nullptr) wait(*opposite);
    return (end - begin) / trial.copies;
  }

  std::shared_ptr<void> device_;
  std::shared_ptr<void> pinned_;
  std::array<int, 2> turns_{};
  std::deque<transfer::Transfer> transfers_;
  transfer::Link link_;  // last, so that it drains first
};

}  // namespace
}  // namespace headrace::flow::jobs

headrace::LinkModel headrace::calibrate_link(const Device& device) {
  using namespace flow::jobs;
  device::Backend& backend = *internals(device);
  if (backend.machine().target != plan::Target::gpu) return {};
  std::vector<std::byte> ordinary(kProbeBytes);
  const auto [up, opposed_up, down, opposed_down, piece, staged] =
      LinkProbe(backend).seconds(std::to_array<LinkProbe::Trial>({
          {},
          {.opposed = true, .copies = kHostBuffers},
          {.down = true},
          {.down = true, .opposed = true, .copies = kHostBuffers},
          {.bytes = kProbeBytes / kPieces, .copies = kPieces},
          {.ordinary = ordinary.data()},
      }));
  const double each =
      std::clamp((piece * kPieces - up) / (kPieces - 1), 0.0, std::min(up, down) / 2);
  return {.upload_bytes_per_second = kProbeBytes / (up - each),
          .download_bytes_per_second = kProbeBytes / (down - each),
          .staged_bytes_per_second = kProbeBytes / staged,
          .copy_seconds = each,
          .slowdown = {std::clamp(opposed_up / up, 1.0, 4.0),
                       std::clamp(opposed_down / down, 1.0, 4.0)}};
}
