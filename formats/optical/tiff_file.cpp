#include "daqloop/formats/optical/tiff_file.hpp"

#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdio>

#include "daqloop/formats/optical/readers.hpp"

namespace daqloop::formats::optical {
namespace {

constexpr tmsize_t kLimitAllocationBytes = 512 << 20;
constexpr std::uint64_t kMetamorphPlanesTag = 33629;

int keep_error(TIFF*, void* complaint, const char*, const char* format, va_list arguments) {
  std::array<char, 200> text{};
  std::vsnprintf(text.data(), text.size(), format, arguments);
  if (auto& kept = *static_cast<std::string*>(complaint); kept.empty()) kept = text.data();
  return 1;
}

// Most warnings are about private tags. JPEG's decoder, though, only warns of damage.
int sift_warning(TIFF* file, void* complaint, const char* module, const char* format,
                 va_list arguments) {
  const bool damage = module != nullptr && std::string_view(module).starts_with("JPEGLib");
  return damage ? keep_error(file, complaint, module, format, arguments) : 1;
}

template <class Value>
Value field(TIFF* file, std::uint32_t tag, Value otherwise = {}) {
  Value value{};
  return TIFFGetField(file, tag, &value) == 1 ? value : otherwise;
}

std::uint16_t compression(TIFF* file) {
  return field<std::uint16_t>(file, TIFFTAG_COMPRESSION, COMPRESSION_NONE);
}

// The strips or tiles of a page.
struct Blocks {
  Blocks(TIFF* file, const TiffLayout& page)
      : tiled(TIFFIsTiled(file) != 0),
        rows(tiled ? field<std::uint32_t>(file, TIFFTAG_TILELENGTH)
                   : std::min(field(file, TIFFTAG_ROWSPERSTRIP, page.rows), page.rows)),
        columns(tiled ? field<std::uint32_t>(file, TIFFTAG_TILEWIDTH) : page.columns),
        planes(field<std::uint16_t>(file, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE
                   ? page.stored_samples
                   : 1),
        samples(page.stored_samples / planes),
        row_bytes((columns * samples * page.bits + 7) / 8),
        across(columns == 0 ? 0 : (page.columns + columns - 1) / columns),
        down(rows == 0 ? 0 : (page.rows + rows - 1) / rows),
        page_rows(page.rows) {}

  [[nodiscard]] std::size_t count() const { return across * down * planes; }
  [[nodiscard]] std::size_t top(std::size_t block) const { return block / across % down * rows; }
  [[nodiscard]] std::size_t used_rows(std::size_t block) const {
    return std::min(rows, page_rows - top(block));
  }
  [[nodiscard]] std::size_t bytes(std::size_t block) const {
    return (tiled ? rows : used_rows(block)) * row_bytes;
  }

  bool tiled;
  std::size_t rows, columns, planes, samples, row_bytes, across, down, page_rows;
};

// Samples of fewer than 16 bits, the highest bit first.
void unpack(ByteView bytes, std::size_t bits, std::span<double> values) {
  std::uint32_t held = 0;
  std::size_t held_bits = 0;
  std::size_t next = 0;
  for (double& value : values) {
    for (; held_bits < bits; held_bits += 8) held = held << 8 | bytes[next++];
    held_bits -= bits;
    value = held >> held_bits & ((1U << bits) - 1);
  }
}

bool is_supported(const TiffLayout& page) {
  const bool whole_bytes = page.bits >= 8 && page.bits <= 64 && std::has_single_bit(page.bits);
  if (page.sample_format == SAMPLEFORMAT_IEEEFP) return whole_bytes && page.bits > 8;
  if (page.sample_format == SAMPLEFORMAT_INT) return whole_bytes;
  return (page.sample_format == SAMPLEFORMAT_UINT || page.sample_format == SAMPLEFORMAT_VOID) &&
         (whole_bytes || (page.bits > 0 && page.bits < 16));
}

}  // namespace

NumberType TiffLayout::type() const {
  const auto integer =
      sample_format == SAMPLEFORMAT_INT ? NumberType::kSigned : NumberType::kUnsigned;
  return {sample_format == SAMPLEFORMAT_IEEEFP ? NumberType::kFloat : integer,
          (bits + std::size_t{7}) / 8};
}

TiffFile::TiffFile(BinaryFile file) : file_(std::move(file)), handle_(nullptr, TIFFClose) {
  find_directories();
  const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                             TIFFOpenOptionsFree);
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), keep_error, &complaint_);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), sift_warning, &complaint_);
  TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), kLimitAllocationBytes);
  // Not mapped, so that memory does not grow with the file, and with its strips as they are.
  handle_.reset(TIFFOpenExt(file_.name().c_str(), "rmc", options.get()));
  if (!handle_) throw InputError("{}: damaged TIFF: {}", place(), complaint_);
}

std::uint64_t TiffFile::number(ByteView bytes, std::size_t at, std::size_t size) const {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < size; ++i)
    value = value << 8 | bytes[at + (big_endian_ ? i : size - 1 - i)];
  return value;
}

// libtiff takes a broken chain for the file's end, and passes over a value that is cut off.
void TiffFile::find_directories() {
  const Bytes header = file_.read(0, 16, "the header");
  big_endian_ = header[0] == 'M';
  const std::size_t word = number(header, 2, 2) == TIFF_VERSION_BIG ? 8 : 4;
  for (std::uint64_t offset = number(header, word, word); offset != 0;) {
    // In a loop, some page repeats the one at half its number.
    if (!directories_.empty() && offset == directories_[directories_.size() / 2]) {
      throw file_.error(offset, "damaged TIFF: the pages form a loop");
    }
    directories_.push_back(offset);
    offset = check_directory(offset, word);
  }
  if (directories_.empty()) throw file_.error(word, "the TIFF has no pages: was it closed?");
}

// Returns the offset of the next one.
std::uint64_t TiffFile::check_directory(std::uint64_t offset, std::size_t word) {
  const std::string what = fmt::format("the directory of page {}", directories_.size());
  const std::size_t count_bytes = word == 8 ? 8 : 2;
  const std::size_t entry_bytes = 4 + 2 * word;
  const std::uint64_t count = number(file_.read(offset, count_bytes, what), 0, count_bytes);
  if (count == 0 || count > 4096) throw file_.error(offset, "{} is damaged", what);
  const Bytes entries = file_.read(offset + count_bytes, count * entry_bytes + word, what);
  for (std::size_t at = 0; at < count * entry_bytes; at += entry_bytes) {
    const std::uint64_t tag = number(entries, at, 2);
    const std::uint64_t type = number(entries, at + 2, 2);
    const std::uint64_t values = std::min(number(entries, at + 4, word), file_.size_bytes());
    if (tag == kMetamorphPlanesTag && directories_.size() == 1) metamorph_planes_ = values;
    if (tag >= 0x8000 || type > TIFF_IFD8) continue;  // Private tags keep rules of their own.
    const std::uint64_t bytes = values * TIFFDataWidth(static_cast<TIFFDataType>(type));
    if (bytes > word) file_.require(number(entries, at + 4 + word, word), bytes, what);
  }
  return number(entries, count * entry_bytes, word);
}

void TiffFile::select(std::size_t page) {
  complaint_.clear();
  const bool there = page == page_ && TIFFCurrentDirOffset(handle_.get()) == directories_.at(page);
  page_ = page;
  if (!there && TIFFSetSubDirectory(handle_.get(), directories_.at(page)) != 1) {
    throw InputError("{}: damaged TIFF: {}", place(), complaint_);
  }
  if (compression(handle_.get()) == COMPRESSION_JPEG) {
    TIFFSetField(handle_.get(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
  }
}

std::string TiffFile::place() const { return fmt::format("{}: page {}", file_.name(), page_ + 1); }

bool TiffFile::is_thumbnail() const {
  return (field<std::uint32_t>(handle_.get(), TIFFTAG_SUBFILETYPE) &
          (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) != 0;
}

TiffLayout TiffFile::layout() const {
  TIFF* file = handle_.get();
  TiffLayout page{
      .rows = field<std::uint32_t>(file, TIFFTAG_IMAGELENGTH),
      .columns = field<std::uint32_t>(file, TIFFTAG_IMAGEWIDTH),
      .bits = field<std::uint16_t>(file, TIFFTAG_BITSPERSAMPLE, 1),
      .stored_samples = field<std::uint16_t>(file, TIFFTAG_SAMPLESPERPIXEL, 1),
      .sample_format = field<std::uint16_t>(file, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT),
      .photometric = field<std::uint16_t>(file, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK)};
  if (!is_supported(page)) {
    throw InputError("{}: samples of {} bits in format {} are not supported", place(), page.bits,
                     page.sample_format);
  }
  if (page.photometric == PHOTOMETRIC_YCBCR && compression(file) == COMPRESSION_JPEG)
    page.photometric = PHOTOMETRIC_RGB;
  if (page.photometric > PHOTOMETRIC_PALETTE || page.stored_samples == 0 ||
      page.stored_samples > kMostChannels) {
    throw InputError(
        "{}: colour model {} with {} samples per pixel is not supported; save grey or RGB pages",
        place(), page.photometric, page.stored_samples);
  }
  if (field<std::uint32_t>(file, TIFFTAG_IMAGEDEPTH, 1) != 1) {
    throw InputError("{}: a volume in one page is not supported; save a page per frame", place());
  }
  std::uint16_t extras = 0;
  const std::uint16_t* kinds = nullptr;
  TIFFGetField(file, TIFFTAG_EXTRASAMPLES, &extras, &kinds);
  const bool alpha =
      extras > 0 && extras < page.stored_samples && kinds[extras - 1] != EXTRASAMPLE_UNSPECIFIED;
  page.colours = static_cast<std::uint16_t>(page.stored_samples - (alpha ? 1 : 0));
  check_blocks(page);
  return page;
}

void TiffFile::check_blocks(const TiffLayout& layout) const {
  TIFF* file = handle_.get();
  const Blocks blocks(file, layout);
  const bool plain = compression(file) == COMPRESSION_NONE;
  if (TIFFIsCODECConfigured(compression(file)) != 1) {
    throw InputError("{}: compression {} is not supported; save with LZW, deflate or none", place(),
                     compression(file));
  }
  const std::size_t pixels =
      std::max(std::size_t{layout.rows} * layout.columns, blocks.rows * blocks.columns);
  if (pixels > kLimitCompressedPixels && !plain) {
    throw InputError("{}: a compressed frame or tile of {} pixels is over the limit of {}", place(),
                     pixels, kLimitCompressedPixels);
  }
  if (plain && pixels / 8 > file_.size_bytes() / layout.bits / layout.stored_samples) {
    throw InputError("{}: truncated or damaged: the file is too short for {} x {} pixels", place(),
                     layout.rows, layout.columns);
  }
  if (blocks.count() == 0) throw InputError("{}: the page has no pixels", place());
  const std::string what = fmt::format("the pixels of page {}", page_ + 1);
  for (std::uint32_t block = 0; block < blocks.count(); ++block) {
    const std::uint64_t offset = TIFFGetStrileOffset(file, block);
    const std::uint64_t stored = TIFFGetStrileByteCount(file, block);
    const std::uint64_t needed = plain ? blocks.bytes(block) : stored;
    file_.require(offset, needed, what);
    if (offset == 0 || stored == 0 || stored < needed)
      throw file_.error(offset, "{} are missing", what);
  }
}

std::string TiffFile::description() const {
  return field<const char*>(handle_.get(), TIFFTAG_IMAGEDESCRIPTION, "");
}

std::pair<double, double> TiffFile::resolution() const {
  return {field<float>(handle_.get(), TIFFTAG_XRESOLUTION),
          field<float>(handle_.get(), TIFFTAG_YRESOLUTION)};
}

std::vector<std::string> TiffFile::notes() const {
  TIFF* file = handle_.get();
  std::vector<std::string> notes;
  if (field<std::uint16_t>(file, TIFFTAG_PHOTOMETRIC, 1) == PHOTOMETRIC_MINISWHITE) {
    notes.emplace_back("The TIFF shows 0 as white; the stored values are used, not inverted.");
  }
  if (field<std::uint16_t>(file, TIFFTAG_ORIENTATION, 1) != ORIENTATION_TOPLEFT) {
    notes.emplace_back("The TIFF asks to be shown turned or mirrored; the stored order is used.");
  }
  if (compression(file) == COMPRESSION_JPEG || compression(file) == COMPRESSION_OJPEG) {
    notes.emplace_back("The TIFF is compressed as JPEG, which distorts small signals.");
  }
  return notes;
}

std::vector<double> TiffFile::palette() const {
  const std::uint16_t *red = nullptr, *green = nullptr, *blue = nullptr;
  if (TIFFGetField(handle_.get(), TIFFTAG_COLORMAP, &red, &green, &blue) != 1) return {};
  std::vector<double> palette;
  const std::size_t entries = std::size_t{1}
                              << field<std::uint16_t>(handle_.get(), TIFFTAG_BITSPERSAMPLE, 1);
  for (std::size_t i = 0; i < entries; ++i) {
    for (const std::uint16_t* colour : {red, green, blue}) palette.push_back(colour[i]);
  }
  // The standard asks for 16 bits, but some programs write 8.
  if (*std::max_element(palette.begin(), palette.end()) > 255) {
    for (double& level : palette) level = static_cast<int>(level) >> 8;
  }
  return palette;
}

std::uint64_t TiffFile::plain_offset() const {
  TIFF* file = handle_.get();
  const TiffLayout page = layout();
  const Blocks blocks(file, page);
  if (compression(file) != COMPRESSION_NONE || blocks.tiled || blocks.planes > 1 ||
      page.bits % 8 != 0 || page.colours != page.stored_samples)
    return 0;
  const std::uint64_t start = TIFFGetStrileOffset(file, 0);
  for (std::uint32_t block = 1; block < blocks.count(); ++block) {
    if (TIFFGetStrileOffset(file, block) != start + blocks.top(block) * blocks.row_bytes) return 0;
  }
  return start;
}

void TiffFile::read(const TiffLayout& layout, std::span<double> values) {
  const Blocks blocks(handle_.get(), layout);
  std::vector<double> line(blocks.columns * blocks.samples);
  complaint_.clear();
  for (std::uint32_t block = 0; block < blocks.count(); ++block) {
    const std::size_t plane = block / (blocks.across * blocks.down);
    if (plane >= layout.colours) break;
    block_.resize(blocks.bytes(block));
    const auto size = static_cast<tmsize_t>(block_.size());
    const auto read_block = blocks.tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
    if (read_block(handle_.get(), block, block_.data(), size) != size || !complaint_.empty()) {
      throw InputError("{}: damaged pixels: {}", place(), complaint_);
    }
    const std::size_t left = block % blocks.across * blocks.columns;
    const std::size_t width = std::min(blocks.columns, layout.columns - left);
    const std::size_t colours = std::min<std::size_t>(blocks.samples, layout.colours);
    for (std::size_t row = 0; row < blocks.used_rows(block); ++row) {
      const ByteView bytes = ByteView(block_).subspan(row * blocks.row_bytes, blocks.row_bytes);
      layout.bits % 8 == 0 ? decode(bytes, layout.type(), 1, line)
                           : unpack(bytes, layout.bits, line);
      double* target =
          &values[((blocks.top(block) + row) * layout.columns + left) * layout.colours + plane];
      for (std::size_t colour = 0; colour < colours; ++colour) {
        for (std::size_t i = 0; i < width; ++i)
          target[i * layout.colours + colour] = line[i * blocks.samples + colour];
      }
    }
  }
}

}  // namespace daqloop::formats::optical
