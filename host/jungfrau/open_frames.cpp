#include "daqloop/host/jungfrau/open_frames.hpp"

#include <algorithm>
#include <cstring>

namespace daqloop::host::jungfrau {

OpenFrames::OpenFrames(const ReceiverSettings& settings, FrameSink& sink,
                       ReceiverCounters& counters)
    : capacity_(settings.open_frames),
      links_(settings.detector.links),
      taken_modules_(settings.detector.taken.size()),
      places_(settings.detector.modules(), kNotTaken),
      sink_(sink),
      counters_(counters) {
  for (std::size_t place = 0; place < taken_modules_; ++place) {
    places_[settings.detector.taken[place]] = place;
  }
}

OpenFrames::~OpenFrames() {
  for (const Frame& frame : open_) sink_.release(frame.words);
}

MutableBytes OpenFrames::vacancy(std::uint64_t number, std::size_t packet) const {
  const std::size_t place = places_[packet / kPackets];
  if (place == kNotTaken || number - oldest_ >= open_.size()) return {};
  const Frame& frame = open_[number - oldest_];
  if (frame.info.caught[place][packet % kPackets]) return {};
  std::uint16_t* words = &frame.words[place * kPixels + packet % kPackets * kPacketWords];
  return {reinterpret_cast<std::uint8_t*>(words), kBodyBytes};
}

void OpenFrames::restart(std::uint64_t number) {
  close_up_to(newest());
  oldest_ = number;
}

void OpenFrames::reach(std::uint64_t number) {
  while (frames_after(newest(), number) > 0) {
    if (open_.size() == capacity_) close_oldest();
    Frame frame{.info = {.number = newest() + 1}};
    frame.info.caught.resize(taken_modules_);
    frame.words = sink_.acquire();
    open_.push_back(std::move(frame));
  }
}

void OpenFrames::add(const Datagram& datagram) {
  const std::uint64_t position = datagram.frame.number - oldest_;
  const bool taken = !datagram.body.empty();
  if (position >= open_.size()) {
    if (taken) ++counters_.late;
    return;
  }
  Frame& frame = open_[position];
  if (!frame.described) {  // By any module, so that ranks which share a capture agree.
    auto caught = std::move(frame.info.caught);
    frame.info = datagram.frame;
    frame.info.caught = std::move(caught);
    frame.described = true;
  }
  if (!taken) return;
  const MutableBytes room = vacancy(datagram.frame.number, datagram.packet);
  if (room.data() == datagram.body.data()) {
    ++counters_.received_in_place;
  } else {
    std::memcpy(room.data(), datagram.body.data(), room.size());
  }
  frame.info.caught[places_[datagram.packet / kPackets]].set(datagram.packet % kPackets);
  ++frame.datagrams;
}

void OpenFrames::close_complete() {
  while (!open_.empty() && open_.front().datagrams == taken_modules_ * kPackets) close_oldest();
}

void OpenFrames::close_up_to(std::uint64_t number) {
  while (!open_.empty() && frames_after(oldest_, number) >= 0) close_oldest();
}

void OpenFrames::close_oldest() {
  Frame frame = std::move(open_.front());
  open_.pop_front();
  ++oldest_;
  const std::size_t packets = taken_modules_ * kPackets;
  for (std::size_t packet = 0; packet < packets; ++packet) {
    PortCounters& port = counters_.ports[packet * links_ / kPackets];
    if (frame.info.caught[packet / kPackets][packet % kPackets]) {
      ++port.delivered;
    } else {
      ++port.missing;
      std::fill_n(&frame.words[packet * kPacketWords], kPacketWords, kLostWord);
    }
  }
  counters_.delivered += frame.datagrams;
  ++counters_.frames;
  if (frame.datagrams < packets) ++counters_.incomplete_frames;
  sink_.deliver(std::move(frame.info), frame.words);
}

}  // namespace daqloop::host::jungfrau
