#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "daqloop/sim/tcspc/router.hpp"
#include "daqloop/testbench/tcspc/examiners.hpp"
#include "daqloop/testbench/tcspc/figures.hpp"

namespace daqloop::testbench::tcspc {
namespace {

using kernels::tcspc::Fit;
using kernels::tcspc::FitStatus;
using sim::tcspc::kPixels;
using sim::tcspc::kSide;

class PictureExaminer : public Examiner {
 public:
  PictureExaminer(const FitSettings& fit, double bin_width_ns, const sim::tcspc::Scene* scene)
      : fit_(fit), bin_width_ns_(bin_width_ns) {
    if (scene == nullptr) return;
    for (const sim::tcspc::PixelTruth& pixel : scene->pixels) {
      truths_.push_back(true_decay(*scene, pixel, fit.first_bin));
    }
  }

  void examine(const FrameView& frame) override {
    if (!fits_.empty() && fits_[shown_pixel_].status == FitStatus::ok) return;
    frame_ = frame.number;
    fits_.assign(frame.result.fits.begin(), frame.result.fits.end());
    counts_.assign(frame.result.counts.begin(), frame.result.counts.end());
    const auto merit = [](const Fit& fit) {
      return std::pair(fit.status == FitStatus::ok, fit.photons);
    };
    shown_pixel_ =
        std::max_element(fits_.begin(), fits_.end(),
                         [&](const Fit& a, const Fit& b) { return merit(a) < merit(b); }) -
        fits_.begin();
    decay_.assign(frame.reference_of(shown_pixel_).begin(), frame.reference_of(shown_pixel_).end());
  }

  void conclude(Findings& findings) override {
    if (fits_.empty()) return;
    add_image(findings, fmt::format("Readings in frame {}", frame_), "Readings",
              {counts_.begin(), counts_.end()});
    findings.arrays.push_back({"/counts", {kSide, kSide}, counts_, "Readings in one frame"});
    std::vector<std::uint8_t> statuses;
    statuses.reserve(fits_.size());
    for (const Fit& fit : fits_) statuses.push_back(static_cast<std::uint8_t>(fit.status));
    findings.arrays.push_back({"/status", {kSide, kSide}, statuses, "0 for a sound fit"});

    for (int k = 0; k < fit_.exponentials; ++k) add_lifetimes(findings, k);
    findings.svg_figures.push_back(report::to_svg(decay_figure(
        fmt::format("The pixel in row {}, column {}", shown_pixel_ / kSide, shown_pixel_ % kSide),
        decay_, bin_width_ns_, fit_, fits_[shown_pixel_])));
  }

 private:
  static void add_image(Findings& findings, std::string title, std::string label,
                        std::vector<double> values) {
    findings.svg_figures.push_back(report::to_svg(
        report::Image{std::move(title), std::move(label), kSide, kSide, std::move(values)}));
  }

  void add_lifetimes(Findings& findings, int k) const {
    const std::string prefix = component_prefix(fit_.exponentials, k);
    std::string words = prefix + "lifetime";
    std::replace(words.begin(), words.end(), '_', ' ');
    const auto add = [&](const std::string& title, const std::string& path, const auto& alpha_of) {
      std::vector<double> lifetimes_ns(kPixels);
      for (std::size_t pixel = 0; pixel < kPixels; ++pixel) {
        lifetimes_ns[pixel] = -bin_width_ns_ / alpha_of(pixel);
      }
      add_image(findings, title, "Lifetime (ns)", lifetimes_ns);
      findings.arrays.push_back({path, {kSide, kSide}, lifetimes_ns, title});
    };
    if (!truths_.empty()) {
      add("True " + words, "/true_" + prefix + "lifetime_ns", [&](std::size_t pixel) {
        return truths_[pixel].exponentials == fit_.exponentials ? truths_[pixel].alpha[k] : NAN;
      });
    }
    add("Fitted " + words, "/" + prefix + "lifetime_ns",
        [&](std::size_t pixel) { return fits_[pixel].alpha[k]; });
  }

  FitSettings fit_;
  double bin_width_ns_;
  std::vector<reference::tcspc::Decay> truths_;
  std::uint64_t frame_ = 0;
  std::vector<Fit> fits_;
  std::vector<std::uint32_t> counts_;
  std::size_t shown_pixel_ = 0;
  std::vector<std::uint64_t> decay_;
};

}  // namespace

std::unique_ptr<Examiner> picture_examiner(const FitSettings& fit, double bin_width_ns,
                                           const sim::tcspc::Scene* scene) {
  return std::make_unique<PictureExaminer>(fit, bin_width_ns, scene);
}

}  // namespace daqloop::testbench::tcspc
