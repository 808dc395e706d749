#include "daqloop/host/header.hpp"

namespace daqloop::host {
namespace {

int spare_bits(const Field& field) { return static_cast<int>(64 - 8 * field.width_bytes) % 64; }

// Where the byte of the given significance lies.
std::size_t place(const Field& field, std::endian order, std::size_t significance) {
  return field.offset_bytes +
         (order == std::endian::little ? significance : field.width_bytes - 1 - significance);
}

}  // namespace

std::uint64_t Field::advance(std::uint64_t value, std::int64_t count) const {
  return (value + count) << spare_bits(*this) >> spare_bits(*this);
}

std::int64_t Field::distance(std::uint64_t from, std::uint64_t to) const {
  return static_cast<std::int64_t>((to - from) << spare_bits(*this)) >> spare_bits(*this);
}

std::uint64_t HeaderLayout::read(const Field& field, ByteView header) const {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < field.width_bytes; ++i) {
    value |= std::uint64_t{header[place(field, order, i)]} << (8 * i);
  }
  return value;
}

std::optional<Header> HeaderLayout::parse(ByteView start, std::size_t datagram_bytes) const {
  if (datagram_bytes < size_bytes) return std::nullopt;
  for (const Constant& constant : constants) {
    if (read(constant.field, start) != constant.value) return std::nullopt;
  }
  const std::size_t body_bytes = datagram_bytes - size_bytes;
  const bool is_data =
      read(type, start) == data_type && body_bytes > 0 && body_bytes % item_bytes == 0;
  const bool is_end = read(type, start) == end_type && body_bytes == 0;
  if (!is_data && !is_end) return std::nullopt;
  return Header{.is_end = is_end,
                .stream = read(stream, start),
                .frame = read(frame, start),
                .sequence = read(sequence, start),
                .offset_bytes = read(offset, start) * item_bytes,
                .dropped_items = read(dropped, start)};
}

Bytes HeaderLayout::acknowledgement(ByteView end) const {
  if (!acknowledgement_type) return {};
  Bytes answer(end.data(), end.data() + size_bytes);
  for (std::size_t i = 0; i < type.width_bytes; ++i) {
    answer[place(type, order, i)] = static_cast<std::uint8_t>(*acknowledgement_type >> (8 * i));
  }
  return answer;
}

}  // namespace daqloop::host
