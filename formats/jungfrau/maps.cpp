#include "daqloop/formats/jungfrau/maps.hpp"

#include <lzma.h>

#include <optional>

#include "daqloop/core/files.hpp"
#include "daqloop/formats/binary_file.hpp"
#include "daqloop/formats/jungfrau/frames.hpp"

namespace daqloop::formats::jungfrau {
namespace {

constexpr std::uint64_t kMostUnpackedBytes = kMostModules * 6 * kPixels * sizeof(double);

Bytes unpack_xz(const std::filesystem::path& file) {
  const std::string packed = read_file(file, kMostUnpackedBytes);
  lzma_stream stream = LZMA_STREAM_INIT;
  const std::unique_ptr<lzma_stream, decltype(&lzma_end)> owner(&stream, lzma_end);
  lzma_ret status = lzma_stream_decoder(&stream, 1 << 30, LZMA_CONCATENATED);
  stream.next_in = reinterpret_cast<const std::uint8_t*>(packed.data());
  stream.avail_in = packed.size();
  Bytes plain;
  while (status == LZMA_OK && stream.total_out <= kMostUnpackedBytes) {
    plain.resize(stream.total_out + kPixels * sizeof(double));
    stream.next_out = &plain[stream.total_out];
    stream.avail_out = plain.size() - stream.total_out;
    status = lzma_code(&stream, LZMA_FINISH);
  }
  if (status != LZMA_STREAM_END) {
    throw InputError("{}: byte {}: the xz stream is {}", file.string(), stream.total_in,
                     status == LZMA_OK ? "too large for any detector" : "truncated or damaged");
  }
  plain.resize(stream.total_out);
  return plain;
}

class PlainMaps : public MapFile {
 public:
  PlainMaps(const std::filesystem::path& file, bool is_packed) : file_(file) {
    name = file.string();
    if (is_packed) unpacked_ = unpack_xz(file);
  }

  [[nodiscard]] std::uint64_t size_bytes() const {
    return unpacked_ ? unpacked_->size() : file_.size_bytes();
  }

  /// False unless the file is whole planes of such values.
  bool hold(std::size_t value_bytes) {
    value_bytes_ = value_bytes;
    planes = size_bytes() / (kPixels * value_bytes);
    return planes > 0 && size_bytes() % (kPixels * value_bytes) == 0;
  }

  /// Whether most numbers of this type pass, in a sample from the first plane.
  template <class Number, class Test>
  bool mostly(Test test) {
    const Bytes start = read(0, std::min<std::uint64_t>(size_bytes(), kPixels * sizeof(float)));
    std::size_t tried = 0, passed = 0;
    for (std::size_t at = 0; at + sizeof(Number) <= start.size(); at += 8 * 61, ++tried)
      passed += test(little_endian<Number>(start, at)) ? 1 : 0;
    return passed > tried / 2;
  }

  std::vector<double> plane(std::size_t index) override {
    const Bytes bytes = read(index * kPixels * value_bytes_, kPixels * value_bytes_);
    std::vector<double> values(kPixels);
    for (std::size_t pixel = 0; pixel < kPixels; ++pixel) {
      values[pixel] = value_bytes_ == sizeof(float)
                          ? little_endian<float>(bytes, pixel * sizeof(float))
                          : little_endian<double>(bytes, pixel * sizeof(double));
    }
    return values;
  }

  [[nodiscard]] InputError size_error(std::string_view expected) const {
    return InputError("{}: has {} bytes{}, expected {}", name, size_bytes(),
                      unpacked_ ? " when unpacked" : "", expected);
  }

 private:
  Bytes read(std::uint64_t offset, std::uint64_t length) {
    if (!unpacked_) return file_.read(offset, length, "a plane");
    const ByteView part = ByteView(*unpacked_).subspan(offset, length);
    return {part.begin(), part.end()};
  }

  BinaryFile file_;
  std::optional<Bytes> unpacked_;
  std::size_t value_bytes_ = sizeof(double);
};

}  // namespace

std::unique_ptr<MapFile> open_gains(const std::filesystem::path& file) {
  const FileKind kind = kind_of(file);
  if (kind == FileKind::hdf5) return open_hdf5_maps(file);
  auto maps = std::make_unique<PlainMaps>(file, kind == FileKind::xz);
  if (!maps->hold(sizeof(double))) throw maps->size_error(kGainSizes);
  return maps;
}

// A pedestal as a float32 has an upper word from 0x3F80 to 0x4680. As a pixel's word, that is the
// very top of stage 0 or the very bottom of stage 1, where no dark frame lies.
std::unique_ptr<MapFile> open_pedestals(const std::filesystem::path& file) {
  const FileKind kind = kind_of(file);
  if (kind == FileKind::hdf5) return open_hdf5_maps(file);
  if (kind != FileKind::headerless && kind != FileKind::xz) return nullptr;
  auto maps = std::make_unique<PlainMaps>(file, kind == FileKind::xz);
  if (maps->mostly<double>(
          [](double value) { return std::abs(value) > 1e-3 && std::abs(value) < 200; }))
    throw InputError("{}: holds float64 numbers of the size of gains, not pedestals", maps->name);
  const bool is_double =
      maps->mostly<double>([](double value) { return value >= 200 && value <= 0x4000; });
  const bool is_float = maps->mostly<std::uint32_t>([](std::uint32_t bits) {
    const auto value = std::bit_cast<float>(bits);
    return (value >= 1 && value <= 0x4000) ||
           (bits & 0x7FFF'FFFF) == 0x7FC0'0000;  // The usual NaN.
  });
  if (!is_double && !is_float) return nullptr;
  const std::size_t value_bytes = is_double ? sizeof(double) : sizeof(float);
  if (!maps->hold(value_bytes)) {
    throw maps->size_error(fmt::format("{} for each plane of 512 x 1024 float{} pedestals",
                                       kPixels * value_bytes, 8 * value_bytes));
  }
  return maps;
}

}  // namespace daqloop::formats::jungfrau
