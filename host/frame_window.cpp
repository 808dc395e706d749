#include "daqloop/host/frame_window.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace daqloop::host {
namespace {

// False, with no change, if `added` overlaps what is there.
bool insert_range(std::vector<ByteRange>& ranges, ByteRange added) {
  auto next = std::partition_point(ranges.begin(), ranges.end(), [&](const ByteRange& range) {
    return range.end <= added.begin;
  });
  if (next != ranges.end() && next->begin < added.end) return false;
  if (next != ranges.end() && next->begin == added.end) {
    added.end = next->end;
    next = ranges.erase(next);
  }
  if (next != ranges.begin() && std::prev(next)->end == added.begin) {
    std::prev(next)->end = added.end;
  } else {
    ranges.insert(next, added);
  }
  return true;
}

}  // namespace

void FrameWindow::restart(std::uint64_t number, bool from_its_start) {
  close_all();
  oldest_ = number;
  oldest_may_be_partial_ = !from_its_start;
}

void FrameWindow::reach(std::uint64_t number, Time now) {
  while (position(number) >= size()) {
    if (!open_.empty() && !open_.back().deadline) open_.back().deadline = now + timeout_;
    if (open_.size() == capacity_) close_oldest();
    open_.push_back(
        {.frame = {.number = counter_.advance(oldest_, size())}, .memory = sink_.acquire()});
  }
}

void FrameWindow::add_data(const Header& header, ByteView body) {
  OpenFrame& open = open_[position(header.frame)];
  const std::size_t room_bytes =
      std::min(open.memory.size(), open.frame.size_bytes.value_or(SIZE_MAX));
  const std::size_t begin = header.offset_bytes;
  if (begin > room_bytes || body.size() > room_bytes - begin ||
      !insert_range(open.frame.received, {begin, begin + body.size()})) {
    counters_.misfit.add(body.size());
    return;
  }
  if (body.data() != &open.memory[begin])
    std::memcpy(&open.memory[begin], body.data(), body.size());
  ++open.datagrams;
}

void FrameWindow::add_end(const Header& header, Time now) {
  OpenFrame& open = open_[position(header.frame)];
  if (header.offset_bytes < open.filled_end() ||
      header.offset_bytes != open.frame.size_bytes.value_or(header.offset_bytes)) {
    counters_.misfit.add(0);
    return;
  }
  counters_.ends.add(0);
  open.frame.size_bytes = header.offset_bytes;
  open.frame.items_dropped_by_board = header.dropped_items;
  if (!open.deadline) open.deadline = now + timeout_;
}

void FrameWindow::close_due(Time now) {
  while (!open_.empty() &&
         (open_.front().frame.complete() || now >= open_.front().deadline.value_or(Time::max()))) {
    close_oldest();
  }
}

void FrameWindow::close_all() {
  while (!open_.empty()) close_oldest();
}

void FrameWindow::close_oldest() {
  OpenFrame open = std::move(open_.front());
  open_.pop_front();
  oldest_ = counter_.advance(oldest_, 1);

  const bool has_start = !open.frame.received.empty() && open.frame.received[0].begin == 0;
  if (std::exchange(oldest_may_be_partial_, false) && !has_start) {
    counters_.joined_mid_frame.add(open.frame.received_bytes(), open.datagrams);
    sink_.release(open.memory);
    return;
  }
  counters_.delivered.add(open.frame.received_bytes(), open.datagrams);
  ++counters_.frames;
  if (!open.frame.complete()) ++counters_.incomplete_frames;
  sink_.deliver(std::move(open.frame), open.memory);
}

MutableBytes FrameWindow::frontier() const {
  if (open_.empty() || open_.back().frame.size_bytes) return {};
  return open_.back().memory.subspan(open_.back().filled_end());
}

bool FrameWindow::is_at_frontier(const Header& header) const {
  return !open_.empty() && header.frame == open_.back().frame.number &&
         header.offset_bytes == open_.back().filled_end();
}

}  // namespace daqloop::host
