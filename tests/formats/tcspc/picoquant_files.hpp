#pragma once
#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "formats/scratch.hpp"

namespace daqloop::test {

inline constexpr std::int64_t kPicoHarpT3 = 0x00010303;
inline constexpr std::int64_t kHydraHarp1T3 = 0x00010304;
inline constexpr std::int64_t kHydraHarp2T3 = 0x01010304;

using Tag = std::variant<std::int64_t, double>;
using Tags = std::map<std::string, Tag>;

inline void append_tag(std::string& bytes, std::string name, Tag value, std::int32_t index = -1) {
  name.resize(32);
  bytes += name;
  append(bytes, index);
  append<std::uint32_t>(bytes, value.index() == 0 ? 0x10000008 : 0x20000008);
  std::visit([&](auto number) { append(bytes, number); }, value);
}

/// Writes a T3 file from events in the order given, with the overflow records that they need.
class PtuFile {
 public:
  static constexpr unsigned kStart = 1;
  static constexpr unsigned kStop = 2;
  static constexpr unsigned kFrame = 4;

  explicit PtuFile(std::int64_t type = kHydraHarp2T3) : type_(type) {
    tags = {{"TTResultFormat_TTTRRecType", type},
            {"MeasDesc_Resolution", 1e-10},
            {"MeasDesc_GlobalResolution", 1e-8},
            {"Measurement_SubMode", 0}};
  }

  static PtuFile image(std::int64_t rows, std::int64_t columns, std::int64_t type = kHydraHarp2T3) {
    PtuFile file(type);
    file.tags["Measurement_SubMode"] = 3;
    file.tags.insert({{"ImgHdr_PixY", rows},
                      {"ImgHdr_PixX", columns},
                      {"ImgHdr_LineStart", 1},
                      {"ImgHdr_LineStop", 2},
                      {"ImgHdr_Frame", 3}});
    return file;
  }

  void photon(std::uint64_t sync, unsigned delay, unsigned channel = 0) {
    const unsigned ticks = advance(sync);
    records.push_back(type_ == kPicoHarpT3 ? (channel + 1) << 28 | delay << 16 | ticks
                                           : channel << 25 | delay << 10 | ticks);
  }

  void marker(std::uint64_t sync, unsigned mask) {
    const unsigned ticks = advance(sync);
    records.push_back(type_ == kPicoHarpT3 ? 15U << 28 | mask << 16 | ticks
                                           : 1U << 31 | mask << 25 | ticks);
  }

  /// A line of 100 syncs, with photons of delay 7 at the given times after its start.
  void line(std::uint64_t start, const std::vector<unsigned>& photon_times = {}) {
    marker(start, kStart);
    for (const unsigned time : photon_times) photon(start + time, 7);
    marker(start + 100, kStop);
  }

  [[nodiscard]] std::string bytes() const {
    std::string file(
        "PQTTTR\0\0"
        "1.0.00\0\0",
        16);
    Tags all = tags;
    all.emplace("TTResult_NumberOfRecords", static_cast<std::int64_t>(records.size()));
    append_tag(file, "File_Comment", 8);
    put<std::uint32_t>(file, file.size() - 12, 0x4001ffff);
    file += "comment.";
    for (const auto& [name, value] : all) append_tag(file, name, value);
    append_tag(file, "Header_End", 0);
    for (const std::uint32_t record : records) append(file, record);
    return file;
  }

  Tags tags;
  std::vector<std::uint32_t> records;

 private:
  unsigned advance(std::uint64_t sync) {
    const std::uint64_t wrap = type_ == kPicoHarpT3 ? 65536 : 1024;
    while (wraps_ < sync / wrap) {
      const auto step = static_cast<unsigned>(std::min<std::uint64_t>(sync / wrap - wraps_, 1023));
      const bool counted = type_ != kPicoHarpT3 && type_ != kHydraHarp1T3;
      // Version 1 leaves the low bits undefined, so they hold rubbish here.
      records.push_back(type_ == kPicoHarpT3 ? 15U << 28 : 127U << 25 | (counted ? step : 5));
      wraps_ += counted ? step : 1;
    }
    return static_cast<unsigned>(sync % wrap);
  }

  std::int64_t type_;
  std::uint64_t wraps_ = 0;
};

/// Curve i has bins of 8 (i + 1) ps.
inline std::string phu_file(const std::vector<std::vector<std::uint32_t>>& curves) {
  std::string file(
      "PQHISTO\0"
      "1.0.00\0\0",
      16);
  std::string data;
  const std::size_t header_bytes = 16 + 48 * (2 + 5 * curves.size());
  append_tag(file, "HistoResult_NumberOfCurves", static_cast<std::int64_t>(curves.size()));
  for (int i = 0; i < static_cast<int>(curves.size()); ++i) {
    append_tag(file, "HistResDscr_DataOffset",
               static_cast<std::int64_t>(header_bytes + data.size()), i);
    std::int64_t total = 0;
    for (const std::uint32_t count : curves[i]) {
      append(data, count);
      total += count;
    }
    append_tag(file, "HistResDscr_HistogramBins", static_cast<std::int64_t>(curves[i].size()), i);
    append_tag(file, "HistResDscr_MDescResolution", 8e-12 * (i + 1), i);
    append_tag(file, "HistResDscr_IntegralCount", total, i);
    append_tag(file, "HistResDscr_SyncRate", 80'000'000, i);
  }
  append_tag(file, "Header_End", 0);
  return file + data;
}

}  // namespace daqloop::test
