#include "support/recordings.hpp"

#include "daqloop/formats/tcspc/recording.hpp"
#include "kernels/each_backend.hpp"
#include "kernels/tcspc/samples.hpp"

namespace daqloop::test {
namespace {

ON_EACH_BACKEND(Recordings);

struct Lifetime {
  double value_ns;
  double error_ns;
};

// The figures in the recordings' manifest, which come from an independent fit.
struct Published {
  const char* file;
  formats::tcspc::Selection selection;
  std::uint32_t first_bin;
  std::uint32_t last_bin;
  std::uint64_t photons;
  Lifetime one;
  std::vector<Lifetime> two = {};
};

constexpr const char* kBeads = "spc150_beads_2p1ns_zip.sdt";

std::vector<Published> published() {
  return {
      {"hydraharp2_t3_point.ptu",
       {},
       100,
       3099,
       69957,
       {35.703, 0.271},
       {{6.66, 0.84}, {40.04, 0.63}}},
      {"hydraharp2_t3_beads_image.ptu", {.ignore_scan = true}, 300, 1549, 59197, {5.811, 0.075}},
      {"hydraharp2_t3_beads_image.ptu", {}, 300, 1549, 30021, {5.701, 0.100}},
      {"picoharp_t3_hazelnut_5frames.ptu",
       {},
       20,
       125,
       100548,
       {1.5237, 0.0078},
       {{0.779, 0.035}, {2.406, 0.096}}},
      {"hydraharp_cdse_dots.phu",
       {.curve = 0},
       4700,
       49899,
       134198,
       {14.488, 0.049},
       {{6.963, 0.099}, {26.68, 0.32}}},
      {kBeads, {}, 120, 230, 1068637, {2.143, 0.017}},
      {kBeads, {}, 60, 230, 3172510, {2.3047, 0.0051}},
      {"spc830_three_curves.sdt", {.curve = 1}, 130, 979, 1021909, {3.6162, 0.0068}},
      {"spc830_three_curves.sdt", {.curve = 2}, 130, 979, 1029994, {3.6277, 0.0068}},
      {"spc730_image_64x64.sdt", {}, 45, 215, 706593, {2.510, 0.011}},
      {"atto550_dna_horiba.txt", {}, 1100, 1799, 794495, {3.7436, 0.0076}},
      {"atto550_dna_horiba.txt", {}, 1100, 3799, 820068, {3.9886, 0.0048}},
      {"easytau_donor_two_columns.dat",
       {},
       750,
       6299,
       35728810,
       {4.0408, 0.0007},
       {{1.993, 0.026}, {4.1967, 0.0032}}},
  };
}

struct SummedDecay {
  explicit SummedDecay(const char* file, const formats::tcspc::Selection& selection = {}) {
    const auto recording = formats::tcspc::read_recording(recordings() / "tcspc" / file, selection);
    bin_width_ns = recording.bin_width_ns;
    counts.resize(recording.bins);
    for (std::size_t i = 0; i < recording.counts.size(); ++i) {
      counts[i % recording.bins] += recording.counts[i];
    }
  }
  [[nodiscard]] Fit fit(Backend backend, const FitSettings& settings) const {
    return fit_histograms(backend, settings, counts, counts.size())[0];
  }

  double bin_width_ns;
  Counts counts;
};

TEST_P(Recordings, GiveThePublishedLifetimesToAFifthOfTheirErrors) {
  SKIP_WITHOUT_RECORDINGS();
  for (const Published& row : published()) {
    SCOPED_TRACE(testing::Message() << row.file << " from bin " << row.first_bin);
    const SummedDecay decay(row.file, row.selection);
    const auto expect_lifetime = [&](const Fit& fit, int k, const Lifetime& expected) {
      const double lifetime_ns = -decay.bin_width_ns / fit.alpha[k];
      EXPECT_NEAR(lifetime_ns, expected.value_ns, expected.error_ns / 5);
      // The published errors have one or two digits.
      EXPECT_NEAR(lifetime_ns * fit.alpha_sigma[k] / -fit.alpha[k] / expected.error_ns, 1, 0.1);
    };
    const Fit one = decay.fit(backend(), {Estimator::mle, 1, row.first_bin, row.last_bin});
    EXPECT_EQ(one.photons, row.photons);
    expect_lifetime(one, 0, row.one);
    if (row.two.empty()) continue;
    const Fit two = decay.fit(backend(), {Estimator::mle, 2, row.first_bin, row.last_bin});
    for (int k = 0; k < 2; ++k) expect_lifetime(two, k, row.two[k]);
  }
}

TEST_P(Recordings, AnEmptyCurveIsFlagged) {
  SKIP_WITHOUT_RECORDINGS();
  const SummedDecay decay("hydraharp_cdse_dots.phu", {.curve = 1});
  EXPECT_EQ(decay.fit(backend(), {Estimator::mle, 1, 4700, 49899}).status, FitStatus::empty);
}

TEST_P(Recordings, EveryEstimatorObeysTheWindow) {
  SKIP_WITHOUT_RECORDINGS();
  const SummedDecay whole(kBeads);
  for (const Estimator estimator : kEstimators) {
    SCOPED_TRACE(static_cast<int>(estimator));
    std::vector<double> alphas;
    for (const std::uint32_t first_bin : {60, 120}) {
      const Fit fit = whole.fit(backend(), {estimator, 1, first_bin, 230, 20, 320});
      SummedDecay cut = whole;
      cut.counts.assign(&whole.counts[first_bin], &whole.counts[231]);
      EXPECT_EQ(fit.status, FitStatus::ok);
      EXPECT_TRUE(identical(fit, cut.fit(backend(), {estimator, 1, 0, 230 - first_bin, 20, 320})));
      alphas.push_back(fit.alpha[0]);
    }
    EXPECT_NE(alphas[0], alphas[1]);
  }
}

}  // namespace
}  // namespace daqloop::test
