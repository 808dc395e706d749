// A beam position monitor as a chain of daqloop. Each bunch induces a pulse on two electrodes, the
// firmware sums both, and the host takes the position from their difference over their sum.
#include <algorithm>
#include <cmath>
#include <daqloop/daqloop.hpp>
#include <numbers>
#include <stdexcept>

namespace {
using namespace daqloop::api;
using Bytes = std::span<const std::uint8_t>;

constexpr std::size_t kRecordBytes = 8;  // The bunch's number from 1, and the left and right sums.
constexpr double kRadiusMm = 20;
constexpr double kPedestalCodes = 200;

/// The truth, which the source and the judge share.
struct Beam {
  std::int64_t bunches, spacing_samples, pulse_samples;
  double swing_mm, signal_codes, noise_codes;

  [[nodiscard]] double position_mm(std::uint64_t bunch) const {
    return swing_mm * std::sin(2 * std::numbers::pi * 0.3137 * static_cast<double>(bunch));
  }
  /// What the noise leaves of a bunch's position, from sums over this gate.
  [[nodiscard]] double sigma_mm(double position_mm, std::int64_t gate) const {
    const double variance = static_cast<double>(gate) * (noise_codes * noise_codes + 1. / 12);
    const double sum = 2 * signal_codes * static_cast<double>(std::min(gate, pulse_samples));
    return std::hypot(kRadiusMm, position_mm) * std::sqrt(2 * variance) / sum;
  }
};

struct Electrodes : Source {
  Electrodes(const Beam& truth, std::unique_ptr<Random> noise)
      : beam(truth), random(std::move(noise)) {}

  bool next(std::span<std::uint8_t> cycle) override {
    if (samples == beam.bunches * beam.spacing_samples) return false;
    std::uint64_t word = random->bits() & 0x7FFF'FFFF;  // Not valid, so to be ignored.
    if (random->uniform() < 0.9) {
      const std::int64_t phase = samples % beam.spacing_samples;
      const double side = beam.position_mm(samples++ / beam.spacing_samples) / kRadiusMm;
      const double signal = phase < beam.pulse_samples ? beam.signal_codes : 0;
      word = (phase == 0 ? 0xC000'0000 : 0x8000'0000) | convert(signal * (1 - side));
      word |= convert(signal * (1 + side)) << 16;
    }
    for (std::size_t i = 0; i < 4; ++i) cycle[i] = static_cast<std::uint8_t>(word >> 8 * i);
    return true;
  }
  std::uint64_t convert(double signal) {
    const double level = kPedestalCodes + signal + beam.noise_codes * random->normal();
    return std::clamp(std::lround(level), 0L, 4095L);
  }

  Beam beam;
  std::unique_ptr<Random> random;
  std::int64_t samples = 0;
};

/// What rtl/records_core.sv must give, bit for bit.
struct GatedSums : Reference {
  GatedSums(std::int64_t gate, std::int64_t bits) : gate_samples(gate), most((1U << bits) - 1) {}

  void take(Bytes cycle, std::vector<std::uint8_t>& records) override {
    if ((cycle[3] & 0x80) == 0) return;
    if ((cycle[3] & 0x40) != 0) {
      ++bunch;
      left = right = 0;
      taken = 0;
    }
    left += cycle[0] + 256 * (cycle[1] % 16);
    right += cycle[2] + 256 * (cycle[3] % 16);
    if (bunch == 0 || ++taken != gate_samples) return;
    const std::uint64_t record = bunch | std::min(left, most) << 32 | std::min(right, most) << 48;
    for (int i = 0; i < 8; ++i) records.push_back(static_cast<std::uint8_t>(record >> 8 * i));
  }

  std::int64_t gate_samples, taken = 0;
  std::uint64_t most, bunch = 0, left = 0, right = 0;
};

double difference(double left, double right) { return (right - left) / (right + left); }
double log_ratio(double left, double right) { return std::log(right / left) / 2; }

/// Gives a position for each record.
template <double (*Side)(double left, double right)>
struct Positions : Kernel {
  explicit Positions(std::int64_t gate) : pedestal(static_cast<double>(gate) * kPedestalCodes) {}

  void process(Bytes records, std::vector<double>& results) override {
    for (std::size_t at = 0; at < records.size(); at += kRecordBytes) {
      const double left = records[at + 4] + 256 * records[at + 5] - pedestal;
      const double right = records[at + 6] + 256 * records[at + 7] - pedestal;
      results.push_back(kRadiusMm * Side(left, right));
    }
  }

  double pedestal;
};

/// Each error, divided by what the noise predicts for it, must be a draw from N(0, 1).
struct AgainstTheBeam : Judge {
  AgainstTheBeam(const Beam& truth, std::int64_t gate) : beam(truth), gate_samples(gate) {}

  void see(const Batch& batch) override {
    records += batch.records.size() / kRecordBytes;
    for (std::size_t i = 0; i < batch.results.size(); ++i, ++count) {
      const double truth_mm = beam.position_mm(batch.first_record + i);
      const double error_mm = batch.results[i] - truth_mm;
      const double pull = error_mm / beam.sigma_mm(truth_mm, gate_samples);
      pulls += pull;
      squared_pulls += pull * pull;
      squared_errors += error_mm * error_mm;
    }
  }

  // Sound code fails these less than once in 10^6 runs. The spread has Laurent and Massart's bound.
  Findings conclude() override {
    const auto n = static_cast<double>(count);
    const double rms_um = 1000 * std::sqrt(squared_errors / n);
    return {{{"positions", Check::Kind::exact, records, std::abs(n - static_cast<double>(records)),
              0, "records without exactly one position"},
             {"position_bias", Check::Kind::physics, count, std::abs(pulls) / std::sqrt(n), 5.3,
              "the mean error, in standard errors"},
             {"position_spread", Check::Kind::physics, count, std::abs(squared_pulls / n - 1),
              2 * std::sqrt(15 / n) + 30 / n, "how far the errors' variance is from the noise's"}},
            {{"resolution_um", rms_um, rms_um / std::sqrt(2 * n)}}};
  }

  // For studies. No estimator can do better than sums over exactly the pulse.
  void measure(const Batch& batch, Estimates& estimates) override {
    for (std::uint64_t i = 0; i < batch.lost_records; ++i)
      estimates.add_error("position_um", Estimates::kNone);
    for (std::size_t i = 0; i < batch.results.size(); ++i) {
      const double truth_mm = beam.position_mm(batch.first_record + i);
      estimates.add_error("position_um", 1000 * (batch.results[i] - truth_mm),
                          1000 * beam.sigma_mm(truth_mm, beam.pulse_samples));
    }
  }

  Beam beam;
  std::int64_t gate_samples;
  double pulls = 0, squared_pulls = 0, squared_errors = 0;
  std::uint64_t records = 0, count = 0;
};

Setup set_up(const Settings& settings) {
  const Beam beam{
      settings.integer("run.bunches"),          settings.integer("source.spacing_samples"),
      settings.integer("source.pulse_samples"), settings.number("source.swing_mm"),
      settings.number("source.signal_codes"),   settings.number("source.noise_codes")};
  const std::int64_t gate = settings.integer("board.gate_samples");
  const std::int64_t bits = settings.integer("board.sum_bits");
  if (std::max(gate, beam.pulse_samples) > beam.spacing_samples)
    throw std::invalid_argument("the gate and the pulse must fit in source.spacing_samples");
  Setup setup{Board{.stimulus_bytes = 4,
                    .record_bytes = kRecordBytes,
                    .clock_mhz = 125,
                    .rtl_parameters = {{"SumBits", bits}},
                    .registers = {{0x000, static_cast<std::uint32_t>(gate)}}},
              std::make_unique<Electrodes>(beam, settings.random("electrodes")),
              std::make_unique<GatedSums>(gate, bits),
              std::make_unique<Positions<difference>>(gate),
              std::make_unique<AgainstTheBeam>(beam, gate)};
  setup.other_kernels["log_ratio"] = std::make_unique<Positions<log_ratio>>(gate);
  return setup;
}

}  // namespace

int main(int argc, char** argv) {
  const Chain bpm{
      .name = "bpm",
      .rtl_folder = BPM_FOLDER "/rtl",
      .scenario_folder = BPM_FOLDER "/scenarios",
      .parameters =
          {{"run.bunches", Stage::source, 20'000, 1, 1e9, "The length of the run."},
           {"source.spacing_samples", Stage::source, 12, 1, 1e6, "From one bunch to the next."},
           {"source.pulse_samples", Stage::source, 8, 1, 64, "The length of a bunch's pulse."},
           {"source.swing_mm", Stage::source, 5.0, 0, 10, "How far the beam swings to each side."},
           {"source.signal_codes", Stage::source, 1500.0, 500, 2400, "A centred bunch's pulse."},
           {"source.noise_codes", Stage::source, 4.0, 1, 20, "In each sample, RMS."},
           {"board.gate_samples", Stage::board_register, 8, 1, 64, "The samples in a sum."},
           {"board.sum_bits", Stage::rtl, 16, 12, 16, "The width at which a sum saturates."}},
      .set_up = set_up,
      .estimators = {"difference", "log_ratio"}};
  return daqloop::main(argc, argv, {bpm});
}
