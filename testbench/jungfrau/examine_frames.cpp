#include "daqloop/testbench/jungfrau/examine_frames.hpp"

namespace daqloop::testbench::jungfrau {

void FrameExaminer::expect(FrameInfo header, Words words) {
  header.caught.assign(words.size() / kPixels, {});
  entries_.push_back({std::move(header), {words.begin(), words.end()}});
}

void FrameExaminer::pass(std::uint64_t frame, std::size_t module, std::size_t packet) {
  for (Entry& entry : entries_) {
    if (entry.header.number == frame) entry.header.caught[module].set(packet);
  }
}

bool FrameExaminer::examine(const FrameInfo& frame, Words words) {
  if (!flags_.expect(!entries_.empty() && entries_.front().header.number == frame.number &&
                         entries_.front().header.caught.size() == frame.caught.size(),
                     "frame {}: the host shows it out of turn", frame.number)) {
    return false;
  }
  const Entry source = std::move(entries_.front());
  entries_.pop_front();
  const auto header = [](const FrameInfo& info) {
    return std::tie(info.bunch_id, info.time_100ns, info.exposure_100ns, info.daq_info);
  };
  if (!frame.is_empty()) {
    flags_.expect(header(frame) == header(source.header),
                  "frame {}: the bunch id, time, exposure or DAQ info is not the source's",
                  frame.number);
  }
  for (std::size_t module = 0; module < frame.caught.size(); ++module) {
    flags_.expect((frame.caught[module] & ~source.header.caught[module]).none(),
                  "frame {}, module {}: the host claims a datagram that never reached it",
                  frame.number, module);
  }
  compare_words(frame, words, source);
  return true;
}

void FrameExaminer::compare_words(const FrameInfo& frame, Words words, const Entry& source) {
  for (std::size_t packet = 0; packet < frame.caught.size() * kPackets; ++packet) {
    const bool caught = frame.caught[packet / kPackets][packet % kPackets];
    for (std::size_t at = packet * kPacketWords; at < (packet + 1) * kPacketWords; ++at) {
      const std::uint16_t due = caught ? source.words[at] : kLostWord;
      if (words[at] == due) {
        words_.agree();
      } else {
        words_.differ("frame {}, module {}, row {}, column {}: {:#06x}, expected {:#06x}",
                      frame.number, at / kPixels, at % kPixels / kColumns, at % kColumns, words[at],
                      due);
      }
    }
  }
}

void FrameExaminer::conclude(Findings& findings) {
  for (const Entry& entry : entries_)
    flags_.differ("frame {}: sent, but the host never showed it", entry.header.number);
  findings.checks.push_back(flags_.check());
  findings.checks.push_back(words_.check());
}

}  // namespace daqloop::testbench::jungfrau
