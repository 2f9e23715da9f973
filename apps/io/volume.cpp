#include "io/volume.hpp"

#include <fmt/core.h>

#include "io/npy.hpp"
#include "io/tiff.hpp"

namespace io {

Array<std::uint8_t> read_volume(Source& source, Team* team) {
  if (is_tiff(source)) return own_block_of(team, read_tiff_numbers<std::uint8_t>(source, 3));
  if (!source.starts_with(kNpyMagic)) throw headrace::Error("not a .npy or TIFF file");
  Array<std::uint8_t> volume = read_npy<std::uint8_t>(source, team);
  if (volume.shape().size() != 3) {
    throw headrace::Error(
        fmt::format("a volume has three axes, but this is {}", describe(volume.block().whole)));
  }
  return volume;
}

void write_volume(const std::string& path, const Array<std::uint8_t>& volume, Team* team) {
  if (format_by_extension(path) != ImageFormat::tiff) return write_npy(path, volume, team);
  write_whole(path, volume, team, [](Sink& sink, const Array<std::uint8_t>& whole) {
    write_tiff(sink, whole, {whole.shape()[0], whole.shape()[1], whole.shape()[2], 1});
  });
}

}  // namespace io
