#include "io/tiff.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <functional>
#include <vector>

#include <fmt/core.h>

#include "io/stored_type.hpp"
#include "io/tiff_page.hpp"

namespace io {

namespace {

constexpr std::int64_t kMaxTiffPages = 100'000;
constexpr std::uint32_t kMetaMorphPlanesTag = 33629;

void require_few_pages(std::int64_t count) {
  if (count > kMaxTiffPages)
    throw headrace::Error(fmt::format("the file is over the limit of {} pages", kMaxTiffPages));
}

/// The number after `key` in a description, or 1.
std::int64_t described_count(std::string_view description, std::string_view key) {
  std::int64_t count = 1;
  if (const std::size_t at = description.find(key); at != std::string_view::npos)
    std::from_chars(description.begin() + at + key.size(), description.end(), count);
  return count;
}

/// Whether ImageJ, OME or tifffile says that the pages run along more than one axis of space or
/// time.
bool is_hyperstack(std::string_view description, bool has_colours = false) {
  const auto several = [&](std::string_view key) { return described_count(description, key) > 1; };
  if (description.starts_with("{\"shape\": [")) {
    const std::string_view shape = description.substr(0, description.find(']'));
    int long_axes = 0;
    for (std::size_t at = shape.find('['); at != std::string_view::npos;
         at = shape.find(' ', at + 1))
      long_axes += described_count(shape.substr(at + 1), "") > 1 ? 1 : 0;
    return long_axes > (has_colours ? 4 : 3);
  }
  const bool is_imagej = description.starts_with("ImageJ=");
  // tifffile calls the one axis of a plain stack channels.
  const int axes = is_imagej ? several("\nchannels=") + several("\nslices=") + several("\nframes=")
                             : several(" SizeC=\"") + several(" SizeZ=\"") + several(" SizeT=\"");
  return axes > 1;
}

/// The full-size pages of a file, which are all alike.
class TiffStack {
 public:
  explicit TiffStack(Source& source) : file_(source) {
    std::string kind;
    for_each_directory([&](const TiffPage& page) {
      if (++frames_ == 1) {
        kind = page.describe();
        description_ = file_.field<const char*>(TIFFTAG_IMAGEDESCRIPTION).value_or("");
        if (TIFFFindField(file_.get(), kMetaMorphPlanesTag, TIFF_ANY) != nullptr ||
            description_.find("\"truncated\": true") != std::string::npos)
          throw headrace::Error(
              "the stack lists only its first plane; save it with a page for each");
      }
      if (page.describe() != kind) {
        throw headrace::Error(fmt::format("the pages differ: page {} is {}, but the first is {}",
                                          TIFFCurrentDirectory(file_.get()) + 1, page.describe(),
                                          kind));
      }
      TIFF* tiff = file_.get();
      const auto blocks = TIFFIsTiled(tiff) != 0 ? TIFFNumberOfTiles : TIFFNumberOfStrips;
      if (is_uncompressed() && page.channels() == 1) file_.expect(0, page.bytes());
      file_.expect(TIFFGetStrileOffset(tiff, blocks(tiff) - 1), 1);
    });
    if (frames_ == 0)
      throw headrace::Error("the file's pages are all thumbnails, as in a camera's raw file");
    if (description_.starts_with("ImageJ=")) count_imagej_frames();
  }

  std::int64_t frames() const { return frames_; }
  const std::string& description() const { return description_; }

  /// Calls `visit(page, shift)` for each frame.
  void for_each_frame(const std::function<void(const TiffPage&, std::uint64_t)>& visit) {
    std::int64_t left = frames_;
    for_each_directory([&](const TiffPage& page) {
      for (std::int64_t i = 0; i < frames_a_page_ && left > 0; ++i, --left)
        visit(page, i * page.bytes());
    });
    file_.check(left == 0);
  }

 private:
  bool is_uncompressed() const {
    return file_.short_field(TIFFTAG_COMPRESSION) == COMPRESSION_NONE;
  }

  void for_each_directory(const std::function<void(const TiffPage&)>& visit) {
    TIFF* tiff = file_.get();
    if (TIFFCurrentDirectory(tiff) != 0) file_.check(TIFFSetDirectory(tiff, 0) == 1);
    for (std::int64_t count = 1;; ++count) {
      require_few_pages(count);
      if ((file_.long_field(TIFFTAG_SUBFILETYPE) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) == 0)
        visit(TiffPage(file_));
      if (TIFFLastDirectory(tiff) != 0) return;
      file_.check(TIFFReadDirectory(tiff) == 1);
    }
  }

  /// Of a stack above 4 GiB, ImageJ lists one page, whose data the other frames follow.
  void count_imagej_frames() {
    const std::int64_t images = described_count(description_, "\nimages=");
    if (images <= frames_) return;
    if (frames_ > 1 || !is_uncompressed()) {
      throw headrace::Error(
          fmt::format("the stack should have {} images, but has {}", images, frames_));
    }
    require_few_pages(images);
    file_.expect(TIFFGetStrileOffset(file_.get(), 0), images * TiffPage(file_).bytes());
    frames_ = frames_a_page_ = images;
  }

  TiffFile file_;
  std::string description_;
  std::int64_t frames_ = 0;
  std::int64_t frames_a_page_ = 1;
};

}  // namespace

bool is_tiff(Source& source) {
  using namespace std::string_view_literals;
  return std::ranges::any_of(std::array{"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv},
                             [&](std::string_view magic) { return source.starts_with(magic); });
}

Image read_tiff_image(Source& source) {
  TiffStack stack(source);
  std::optional<FileArray> all;
  std::size_t filled = 0;
  const auto append = [&]<class T>(Array<T> frame) {
    if (stack.frames() == 1) return void(all = std::move(frame));
    const auto [one, rows, columns, channels] = layout_of(frame.shape());
    if (!all) all = Array<T>(image_shape({stack.frames(), rows, columns, channels}));
    auto* frames = std::get_if<Array<T>>(&*all);
    if (frames == nullptr || frames->size() != stack.frames() * frame.size())
      throw headrace::Error("the pages differ in their colours");
    std::ranges::copy(frame.values(), frames->data() + filled);
    filled += frame.size();
  };
  stack.for_each_frame(
      [&](const TiffPage& page, std::uint64_t shift) { std::visit(append, page.picture(shift)); });
  const bool has_colours = layout_of(shape_of(all.value())).channels > 1;
  return {std::move(*all), ImageFormat::tiff,
          stack.frames() > 1 && is_hyperstack(stack.description(), has_colours)};
}

template <class T>
Array<T> read_tiff_numbers(Source& source, int axes) {
  TiffStack stack(source);
  if (axes == 2 && stack.frames() > 1)
    throw headrace::Error(fmt::format("a grid is one page, but this has {}", stack.frames()));
  if (is_hyperstack(stack.description()))
    throw headrace::Error("a volume has three axes, but this hyperstack has channels or times too");
  std::optional<Array<T>> all;
  std::size_t filled = 0;
  const std::int64_t planes = stack.frames();
  const auto append = [&](const auto& plane) {
    Extents shape = plane.shape();
    if (axes == 3) shape.insert(shape.begin(), planes);
    if (!all) all.emplace(shape);
    if (all->shape() != shape) throw headrace::Error("the pages differ in size");
    for (const auto value : plane.values()) store(*all, filled++, static_cast<double>(value));
  };
  stack.for_each_frame([&](const TiffPage& page, std::uint64_t shift) {
    if (page.channels() > 1) {
      throw headrace::Error(
          fmt::format("a cell has one value, but this has {} channels", page.channels()));
    }
    std::visit(append, page.numbers(shift));
  });
  return std::move(all).value();
}

template <class T>
void write_tiff(Sink& sink, const Array<T>& samples, const Layout& layout) {
  // Offsets have 32 bits, and the tags need some room too.
  constexpr std::size_t kMostClassicBytes = std::size_t{15} << 28U;
  const auto [frames, rows, columns, channels] = layout;
  require_tiff_size(layout);
  TiffFile file(sink, samples.values().size_bytes() > kMostClassicBytes);
  TIFF* tiff = file.get();
  const auto set = [&](std::uint32_t tag, std::int64_t value) {
    file.check(TIFFSetField(tiff, tag, static_cast<std::uint32_t>(value)) == 1);
  };
  std::vector<T> row(columns * channels);  // libtiff may change what it is given
  for (const T* next = samples.data(); next != samples.data() + samples.size();) {
    set(TIFFTAG_IMAGEWIDTH, columns);
    set(TIFFTAG_IMAGELENGTH, rows);
    set(TIFFTAG_SAMPLESPERPIXEL, channels);
    set(TIFFTAG_BITSPERSAMPLE, 8 * sizeof(T));
    set(TIFFTAG_SAMPLEFORMAT, std::is_floating_point_v<T> ? SAMPLEFORMAT_IEEEFP
                              : std::is_signed_v<T>       ? SAMPLEFORMAT_INT
                                                          : SAMPLEFORMAT_UINT);
    set(TIFFTAG_PHOTOMETRIC, channels < 3 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB);
    set(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    set(TIFFTAG_ROWSPERSTRIP, TIFFDefaultStripSize(tiff, 0));
    if (const std::uint16_t alpha = EXTRASAMPLE_UNASSALPHA; channels % 2 == 0)
      file.check(TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, &alpha) == 1);
    for (std::int64_t y = 0; y < rows; ++y, next += row.size()) {
      std::copy_n(next, row.size(), row.begin());
      file.check(TIFFWriteScanline(tiff, row.data(), y, 0) == 1);
    }
    file.check(TIFFWriteDirectory(tiff) == 1);
  }
}

void write_tiff(Sink& sink, const FileArray& samples, const Layout& layout) {
  std::visit([&](const auto& array) { write_tiff(sink, array, layout); }, samples);
}

void require_tiff_size(const Layout& layout) {
  picture_shape(layout.rows, layout.columns, layout.channels);
  require_few_pages(layout.frames);
}

template Array<std::uint8_t> read_tiff_numbers(Source& source, int axes);
template Array<float> read_tiff_numbers(Source& source, int axes);
template void write_tiff(Sink& sink, const Array<std::uint8_t>& samples, const Layout& layout);
template void write_tiff(Sink& sink, const Array<float>& samples, const Layout& layout);

}  // namespace io
