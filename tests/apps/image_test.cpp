#include "io/image.hpp"
#include "io/stored_type.hpp"

#include <zlib.h>

#include <fstream>
#include <map>
#include <sstream>

#include <fmt/core.h>

#include "apps/data.hpp"

namespace {

using TableRow = std::map<std::string, std::string>;

std::vector<TableRow> read_table(const std::string& path) {
  std::ifstream file(path);
  std::string titles;
  std::getline(file, titles);
  std::vector<TableRow> rows;
  for (std::string line; std::getline(file, line);) {
    std::istringstream names(titles);
    std::istringstream values(line);
    TableRow& row = rows.emplace_back();
    for (std::string name; names >> name;) values >> row[name];
  }
  return rows;
}

/// The CRC-32 of big-endian RGB or RGBA samples, with an EXIF rotation undone.
template <class T>
std::string checksum(const io::Array<T>& picture, int wanted_channels, int orientation) {
  const auto [frames, rows, columns, channels] = io::layout_of(picture.shape());
  const bool sideways = orientation == 6 || orientation == 8;
  std::string bytes(rows * columns * wanted_channels * sizeof(T), '\0');
  char* byte = bytes.data();
  const T* samples = picture.data();
  for (std::int64_t y = 0; y < (sideways ? columns : rows); ++y) {
    for (std::int64_t x = 0; x < (sideways ? rows : columns); ++x) {
      std::int64_t index = sideways ? x * columns + (columns - 1 - y) : y * columns + x;
      if (orientation == 3 || orientation == 8) index = rows * columns - 1 - index;
      const T* pixel = samples + index * channels;
      for (int channel = 0; channel < wanted_channels; ++channel) {
        auto sample = static_cast<unsigned>(pixel[channels < 3 ? 0 : channel % 3]);
        if (channel == 3) sample = channels % 2 == 0 ? pixel[channels - 1] : 0xFFFF;
        if (sizeof(T) == 2) *byte++ = static_cast<char>(sample >> 8U);
        *byte++ = static_cast<char>(sample);
      }
    }
  }
  return fmt::format("{:08x}", crc32_z(0, reinterpret_cast<Bytef*>(bytes.data()), bytes.size()));
}

std::string checksum_of(const std::string& name, int channels, int orientation = 1) {
  return std::visit([&](const auto& picture) { return checksum(picture, channels, orientation); },
                    io::to_common_type(io::read_image(data_path("images/" + name)).samples));
}

TEST(ImageFiles, PngSuiteDecodesToItsChecksums) {
  SKIP_WITHOUT_DATA("images");
  const auto table = read_table(data_path("images/pngsuite/expected.tsv"));
  EXPECT_EQ(table.size(), 32U);
  for (const TableRow& row : table) {
    EXPECT_EQ(checksum_of("pngsuite/" + row.at("file"), 4), row.at("crc32_rgba")) << row.at("file");
  }
}

TEST(ImageFiles, JpegsDecodeUprightToTheirChecksums) {
  SKIP_WITHOUT_DATA("images");
  const auto table = read_table(data_path("images/jpeg/expected.tsv"));
  EXPECT_EQ(table.size(), 10U);
  for (const TableRow& row : table) {
    const std::string& orientation = row.at("exif_orientation");
    EXPECT_EQ(checksum_of("jpeg/" + row.at("file"), 3,
                          orientation == "none" ? 1 : std::stoi(orientation)),
              row.at("crc32_rgb_stored"))
        << row.at("file");
  }
}

TEST(ImageFiles, PhotosDecodeToTheirChecksums) {
  SKIP_WITHOUT_DATA("images");
  EXPECT_EQ(checksum_of("photos/astronaut.png", 3), "fdcaa55f");
  EXPECT_EQ(checksum_of("photos/chelsea.png", 3), "0f829d59");
  EXPECT_EQ(checksum_of("photos/coffee.png", 3), "acf41373");
}

}  // namespace
