// The expected values come from an independent reader.
#include <algorithm>
#include <numeric>

#include "formats/digitizer/reading.hpp"
#include "support/recordings.hpp"

namespace daqloop::formats::digitizer {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Contents real(const std::string& name, std::size_t traces, std::size_t samples,
              const std::string& dataset = {}) {
  Contents contents = read_all(test::recordings() / "digitizer" / name, {.dataset = dataset}, 999);
  EXPECT_EQ(contents.rows.size(), traces);
  EXPECT_THAT(contents.rows, testing::Each(testing::SizeIs(samples)));
  return contents;
}

Floats sorted(const Contents& contents, int channel) {
  Floats all;
  for (std::size_t i = 0; i < contents.rows.size(); ++i) {
    if (contents.traces[i].channel != channel) continue;
    all.insert(all.end(), contents.rows[i].begin(), contents.rows[i].end());
  }
  std::sort(all.begin(), all.end());
  return all;
}

double sum(const Floats& values) { return std::accumulate(values.begin(), values.end(), 0.0); }
Floats sum_and_range(const Floats& all) { return {sum(all), all.at(0), all.back()}; }
Floats first_three(const Floats& row) { return {row.at(0), row.at(1), row.at(2)}; }

std::vector<std::ptrdiff_t> first_peaks(const Contents& contents, double sign) {
  std::vector<std::ptrdiff_t> peaks(4);
  for (std::size_t i = 0; i < peaks.size(); ++i) {
    const Floats& row = contents.rows.at(i);
    const auto lower = [&](double a, double b) { return sign * a < sign * b; };
    peaks[i] = std::max_element(row.begin(), row.end(), lower) - row.begin();
  }
  return peaks;
}

TEST(RealWaveforms, WaveDump) {
  SKIP_WITHOUT_RECORDINGS();
  const Contents sipm = real("wavedump_sipm_dt5751.dat", 293, 406);
  EXPECT_EQ(sum_and_range(sorted(sipm, 2)), (Floats{6552916, 22, 616}));
  EXPECT_EQ(first_three(sipm.rows.at(0)), (Floats{50, 50, 49}));
  EXPECT_THAT(first_peaks(sipm, 1), ElementsAre(213, 205, 214, 206));
  EXPECT_THAT(sipm.warnings, ElementsAre(HasSubstr("812 bytes")));
  const Contents negative = real("wavedump_negative.dat", 53, 6006);
  EXPECT_EQ(sum_and_range(sorted(negative, 1)), (Floats{292540342, 0, 927}));
  EXPECT_EQ(first_three(negative.rows.at(0)), (Floats{923, 924, 922}));
  EXPECT_THAT(first_peaks(negative, -1), ElementsAre(1740, 1746, 1693, 1718));
  EXPECT_TRUE(negative.warnings.empty());
}

TEST(RealWaveforms, Lecroy) {
  SKIP_WITHOUT_RECORDINGS();
  const Contents sequence = real("lecroy_pulse_sequence.trc", 20, 502);
  EXPECT_EQ(sum_and_range(sorted(sequence, 2)), (Floats{-79624960, -19456, 12544}));
  EXPECT_THAT(first_peaks(sequence, 1), ElementsAre(369, 368, 369, 368));
  const Trace& trace = sequence.traces.at(0);
  EXPECT_EQ(trace.period_s, 1e-9);
  EXPECT_NEAR(trace.scale.value().gain_v, 1.24995e-4, 5e-10);
  EXPECT_EQ(trace.scale.value().offset_v, 1);  // The file's -1 is subtracted.

  const Contents text = real("lecroy_ws4054hd.csv", 2, 1252);
  EXPECT_NEAR(sum(sorted(text, 0)), -6.855005, 5e-7);
  EXPECT_NEAR(text.traces.at(0).period_s.value(), 8e-9, 1e-11 / 1251);
  EXPECT_EQ(text.traces[0].start_s, -2.88172e-6);
  EXPECT_TRUE(text.warnings.empty());
}

TEST(RealWaveforms, Legend) {
  SKIP_WITHOUT_RECORDINGS();
  for (int channel = 0; channel < 6; ++channel) {
    const std::string dataset = "ch" + std::to_string(channel) + "/raw/waveform/values";
    const Contents contents = real("legend_sipm.lh5", 10, 6000, dataset);
    EXPECT_EQ(contents.traces.at(9).period_s, 16e-9);
    EXPECT_TRUE(contents.codes && contents.warnings.empty());
    EXPECT_TRUE(channel > 0 || sum(sorted(contents, 0)) == 461754137);
  }
  EXPECT_EQ(sum(sorted(real("legend_sipm.lh5", 60, 6000), 0)), 461754137);
}

TEST(RealWaveforms, Compass) {
  SKIP_WITHOUT_RECORDINGS();
  const Contents contents = real("compass_dt5730.BIN", 102, 1000);
  EXPECT_EQ(contents.traces.at(0).timestamp, 97'876'200'000U);
  EXPECT_EQ(sorted(contents, 0).size(), 51'000U);
  EXPECT_EQ(sum(sorted(contents, 0)), 149661357);
  EXPECT_EQ(sum(sorted(contents, 1)), 156831811);
}

}  // namespace
}  // namespace daqloop::formats::digitizer
