// The expected values come from an independent reader.
#include <algorithm>
#include <numeric>

#include "formats/tcspc/reading.hpp"
#include "support/recordings.hpp"

namespace daqloop::formats::tcspc {
namespace {

using testing::IsSupersetOf;
using Tallies = std::map<std::string, double>;

Recording real(const std::string& name, const Selection& selection = {}) {
  return read_recording(test::recordings() / "tcspc" / name, selection);
}

std::uint64_t sum(const Counts& counts) {
  return std::accumulate(counts.begin(), counts.end(), std::uint64_t{0});
}
std::size_t peak(const Counts& counts) {
  return std::max_element(counts.begin(), counts.end()) - counts.begin();
}

TEST(RealFiles, GiveTheirSummedDecays) {
  SKIP_WITHOUT_RECORDINGS();
  struct Case {
    const char* name;
    int curve;
    std::size_t whole_bins;
    double width_ns;
    std::uint64_t photons;
    std::size_t peak_bin;
    std::optional<std::size_t> first_used = {};
    std::optional<std::size_t> last_used = {};
    std::optional<std::uint32_t> peak_count = {};
  };
  const std::vector<Case> cases{
      {"hydraharp2_t3_point.ptu", 0, 3125, 0.064, 77883, 60},
      {"hydraharp2_t3_beads_image.ptu", 0, 1562, 0.016, 73787, 254},
      {"picoharp_t3_hazelnut_5frames.ptu", 0, 132, 0.0969697, 241151, 12, {}, 132},
      {"hydraharp_cdse_dots.phu", 0, 65536, 0.008, 168816, 4479, {}, 49998, 176},
      {"hydraharp_cdse_dots.phu", 1, 65536, 0.008, 0, 0},
      {"spc150_beads_2p1ns_zip.sdt", 0, 256, 0.0390887, 5005639, 45, 13, 240},
      {"spc830_three_curves.sdt", 0, 1024, 0.0195371, 186554, 67, {}, {}, 65535},
      {"spc830_three_curves.sdt", 1, 1024, 0.0195371, 1485465, 70},
      {"spc830_three_curves.sdt", 2, 1024, 0.0195371, 1401925, 94},
      {"spc730_image_64x64.sdt", 0, 256, 0.0488719, 1005602, 31, {}, 242},
      {"atto550_dna_horiba.txt", 0, 4096, 0.02743484, 1476495, 1035, 201, 3894, 10000},
      {"atto550_dna_horiba_irf.txt", 0, 4096, 0.02743484, 124877, 1015, {}, {}, 10000},
      {"easytau_donor_two_columns.dat", 0, 6376, 0.008, 48522805, 627, {}, {}, 100000},
  };
  for (const Case& known : cases) {
    SCOPED_TRACE(testing::Message() << known.name << ", curve " << known.curve);
    const Recording recording = real(known.name, {.curve = known.curve, .ignore_scan = true});
    const Counts& decay = recording.counts;
    EXPECT_EQ(recording.whole_bins, known.whole_bins);
    EXPECT_NEAR(recording.bin_width_ns, known.width_ns, 5e-8);
    EXPECT_EQ(sum(decay), known.photons);
    EXPECT_EQ(peak(decay), known.peak_bin);
    const auto used = [](std::uint32_t count) { return count > 0; };
    const std::size_t first = std::find_if(decay.begin(), decay.end(), used) - decay.begin();
    const std::size_t last = decay.rend() - std::find_if(decay.rbegin(), decay.rend(), used) - 1;
    EXPECT_TRUE(!known.first_used || first == known.first_used) << first;
    EXPECT_TRUE(!known.last_used || last == known.last_used) << last;
    EXPECT_TRUE(!known.peak_count || decay[known.peak_bin] == known.peak_count);
  }
  EXPECT_EQ(real("spc830_three_curves.sdt").tallies.at("saturated_bins"), 1);
  EXPECT_FALSE(real("hydraharp_cdse_dots.phu").period_ns);
}

TEST(RealFiles, GiveTheirRecordCounts) {
  SKIP_WITHOUT_RECORDINGS();
  const auto expect = [](const char* name, std::uint64_t delay_sum, const Tallies& tallies) {
    SCOPED_TRACE(name);
    EXPECT_THAT(real(name).tallies, IsSupersetOf(tallies));
    const Counts decay = real(name, {.ignore_scan = true}).counts;
    std::uint64_t delays = 0;
    for (std::size_t bin = 0; bin < decay.size(); ++bin) delays += bin * decay[bin];
    EXPECT_EQ(delays, delay_sum);
  };
  expect("hydraharp2_t3_point.ptu", 53332562,
         {{"records", 106349},
          {"recorded_photons", 77883},
          {"channel_0_photons", 45012},
          {"channel_1_photons", 32871},
          {"overflow_records", 28466},
          {"marker_records", 0},
          {"last_photon_sync", 49999358}});
  expect("hydraharp2_t3_beads_image.ptu", 41550493,
         {{"records", 104776},
          {"recorded_photons", 73787},
          {"channel_0_photons", 52833},
          {"channel_1_photons", 20954},
          {"overflow_records", 30889},
          {"marker_records", 100},
          {"last_photon_sync", 422229850},
          {"frames", 1},
          {"between_line_photons", 73787 - 37385}});
  expect("picoharp_t3_hazelnut_5frames.ptu", 5805999,
         {{"records", 246186},
          {"recorded_photons", 241151},
          {"overflow_records", 2470},
          {"marker_records", 2565},
          {"last_photon_sync", 161870462},
          {"frames", 5},
          {"between_line_photons", 0},
          {"incomplete_frames", 0}});
  EXPECT_EQ(sum(real("hydraharp2_t3_point.ptu", {.channel = 1}).counts), 32871u);
}

Counts expect_image(const char* name, std::size_t side, std::size_t row, std::size_t column,
                    std::uint32_t brightest) {
  SCOPED_TRACE(name);
  const Recording recording = real(name);
  EXPECT_EQ(recording.rows, side);
  EXPECT_EQ(recording.columns, side);
  Counts pixels = intensity(recording);
  EXPECT_EQ(pixels.at(row * side + column), brightest);
  EXPECT_EQ(pixels[peak(pixels)], brightest);
  return pixels;
}

TEST(RealFiles, GiveTheirImages) {
  SKIP_WITHOUT_RECORDINGS();
  const auto top_half = [](const Counts& pixels) {
    return sum({pixels.begin(), pixels.begin() + pixels.size() / 2});
  };
  const auto empty = [](const Counts& pixels) {
    return std::count(pixels.begin(), pixels.end(), 0);
  };

  const Counts beads = expect_image("hydraharp2_t3_beads_image.ptu", 50, 14, 28, 219);
  EXPECT_EQ(sum(beads), 37385u);
  EXPECT_EQ(top_half(beads), 35107u);

  const Counts hazelnut = expect_image("picoharp_t3_hazelnut_5frames.ptu", 256, 116, 154, 43);
  EXPECT_EQ(top_half(hazelnut), 170912u);
  EXPECT_EQ(empty(hazelnut), 19834);
  std::uint64_t left_half = 0;
  for (std::size_t pixel = 0; pixel < hazelnut.size(); ++pixel)
    left_half += pixel % 256 < 128 ? hazelnut[pixel] : 0;
  EXPECT_EQ(left_half, 68701u);

  EXPECT_EQ(empty(expect_image("spc150_beads_2p1ns_zip.sdt", 256, 121, 115, 2612)), 40128);
  EXPECT_EQ(empty(expect_image("spc730_image_64x64.sdt", 64, 43, 25, 3937)), 74);
}

}  // namespace
}  // namespace daqloop::formats::tcspc
