// TIFF and PNG files built from their specifications, without the libraries that read them.
#pragma once
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "formats/scratch.hpp"

namespace daqloop::test {

inline std::string number_bytes(std::uint64_t value, std::size_t size, bool big_endian = true) {
  std::string bytes;
  for (std::size_t i = 0; i < size; ++i)
    bytes += static_cast<char>(value >> 8 * (big_endian ? size - 1 - i : i));
  return bytes;
}

/// One grey pixel of 8 bits, unless the tags say otherwise.
struct Page {
  std::map<int, std::vector<std::size_t>> tags;
  std::vector<std::string> blocks;  ///< Strips or tiles.
  std::string description;
};

/// Each page as its directory, its longer values and its pixels.
inline std::string tiff_bytes(std::vector<Page> pages, bool big_endian = false, bool big = false) {
  const std::size_t word = big ? 8 : 4;
  const auto number = [&](std::uint64_t value, std::size_t size) {
    return number_bytes(value, size, big_endian);
  };
  std::string file = (big_endian ? "MM" : "II") + number(big ? 43 : 42, 2);
  file += big ? number(8, 2) + number(0, 2) + number(16, 8) : number(8, 4);
  for (Page& page : pages) {
    page.tags.insert({{256, {1}}, {257, {1}}, {258, {8}}, {262, {1}}});
    if (!page.description.empty()) {
      for (const char letter : page.description + '\0')
        page.tags[270].push_back(static_cast<std::uint8_t>(letter));
    }
    const bool tiled = page.tags.contains(322);
    std::vector<std::size_t>& offsets = page.tags[tiled ? 324 : 273];
    for (const std::string& block : page.blocks)
      page.tags[tiled ? 325 : 279].push_back(block.size());
    offsets.resize(page.blocks.size());
    const std::size_t values_at =
        file.size() + (big ? 8 : 2) + page.tags.size() * (4 + 2 * word) + word;
    std::string entries, values;
    for (int pass = 0; pass < 2; ++pass) {  // The first finds where the pixels start.
      entries = values = "";
      for (const auto& [tag, list] : page.tags) {
        const bool text = tag == 270, fraction = tag == 282 || tag == 283;
        std::string bytes;
        for (const std::size_t value : list) bytes += number(value, text ? 1 : 4);
        entries += number(tag, 2) +
                   number(text       ? 2
                          : fraction ? 5
                                     : 4,
                          2) +
                   number(fraction ? 1 : list.size(), word);
        entries += bytes.size() > word ? number(values_at + values.size(), word)
                                       : bytes + std::string(word - bytes.size(), 0);
        if (bytes.size() > word) values += bytes;
      }
      for (std::size_t i = 0; i < offsets.size(); ++i) {
        offsets[i] = values_at + values.size();
        values += page.blocks[i];
      }
    }
    file += number(page.tags.size(), big ? 8 : 2) + entries;
    file += number(&page == &pages.back() ? 0 : values_at + values.size(), word) + values;
  }
  return file;
}

/// A zlib stream of one stored block.
inline std::string deflated(const std::string& data) {
  std::uint32_t low = 1, high = 0;
  for (const char byte : data) {
    low = (low + static_cast<std::uint8_t>(byte)) % 65521;
    high = (high + low) % 65521;
  }
  return "\x78\x01\x01" + number_bytes(data.size(), 2, false) +
         number_bytes(~data.size(), 2, false) + data + number_bytes(high << 16 | low, 4);
}

inline std::string png_bytes(std::size_t columns, int bits, int colour_type,
                             const std::vector<std::string>& rows) {
  const auto chunk = [](const std::string& content) {
    std::uint32_t crc = ~0U;
    for (const char byte : content) {
      crc ^= static_cast<std::uint8_t>(byte);
      for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1) * 0xedb88320;
    }
    return number_bytes(content.size() - 4, 4) + content + number_bytes(~crc, 4);
  };
  std::string pixels;
  for (const std::string& row : rows) pixels += '\0' + row;
  return "\x89PNG\r\n\x1a\n" +
         chunk("IHDR" + number_bytes(columns, 4) + number_bytes(rows.size(), 4) +
               number_bytes(bits, 1) + number_bytes(colour_type, 4, false)) +
         chunk("IDAT" + deflated(pixels)) + chunk("IEND");
}

}  // namespace daqloop::test
