#include "io/jpeg.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <vector>

#include <fmt/core.h>
#include <jpeglib.h>
// After jpeglib.h, whose settings decide its codes.
#include <jerror.h>

#include "io/image.hpp"
#include "io/orientation.hpp"

namespace io {

namespace {

using Picture = Array<std::uint8_t>;

constexpr std::size_t kMaxJpegBytes = std::size_t{256} << 20U;
constexpr int kMaxJpegScans = 500;

// An error handler must not return to libjpeg. Exceptions pass through it as a longjmp would.
[[noreturn]] void throw_jpeg_error(j_common_ptr codec) {
  if (codec->err->msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
  std::array<char, JMSG_LENGTH_MAX> message{};
  codec->err->format_message(codec, message.data());
  throw headrace::Error(fmt::format("invalid JPEG: {}", message.data()));
}

/// Warnings are of stray bytes and the like, which cameras write and viewers pass over.
template <class Codec>
struct JpegCodec {
  jpeg_error_mgr errors{};
  Codec codec{};

  JpegCodec() {
    codec.err = jpeg_std_error(&errors);
    errors.error_exit = throw_jpeg_error;
    errors.emit_message = [](j_common_ptr /*codec*/, int /*level*/) {};
  }
  JpegCodec(const JpegCodec&) = delete;
  JpegCodec& operator=(const JpegCodec&) = delete;
  ~JpegCodec() { jpeg_destroy(reinterpret_cast<j_common_ptr>(&codec)); }
};

/// libjpeg's own would fill in grey for what is missing.
boolean refuse_truncated_jpeg(j_decompress_ptr /*codec*/) {
  throw headrace::Error("invalid JPEG: the file is truncated");
}

void limit_jpeg_scans(j_common_ptr codec) {
  if (reinterpret_cast<j_decompress_ptr>(codec)->input_scan_number > kMaxJpegScans)
    throw headrace::Error(fmt::format("the file is over the limit of {} scans", kMaxJpegScans));
}

/// Reads an APP1 segment, of which the first with EXIF counts. `client_data` is the orientation.
boolean note_jpeg_orientation(j_decompress_ptr codec) {
  jpeg_source_mgr& input = *codec->src;
  const std::span rest(input.next_input_byte, input.bytes_in_buffer);
  const std::size_t length = rest.size() < 2 ? 2 : std::max(rest[0] * 256 + rest[1], 2);
  input.skip_input_data(codec, static_cast<long>(length));
  const auto segment = rest.subspan(2, length - 2);
  auto& orientation = *static_cast<std::optional<int>*>(codec->client_data);
  if (!orientation && segment.size() > kExifMagic.size() &&
      std::ranges::equal(segment.first(kExifMagic.size()), kExifMagic))
    orientation = exif_orientation(segment.subspan(kExifMagic.size()));
  return TRUE;
}

}  // namespace

FileArray read_jpeg(Source& source) {
  const std::string bytes = source.read_rest(kMaxJpegBytes);
  JpegCodec<jpeg_decompress_struct> reader;
  jpeg_decompress_struct& codec = reader.codec;
  jpeg_create_decompress(&codec);
  jpeg_mem_src(&codec, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
  codec.src->fill_input_buffer = refuse_truncated_jpeg;
  jpeg_progress_mgr progress{};
  progress.progress_monitor = limit_jpeg_scans;
  codec.progress = &progress;
  std::optional<int> orientation;
  codec.client_data = &orientation;
  jpeg_set_marker_processor(&codec, JPEG_APP0 + 1, note_jpeg_orientation);

  jpeg_read_header(&codec, TRUE);
  if (codec.out_color_space == JCS_UNKNOWN)
    throw headrace::Error("invalid JPEG: the picture is not grey, colour or CMYK");
  Picture picture(picture_shape(codec.image_height, codec.image_width, codec.num_components));
  jpeg_start_decompress(&codec);
  while (codec.output_scanline < codec.output_height) {
    JSAMPROW row = picture.data() + codec.output_scanline * (picture.size() / codec.output_height);
    jpeg_read_scanlines(&codec, &row, 1);
  }
  // JPEG files hold CMYK inverted.
  if (codec.out_color_space == JCS_CMYK) picture = inverted_inks_to_rgb(picture);
  return turn_upright(std::move(picture), orientation.value_or(1));
}

void write_jpeg(Sink& sink, const Picture& picture) {
  constexpr int kQuality = 95;
  const auto [frames, rows, columns, channels] = layout_of(picture.shape());
  const int colours = channels < 3 ? 1 : 3;
  JpegCodec<jpeg_compress_struct> writer;
  jpeg_compress_struct& codec = writer.codec;
  jpeg_create_compress(&codec);
  jpeg_stdio_dest(&codec, sink.file());
  writer.errors.error_exit = [](j_common_ptr self) {
    self->err->msg_code == JERR_FILE_WRITE ? fail_to_write() : throw_jpeg_error(self);
  };
  codec.image_width = columns;
  codec.image_height = rows;
  codec.input_components = colours;
  codec.in_color_space = colours == 1 ? JCS_GRAYSCALE : JCS_RGB;
  jpeg_set_defaults(&codec);
  jpeg_set_quality(&codec, kQuality, TRUE);
  codec.comp_info[0].h_samp_factor = codec.comp_info[0].v_samp_factor = 1;

  jpeg_start_compress(&codec, TRUE);
  std::vector<JSAMPLE> opaque(columns * colours);
  for (const std::uint8_t* pixel = picture.data(); codec.next_scanline < rows;) {
    for (std::int64_t x = 0; x < columns; ++x, pixel += channels)
      std::copy_n(pixel, colours, &opaque[x * colours]);
    JSAMPROW row = opaque.data();
    jpeg_write_scanlines(&codec, &row, 1);
  }
  jpeg_finish_compress(&codec);
}

}  // namespace io
