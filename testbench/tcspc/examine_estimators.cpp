#include <algorithm>

#include "daqloop/testbench/stopwatch.hpp"
#include "daqloop/testbench/tcspc/examiners.hpp"
#include "daqloop/testbench/tcspc/reference_fit.hpp"

namespace daqloop::testbench::tcspc {
namespace {

using kernels::tcspc::kBins;
using reference::tcspc::Estimate;

std::vector<Estimate> fit_in_kernels(const FitSettings& settings, kernels::Backend backend,
                                     std::span<const std::uint32_t> histograms) {
  std::vector<Estimate> estimates;
  for (const kernels::tcspc::Fit& fit : fit_histograms(backend, settings, histograms, kBins, 1,
                                                       kernels::tcspc::Resolution::coarse)) {
    estimates.push_back({.valid = fit.status == kernels::tcspc::FitStatus::ok,
                         .decay = {settings.exponentials,
                                   fit.mu,
                                   {fit.beta[0], fit.beta[1]},
                                   {fit.alpha[0], fit.alpha[1]}}});
  }
  return estimates;
}

std::vector<Estimate> fit_in_ceres(const Contender& contender,
                                   std::span<const std::uint32_t> histograms) {
  const FitSettings& fit = contender.fit;
  std::vector<Estimate> estimates(histograms.size() / kBins);
  for (std::size_t index = 0; index < estimates.size(); ++index) {
    const auto counts =
        histograms.subspan(index * kBins + fit.first_bin, fit.last_bin - fit.first_bin + 1);
    if (sum(counts) < fit.minimum_photons) continue;
    estimates[index] = contender.solver == Contender::Solver::ceres_poisson
                           ? reference_fit(fit, counts)
                           : reference::tcspc::least_squares_fit(counts, fit.exponentials);
  }
  return estimates;
}

class EstimatorExaminer : public Examiner {
 public:
  explicit EstimatorExaminer(Contest contest) : contest_(std::move(contest)) {}

  void examine(const FrameView& frame) override {
    ++frames_;
    histograms_.clear();
    histograms_.reserve(contest_.pixels.size() * kBins);
    std::vector<std::uint64_t> readings;
    for (const std::size_t pixel : contest_.pixels) {
      const std::span<const std::uint32_t> counts = frame.reference_of(pixel);
      histograms_.insert(histograms_.end(), counts.begin(), counts.end());
      readings.push_back(sum(counts));
    }
    for (const Contender& contender : contest_.contenders) {
      const bool in_kernels = contender.solver == Contender::Solver::kernels;
      const bool on_gpu = in_kernels && contest_.backend == kernels::Backend::cuda;
      const Stopwatch stopwatch(on_gpu ? Stopwatch::Kind::wall : Stopwatch::Kind::this_thread);
      const std::vector<Estimate> found =
          in_kernels ? fit_in_kernels(contender.fit, contest_.backend, histograms_)
                     : fit_in_ceres(contender, histograms_);
      seconds_[contender.name] += stopwatch.elapsed_s();
      for (std::size_t index = 0; index < found.size(); ++index)
        tally(contender, found[index], contender.targets[index], readings[index]);
    }
  }

  void conclude(Findings& findings) override {
    for (; frames_ < contest_.frames; ++frames_) {
      for (const Contender& contender : contest_.contenders) {
        for (const Target& target : contender.targets) tally(contender, {}, target, 0);
      }
    }
    for (auto& [key, tally] : estimates_) {
      tally.seconds = seconds_[key.estimator];
      tally.independent =
          std::ranges::find(contest_.contenders, key.estimator, &Contender::name)->independent;
    }
    findings.estimates.merge(estimates_);
  }

 private:
  // Truth and estimate both have the faster component first.
  void tally(const Contender& contender, const Estimate& found, const Target& target,
             std::uint64_t readings) {
    const int exponentials = contender.fit.exponentials;
    const double scale = readings > 0 ? 1 / std::sqrt(static_cast<double>(readings)) : NAN;
    const auto add = [&](const std::string& quantity, double estimate, double truth, double bound) {
      estimates_[{contender.name, quantity}].add(found.valid ? estimate : NAN, truth,
                                                 bound * scale);
    };
    for (int k = 0; k < exponentials; ++k) {
      const std::string prefix = component_prefix(exponentials, k);
      const double rate = -target.alpha[k];
      const double bound = target.bounds.alpha[k];
      const double lifetime_ns = contest_.bin_width_ns / rate;
      add(prefix + "rate_per_bin", -found.decay.alpha[k], rate, bound);
      add(prefix + "lifetime_ns", -contest_.bin_width_ns / found.decay.alpha[k], lifetime_ns,
          lifetime_ns * bound / rate);
    }
    if (exponentials == 2) {
      const bool is_whole = contender.fit.estimator == kernels::tcspc::Estimator::reconvolution;
      add(is_whole ? "photon_ratio" : "window_photon_ratio",
          photon_ratio(found.decay, contender.fit), target.photon_ratio,
          target.bounds.photon_ratio);
    }
  }

  Contest contest_;
  std::uint64_t frames_ = 0;
  std::vector<std::uint32_t> histograms_;  // Of the pixels that are tallied.
  Estimates estimates_;
  std::map<std::string, double> seconds_;
};

}  // namespace

std::unique_ptr<Examiner> estimator_examiner(Contest contest) {
  return std::make_unique<EstimatorExaminer>(std::move(contest));
}

}  // namespace daqloop::testbench::tcspc
