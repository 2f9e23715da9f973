#include "image_batch.hpp"

#include <filesystem>
#include <map>
#include <set>

#include <fmt/core.h>
#include <headrace/files.hpp>

#include "io/file.hpp"
#include "io/stored_type.hpp"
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
  headrace::require_replaceable(directory / ".headrace");
}

void add_shape_and_summary(Report& report, const auto& samples) {
  std::visit(
      [&](const auto& array) {
        report.push_back({"shape", array.shape()});
        add_summary(report, array);
      },
      samples);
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
      runner.print_job(report, names.size() > 1 ? Style::line : Style::table);
    } catch (const std::runtime_error& error) {
      tell(error.what());
      status = kFailedJob;
    }
  }
  runner.save_trace();
  return status;
}

std::vector<Option> ImageBatch::with_shared(std::vector<Option> own,
                                            const std::string& output_help) {
  own.insert(own.end(),
             {inputs_option("IMAGE", "PNG, JPEG, TIFF or .npy files", settings_.inputs),
              path_option("-o,--output", "OUT", output_help, settings_.output),
              {"--format", "NAME", "png, jpg, tif or npy, for a directory (default: as each input)",
               [this](const std::string& name) {
                 format_ = io::format_by_extension("image." + name);
                 if (!format_)
                   throw UsageError(fmt::format("'{}' is not png, jpg, tif or npy", name));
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

void ImageBatch::prepare_directory(const Outputs& outputs, const std::vector<std::string>& stems,
                                   const std::vector<std::string>& suffixes) const {
  for (std::size_t i = 0; i < settings_.inputs.size(); ++i) {
    const auto likely = io::format_by_extension(settings_.inputs[i]);
    if (!likely) continue;
    for (const std::string& suffix : suffixes) {
      outputs.require_not_input(in_directory(stems[i] + suffix, *likely));
    }
  }
  make_directory(settings_.output);
}

std::string ImageBatch::in_directory(const std::string& stem, io::ImageFormat input_format) const {
  return fs::path(settings_.output) / (stem + io::usual_extension(format_.value_or(input_format)));
}

std::vector<std::string> ImageBatch::names() const {
  return settings_.inputs.empty() ? std::vector<std::string>{"generated"} : settings_.inputs;
}

io::Image ImageBatch::read(std::size_t index) const {
  return settings_.inputs.empty() ? generated_picture() : io::read_image(settings_.inputs[index]);
}

int ImageBatch::run(const Filter& filter) const {
  return analyse([&](Runner& runner, const io::AnyArray& samples, Report& report) {
    io::AnyArray result = filter(runner, samples);
    add_shape_and_summary(report, result);
    return result;
  });
}

int ImageBatch::analyse(const Analysis& analysis) const {
  return write_each([&](Runner& runner, io::Image& image, auto format, Report& report) {
    if (format) io::require_storable(image.samples, *format);
    return io::to_file_array(
        analysis(runner, io::to_common_type(std::move(image.samples)), report));
  });
}

int ImageBatch::convert(const Conversion& conversion) const {
  return write_each([&](Runner& runner, io::Image& image, auto format, Report& report) {
    io::FileArray result = conversion(runner, image, format, report);
    add_shape_and_summary(report, result);
    return result;
  });
}

int ImageBatch::write_each(const Conversion& conversion) const {
  const auto inputs = names();
  const auto stems = distinct_stems(inputs);
  Outputs outputs = settings_.outputs();
  const bool directory = writes_directory();
  if (directory) {
    prepare_directory(outputs, stems, {""});
  } else {
    if (format_) throw UsageError("--format needs a directory as the output");
    settings_.check_single_output({".png", ".jpg", ".jpeg", ".tif", ".tiff", ".npy"});
  }

  Runner runner(settings_);
  return for_each_input(runner, inputs, [&](std::size_t i) {
    io::Image image = read(i);
    const std::string output = directory ? in_directory(stems[i], image.format) : settings_.output;
    if (directory) outputs.claim(output);
    Report report{{"image", inputs[i]}};
    if (!output.empty()) report.push_back({"output", output});
    const io::FileArray result = io::naming(inputs[i], [&] {
      return conversion(runner, image, io::format_by_extension(output), report);
    });
    if (!output.empty()) io::write_image(output, result);
    return report;
  });
}

int ImageBatch::run_series(const std::vector<std::string>& suffixes,
                           const SeriesFilter& filter) const {
  const auto inputs = names();
  const auto stems = distinct_stems(inputs);
  Outputs outputs = settings_.outputs();
  const bool writes = !settings_.output.empty();
  if (io::format_by_extension(settings_.output)) {
    throw UsageError(fmt::format("{}: the output is a directory, as each image gives several",
                                 settings_.output));
  }
  if (format_ && !writes) throw UsageError("--format needs a directory as the output");
  if (writes) prepare_directory(outputs, stems, suffixes);

  Runner runner(settings_);
  return for_each_input(runner, inputs, [&](std::size_t i) {
    io::Image image = read(i);
    std::vector<io::FileArray> results;
    io::naming(inputs[i], [&] {
      for (io::AnyArray& result : filter(runner, io::to_common_type(std::move(image.samples))))
        results.push_back(io::to_file_array(std::move(result)));
    });

    Report report{{"image", inputs[i]}};
    if (writes) {
      const auto path = [&](std::size_t k) {
        return in_directory(stems[i] + suffixes[k], image.format);
      };
      for (std::size_t k = 0; k < results.size(); ++k) outputs.claim(path(k));
      for (std::size_t k = 0; k < results.size(); ++k) io::write_image(path(k), results[k]);
      report.push_back({"output", path(0)});
    }
    report.push_back({"levels", std::ssize(results)});
    add_shape_and_summary(report, results.front());
    return report;
  });
}

}  // namespace cli
