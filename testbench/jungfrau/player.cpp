#include "daqloop/testbench/jungfrau/player.hpp"

#include "daqloop/testbench/jungfrau/parameters.hpp"

namespace daqloop::testbench::jungfrau {

using sim::jungfrau::kCycleBytes;
using sim::jungfrau::kSamples;

DetectorPlayer::DetectorPlayer(const Parameters& parameters, Subject& subject,
                               FrameExaminer& frames, FrameInfo header)
    : subject_(subject),
      frames_(frames),
      header_(std::move(header)),
      settings_(bus_settings(parameters)),
      short_every_(parameters.integer_as<std::uint64_t>("source.short_readout_every")),
      per_acquisition_(parameters.integer_as<std::uint64_t>("run.frames_per_acquisition")),
      random_(parameters.integer("run.seed"), "readouts"),
      words_(subject.setup().detector.modules() * kPixels),
      stimulus_(subject.setup().detector.modules()) {
  for (std::size_t module = 0; module < stimulus_.size(); ++module)
    buses_.emplace_back(settings_, parameters.integer("run.seed"), module);
}

std::size_t DetectorPlayer::samples_of_next_frame() {
  if (short_every_ == 0) return kSamples;
  if ((played_ + 1) % short_every_ == 0) {
    // Often at a group's border, or a sample either side of it.
    const std::size_t near_border = 256 * (1 + random_.below(63)) + random_.below(3) - 1;
    return random_.chance(0.5) ? near_border : 1 + random_.below(kSamples - 1);
  }
  // A board that is stopping does not count strays.
  if (played_ == 0 || played_ % short_every_ != 0 || played_ + 1 == end_) return kSamples;
  const std::uint64_t room = settings_.period_cycles / std::max(1U, settings_.cycles_per_sample);
  return std::min(room, kSamples + 1 + random_.below(600));
}

void DetectorPlayer::begin_frame() {
  subject_.expose(words_);
  header_.bunch_id = random_.bits();
  header_.time_100ns = (played_ - first_) * settings_.period_cycles / 4;
  frames_.expect(header_, words_);
  for (std::size_t module = 0; module < buses_.size(); ++module) {
    buses_[module].begin({Words(words_).subspan(module * kPixels, kPixels), header_.bunch_id,
                          samples_of_next_frame()});
  }
  ++header_.number;
  ++played_;
}

bool DetectorPlayer::begin_acquisition() {
  first_ = played_;
  end_ = subject_.frames();
  if (per_acquisition_ > 0) end_ = std::min(end_, first_ + per_acquisition_);
  idle_cycles_ = 0;
  return first_ < end_;
}

bool DetectorPlayer::play(std::size_t cycles) {
  if (idle_cycles_ > settings_.adc_latency_cycles) return false;
  for (Bytes& stimulus : stimulus_) stimulus.resize(cycles * kCycleBytes);
  for (std::size_t done = 0; done < cycles;) {
    if (buses_[0].cycles_left() == 0 && played_ < end_) begin_frame();
    const std::uint64_t left = buses_[0].cycles_left();
    const std::size_t count = left == 0 ? cycles - done : std::min(left, cycles - done);
    if (left == 0) idle_cycles_ += count;
    for (std::size_t module = 0; module < buses_.size(); ++module) {
      buses_[module].fill(
          MutableBytes(stimulus_[module]).subspan(done * kCycleBytes, count * kCycleBytes));
    }
    done += count;
  }
  return true;
}

}  // namespace daqloop::testbench::jungfrau
