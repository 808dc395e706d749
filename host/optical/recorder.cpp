#include "daqloop/host/optical/recorder.hpp"

#include <algorithm>

namespace daqloop::host::optical {

Recorder::Recorder(const Settings& settings, VideoStore& video, Consumer consumer)
    : settings_(settings),
      video_(video),
      consumer_(std::move(consumer)),
      image_(video.pixels() * video.sample_bytes()),
      ring_(kernels::Backend::cpu, settings.open_frames, image_.size()),
      has_come_(image_.size()),
      bytes_to_come_(image_.size()) {}

void Recorder::deliver(Frame frame, MutableBytes memory) {
  for (const auto [begin, end] : frame.received)
    std::copy_n(&memory[begin], end - begin, &image_.at(begin));
  ring_.put_back(memory);
  missing_pixels_ += (image_.size() - frame.received_bytes()) / video_.sample_bytes();
  if (bytes_to_come_ > 0 && video_.frames() < settings_.unread_frames) fill_back(frame);
  video_.append(image_);
  consumer_(frame);
}

// A step up from 0 would outweigh every beat, in the pixel's delays and in its neighbours'
// averages.
void Recorder::fill_back(const Frame& frame) {
  std::vector<std::size_t> first_arrivals;
  for (const auto [begin, end] : frame.received) {
    for (std::size_t byte = begin; byte < end; ++byte) {
      if (!has_come_[byte]) first_arrivals.push_back(byte);
      has_come_[byte] = true;
    }
  }
  bytes_to_come_ -= first_arrivals.size();
  if (first_arrivals.empty()) return;
  Bytes earlier(image_.size());
  for (std::size_t index = 0; index < video_.frames(); ++index) {
    video_.read(video_.whole({index, 1}), earlier);
    for (const std::size_t byte : first_arrivals) earlier[byte] = image_[byte];
    video_.write(video_.whole({index, 1}), earlier);
  }
}

}  // namespace daqloop::host::optical
