#include "daqloop/formats/tcspc/picoquant_header.hpp"

#include <algorithm>
#include <cmath>

namespace daqloop::formats::tcspc {
namespace {

constexpr std::uint64_t kTagBytes = 48;
constexpr std::uint32_t kBool = 0x00000008;
constexpr std::uint32_t kInteger = 0x10000008;
constexpr std::uint32_t kReal = 0x20000008;

std::string to_text(const PicoQuantHeader::Key& key) {
  return key.index < 0 ? key.name : fmt::format("{}[{}]", key.name, key.index);
}

}  // namespace

PicoQuantHeader::PicoQuantHeader(BinaryFile& file) : file_(file) {
  for (std::string name; name != "Header_End";) {
    const std::uint64_t offset = end_;
    const Bytes bytes = file.read(offset, kTagBytes, "a header tag");
    name.assign(bytes.begin(), std::find(bytes.begin(), bytes.begin() + 32, 0));
    const Key key(name.c_str(), little_endian<std::int32_t>(bytes, 32));
    const auto type = little_endian<std::uint32_t>(bytes, 36);
    const auto integer = little_endian<std::int64_t>(bytes, 40);
    end_ += kTagBytes;
    if ((type & 0xffff) == 0xffff) {
      file.require(end_, integer, "a header tag's content");
      end_ += integer;
    } else if ((type & 0xffff) != 8) {
      throw file.error(offset + 36, "the header is damaged: unknown tag type {:#010x}", type);
    } else if (type == kReal) {
      tags_.insert_or_assign(key, Tag{offset, little_endian<double>(bytes, 40)});
    } else if (type == kInteger || type == kBool) {
      tags_.insert_or_assign(key, Tag{offset, static_cast<double>(integer)});
    }
  }
}

const PicoQuantHeader::Tag& PicoQuantHeader::tag(const Key& key) const {
  const auto found = tags_.find(key);
  if (found == tags_.end()) throw file_.error(end_, "the header ends without {}", to_text(key));
  return found->second;
}

double PicoQuantHeader::number(const Key& key) const { return tag(key).value; }

std::uint64_t PicoQuantHeader::whole(const Key& key, std::uint64_t minimum,
                                     std::uint64_t maximum) const {
  const double value = number(key);
  if (!(value >= static_cast<double>(minimum) && value <= static_cast<double>(maximum)) ||
      value != std::floor(value)) {
    throw error(key, fmt::format("must be a whole number from {} to {}", minimum, maximum));
  }
  return static_cast<std::uint64_t>(value);
}

double PicoQuantHeader::duration_ns(const Key& key) const {
  const double seconds = number(key);
  if (!(seconds >= 1e-15 && seconds <= 1e3)) throw error(key, "is not a usable time in seconds");
  return seconds * 1e9;
}

InputError PicoQuantHeader::error(const Key& key, std::string_view cause) const {
  return file_.error(tag(key).offset, "{} = {}: {}", to_text(key), number(key), cause);
}

}  // namespace daqloop::formats::tcspc
