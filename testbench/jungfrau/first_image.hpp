#pragma once
#include "daqloop/testbench/jungfrau/examine_images.hpp"

namespace daqloop::testbench::jungfrau {

/// Holds the first module of the first image against the reference. That is slow, so it only keeps
/// copies until the end.
class FirstImage {
 public:
  explicit FirstImage(const Setup& whole) : setup_{{}, whole.processing} {
    if (!whole.calibration.empty()) setup_.calibration = {whole.calibration.front()};
  }

  void see_frame(Words words) {
    const std::size_t wanted = setup_.processing.frames_per_image;
    if (wanted <= kMostFrames && words_.size() < wanted)
      words_.emplace_back(words.begin(), words.begin() + kPixels);
  }

  void see_image(const Image& image) {
    if (words_.empty() || !frames_.empty()) return;
    frames_.assign(image.frames.begin(), image.frames.end());
    tile_ = image.tiles[0];
    bytes_.assign(tile_.bytes.begin(), tile_.bytes.end());
    tile_.bytes = bytes_;
  }

  void conclude(Findings& findings) {
    if (frames_.empty()) return;
    ImageExaminer examiner(setup_);
    for (const std::vector<std::uint16_t>& words : words_) examiner.see_frame(words);
    examiner.see_image({frames_, {&tile_, 1}});
    setup_.processing.tracking_frames = 0;  // The kernels' pedestals have moved on since.
    Findings own;
    examiner.conclude({}, own);
    for (Check& check : own.checks) {
      if (check.name == "counts_near_half") continue;  // It needs independent values.
      check.detail = "in the first image's first module, " + check.detail;
      findings.checks.push_back(std::move(check));
    }
  }

 private:
  static constexpr std::size_t kMostFrames = 100;

  Setup setup_;
  std::vector<std::vector<std::uint16_t>> words_;
  std::vector<FrameInfo> frames_;
  Tile tile_;
  Bytes bytes_;
};

}  // namespace daqloop::testbench::jungfrau
