#include "image_batch.hpp"

#include <filesystem>
#include <map>
#include <set>

#include <fmt/core.h>

#include "io/file.hpp"
#include "progress.hpp"

namespace cli {

namespace fs = std::filesystem;

namespace {

/// Colour ramps under a chequerboard.
io::Image generated_picture() {
  constexpr int kRows = 720;
  constexpr int kColumns = 1280;
  io::Array<std::uint8_t> picture({kRows, kColumns, 3});
  std::uint8_t* sample = picture.data();
  for (int y = 0; y < kRows; ++y) {
    for (int x = 0; x < kColumns; ++x) {
      *sample++ = static_cast<std::uint8_t>(256 * x / kColumns);
      *sample++ = static_cast<std::uint8_t>(256 * y / kRows);
      *sample++ = (x / 80 + y / 80) % 2 == 0 ? 0 : 255;
    }
  }
  return {std::move(picture), io::ImageFormat::png};
}

/// Each path's own stem, or "stem-2" and so on for a repeat, avoiding the stems of the others.
std::vector<std::string> distinct_stems(const std::vector<std::string>& paths) {
  std::vector<std::string> stems;
  stems.reserve(paths.size());
  for (const fs::path path : paths) {
    stems.push_back((io::extension_of(path) == ".gz" ? path.stem() : path).stem());
  }
  std::set<std::string> taken(stems.begin(), stems.end());
  std::map<std::string, int> uses;
  for (std::string& stem : stems) {
    int& count = uses[stem];
    if (++count == 1) continue;
    while (!taken.insert(fmt::format("{}-{}", stem, count)).second) ++count;
    stem = fmt::format("{}-{}", stem, count);
  }
  return stems;
}

void make_directory(const fs::path& directory) {
  std::error_code error;
  fs::create_directories(directory, error);
  if (error) {
    throw headrace::Error(
        fmt::format("{}: cannot make the directory: {}", directory.string(), error.message()));
  }
  io::require_writable(directory / ".headrace");
}

}  // namespace

int for_each_input(Runner& runner, const std::vector<std::string>& names,
                   const std::function<Report(std::size_t)>& job) {
  int status = 0;
  for (std::size_t i = 0; i < names.size(); ++i) {
    try {
      const Report report = [&] {
        const Progress progress(i, names.size(), names[i]);
        return job(i);
      }();
      runner.finish(report, names.size() > 1 ? Style::line : Style::table);
    } catch (const std::runtime_error& error) {
      tell(error.what());
      status = kFailedJob;
    }
  }
  return status;
}

std::vector<Option> ImageBatch::with_shared(std::vector<Option> own) {
  own.insert(own.end(),
             {inputs_option("IMAGE", "PNG, JPEG or .npy files", settings_.inputs),
              path_option("-o,--output", "OUT", "A .png, .jpg or .npy file, or a directory",
                          settings_.output),
              {"--format", "NAME", "png, jpg or npy, for a directory (default: as each input)",
               [this](const std::string& name) {
                 format_ = io::format_by_extension("image." + name);
                 if (!format_) throw UsageError(fmt::format("'{}' is not png, jpg or npy", name));
               }}});
  return settings_.with_shared(std::move(own));
}

bool ImageBatch::writes_directory() const {
  const std::string& output = settings_.output;
  if (output.empty()) return false;
  if (std::error_code ignored; output.ends_with('/') || fs::is_directory(output, ignored)) {
    return true;
  }
  if (settings_.inputs.size() > 1 && io::format_by_extension(output)) {
    throw UsageError(fmt::format("{}: with several images, the output is a directory", output));
  }
  return settings_.inputs.size() > 1;
}

int ImageBatch::run(const Filter& filter) const {
  const bool generated = settings_.inputs.empty();
  const auto names = generated ? std::vector<std::string>{"generated"} : settings_.inputs;
  const auto stems = distinct_stems(names);
  const auto in_directory = [&](std::size_t i, io::ImageFormat format) -> std::string {
    return fs::path(settings_.output) / (stems[i] + io::usual_extension(format_.value_or(format)));
  };

  Outputs outputs = settings_.outputs();
  const bool directory = writes_directory();
  if (directory) {
    for (std::size_t i = 0; i < names.size(); ++i) {
      const auto likely = io::format_by_extension(names[i]);
      if (likely) outputs.require_not_input(in_directory(i, *likely));
    }
    make_directory(settings_.output);
  } else {
    if (format_) throw UsageError("--format needs a directory as the output");
    settings_.check_single_output({".png", ".jpg", ".jpeg", ".npy"});
  }

  Runner runner(settings_);
  return for_each_input(runner, names, [&](std::size_t i) {
    const io::Image image = generated ? generated_picture() : io::read_image(names[i]);
    const std::string output = directory ? in_directory(i, image.format) : settings_.output;
    if (directory) outputs.claim(output);
    const io::AnyArray result = io::naming(names[i], [&] {
      if (!output.empty()) io::require_storable(image.samples, *io::format_by_extension(output));
      return filter(runner, image.samples);
    });

    Report report{{"image", names[i]}};
    if (!output.empty()) {
      io::write_image(output, result);
      report.push_back({"output", output});
    }
    std::visit(
        [&](const auto& array) {
          report.push_back({"shape", array.shape()});
          add_summary(report, array);
        },
        result);
    return report;
  });
}

}  // namespace cli
