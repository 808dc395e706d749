#pragma once
#include <deque>

#include "daqloop/core/jungfrau/detector.hpp"
#include "daqloop/testbench/comparison.hpp"

namespace daqloop::testbench::jungfrau {

using namespace daqloop::jungfrau;

/// Keeps the source's frames until the host has shown its own, and holds the two against each
/// other.
class FrameExaminer {
 public:
  /// A frame as the source made it. `header.caught` is not used.
  void expect(FrameInfo header, Words words);
  /// This datagram got through the link.
  void pass(std::uint64_t frame, std::size_t module, std::size_t packet);
  /// False if it is not the frame that is due.
  bool examine(const FrameInfo& frame, Words words);
  /// Frames that the host never showed count against it.
  void conclude(Findings& findings);

 private:
  struct Entry {
    FrameInfo header;  // `caught` has the datagrams that got through.
    std::vector<std::uint16_t> words;
  };
  void compare_words(const FrameInfo& frame, Words words, const Entry& source);

  std::deque<Entry> entries_;
  Comparison flags_{"frames_flagged", CheckKind::accounting,
                    "each frame came once, in order, with its header, and claims no lost datagram"};
  Comparison words_{
      "image_words", CheckKind::exact,
      "each pixel word equals the source's, or is marked where its datagram is missing"};
};

}  // namespace daqloop::testbench::jungfrau
