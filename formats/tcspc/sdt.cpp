#include <algorithm>
#include <array>
#include <bit>

#include "daqloop/formats/packed_block.hpp"
#include "daqloop/formats/tcspc/cube.hpp"
#include "daqloop/formats/tcspc/readers.hpp"

namespace daqloop::formats::tcspc {
namespace {

constexpr std::uint64_t kHeaderBytes = 42;
constexpr std::uint64_t kBlockHeaderBytes = 22;
constexpr std::uint64_t kTimeAxisBytes = 84;  // A description must reach this far.
constexpr std::uint16_t kSaturated = 65535;

// By bits 4 to 7 of a block's type; empty for the kinds that hold decays.
constexpr std::array<std::string_view, 16> kOtherContents{"",
                                                          "",
                                                          "an FCS curve",
                                                          "a FIDA histogram",
                                                          "a FILDA histogram",
                                                          "an MCS trace",
                                                          "",
                                                          "a triggered MCS trace",
                                                          "an MCS image",
                                                          "moments",
                                                          "an intensity image",
                                                          "a wide-field image",
                                                          "a lifetime image",
                                                          "unknown data",
                                                          "unknown data",
                                                          "unknown data"};
constexpr unsigned kImageContent = 6;

struct Block {
  std::uint64_t header_offset;
  std::uint64_t description_offset;
  std::uint16_t type;
  PackedBlock data;

  [[nodiscard]] unsigned content() const { return type >> 4 & 15; }
  [[nodiscard]] std::size_t value_bytes() const { return std::size_t{2} << (type >> 8 & 15); }
};

struct Directory {
  std::vector<Block> blocks;
  std::uint64_t description_bytes;
};

// A block holds `curves` pictures one after the other; a plain curve is a picture of 1 x 1.
struct Layout {
  CubeShape shape;
  std::size_t stored_rows = 1;  // With any padding.
  std::size_t stored_columns = 1;
  std::size_t curves = 1;
  std::string refusal;  // Why the block cannot be read, should it be chosen.
};

Directory read_directory(BinaryFile& file) {
  const Bytes header = file.read(0, kHeaderBytes, "the header");
  const bool wide_offsets = (little_endian<std::uint16_t>(header, 0) & 15) == 15;
  std::uint64_t count = little_endian<std::uint16_t>(header, 18);
  if (count == 0x7fff) count = little_endian<std::uint32_t>(header, 34);
  if (count == 0) throw file.error(18, "the file holds a set-up but no data");
  const std::uint64_t first_description = little_endian<std::uint32_t>(header, 24);
  const std::uint64_t descriptions = little_endian<std::uint16_t>(header, 28);
  Directory directory{.description_bytes = little_endian<std::uint16_t>(header, 30)};
  if (directory.description_bytes < kTimeAxisBytes) {
    throw file.error(30, "descriptions of {} bytes hold no time axis", directory.description_bytes);
  }
  file.require(first_description, descriptions * directory.description_bytes, "the descriptions");

  std::uint64_t offset = little_endian<std::uint32_t>(header, 14);
  for (std::uint64_t index = 0; index < count; ++index) {
    const Bytes bytes = file.read(offset, kBlockHeaderBytes, fmt::format("block {}", index));
    const auto link = [&](std::size_t low, std::size_t high) {
      return little_endian<std::uint32_t>(bytes, low) |
             (wide_offsets ? std::uint64_t{bytes[high]} << 32 : 0);
    };
    const std::uint64_t start = link(2, 0);
    const std::uint64_t next = link(6, 1);
    const bool last = index + 1 == count;
    const auto type = little_endian<std::uint16_t>(bytes, 10);
    const auto description = little_endian<std::uint16_t>(bytes, 12);
    if (start < offset + kBlockHeaderBytes || (!last && next < start) ||
        description >= descriptions) {
      throw file.error(offset, "the header of block {} is damaged", index);
    }
    const Packing packing = (type & 0x4000) != 0   ? Packing::lz4_frame
                            : (type & 0x1000) != 0 ? Packing::zip
                                                   : Packing::plain;
    const std::uint64_t end = last ? std::max(start, file.size_bytes()) : next;
    const PackedBlock data{packing, start, end - start, little_endian<std::uint32_t>(bytes, 18)};
    check_size(file, data);
    directory.blocks.push_back(
        {offset, first_description + description * directory.description_bytes, type, data});
    offset = next;
  }
  return directory;
}

CubeShape time_axis(const BinaryFile& file, const Block& block, ByteView description) {
  const double range_s = little_endian<float>(description, 64);
  const int gain = little_endian<std::int16_t>(description, 68);
  const std::size_t stated_bins = little_endian<std::uint16_t>(description, 82);
  const std::size_t bins = stated_bins == 0 ? 65536 : stated_bins;
  if (!(range_s >= 1e-12 && range_s <= 1e3) || gain < 1) {
    throw file.error(block.description_offset + 64,
                     "a TAC range of {:g} s and a gain of {} give no bin width", range_s, gain);
  }
  return {.bins = bins, .bin_width_ns = range_s * 1e9 / gain / static_cast<double>(bins)};
}

// Either size can be absent or garbage, so only one that explains the block's length counts.
void find_picture(ByteView description, Layout& layout) {
  constexpr std::array<std::size_t, 2> kScanAndImageSize{173, 309};
  const auto field = [&](std::size_t offset) -> std::size_t {
    if (offset + 4 > description.size()) return 0;
    const auto value = little_endian<std::uint32_t>(description, offset);
    return value <= 0xffff ? value : 0;
  };
  std::string refusal;
  for (const bool padded : {false, true}) {
    for (const std::size_t offset : kScanAndImageSize) {
      const std::size_t columns = field(offset);
      const std::size_t rows = field(offset + 4);
      if (rows * columns < 2) continue;
      const std::size_t stored_rows = padded ? std::bit_ceil(rows) : rows;
      const std::size_t stored_columns = padded ? std::bit_ceil(columns) : columns;
      const std::size_t pixels = stored_rows * stored_columns;
      if (layout.curves == pixels) {
        layout = {layout.shape, stored_rows, stored_columns};
        layout.shape.rows = rows;
        layout.shape.columns = columns;
        return;
      }
      const std::size_t channels = std::max<std::size_t>(field(offset + 8), 1) *
                                   std::max<std::size_t>(field(offset + 12), 1);
      if (layout.curves % pixels == 0 && layout.curves / pixels == channels) {
        refusal = fmt::format("an image with {} routing channels in one block", channels);
      }
    }
  }
  layout.refusal = refusal;
}

Layout find_layout(BinaryFile& file, const Directory& directory, const Block& block) {
  if (const std::string_view other = kOtherContents.at(block.content()); !other.empty()) {
    return {.refusal = std::string(other)};
  }
  if (block.value_bytes() > 8) return {.refusal = "an unknown type of number"};
  const Bytes description =
      file.read(block.description_offset, directory.description_bytes, "a description");
  Layout layout{time_axis(file, block, description)};
  const std::uint64_t curve_bytes = layout.shape.bins * block.value_bytes();
  layout.curves = block.data.unpacked_bytes / curve_bytes;
  if (layout.curves == 0 || block.data.unpacked_bytes % curve_bytes != 0) {
    return {.refusal = fmt::format("{} bytes, which are not whole curves of {} bins",
                                   block.data.unpacked_bytes, layout.shape.bins)};
  }
  find_picture(description, layout);
  if (layout.refusal.empty() && layout.curves > 1 && block.content() == kImageContent) {
    layout.refusal = fmt::format("an image of {} pixels that fit no stated size", layout.curves);
  }
  if (!layout.refusal.empty()) layout.curves = 1;
  return layout;
}

template <class Stored>
void read_values(BinaryFile& file, const Block& block, const Layout& layout, std::size_t curve,
                 const Selection& selection, Recording& recording) {
  const CubeShape& shape = layout.shape;
  Cube cube(recording, file.name(), shape, selection);
  const std::size_t pixels = layout.stored_rows * layout.stored_columns;
  std::uint64_t photons = 0;
  std::uint64_t saturated = 0;
  const auto add = [&](std::size_t index, Stored value) {
    if (index / shape.bins / pixels != curve) return;
    const std::size_t pixel = index / shape.bins % pixels;
    const std::size_t row = pixel / layout.stored_columns;
    const std::size_t column = pixel % layout.stored_columns;
    const std::optional<std::uint32_t> count = as_count(value);
    if (!count) {
      throw file.error(block.data.offset, "value {} of this block is {}, not a photon count", index,
                       value);
    }
    if (row >= shape.rows || column >= shape.columns) {
      throw file.error(block.data.offset, "the block has counts outside its {} x {} pixels",
                       shape.rows, shape.columns);
    }
    cube.add(row, column, index % shape.bins, *count);
    photons += *count;
    saturated += sizeof(Stored) == 2 && *count == kSaturated ? 1 : 0;
  };
  std::size_t index = 0;
  unpack(file, block.data, [&](ByteView piece) {
    for (std::size_t at = 0; at < piece.size(); at += sizeof(Stored), ++index) {
      if (const auto value = little_endian<Stored>(piece, at); value != 0) add(index, value);
    }
  });
  recording.tallies["recorded_photons"] = static_cast<double>(photons);
  recording.tallies["saturated_bins"] = static_cast<double>(saturated);
  if (saturated > 0) {
    recording.warnings.push_back(fmt::format(
        "Bins saturated at 65535, which distort any fit that includes them: {}.", saturated));
  }
}

}  // namespace

Recording read_sdt(BinaryFile& file, const Selection& selection) {
  const Directory directory = read_directory(file);
  std::vector<Layout> layouts;
  std::size_t curves = 0;
  for (const Block& block : directory.blocks) {
    layouts.push_back(find_layout(file, directory, block));
    curves += layouts.back().curves;
  }
  Recording recording{.format = "Becker & Hickl .sdt"};
  std::size_t curve = choose_curve(recording, file.name(), selection, curves);
  std::size_t index = 0;
  for (; curve >= layouts[index].curves; ++index) curve -= layouts[index].curves;
  const Block& block = directory.blocks[index];
  const Layout& layout = layouts[index];
  if (!layout.refusal.empty()) {
    throw file.error(
        block.header_offset, "not supported: block {} holds {}{}", index, layout.refusal,
        curves > 1 ? fmt::format("; input.curve chooses from 0 to {}", curves - 1) : "");
  }
  check_stated_width(file.name(), selection, layout.shape.bin_width_ns);
  const auto read = block.value_bytes() == 2   ? read_values<std::uint16_t>
                    : block.value_bytes() == 4 ? read_values<std::uint32_t>
                                               : read_values<double>;
  read(file, block, layout, curve, selection, recording);
  return recording;
}

}  // namespace daqloop::formats::tcspc
