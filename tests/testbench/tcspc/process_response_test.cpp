#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "daqloop/core/random.hpp"
#include "daqloop/testbench/tcspc/process.hpp"
#include "formats/tcspc/sdt_files.hpp"
#include "support/errors.hpp"
#include "support/recordings.hpp"

namespace daqloop::testbench::tcspc {
namespace {

using testing::Contains;
using testing::HasSubstr;
using Counts = std::vector<std::uint32_t>;
using Settings = std::map<std::string, Value>;

constexpr std::uint16_t kBins = 250;
constexpr double kPeriodNs = 12.5;
constexpr double kBinNs = kPeriodNs / kBins;
constexpr double kSigmaNs = 0.12;

// The share of a Gaussian flash's photons that has come by a time after its centre, in closed form.
double arrived(double time_ns, double lifetime_ns) {
  const double z = time_ns / kSigmaNs;
  const double flash = std::erfc(-z / std::numbers::sqrt2) / 2;
  if (lifetime_ns == 0 || z < -20) return flash;
  const double s = kSigmaNs / lifetime_ns;
  return flash - std::exp(s * s / 2 - s * z) * std::erfc((s - z) / std::numbers::sqrt2) / 2;
}

// With the flashes of earlier periods, and a background of 3 a bin. A lifetime of 0 is the
// response.
Counts recorded(double centre_ns, double lifetime_ns, double photons, std::uint64_t seed) {
  Random random(seed, "counts");
  Counts counts;
  for (int bin = 0; bin < kBins; ++bin) {
    double share = 0;
    for (int pulse = -1; pulse < 12; ++pulse) {
      const double time_ns = bin * kBinNs - centre_ns + pulse * kPeriodNs;
      share += arrived(time_ns + kBinNs, lifetime_ns) - arrived(time_ns, lifetime_ns);
    }
    counts.push_back(static_cast<std::uint32_t>(random.poisson(3 + photons * share)));
  }
  return counts;
}

Findings process(const std::filesystem::path& file, const Settings& settings) {
  Parameters parameters(process_parameters());
  for (const auto& [name, value] : settings) parameters.set(name, value, "test");
  Findings findings = tcspc::process({file}, parameters);
  for (const Check& check : findings.checks) EXPECT_TRUE(check.passed()) << check.explanation();
  return findings;
}

class ProcessWithResponse : public testing::Test {
 protected:
  std::string file(const std::string& name, const Counts& counts, std::uint32_t columns = 0) {
    const test::SdtFile sdt{{test::sdt_block(counts)}, kBins, columns > 0 ? 1U : 0U, columns};
    return scratch_.write(name, sdt.bytes());
  }
  Settings with_response(double centre_ns, Settings more = {}) {
    more.insert({{"fit.response", file("irf.sdt", recorded(centre_ns, 0, 1e7, 99))},
                 {"input.laser_mhz", 80}});
    return more;
  }

  test::Scratch scratch_;
};

TEST_F(ProcessWithResponse, FindsLifetimeAndShiftWhereverThePulseLies) {
  for (const double centre_ns : {2.0, 0.05, 12.2}) {
    for (const double lifetime_ns : {0.08, 0.5, 6.0}) {
      SCOPED_TRACE(fmt::format("{} ns, from {} ns", lifetime_ns, centre_ns));
      const std::string decay = file("decay.sdt", recorded(centre_ns + 0.07, lifetime_ns, 3e5, 1));
      const Findings findings = process(decay, with_response(centre_ns));
      const auto& found = findings.metrics;
      const double sigma_ns =
          std::hypot(found.at("lifetime_sigma_ns"), found.at("lifetime_response_sigma_ns"));
      EXPECT_EQ(findings.checks.size(), 3U);
      EXPECT_LT(sigma_ns, 0.02 * lifetime_ns);
      EXPECT_NEAR(found.at("lifetime_ns"), lifetime_ns, kRareSigmas * sigma_ns);
      EXPECT_NEAR(found.at("response_shift_ns"), 0.07,
                  kRareSigmas * found.at("response_shift_sigma_ns"));
    }
  }
}

TEST_F(ProcessWithResponse, HeedsWhereATextsTimesStart) {
  const auto cropped = [&](const char* name, const Counts& counts, int first_bin) {
    std::string text = "Time (ns)\tCounts\n";
    for (int bin = first_bin; bin < kBins; ++bin)
      text += fmt::format("{:.2f}\t{}\n", bin * kBinNs, counts[bin]);
    return scratch_.write(name, text).string();
  };
  const std::string decay = cropped("decay.txt", recorded(2, 0.3, 3e5, 1), 3);
  Settings settings{{"fit.response", cropped("irf.txt", recorded(2, 0, 1e7, 2), 11)}};
  const auto fitted = process(decay, settings).metrics;
  EXPECT_NEAR(fitted.at("response_shift_ns"), 0,
              kRareSigmas * fitted.at("response_shift_sigma_ns"));
  settings["fit.response_shift_ns"] = 0.0;
  const auto held = process(decay, settings).metrics;
  EXPECT_NEAR(held.at("lifetime_ns"), 0.3, kRareSigmas * held.at("lifetime_sigma_ns"));
}

TEST_F(ProcessWithResponse, FindsTheBackgroundBeyondDeadBins) {
  Counts response = recorded(1, 0, 1e4, 2);
  std::fill_n(response.begin(), 12, 0);
  const auto found = process(file("decay.sdt", recorded(1, 0.5, 3e4, 1)),
                             {{"fit.response", file("irf.sdt", response)}});
  EXPECT_NEAR(found.metrics.at("response_background_per_bin"), 3,
              kRareSigmas * std::sqrt(3.0 / (kBins / 8.0)));
}

TEST_F(ProcessWithResponse, GivesAllPixelsOneShift) {
  const std::vector<double> lifetimes_ns{0.1, 0.1, 1.5, 1.5};
  Counts image;
  for (const double lifetime_ns : lifetimes_ns) {
    const Counts pixel = recorded(2.07, lifetime_ns, 1e5, image.size());
    image.insert(image.end(), pixel.begin(), pixel.end());
  }
  const Findings findings = process(file("image.sdt", image, 4), with_response(2));
  const auto array = std::ranges::find(findings.arrays, "/lifetime_ns", &Array::path);
  // A mean of 1e5 arrival times is good to hypot(lifetime, sigma) / 316, and the shift to 1 ps.
  for (std::size_t pixel = 0; pixel < 4; ++pixel) {
    EXPECT_NEAR(std::get<std::vector<double>>(array->values)[pixel], lifetimes_ns[pixel],
                kRareSigmas * std::hypot(std::hypot(lifetimes_ns[pixel], kSigmaNs) / 316, 0.001));
  }
  EXPECT_NEAR(findings.metrics.at("pixel_response_shift_ns"), 0.07, kRareSigmas * 0.001);
}

TEST_F(ProcessWithResponse, DoubtsAHeldShiftThatIsWrongAndSwappedFiles) {
  const std::string decay = file("decay.sdt", recorded(2.07, 0.5, 3e5, 1));
  EXPECT_THAT(process(decay, with_response(2, {{"fit.response_shift_ns", 0.0}})).notes,
              Contains(HasSubstr("departs from the model")));
  const std::string response = std::get<std::string>(with_response(2).at("fit.response"));
  EXPECT_THAT(process(response, {{"fit.response", file("slow.sdt", recorded(2, 2, 3e5, 1))}}).notes,
              Contains(HasSubstr("swapped")));
}

TEST_F(ProcessWithResponse, RefusesWhatIsNoResponseToThisDecay) {
  const std::string decay = file("decay.sdt", recorded(2, 0.5, 3e5, 1));
  const auto refusal = [&](const Settings& settings) {
    return test::input_error([&] { process(decay, settings); });
  };
  std::string coarse = "Time (ns)\tCounts\n";
  for (int bin = 0; bin < 100; ++bin) coarse += fmt::format("{}\t{}\n", bin, bin == 9 ? 999 : 0);
  EXPECT_THAT(refusal({{"fit.response", scratch_.write("coarse.txt", coarse).string()}}),
              HasSubstr("coarse.txt: the response has bins of 1 ns"));
  EXPECT_THAT(refusal({{"fit.response", file("flat.sdt", recorded(2, 0, 0, 1))}}),
              HasSubstr("flat.sdt"));
  EXPECT_THAT(refusal(with_response(2, {{"fit.estimator", std::string("mle")}})),
              HasSubstr("only reconvolution"));
  EXPECT_THAT(refusal({{"fit.estimator", std::string("reconvolution")}}),
              HasSubstr("needs fit.response"));
  EXPECT_THAT(refusal({{"fit.response_shift_ns", 0.1}}), HasSubstr("needs fit.response"));
}

// Expected: SciPy's Poisson fit of the same bins, with the convolution done in Fourier space.
TEST(ProcessRealFiles, ReconvolvesAtto550AsAnIndependentFitDoes) {
  SKIP_WITHOUT_RECORDINGS();
  const std::filesystem::path folder = test::recordings() / "tcspc";
  for (const auto& [last_bin, fast_ns, slow_ns, shift_ns] :
       {std::tuple(3780, 1.6128, 4.2496, 0.098), std::tuple(1500, 1.0683, 3.9203, 0.101)}) {
    const auto found = process(folder / "atto550_dna_horiba.txt",
                               {{"fit.response", (folder / "atto550_dna_horiba_irf.txt").string()},
                                {"fit.exponentials", 2},
                                {"fit.first_bin", 983},
                                {"fit.last_bin", last_bin}})
                           .metrics;
    // The two treat the response's noisy background differently, which may cost a part of its
    // error.
    EXPECT_NEAR(found.at("fast_lifetime_ns"), fast_ns,
                found.at("fast_lifetime_response_sigma_ns") / 3);
    EXPECT_NEAR(found.at("slow_lifetime_ns"), slow_ns,
                found.at("slow_lifetime_response_sigma_ns") / 3);
    EXPECT_NEAR(found.at("response_shift_ns"), shift_ns, found.at("response_shift_sigma_ns"));
  }
}

}  // namespace
}  // namespace daqloop::testbench::tcspc
