#include <png.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdio>

#include "daqloop/formats/optical/readers.hpp"

namespace daqloop::formats::optical {
namespace {

// libpng, which prints nothing here. It reports errors by longjmp, so nothing between decode() and
// the callbacks may need a destructor.
class PngDecoder {
 public:
  explicit PngDecoder(ByteView bytes)
      : rest_(bytes),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, fail,
                                    [](png_structp, png_const_charp) {})),
        info_(png_create_info_struct(png_)) {}
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;
  ~PngDecoder() { png_destroy_read_struct(&png_, &info_, nullptr); }

  [[nodiscard]] bool decode(int transforms) {
    if (info_ == nullptr) throw std::bad_alloc();
    if (setjmp(png_jmpbuf(png_)) != 0) return false;
    png_set_read_fn(png_, this, supply);
    png_read_png(png_, info_, transforms, nullptr);
    return true;
  }
  [[nodiscard]] ByteView row(std::size_t row) const {
    return {png_get_rows(png_, info_)[row], png_get_rowbytes(png_, info_)};
  }
  [[nodiscard]] const char* complaint() const { return complaint_.data(); }

 private:
  static void fail(png_structp png, png_const_charp message) {
    auto& complaint = static_cast<PngDecoder*>(png_get_error_ptr(png))->complaint_;
    std::snprintf(complaint.data(), complaint.size(), "%s", message);
    png_longjmp(png, 1);
  }
  static void supply(png_structp png, png_bytep target, std::size_t size) {
    ByteView& rest = static_cast<PngDecoder*>(png_get_io_ptr(png))->rest_;
    if (size > rest.size()) png_error(png, "the file is truncated");
    std::copy_n(rest.begin(), size, target);
    rest = rest.subspan(size);
  }

  ByteView rest_;
  std::array<char, 200> complaint_{};
  png_structp png_;
  png_infop info_;
};

class PngMovie : public MovieReader {
 public:
  PngMovie(BinaryFile file, int channel) : file_(std::move(file)), channel_(channel) {
    const Bytes header = file_.read(12, 14, "the header");
    if (std::memcmp(header.data(), "IHDR", 4) != 0)
      throw file_.error(12, "the PNG's header is missing");
    info_.format = "PNG";
    info_.frames = 1;
    info_.columns = png_get_uint_32(&header[4]);
    info_.rows = png_get_uint_32(&header[8]);
    if (const std::size_t pixels = info_.rows * info_.columns;
        pixels == 0 || pixels > kLimitCompressedPixels) {
      throw file_.error(16, "a PNG of {} x {} pixels is empty or over the limit of {}", info_.rows,
                        info_.columns, kLimitCompressedPixels);
    }
    type_ = {NumberType::kUnsigned, header[12] == 16 ? 2U : 1U, true};
    colour_type_ = header[13];
    info_.samples = samples_of(type_);
    info_.files = {file_.name()};
    if (channel >= 0) choose_channel(file_.name(), channel, colours());
    if ((colour_type_ & PNG_COLOR_MASK_ALPHA) != 0)
      info_.notes.emplace_back("The PNG's transparency is ignored.");
    refuse_animation();
  }

 private:
  [[nodiscard]] std::size_t colours() const {
    return (colour_type_ & PNG_COLOR_MASK_COLOR) != 0 ? 3 : 1;
  }

  // libpng would give the first frame and no sign of the others.
  void refuse_animation() {
    for (std::uint64_t offset = 8;;) {
      const Bytes chunk = file_.read(offset, 8, "the pixels");
      if (std::memcmp(&chunk[4], "IDAT", 4) == 0) return;
      if (std::memcmp(&chunk[4], "acTL", 4) == 0)
        throw file_.error(offset, "animated PNG is not read; save a TIFF stack");
      offset += std::uint64_t{12} + png_get_uint_32(chunk.data());
    }
  }

  void fetch(std::size_t /*frame*/, std::span<double> samples) override {
    const Bytes bytes = file_.read(0, file_.size_bytes(), "the image");
    PngDecoder decoder(bytes);
    const int expand = colour_type_ == PNG_COLOR_TYPE_PALETTE ? PNG_TRANSFORM_EXPAND : 0;
    if (!decoder.decode(PNG_TRANSFORM_PACKING | PNG_TRANSFORM_STRIP_ALPHA | expand)) {
      throw InputError("{}: damaged PNG: {}", file_.name(), decoder.complaint());
    }
    std::vector<double> line(info_.columns * colours());
    for (std::size_t row = 0; row < info_.rows; ++row) {
      decode(decoder.row(row), type_, 1, line);
      take_colour(file_.name(), channel_, line,
                  samples.subspan(row * info_.columns, info_.columns));
    }
  }

  BinaryFile file_;
  int channel_;
  NumberType type_;
  int colour_type_ = 0;
};

}  // namespace

std::unique_ptr<Movie> open_png(BinaryFile file, int channel) {
  return std::make_unique<PngMovie>(std::move(file), channel);
}

}  // namespace daqloop::formats::optical
