#include "outputs.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include <fmt/format.h>
#include <headrace/files.hpp>

#include "command.hpp"
#include "io/file.hpp"

namespace cli {

Outputs::Outputs(const std::vector<std::string>& inputs) {
  for (const std::string& path : inputs) {
    struct stat file {};
    if (stat(path.c_str(), &file) == 0) inputs_.emplace(file.st_dev, file.st_ino);
  }
}

void Outputs::require_not_input(const std::string& path) const {
  struct stat file {};
  if (stat(path.c_str(), &file) == 0 && inputs_.contains({file.st_dev, file.st_ino})) {
    throw UsageError(fmt::format("{}: an output may not overwrite an input", path));
  }
}

void Outputs::claim(const std::string& path) {
  require_not_input(path);
  headrace::require_replaceable(path);
  if (!claimed_.insert(std::filesystem::weakly_canonical(std::filesystem::absolute(path))).second) {
    throw UsageError(fmt::format("{}: two outputs would share this file", path));
  }
}

void require_extension(const std::string& path, const std::vector<std::string>& allowed) {
  if (std::ranges::count(allowed, io::extension_of(path)) == 0) {
    throw UsageError(
        fmt::format("{}: the output's extension must be {}", path, fmt::join(allowed, " or ")));
  }
}

}  // namespace cli
