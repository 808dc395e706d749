#include "daqloop/formats/tcspc/t3_stream.hpp"

#include <array>

namespace daqloop::formats::tcspc {
namespace {

constexpr std::uint64_t kRecordBytes = 4;
constexpr std::uint64_t kBufferRecords = 1 << 16;

struct RecordType {
  std::uint64_t code;
  T3Records::Layout layout;
  std::string_view device;
};

constexpr std::array<RecordType, 6> kRecordTypes{{
    {0x00010303, T3Records::Layout::picoharp, "PicoHarp 300"},
    {0x00010304, T3Records::Layout::hydraharp_v1, "HydraHarp v1"},
    {0x01010304, T3Records::Layout::hydraharp_v2, "HydraHarp v2"},
    {0x00010305, T3Records::Layout::hydraharp_v2, "TimeHarp 260 N"},
    {0x00010306, T3Records::Layout::hydraharp_v2, "TimeHarp 260 P"},
    {0x00010307, T3Records::Layout::hydraharp_v2, "MultiHarp or PicoHarp 330"},
}};

RecordType record_type(const PicoQuantHeader& header) {
  const PicoQuantHeader::Key key("TTResultFormat_TTTRRecType");
  const std::uint64_t code = header.whole(key, 0, 0xffff'ffff);
  for (const RecordType& type : kRecordTypes) {
    if (type.code == code) return type;
  }
  if (((code >> 8) & 0xff) == 2) {
    throw header.error(key, "T2 records hold no delays and are not supported; record in T3 mode");
  }
  throw header.error(key, fmt::format("record type {:#010x} is not supported", code));
}

}  // namespace

T3Records locate_records(const BinaryFile& file, const PicoQuantHeader& header,
                         std::vector<std::string>& warnings) {
  const RecordType type = record_type(header);
  const PicoQuantHeader::Key count_key("TTResult_NumberOfRecords");
  const std::uint64_t stored_bytes = file.size_bytes() - header.end();
  std::uint64_t count = (stored_bytes + kRecordBytes - 1) / kRecordBytes;
  if (header.number(count_key) > 0) {
    count = header.whole(count_key, 1, 1ULL << 53);
  } else if (count > 0) {
    warnings.emplace_back(
        "The header gives no record count, so a missing end of the file would go unnoticed.");
  }
  file.require(header.end(), count * kRecordBytes, fmt::format("{} records", count));
  if (stored_bytes > count * kRecordBytes) {
    warnings.push_back(fmt::format("{} bytes after the header's {} records are ignored.",
                                   stored_bytes - count * kRecordBytes, count));
  }
  return {type.layout, type.device, header.end(), count};
}

bool T3Stream::refill() {
  buffer_.resize(std::min(kBufferRecords, records_.count - loaded_));
  position_ = 0;
  file_.read_into(records_.offset + loaded_ * kRecordBytes,
                  {reinterpret_cast<std::uint8_t*>(buffer_.data()), buffer_.size() * kRecordBytes},
                  "the records");
  loaded_ += buffer_.size();
  return !buffer_.empty();
}

}  // namespace daqloop::formats::tcspc
