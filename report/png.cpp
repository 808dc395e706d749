#include "daqloop/report/png.hpp"

#include <zlib.h>

#include <new>
#include <string_view>

namespace daqloop::report {
namespace {

void append_word(Bytes& bytes, std::size_t value) {
  for (const int shift : {24, 16, 8, 0}) bytes.push_back(static_cast<std::uint8_t>(value >> shift));
}

void append_chunk(Bytes& file, std::string_view type, const Bytes& content) {
  append_word(file, content.size());
  const std::size_t checked_from = file.size();
  file.insert(file.end(), type.begin(), type.end());
  file.insert(file.end(), content.begin(), content.end());
  append_word(file, crc32_z(0, &file[checked_from], file.size() - checked_from));
}

Bytes compressed_rows(ByteView pixels, std::size_t columns) {
  Bytes rows;
  for (std::size_t i = 0; i < pixels.size(); ++i) {
    if (i % columns == 0) rows.push_back(0);  // The row has no filter.
    rows.push_back(pixels[i]);
  }
  uLongf size_bytes = compressBound(rows.size());
  Bytes packed(size_bytes);
  if (compress(packed.data(), &size_bytes, rows.data(), rows.size()) != Z_OK) {
    throw std::bad_alloc();
  }
  packed.resize(size_bytes);
  return packed;
}

}  // namespace

Bytes encode_png(ByteView pixels, std::size_t columns, const Palette& palette) {
  Bytes header;
  append_word(header, columns);
  append_word(header, pixels.size() / columns);
  for (const std::uint8_t field : Bytes{8, 3, 0, 0, 0})
    header.push_back(field);  // 8 bits, indexed.
  Bytes colours;
  for (const Colour& colour : palette) colours.insert(colours.end(), colour.begin(), colour.end());

  Bytes file{0x89, 'P', 'N', 'G', '\r', '\n', 0x1a, '\n'};
  append_chunk(file, "IHDR", header);
  append_chunk(file, "PLTE", colours);
  append_chunk(file, "IDAT", compressed_rows(pixels, columns));
  append_chunk(file, "IEND", {});
  return file;
}

}  // namespace daqloop::report
