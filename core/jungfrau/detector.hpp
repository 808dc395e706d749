#pragma once
#include <bitset>
#include <numeric>
#include <string>
#include <vector>

#include "daqloop/core/jungfrau/pixels.hpp"

namespace daqloop::jungfrau {

inline constexpr std::size_t kPacketWords = kRowsPerPacket * kColumns;

/// A grid of modules, which are numbered down each column first, as the receiver's ports are.
struct Detector {
  std::size_t module_rows = 1;
  std::size_t module_columns = 1;
  std::size_t links = 2;  ///< Of each module. With two, the first carries rows 0 to 255.
  std::vector<std::size_t> taken = {0};  ///< The modules that this process handles, ascending.

  [[nodiscard]] std::size_t modules() const { return module_rows * module_columns; }
  [[nodiscard]] std::size_t row_of(std::size_t module) const { return module % module_rows; }
  [[nodiscard]] std::size_t column_of(std::size_t module) const { return module / module_rows; }
  /// The number in a receiver's file name, "_d3_".
  [[nodiscard]] std::size_t port_of(std::size_t module, std::size_t link) const {
    return module * links + link;
  }
  /// "port d1 (row 1, column 0)", with the row and column of its headers.
  [[nodiscard]] std::string port_name(std::size_t module, std::size_t link) const {
    return "port d" + std::to_string(port_of(module, link)) + " (row " +
           std::to_string(row_of(module) * links + link) + ", column " +
           std::to_string(column_of(module)) + ")";
  }
  void take_all() {
    taken.resize(modules());
    std::iota(taken.begin(), taken.end(), 0);
  }
};

/// What is known of a frame, apart from its words.
struct FrameInfo {
  std::uint64_t number = 0;
  // From one of its datagrams; zero if none came, or the file has no headers.
  std::uint64_t bunch_id = 0;
  std::uint64_t time_100ns = 0;
  std::uint32_t exposure_100ns = 0;
  std::uint32_t daq_info = 0;
  /// For each taken module. Bit p: module rows 4p to 4p + 3 came. The others hold kLostWord.
  std::vector<std::bitset<kPackets>> caught;

  [[nodiscard]] std::size_t missing_packets() const {
    std::size_t missing = 0;
    for (const std::bitset<kPackets>& module : caught) missing += kPackets - module.count();
    return missing;
  }
  /// None of the taken modules' datagrams came.
  [[nodiscard]] bool is_empty() const { return missing_packets() == caught.size() * kPackets; }
};

}  // namespace daqloop::jungfrau
