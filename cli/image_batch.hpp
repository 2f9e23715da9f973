// The loop of the commands that take several images.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "io/image.hpp"
#include "runner.hpp"

namespace cli {

/// Calls `job` with each index of `names`, showing progress, and prints its report. A job that
/// throws is told of, and the others still run. Returns the exit status.
int for_each_input(Runner& runner, const std::vector<std::string>& names,
                   const std::function<Report(std::size_t)>& job);

/// Runs a filter from images to images.
class ImageBatch {
 public:
  using Filter = std::function<io::AnyArray(Runner&, const io::AnyArray&)>;
  using SeriesFilter = std::function<std::vector<io::AnyArray>(Runner&, const io::AnyArray&)>;

  /// A command's own options, with the inputs, `-o`, `--format` and the shared ones.
  std::vector<Option> with_shared(
      std::vector<Option> own,
      const std::string& output_help = "A .png, .jpg, .tif or .npy file, or a directory");
  /// With no inputs, filters a generated picture. Returns the exit status.
  int run(const Filter& filter) const;
  /// The same with up to one result for each of `suffixes`, which end the names of their files in
  /// the output directory.
  int run_series(const std::vector<std::string>& suffixes, const SeriesFilter& filter) const;

  /// Adds what it finds to the report, and returns the image to write.
  using Analysis = std::function<io::AnyArray(Runner&, io::AnyArray, Report&)>;
  int analyse(const Analysis& analysis) const;
  /// As `run`, for a result whose type and shape may be others. It is told the output's format.
  using Conversion =
      std::function<io::FileArray(Runner&, io::Image&, std::optional<io::ImageFormat>, Report&)>;
  int convert(const Conversion& conversion) const;
  /// Keeps every output from overwriting `path`.
  void protect(const std::string& path) { settings_.other_inputs.push_back(path); }

  const RunSettings& settings() const { return settings_; }

 private:
  int write_each(const Conversion& conversion) const;
  bool writes_directory() const;
  /// Checks the directory's likely files against the inputs, and makes it.
  void prepare_directory(const Outputs& outputs, const std::vector<std::string>& stems,
                         const std::vector<std::string>& suffixes) const;
  std::string in_directory(const std::string& stem, io::ImageFormat input_format) const;
  std::vector<std::string> names() const;
  io::Image read(std::size_t index) const;

  RunSettings settings_;
  std::optional<io::ImageFormat> format_;
};

}  // namespace cli
