#include "io/png.hpp"

#include <png.h>

#include <array>

#include <fmt/core.h>

#include "io/image.hpp"
#include "io/orientation.hpp"

namespace io {

namespace {

// An error handler must not return to libpng. Exceptions pass through it as its longjmp would.
[[noreturn]] void throw_png_error(png_structp /*png*/, const char* message) {
  throw headrace::Error(fmt::format("invalid PNG: {}", message));
}
void ignore_png_warning(png_structp /*png*/, const char* /*message*/) {}

struct PngReader {
  png_structp png =
      png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, throw_png_error, ignore_png_warning);
  png_infop info = png_create_info_struct(png);
  ~PngReader() { png_destroy_read_struct(&png, &info, nullptr); }
};

struct PngInput {
  static constexpr int kMaxChunks = 1 << 22;
  Source* source;
  int chunks = 0;

  static void read(png_structp png, png_bytep to, std::size_t size) {
    PngInput& input = *static_cast<PngInput*>(png_get_io_ptr(png));
    if ((png_get_io_state(png) & PNG_IO_CHUNK_HDR) != 0 && ++input.chunks > kMaxChunks)
      throw headrace::Error(fmt::format("the file is over the limit of {} chunks", kMaxChunks));
    input.source->read_exactly(to, size);
  }
};

struct PngWriter {
  png_structp png =
      png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, throw_png_error, ignore_png_warning);
  png_infop info = png_create_info_struct(png);
  ~PngWriter() { png_destroy_write_struct(&png, &info); }
};

template <class T>
Array<T> read_png_rows(png_structp png, const Extents& shape) {
  Array<T> picture(shape);
  std::vector<png_bytep> rows(shape[0]);
  for (std::size_t y = 0; y < rows.size(); ++y) {
    rows[y] = reinterpret_cast<png_bytep>(picture.data() + y * (picture.size() / rows.size()));
  }
  png_read_image(png, rows.data());
  return picture;
}

}  // namespace

FileArray read_png(Source& source) {
  const PngReader reader;
  const auto& [png, info] = reader;
  if (info == nullptr) throw std::bad_alloc();
  PngInput input{&source};
  png_set_read_fn(png, &input, PngInput::read);
  // libpng's own refusal would not give the size.
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  // Skips every chunk that does not affect the samples.
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT,
                              reinterpret_cast<png_const_bytep>("eXIf"), 1);
  png_read_info(png, info);
  const std::int64_t rows = png_get_image_height(png, info);
  const std::int64_t columns = png_get_image_width(png, info);
  if (rows > kMaxPngSide || columns > kMaxPngSide) {
    throw headrace::Error(
        fmt::format("{} x {} pixels are over the limit of {} a side", columns, rows, kMaxPngSide));
  }
  const std::uint64_t stored_bytes = rows * png_get_rowbytes(png, info);

  png_set_expand(png);
  png_set_swap(png);
  png_set_interlace_handling(png);
  png_read_update_info(png, info);
  const Extents shape = picture_shape(rows, columns, png_get_channels(png, info));
  source.expect(stored_bytes / kMaxInflation);
  FileArray picture = png_get_bit_depth(png, info) == 16
                          ? FileArray(read_png_rows<std::uint16_t>(png, shape))
                          : FileArray(read_png_rows<std::uint8_t>(png, shape));
  png_read_end(png, info);  // eXIf may follow the picture
  png_uint_32 size = 0;
  png_bytep exif = nullptr;
  if (png_get_eXIf_1(png, info, &size, &exif) == 0) return picture;
  return turn_upright(std::move(picture), exif_orientation({exif, size}));
}

template <class T>
void write_png(Sink& sink, const Array<T>& picture) {
  constexpr std::array kColourTypes{PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                    PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
  const Layout layout = layout_of(picture.shape());
  const PngWriter writer;
  const auto& [png, info] = writer;
  if (info == nullptr) throw std::bad_alloc();
  png_set_write_fn(
      png, &sink,
      [](png_structp self, png_bytep bytes, std::size_t size) {
        static_cast<Sink*>(png_get_io_ptr(self))->write(bytes, size);
      },
      [](png_structp /*self*/) {});
  png_set_IHDR(png, info, layout.columns, layout.rows, 8 * sizeof(T),
               kColourTypes.at(layout.channels - 1), PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  png_write_info(png, info);
  png_set_swap(png);
  for (std::int64_t y = 0; y < layout.rows; ++y) {
    const T* row = picture.data() + y * layout.columns * layout.channels;
    png_write_row(png, reinterpret_cast<png_const_bytep>(row));
  }
  png_write_end(png, nullptr);
}

template void write_png(Sink& sink, const Array<std::uint8_t>& picture);
template void write_png(Sink& sink, const Array<std::uint16_t>& picture);

}  // namespace io
