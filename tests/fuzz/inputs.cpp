// The readers of the applications.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "faces/cascade.hpp"
#include "flux/sbml.hpp"
#include "fuzz/harnesses.hpp"
#include "io/grid.hpp"
#include "io/image.hpp"
#include "io/npy.hpp"
#include "io/tiff.hpp"
#include "io/y4m.hpp"
#include "lattice/ildg.hpp"
#include "schedule/gantt.hpp"
#include "schedule/job_file.hpp"

namespace fuzz {
namespace {

/// The path of a file in memory, which lasts until the next call.
std::string file_of(std::string_view bytes) {
  static const int file = memfd_create("input", 0);
  require(ftruncate(file, 0) == 0 && pwrite(file, bytes.data(), bytes.size(), 0) == ssize(bytes),
          "the input can be written");
  return "/proc/self/fd/" + std::to_string(file);
}

}  // namespace

void npy(std::string_view bytes) {
  const std::string path = file_of(bytes);
  io::read_file(path, io::read_any_npy);
  io::read_file(path, [](io::Source& source) { return io::read_npy<std::uint8_t>(source); });
}

void grid(std::string_view bytes) {
  const io::Array<float> values = io::read_grid(file_of(bytes));
  require(values.shape().size() == 2, "a grid has two axes");
  io::heat_map(values);
}

void image(std::string_view bytes) { io::read_image(file_of(bytes)); }

void tiff(std::string_view bytes) {
  const std::string path = file_of(bytes);
  io::read_file(path, io::read_tiff_image);
  io::read_file(path, [](io::Source& source) { return io::read_tiff_numbers<float>(source, 3); });
}

void video(std::string_view bytes) {
  io::LiveInput input(file_of(bytes));
  io::Y4mReader reader(input);
  const io::VideoFormat& format = reader.format();
  // A plane that is larger than the file cannot be filled either way.
  const auto plane = [&](std::size_t size) {
    return std::vector<std::byte>(std::min(size, bytes.size()));
  };
  auto luma = plane(format.rows * format.columns * (format.bits > 8 ? 2 : 1));
  auto others = plane(format.other_bytes);
  while (reader.read_frame(luma, others)) {
  }
}

void ildg(std::string_view bytes) { io::read_file(file_of(bytes), lattice::read_ildg); }

void cascade(std::string_view bytes) {
  const faces::Cascade read = faces::parse_cascade(bytes);
  for (const faces::Weak& weak : read.weaks) {
    const auto [x, y, width, height] = weak.block;
    require(x >= 0 && y >= 0 && x + 3 * width <= read.width && y + 3 * height <= read.height,
            "a feature lies in the window");
  }
  require(read.subsets.size() == faces::kSubsetWords * read.weaks.size(), "each has its subset");
}

void sbml(std::string_view bytes) {
  const flux::Network network = flux::parse_sbml(bytes);
  for (const flux::Reaction& reaction : network.reactions) {
    for (const auto& [row, amount] : reaction.stoichiometry)
      require(row >= 0 && row < network.metabolites && amount != 0, "an amount has its row");
  }
}

void jobs(std::string_view bytes) {
  const schedule::JobFile file =
      io::read_file(file_of(bytes), [](io::Source& source) { return schedule::read_jobs(source); });
  require(!file.problem.jobs.empty(), "there is a job");
  schedule::gantt_chart(file.problem, solve(file.problem, headrace::flowshop::Method::arrival));
}

}  // namespace fuzz
