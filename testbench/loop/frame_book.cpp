#include "daqloop/testbench/loop/frame_book.hpp"

#include <algorithm>

namespace daqloop::testbench {

void FrameBook::add(const reference::Payload& payload) {
  if (entries_.empty() || entries_.back().ended) entries_.push_back({.number = payload.frame});
  Entry& entry = entries_.back();
  entry.data.insert(entry.data.end(), payload.body.begin(), payload.body.end());
  entry.ended = payload.is_end;
  entry.dropped_items = payload.dropped_items;
}

void FrameBook::lose(const reference::Payload& payload) {
  const std::size_t begin = payload.offset_items * (payload.body.size() / payload.items);
  for (Entry& entry : entries_) {
    if (entry.number == payload.frame) entry.lost.push_back({begin, begin + payload.body.size()});
  }
}

Bytes FrameBook::take(const host::Frame& frame) {
  const auto is_it = [&](const Entry& entry) { return entry.number == frame.number; };
  if (std::none_of(entries_.begin(), entries_.end(), is_it)) {
    flags_.differ("frame {}: the host shows it, but it was not sent, or was shown before",
                  frame.number);
    return {};
  }
  while (!is_it(entries_.front())) skip_oldest();
  Entry entry = std::move(entries_.front());
  entries_.pop_front();
  compare(frame, entry);

  if (frame.received == std::vector{host::ByteRange{0, entry.data.size()}}) {
    return std::move(entry.data);
  }
  Bytes joined;
  for (const auto [begin, end] : frame.received) {
    if (end <= entry.data.size())
      joined.insert(joined.end(), &entry.data[begin], &entry.data[end - 1] + 1);
  }
  return joined;
}

void FrameBook::compare(const host::Frame& frame, const Entry& entry) {
  const bool has_all = frame.received_bytes() == entry.data.size();
  flags_.expect(!frame.complete() || (has_all && entry.ended),
                "frame {}: called complete with {} of {} bytes", frame.number,
                frame.received_bytes(), entry.data.size());
  if (frame.size_bytes) {
    flags_.expect(*frame.size_bytes == entry.data.size(),
                  "frame {}: a size of {} bytes, expected {}", frame.number, *frame.size_bytes,
                  entry.data.size());
    flags_.expect(frame.items_dropped_by_board == entry.dropped_items,
                  "frame {}: {} dropped by the board, expected {}", frame.number,
                  frame.items_dropped_by_board, entry.dropped_items);
  }
  for (const host::ByteRange& lost : entry.lost) {
    const bool claimed = std::any_of(
        frame.received.begin(), frame.received.end(),
        [&](const host::ByteRange& has) { return has.begin < lost.end && lost.begin < has.end; });
    flags_.expect(!claimed, "frame {}: the host claims bytes {} to {}, which the link lost",
                  frame.number, lost.begin, lost.end - 1);
  }
}

void FrameBook::skip_oldest() {
  flags_.differ("frame {}: sent, but the host never showed it", entries_.front().number);
  entries_.pop_front();
}

Check FrameBook::conclude() {
  while (!entries_.empty()) skip_oldest();
  return flags_.check();
}

}  // namespace daqloop::testbench
