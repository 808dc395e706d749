#pragma once
#include <gmock/gmock.h>

#include "daqloop/formats/tcspc/recording.hpp"
#include "formats/scratch.hpp"
#include "support/errors.hpp"

namespace daqloop::formats::tcspc {

using Counts = std::vector<std::uint32_t>;
using testing::Contains;
using testing::HasSubstr;

class Reading : public testing::Test {
 protected:
  Recording read(const std::string& content, const Selection& selection = {}) const {
    return read_recording(scratch_.write("sample", content), selection);
  }
  std::string refusal(const std::string& content, const Selection& selection = {}) const {
    return test::input_error([&] { read(content, selection); });
  }

  test::Scratch scratch_;
};

/// The photons of each pixel, row by row.
inline Counts intensity(const Recording& recording) {
  Counts pixels(recording.rows * recording.columns);
  for (std::size_t i = 0; i < recording.counts.size(); ++i)
    pixels[i / recording.bins] += recording.counts[i];
  return pixels;
}

}  // namespace daqloop::formats::tcspc
