#include "daqloop/host/digitizer/pipeline.hpp"

#include <stdexcept>
#include <utility>

namespace daqloop::host::digitizer {

Pipeline::Pipeline(const WireSettings& wire, const std::vector<ChannelSetup>& channels,
                   std::size_t max_frame_bytes, std::size_t open_frames, Consumer consumer)
    : mode_(wire.mode),
      decoder_(wire),
      ring_(kernels::Backend::cpu, open_frames + 1, max_frame_bytes),
      consumer_(std::move(consumer)),
      records_(wire.channels),
      measurements_(wire.channels),
      spectra_(wire.channels) {
  if (channels.size() != wire.channels) {
    throw std::invalid_argument("the pipeline needs a set-up for each of the board's channels");
  }
  analyzers_.reserve(channels.size());
  for (const auto& [settings, pattern] : channels) analyzers_.emplace_back(settings, pattern);
}

MutableBytes Pipeline::acquire() { return ring_.take(); }

void Pipeline::release(MutableBytes memory) { ring_.put_back(memory); }

void Pipeline::deliver(Frame frame, MutableBytes memory) {
  for (ChannelRecords& channel : records_) channel.clear();
  FrameResult result{.records = records_, .measurements = measurements_};
  // A datagram holds whole records, so each range starts with one.
  for (const auto [begin, end] : frame.received) {
    result.decoded_bytes += decoder_.decode(memory.subspan(begin, end - begin), records_);
  }
  result.malformed_bytes = frame.received_bytes() - result.decoded_bytes;
  ring_.put_back(memory);
  if (mode_ != Mode::raw) {
    for (std::size_t channel = 0; channel < records_.size(); ++channel) measure(channel);
  }
  if (consumer_) consumer_(frame, result);
}

void Pipeline::measure(std::size_t channel) {
  const ChannelRecords& decoded = records_[channel];
  Analyzer& analyzer = analyzers_[channel];
  std::vector<Measurement>& measurements = measurements_[channel];
  measurements.clear();
  analyzer.measure(decoded.records, decoded.samples, measurements);
  analyzer.measure(decoded.peaks, measurements);
  analyzer.measure(decoded.energies, measurements);
  for (const Measurement& measurement : measurements) spectra_[channel].add(measurement);
}

void Pipeline::finish() {
  for (std::size_t channel = 0; channel < analyzers_.size(); ++channel) {
    std::vector<Measurement> unfinished;
    analyzers_[channel].finish(unfinished);
    for (const Measurement& measurement : unfinished) spectra_[channel].add(measurement);
  }
}

const Spectra& Pipeline::spectra(std::size_t channel) const { return spectra_.at(channel); }

}  // namespace daqloop::host::digitizer
