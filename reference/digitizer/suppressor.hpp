#pragma once
#include <deque>
#include <optional>

#include "daqloop/reference/digitizer/channel.hpp"
#include "daqloop/reference/digitizer/sample.hpp"

namespace daqloop::reference::digitizer {

/// Zero suppression, or raw capture, of one trace.
class Suppressor {
 public:
  Suppressor(const Settings& settings, bool raw, Output& output)
      : settings_(settings), raw_(raw), output_(output) {}

  void take(const Sample& sample);
  void end();

 private:
  /// Kept samples that are not yet in a record. The end may lie beyond those taken.
  struct Range {
    std::int64_t begin = 0;
    std::int64_t end = 0;
    bool continued = false;
  };
  void keep(std::int64_t begin, std::int64_t end);
  void send_whole_records();
  void send_record(std::int64_t end, std::uint16_t flags);

  const Settings& settings_;
  bool raw_;
  Output& output_;
  std::deque<Sample> recent_;  // The last of them is number taken_ - 1.
  std::int64_t taken_ = 0;
  std::int64_t run_ = 0;  // Samples in a row above the threshold.
  std::optional<Range> open_;
};

}  // namespace daqloop::reference::digitizer
