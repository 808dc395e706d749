#include "daqloop/formats/packed_block.hpp"

#include <lz4frame.h>
#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <memory>
#include <new>

namespace daqloop::formats {
namespace {

constexpr std::uint64_t kPieceBytes = 1 << 18;
constexpr std::uint64_t kBestDeflateRatio = 1032;
constexpr std::uint64_t kBestLz4Ratio = 256;

using Sink = std::function<void(ByteView)>;

struct Progress {
  std::size_t consumed = 0;
  std::size_t produced = 0;
  bool ended = false;
  const char* fault = nullptr;
};

// Drives a decompressor from `offset` on, and returns the offset at which its stream ended.
std::uint64_t pump(BinaryFile& file, const PackedBlock& block, std::uint64_t offset,
                   const std::function<Progress(ByteView, MutableBytes)>& step, const Sink& take) {
  const std::uint64_t end = block.offset + block.stored_bytes;
  Bytes input;
  ByteView waiting;
  Bytes output(kPieceBytes);
  std::size_t filled = 0;
  std::uint64_t total = 0;
  for (bool ended = false; !ended;) {
    if (waiting.empty() && offset < end) {
      input = file.read(offset, std::min(kPieceBytes, end - offset), "compressed data");
      waiting = input;
    }
    const Progress progress = step(waiting, MutableBytes(output).subspan(filled));
    waiting = waiting.subspan(progress.consumed);
    offset += progress.consumed;
    filled += progress.produced;
    total += progress.produced;
    ended = progress.ended;
    if (progress.fault != nullptr) {
      throw file.error(offset, "the compressed data are damaged ({})", progress.fault);
    }
    if (!ended && progress.consumed + progress.produced == 0) {
      throw file.error(offset, "truncated: the compressed data end after {} of {} bytes", total,
                       block.unpacked_bytes);
    }
    if (total > block.unpacked_bytes || (ended && total < block.unpacked_bytes)) {
      throw file.error(offset, "the compressed data do not unpack to the {} bytes stated",
                       block.unpacked_bytes);
    }
    if (ended || filled == output.size()) take(ByteView(output).first(std::exchange(filled, 0)));
  }
  return offset;
}

// A writer that could not seek back puts the CRC after the data, with or without a signature.
std::uint32_t trailing_crc(BinaryFile& file, std::uint64_t offset) {
  constexpr std::uint32_t kSignature = 0x08074b50;
  const Bytes descriptor = file.read(offset, 8, "the ZIP checksum");
  const auto first = little_endian<std::uint32_t>(descriptor, 0);
  return first == kSignature ? little_endian<std::uint32_t>(descriptor, 4) : first;
}

// Reads the first member from its local header, since some writers cut the directory short.
void unzip(BinaryFile& file, const PackedBlock& block, const Sink& take) {
  const Bytes header = file.read(block.offset, 30, "a ZIP header");
  if (little_endian<std::uint32_t>(header, 0) != 0x04034b50) {
    throw file.error(block.offset, "a ZIP archive should start here");
  }
  if (const auto method = little_endian<std::uint16_t>(header, 8); method != Z_DEFLATED) {
    throw file.error(block.offset + 8, "ZIP method {} is not supported, only deflate", method);
  }
  const std::uint64_t start = block.offset + header.size() +
                              little_endian<std::uint16_t>(header, 26) +
                              little_endian<std::uint16_t>(header, 28);
  z_stream stream{};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> closer(&stream, inflateEnd);
  uLong crc = 0;
  const auto step = [&](ByteView input, MutableBytes output) {
    stream.next_in = input.data();
    stream.avail_in = static_cast<uInt>(input.size());
    stream.next_out = output.data();
    stream.avail_out = static_cast<uInt>(output.size());
    const int status = inflate(&stream, Z_NO_FLUSH);
    const std::size_t produced = output.size() - stream.avail_out;
    crc = crc32_z(crc, output.data(), produced);
    return Progress{input.size() - stream.avail_in, produced, status == Z_STREAM_END, stream.msg};
  };
  const std::uint64_t end = pump(file, block, start, step, take);
  const bool crc_trails = (little_endian<std::uint16_t>(header, 6) & 8) != 0;
  if (crc != (crc_trails ? trailing_crc(file, end) : little_endian<std::uint32_t>(header, 14))) {
    throw file.error(block.offset, "the compressed data are damaged (wrong CRC)");
  }
}

void unpack_lz4(BinaryFile& file, const PackedBlock& block, const Sink& take) {
  LZ4F_dctx* context = nullptr;
  if (LZ4F_isError(LZ4F_createDecompressionContext(&context, LZ4F_VERSION)) != 0) {
    throw std::bad_alloc();
  }
  const std::unique_ptr<LZ4F_dctx, LZ4F_errorCode_t (*)(LZ4F_dctx*)> closer(
      context, LZ4F_freeDecompressionContext);
  const auto step = [&](ByteView input, MutableBytes output) {
    Progress progress{input.size(), output.size()};
    const std::size_t status = LZ4F_decompress(context, output.data(), &progress.produced,
                                               input.data(), &progress.consumed, nullptr);
    progress.ended = status == 0;
    if (LZ4F_isError(status) != 0) progress.fault = LZ4F_getErrorName(status);
    return progress;
  };
  pump(file, block, block.offset, step, take);
}

}  // namespace

void check_size(const BinaryFile& file, const PackedBlock& block) {
  const bool plain = block.packing == Packing::plain;
  file.require(block.offset, plain ? block.unpacked_bytes : block.stored_bytes, "a data block");
  const std::uint64_t ratio = block.packing == Packing::zip ? kBestDeflateRatio : kBestLz4Ratio;
  if (!plain && block.unpacked_bytes / ratio > block.stored_bytes) {
    throw file.error(block.offset, "truncated or damaged: {} compressed bytes cannot hold {}",
                     block.stored_bytes, block.unpacked_bytes);
  }
}

void unpack(BinaryFile& file, const PackedBlock& block, const Sink& take) {
  check_size(file, block);
  if (block.packing == Packing::zip) return unzip(file, block, take);
  if (block.packing == Packing::lz4_frame) return unpack_lz4(file, block, take);
  for (std::uint64_t done = 0; done < block.unpacked_bytes; done += kPieceBytes) {
    take(file.read(block.offset + done, std::min(kPieceBytes, block.unpacked_bytes - done),
                   "a data block"));
  }
}

}  // namespace daqloop::formats
