#include "daqloop/reference/tcspc/counting.hpp"

#include <stdexcept>

namespace daqloop::reference::tcspc {

void count_readings(ByteView readings, std::span<std::uint32_t> histograms) {
  if (readings.size() % 3 != 0) throw std::invalid_argument("a reading has three bytes");
  if (histograms.size() != kPixels * kBins) throw std::invalid_argument("wrong histogram size");
  for (std::size_t i = 0; i < readings.size(); i += 3) {
    const std::size_t pixel = readings[i] * 4U + readings[i + 1] / 64U;
    const std::size_t delay = readings[i + 1] % 64U * 256U + readings[i + 2];
    ++histograms[pixel * kBins + delay];
  }
}

}  // namespace daqloop::reference::tcspc
