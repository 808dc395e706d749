#include "daqloop/formats/digitizer/readers.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <type_traits>
#include <utility>

namespace daqloop::formats::digitizer {
namespace {

struct Place {
  const BinaryFile& file;
  std::uint64_t offset;
  std::uint64_t stride;
};

template <class Number>
Samples decode(ByteView bytes, bool big_endian, const Place& place) {
  constexpr bool kFloat = std::is_floating_point_v<Number>;
  std::conditional_t<kFloat, Floats, Codes> samples(bytes.size() / sizeof(Number));
  for (std::size_t i = 0; i < samples.size(); ++i) {
    std::array<char, sizeof(Number)> stored;
    std::memcpy(stored.data(), &bytes[i * sizeof(Number)], sizeof(Number));
    if (big_endian) std::reverse(stored.begin(), stored.end());
    const auto value = std::bit_cast<Number>(stored);
    bool usable = false;
    if constexpr (kFloat) {
      usable = std::isfinite(value);
    } else {
      usable = std::in_range<std::int64_t>(value);
    }
    if (!usable) {
      throw place.file.error(place.offset + i * place.stride, "{} is not a usable sample", value);
    }
    samples[i] = +value;
  }
  return samples;
}

template <class Signed>
Samples decode_integers(ByteView bytes, NumberType type, const Place& place) {
  return type.kind == NumberType::kSigned
             ? decode<Signed>(bytes, type.big_endian, place)
             : decode<std::make_unsigned_t<Signed>>(bytes, type.big_endian, place);
}

}  // namespace

std::string read_start(BinaryFile& file) {
  const Bytes bytes = file.read(0, std::min<std::uint64_t>(file.size_bytes(), 4104), "the header");
  return {bytes.begin(), bytes.end()};
}

Samples decode_samples(const BinaryFile& file, ByteView bytes, NumberType type,
                       std::uint64_t offset, std::uint64_t stride) {
  const Place place{file, offset, stride};
  if (type.kind == NumberType::kFloat) {
    return type.bytes == 4 ? decode<float>(bytes, type.big_endian, place)
                           : decode<double>(bytes, type.big_endian, place);
  }
  switch (type.bytes) {
    case 1: return decode_integers<std::int8_t>(bytes, type, place);
    case 2: return decode_integers<std::int16_t>(bytes, type, place);
    case 4: return decode_integers<std::int32_t>(bytes, type, place);
    default: return decode_integers<std::int64_t>(bytes, type, place);
  }
}

Samples read_samples(BinaryFile& file, std::uint64_t offset, std::size_t count, NumberType type) {
  return decode_samples(file, file.read(offset, count * type.bytes, "the samples"), type, offset,
                        type.bytes);
}

std::optional<std::string> doubt_about_shape(std::uint64_t rows, std::uint64_t columns) {
  if (columns > 8 || rows <= columns) return std::nullopt;
  return fmt::format(
      "read as {} traces of only {} samples; if each column is a trace, transpose it", rows,
      columns);
}

}  // namespace daqloop::formats::digitizer
