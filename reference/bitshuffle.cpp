#include "daqloop/reference/bitshuffle.hpp"

#include <algorithm>

// liblz4 is not used here: the kernels use it, and it forgives some breaches of the rules.
namespace daqloop::reference {
namespace {

struct Broken {};

class Cursor {
 public:
  explicit Cursor(ByteView bytes) : rest_(bytes) {}

  ByteView take(std::size_t count) {
    if (count > rest_.size()) throw Broken{};
    const ByteView taken = rest_.first(count);
    rest_ = rest_.subspan(count);
    return taken;
  }
  std::uint64_t big_endian(std::size_t count) {
    std::uint64_t value = 0;
    for (const std::uint8_t byte : take(count)) value = value * 256 + byte;
    return value;
  }
  // A token's half, with the bytes that continue it.
  std::size_t length(std::size_t half) {
    std::size_t total = half;
    for (bool goes_on = half == 15; goes_on;) {
      const std::uint8_t more = take(1)[0];
      total += more;
      goes_on = more == 255;
    }
    return total;
  }
  [[nodiscard]] bool ended() const { return rest_.empty(); }

 private:
  ByteView rest_;
};

Bytes unpack_lz4_block(Cursor block, std::size_t size) {
  Bytes plain;
  while (true) {
    const std::uint8_t token = block.take(1)[0];
    const ByteView literals = block.take(block.length(token / 16));
    plain.insert(plain.end(), literals.begin(), literals.end());
    if (block.ended()) break;
    const ByteView offset_bytes = block.take(2);
    const std::size_t offset = offset_bytes[0] + 256 * offset_bytes[1];
    const std::size_t length = 4 + block.length(token % 16);
    if (offset == 0 || offset > plain.size()) throw Broken{};
    if (plain.size() + 12 > size || plain.size() + length + 5 > size) throw Broken{};
    for (std::size_t i = 0; i < length; ++i) plain.push_back(plain[plain.size() - offset]);
  }
  if (plain.size() != size) throw Broken{};
  return plain;
}

void unshuffle(const Bytes& planes, std::size_t element_bytes, std::uint8_t* plain) {
  const std::size_t plane_bytes = planes.size() / (8 * element_bytes);
  for (std::size_t plane = 0; plane < 8 * element_bytes; ++plane) {
    for (std::size_t byte = 0; byte < plane_bytes; ++byte) {
      std::size_t element = 8 * byte;
      for (unsigned bits = planes[plane * plane_bytes + byte]; bits != 0; bits /= 2, ++element) {
        plain[element * element_bytes + plane / 8] |=
            static_cast<std::uint8_t>(bits % 2 << plane % 8);
      }
    }
  }
}

Bytes unpack(Cursor chunk, std::size_t element_bytes) {
  const std::size_t size = chunk.big_endian(8);
  const std::size_t block_bytes = chunk.big_endian(4);
  const std::size_t eight_bytes = 8 * element_bytes;
  if (size > (256 << 20) || size % element_bytes != 0) throw Broken{};
  if (block_bytes == 0 || block_bytes % eight_bytes != 0) throw Broken{};

  Bytes plain(size);
  const std::size_t shuffled = size - size % eight_bytes;
  for (std::size_t at = 0; at < shuffled; at += block_bytes) {
    const Cursor block(chunk.take(chunk.big_endian(4)));
    unshuffle(unpack_lz4_block(block, std::min(block_bytes, shuffled - at)), element_bytes,
              &plain[at]);
  }
  const ByteView leftover = chunk.take(size - shuffled);
  std::copy(leftover.begin(), leftover.end(), plain.data() + shuffled);
  if (!chunk.ended()) throw Broken{};
  return plain;
}

}  // namespace

std::optional<Bytes> unpack_bitshuffle_lz4(ByteView chunk, std::size_t element_bytes) {
  try {
    return unpack(Cursor(chunk), element_bytes);
  } catch (const Broken&) {
    return std::nullopt;
  }
}

}  // namespace daqloop::reference
