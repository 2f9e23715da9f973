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

/// Runs a filter from images to images of the same kind.
class ImageBatch {
 public:
  using Filter = std::function<io::AnyArray(Runner&, const io::AnyArray&)>;

  /// A command's own options, with the inputs, `-o`, `--format` and the shared ones.
  std::vector<Option> with_shared(std::vector<Option> own);
  /// With no inputs, filters a generated picture. Returns the exit status.
  int run(const Filter& filter) const;

 private:
  bool writes_directory() const;

  RunSettings settings_;
  std::optional<io::ImageFormat> format_;
};

}  // namespace cli
