#include "video.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <exception>
#include <utility>

#include <fmt/core.h>

#include "interrupt.hpp"

namespace cli {

namespace hr = headrace;

namespace {

constexpr hr::Milliseconds kLongestDeadline = std::chrono::hours(24);
constexpr const char* kStandardStream = "-";

io::LiveInput* input_to_interrupt;

bool is_video(const std::string& path) {
  return path == kStandardStream || io::extension_of(path) == ".y4m";
}

/// A damaged frame ends the stream as its end would, so that the frames before it are kept.
hr::Step y4m_source(io::Y4mReader& reader, std::optional<std::string>& damage) {
  const io::VideoFormat& format = reader.format();
  const hr::Shape shape(format.rows, format.columns);
  const auto fill = [&](const hr::Token& frame) {
    const auto others = frame.span<std::byte>("other planes");
    if (format.bits == 8)
      return reader.read_frame(std::as_writable_bytes(frame.span<std::uint8_t>("luma")), others);
    const auto luma = frame.span<std::uint16_t>("luma");
    if (!reader.read_frame(std::as_writable_bytes(luma), others)) return false;
    for (std::uint16_t& sample : luma) sample = std::min(sample << (16 - format.bits), 0xFFFF);
    return true;
  };
  return hr::source("read",
                    {format.bits == 8 ? hr::writes<std::uint8_t>("luma", shape)
                                      : hr::writes<std::uint16_t>("luma", shape),
                     hr::writes<std::byte>("other planes", {format.other_bytes})},
                    [fill, &damage](const hr::Token& frame) {
                      try {
                        return fill(frame);
                      } catch (const hr::Error& error) {
                        damage = error.what();
                        return false;
                      }
                    });
}

auto y4m_writer(io::Sink& sink, const std::string& name, const io::VideoFormat& format) {
  io::write_y4m_header(sink, format);
  std::vector<std::uint16_t> lowered(format.bits > 8 ? format.rows * format.columns : 0);
  return [&sink, name, shift = 16 - format.bits, lowered](std::span<const std::byte> luma,
                                                          const hr::Token& frame) mutable {
    if (!lowered.empty()) {
      std::ranges::copy(luma, std::as_writable_bytes(std::span(lowered)).begin());
      for (auto& sample : lowered) sample = std::min(sample + (1 << shift >> 1), 0xFFFF) >> shift;
      luma = std::as_bytes(std::span(lowered));
    }
    const auto others = frame.span<const std::byte>("other planes");
    io::naming(name, [&] { io::write_y4m_frame(sink, luma, others); });
  };
}

void with_output_file(const std::string& path, const std::function<void(io::Sink*)>& work) {
  std::signal(SIGPIPE, SIG_IGN);  // which would lose the recording
  io::write_file(path, [&](io::Sink& sink) {
    try {
      work(&sink);
    } catch (const hr::Error& error) {
      throw std::runtime_error(error.what());  // so that it is not put down to the file
    }
  });
}

/// Video on standard output sends the reports to standard error.
void with_output(const std::string& path, const std::function<void(io::Sink*)>& work) {
  if (path.empty()) return work(nullptr);
  if (path != kStandardStream) return with_output_file(path, work);
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(fdopen(dup(STDOUT_FILENO), "wb"),
                                                             std::fclose);
  if (!file || dup2(STDERR_FILENO, STDOUT_FILENO) < 0) throw hr::Error("standard output is closed");
  io::Sink sink(file.get());
  work(&sink);
  sink.flush();
}

/// A live source that is held back grows late where no latency shows it.
void tell_if_too_slow(const hr::DeadlineReport& report, const io::VideoFormat& format) {
  const double most = report.last_choice.throughput;
  if (report.frames == 0 || report.dropped > 0 || most >= format.frames_per_second.value_or(0))
    return;
  tell(fmt::format(
      "the video has {:.4g} frames a second, but only {:.4g} could be done; a live source falls "
      "behind, unless you give --overload drop",
      *format.frames_per_second, most));
}

double rounded(double value) { return std::round(value * 1e3) / 1e3; }

Report summary_of(const hr::DeadlineReport& report, const hr::DeadlineOptions& options) {
  return {{"frames", report.frames},
          {"dropped", report.dropped},
          {"missed", report.missed},
          {"deadline_ms", options.deadline.count()},
          {"p50_ms", rounded(report.p50.count())},
          {"p90_ms", rounded(report.p90.count())},
          {"p99_ms", rounded(report.p99.count())},
          {"worst_ms", rounded(report.worst.count())},
          {"blocked_ms", rounded(report.blocked.count())},
          {"start_up_ms", rounded(report.start_up.count())},
          {"batches", report.batches},
          {"batch_size", std::int64_t{report.last_choice.frames}},
          {"most_frames_per_second", rounded(report.last_choice.throughput)}};
}

}  // namespace

std::span<const std::byte> Video::bytes_of(const hr::Token& frame, std::string_view array) const {
  return is_deep() ? std::as_bytes(frame.span<const std::uint16_t>(array))
                   : std::as_bytes(frame.span<const std::uint8_t>(array));
}

std::vector<Option> VideoStream::with_options(std::vector<Option> own) {
  const auto add = [&](const Option& option) {
    own.emplace_back(option).take = [this, option](const std::string& text) {
      option.take(text);
      given_ = option.names;
    };
  };
  add({"--deadline-ms", "MS",
       "For Y4M video, given as - or a .y4m file: the most time a frame may take (default 1000)",
       [this](const std::string& text) {
         options_.deadline = hr::Milliseconds(parse_positive(text));
         if (options_.deadline > kLongestDeadline)
           throw UsageError(fmt::format("'{}' is over a day", text));
       }});
  add({"--overload", "RULE", "If frames come too fast: block (default), or drop and count them",
       [this](const std::string& rule) {
         if (rule != "block" && rule != "drop")
           throw UsageError(fmt::format("'{}' is not block or drop", rule));
         options_.overload = rule == "drop" ? hr::Overload::drop : hr::Overload::block;
       }});
  add(integer_option("--max-batch", "The most frames to process at once", 1, 1024,
                     options_.max_batch));
  return own;
}

bool VideoStream::applies(const RunSettings& settings) const {
  if (std::ranges::none_of(settings.inputs, is_video)) {
    if (given_.empty()) return false;
    throw UsageError(given_ + " is for video: give a .y4m file, or - for standard input");
  }
  if (settings.inputs.size() > 1) throw UsageError("a video must be the only input");
  if (settings.explain || !settings.import_plan.empty() || !settings.save_plan.empty() ||
      !settings.save_bundle.empty()) {
    throw UsageError(
        "video has a plan for each batch size, so none can be explained, imported or saved");
  }
  if (settings.inputs[0] == kStandardStream && isatty(STDIN_FILENO) != 0)
    throw UsageError("- needs video from a pipe: ffmpeg -i VIDEO -f yuv4mpegpipe - | headrace ...");
  if (settings.output == kStandardStream && isatty(STDOUT_FILENO) != 0)
    throw UsageError("-o - would write video to the terminal");
  return true;
}

int VideoStream::run(const RunSettings& settings,
                     const std::function<hr::Steps(const Video&)>& steps_for) const {
  const bool piped = settings.inputs[0] == kStandardStream;
  const std::string name = piped ? "standard input" : settings.inputs[0];
  RunSettings files = settings;
  if (piped) files.inputs = {"/dev/stdin"};
  if (files.output == kStandardStream) files.output.clear();
  files.check_single_output({".y4m"});

  Runner runner(settings);
  io::LiveInput input = io::naming(name, [&] { return io::LiveInput(settings.inputs[0]); });
  io::Y4mReader reader = io::naming(name, [&] { return io::Y4mReader(input); });
  input_to_interrupt = &input;
  const InterruptTrap trap(InterruptTrap::kAnySignal, [] { input_to_interrupt->interrupt(); });

  hr::DeadlineOptions options = options_;
  if (const auto rate = reader.format().frames_per_second)
    options.interval = std::min(hr::Milliseconds(1e3 / *rate), kLongestDeadline);
  options.memory_limit = settings.library.memory_limit;
  options.tune_seconds = settings.tune_seconds;
  options.wake_source = [&] { input.interrupt(); };
  options.on_choice = [&, warned = false](const hr::BatchChoice& choice) mutable {
    if (choice.meets_deadline || std::exchange(warned, true)) return;
    tell(fmt::format("the deadline of {} ms cannot be met: a frame takes {:.3f} ms",
                     options.deadline.count(), choice.latency.count()));
  };

  hr::DeadlineReport report;
  std::optional<std::string> damage;
  // What ends the command may end its terminal or its reader first. The recording is still kept.
  std::exception_ptr unprinted;
  with_output(settings.output, [&](io::Sink* sink) {
    Video video{runner, reader.format(), {}, {}};
    video.print = [&](const Report& facts) {
      try {
        if (!unprinted) print(facts, settings.json ? Style::json : Style::line);
      } catch (const std::runtime_error&) {
        unprinted = std::current_exception();
        input.interrupt();
      }
    };
    if (sink != nullptr) video.write = y4m_writer(*sink, settings.output, reader.format());
    hr::Steps steps = steps_for(video);
    steps.insert(steps.begin(), y4m_source(reader, damage));
    runner.timed([&] { report = hr::DeadlineStream(runner.device()).run(steps, options); });
    if (damage && report.frames == 0) throw hr::Error(name + ": " + *damage);
  });

  if (unprinted) std::rethrow_exception(unprinted);
  if (piped) tell_if_too_slow(report, reader.format());
  Report summary{{"video", settings.inputs[0]}};
  if (!settings.output.empty()) summary.push_back({"output", settings.output});
  std::ranges::move(summary_of(report, options), std::back_inserter(summary));
  runner.finish(summary);
  if (damage) throw hr::Error(name + ": " + *damage);
  return 0;
}

}  // namespace cli
