#include "daqloop/formats/tcspc/cube.hpp"
#include "daqloop/formats/tcspc/picoquant_header.hpp"
#include "daqloop/formats/tcspc/readers.hpp"

namespace daqloop::formats::tcspc {
namespace {

constexpr std::uint64_t kMaxCurves = 1 << 20;
constexpr std::uint64_t kMaxBins = 1 << 24;

struct Curve {
  std::uint64_t offset;
  std::uint64_t bins;
};

Curve locate(const BinaryFile& file, const PicoQuantHeader& header, int index) {
  const Curve curve{header.whole({"HistResDscr_DataOffset", index}, header.end(), 1ULL << 48),
                    header.whole({"HistResDscr_HistogramBins", index}, 1, kMaxBins)};
  file.require(curve.offset, curve.bins * 4, fmt::format("curve {}", index));
  return curve;
}

// The sync rate is only a rate meter's reading, so it is believed only if the counts agree.
void take_period(Recording& recording, double sync_rate_hz, double counted_span_ns) {
  if (!(sync_rate_hz >= 1 && sync_rate_hz <= 1e12)) return;
  const double period_ns = 1e9 / sync_rate_hz;
  if (counted_span_ns <= 1.05 * period_ns) {
    recording.period_ns = period_ns;
    return;
  }
  recording.warnings.push_back(
      fmt::format("The header's sync rate of {:.6g} MHz is not used: the counts span {:.4g} ns, "
                  "which is more than its period.",
                  sync_rate_hz / 1e6, counted_span_ns));
}

}  // namespace

Recording read_phu(BinaryFile& file, const Selection& selection) {
  const PicoQuantHeader header(file);
  if (header.number_or("HistoResult_BitsPerBin", 32) != 32) {
    throw header.error("HistoResult_BitsPerBin", "only 32-bit bins are supported");
  }
  const auto curves = static_cast<int>(header.whole("HistoResult_NumberOfCurves", 1, kMaxCurves));
  for (int index = 0; index < curves; ++index) locate(file, header, index);

  Recording recording{.format = "PicoQuant .phu"};
  const auto index = static_cast<int>(choose_curve(recording, file.name(), selection, curves));
  const Curve curve = locate(file, header, index);
  const double width_ns = header.duration_ns({"HistResDscr_MDescResolution", index});
  check_stated_width(file.name(), selection, width_ns);

  const Bytes bytes = file.read(curve.offset, curve.bins * 4, "the curve");
  Cube cube(recording, file.name(), {.bins = curve.bins, .bin_width_ns = width_ns}, selection);
  double photons = 0;
  std::size_t last_used_bin = 0;
  for (std::size_t bin = 0; bin < curve.bins; ++bin) {
    const auto count = little_endian<std::uint32_t>(bytes, bin * 4);
    cube.add(0, 0, bin, count);
    photons += count;
    if (count != 0) last_used_bin = bin;
  }
  const PicoQuantHeader::Key total("HistResDscr_IntegralCount", index);
  if (header.number_or(total, photons) != photons) {
    throw header.error(total, fmt::format("the curve is damaged: it holds {} counts", photons));
  }
  recording.tallies["recorded_photons"] = photons;
  take_period(recording, header.number_or({"HistResDscr_SyncRate", index}, 0),
              static_cast<double>(last_used_bin) * width_ns);
  return recording;
}

}  // namespace daqloop::formats::tcspc
