#include "daqloop/testbench/digitizer/process_tally.hpp"

#include <algorithm>
#include <numeric>

namespace daqloop::testbench::digitizer {
namespace {

using host::digitizer::Measurement;
using host::digitizer::Spectrum;

constexpr std::size_t kMedianBins = 1 << 16;
constexpr std::uint64_t kTrainGuardSamples = 32;
constexpr std::size_t kEndSamples = 8;
constexpr double kEndedShare = 0.02;

// Of whole numbers: exact, unless they span more than there are bins.
double median(const Spectrum& spectrum) {
  const std::vector<std::uint64_t> counts = spectrum.counts();
  const std::uint64_t total = std::accumulate(counts.begin(), counts.end(), std::uint64_t{0});
  std::uint64_t below = 0;
  for (std::size_t bin = 0; bin < counts.size(); ++bin) {
    below += counts[bin];
    if (2 * below < total) continue;
    return spectrum.first_edge() + (static_cast<double>(bin) + 0.5) * spectrum.bin_width() - 0.5;
  }
  return NAN;
}

double is_incomplete(const Measurement& result) {
  return (result.flags & (kCutAtStart | kCutAtEnd)) != 0;
}
double is_clipped(const Measurement& result) { return (result.flags & kClipped) != 0; }

// How far the last samples stand above the baseline, by the end of each record that its trace cuts.
std::map<std::uint64_t, double> heights_at_trace_ends(std::span<const Record> records,
                                                      std::span<const std::uint16_t> samples) {
  std::map<std::uint64_t, double> heights;
  for (const Record& record : records) {
    const auto last =
        samples.first(record.samples).last(std::min<std::size_t>(record.samples, kEndSamples));
    samples = samples.subspan(record.samples);
    if ((record.flags & kCutAtEnd) == 0 || last.empty()) continue;
    heights[record.position + record.samples] =
        std::accumulate(last.begin(), last.end(), 0.0) / static_cast<double>(last.size()) -
        record.baseline / kBaselineSteps;
  }
  return heights;
}

std::vector<NumberTable::Column> columns(std::initializer_list<NumberTable::Column> own) {
  std::vector<NumberTable::Column> all{{"channel", "As the file numbers it", true},
                                       {"trace", "Among its channel's, from 0", true}};
  all.insert(all.end(), own);
  return all;
}

const NumberTable::Column kAmplitude{
    "amplitude", "From the baseline, in the unit of levels; positive with either polarity"};
const NumberTable::Column kIncomplete{"incomplete", "1 if the trace's start or end cuts the pulse",
                                      true};
const NumberTable::Column kClippedColumn{"clipped", "1 if it reaches the end of the ADC's range",
                                         true};

}  // namespace

ResultTables::ResultTables()
    : traces("traces", columns({{"samples", "Its length", true},
                                {"start_ns", "The time of sample 0, from the trigger"},
                                {"trigger_s", "The time of the trigger, from the start of the run"},
                                {"timestamp", "The board's counter, as stored"}})),
      peaks("peaks", columns({{"sample", "The highest after smoothing, in its trace", true},
                              {"time_samples", "Of the interpolated maximum, from sample 0"},
                              {"time_ns", "Of that maximum, on the file's axis"},
                              kAmplitude,
                              {"baseline", "The level under the peak"},
                              kIncomplete,
                              kClippedColumn})),
      records("records",
              columns({{"sample", "The first, in its trace", true},
                       {"samples", "Its length", true},
                       {"time_ns", "Of the first sample, on the file's axis"},
                       {"maximum_samples", "The interpolated place of the maximum, from sample 0"},
                       kAmplitude,
                       {"area", "Levels from the baseline x samples x the calibration"},
                       kIncomplete,
                       kClippedColumn})),
      energies("energies",
               columns({{"sample", "The start of its period, in its trace", true},
                        {"time_ns", "Of that sample, on the file's axis"},
                        {"pulse", "Among all that its channel's gates announce", true},
                        {"place", "In its train", true},
                        {"energy", "Levels from the baseline x samples x the calibration"},
                        kClippedColumn})) {}

ChannelTally::ChannelTally(const ChannelSurvey& channel,
                           const kernels::digitizer::ProcessorSettings& settings,
                           const ChannelPlan& plan, const ChannelPattern& pattern,
                           ResultTables& tables)
    : channel_(channel),
      settings_(settings),
      units_(plan.units),
      threshold_height_codes_(plan.threshold_height_codes),
      tables_(tables),
      analyzer_(settings.algorithms, pattern.offsets,
                [this, restarts = pattern.restarts](std::uint64_t position) -> std::uint64_t {
                  if (!restarts) return 0;
                  const auto trace = trace_at(position);
                  return trace == open_.end() ? 0 : trace->position;
                }),
      audit_(plan, settings.algorithms),
      baselines_(kMedianBins, 1),
      spreads_(kMedianBins, 1),
      heights_(kMedianBins, 1) {}

void ChannelTally::add(const Piece& piece, std::span<const std::uint16_t> codes,
                       std::span<const Gate> gates) {
  const formats::digitizer::Trace& trace = piece.trace;
  const std::uint32_t block_bits = settings_.algorithms.block_bits;
  if (piece.first_sample == 0) {
    const auto number = static_cast<double>(counts_.traces++);
    open_.push_back({piece.position, piece.position + trace.sample_count, number,
                     trace.start_s.value_or(0) * 1e9, trace.period_s.value_or(NAN) * 1e9});
    tables_.traces.add_row({1.0 * channel_.number, number, static_cast<double>(trace.sample_count),
                            trace.start_s.value_or(NAN) * 1e9, trace.trigger_s.value_or(NAN),
                            trace.timestamp ? static_cast<double>(*trace.timestamp) : NAN});
    earliest_gate_ = 0;
    counts_.short_traces += trace.sample_count >> block_bits == 0;
    counts_.blocks_given += ((trace.sample_count - 1) >> block_bits) + 1;
  }
  counts_.samples += codes.size();
  const std::uint16_t rail = settings_.algorithms.negative ? 0 : settings_.algorithms.full_scale;
  counts_.clipped_samples += std::count(codes.begin(), codes.end(), rail);
  if (settings_.find_energies) add_gates(gates);
}

void ChannelTally::add_gates(std::span<const Gate> gates) {
  counts_.gates += gates.size();
  for (const Gate& gate : gates) {
    if (gate.position < earliest_gate_) {
      ++counts_.gates_ignored;
    } else {
      earliest_gate_ = gate.position + settings_.algorithms.delay + kTrainGuardSamples;
    }
  }
}

std::uint64_t ChannelTally::periods_cut() const {
  const std::uint64_t announced =
      (counts_.gates - counts_.gates_ignored) * settings_.algorithms.pulses;
  return announced - std::min(announced, counts_.energies);
}

std::deque<ChannelTally::OpenTrace>::const_iterator ChannelTally::trace_at(
    std::uint64_t position) const {
  return std::partition_point(open_.begin(), open_.end(),
                              [&](const OpenTrace& open) { return open.end <= position; });
}

const ChannelTally::OpenTrace* ChannelTally::trace_of(std::uint64_t position,
                                                      std::uint64_t samples) {
  const auto trace = trace_at(position);
  if (trace != open_.end() && position >= trace->position && position + samples <= trace->end)
    return &*trace;
  ++counts_.strays;
  return nullptr;
}

void ChannelTally::add(const kernels::digitizer::Results& results) {
  for (const Level& level : results.levels) {
    baselines_.add(level.baseline);
    spreads_.add(level.spread);
    heights_.add(level.threshold * kBaselineSteps - level.baseline);
  }
  counts_.blocks_back += results.levels.size();
  add_peaks(results.peaks);
  add_records(results.records, results.samples);
  add_energies(results.energies);
  counts_.samples == channel_.samples ? audit_.finish() : audit_.advance(counts_.samples);
  while (!open_.empty() && open_.front().end <= counts_.samples) open_.pop_front();
}

void ChannelTally::add_peaks(std::span<const Peak> peaks) {
  measurements_.clear();
  analyzer_.measure(peaks, measurements_);
  for (std::size_t i = 0; i < peaks.size(); ++i) {
    Measurement& peak = measurements_.at(i);
    const OpenTrace* trace = trace_of(peak.position, 1);
    if (trace == nullptr) continue;
    counts_.peaks += 1 + peaks[i].left_out;
    counts_.incomplete_peaks += is_incomplete(peak) > 0;
    counts_.clipped_peaks += is_clipped(peak) > 0;
    spectra_.add(peak);
    audit_.add_peak(peak);
    const double sample = trace->sample(peak.position);
    tables_.peaks.add_row({1.0 * channel_.number, trace->number, sample, sample + peak.time_samples,
                           trace->time_ns(sample + peak.time_samples),
                           peak.amplitude_codes * units_.coding.step,
                           units_.level_of(peaks[i].baseline / kBaselineSteps), is_incomplete(peak),
                           is_clipped(peak)});
  }
}

void ChannelTally::add_records(std::span<const Record> records,
                               std::span<const std::uint16_t> samples) {
  measurements_.clear();
  analyzer_.measure(records, samples, measurements_);
  if (counts_.samples == channel_.samples) analyzer_.finish(measurements_);
  const std::map<std::uint64_t, double> ends = heights_at_trace_ends(records, samples);
  for (Measurement& record : measurements_) {
    // The last of a tail is not worth the whole pulse.
    const auto end = ends.find(record.position + record.samples);
    if (end != ends.end() &&
        end->second < kEndedShare * record.amplitude_codes + threshold_height_codes_ / 2)
      record.flags &= ~kCutAtEnd;
    const OpenTrace* trace = trace_of(record.position, record.samples);
    if (trace == nullptr) continue;
    ++counts_.records;
    counts_.incomplete_records += is_incomplete(record) > 0;
    audit_.add_record(record);
    counts_.record_samples += record.samples;
    if (!settings_.find_energies) spectra_.add({.energy = record.energy, .flags = record.flags});
    const double sample = trace->sample(record.position);
    tables_.records.add_row(
        {1.0 * channel_.number, trace->number, sample, static_cast<double>(record.samples),
         trace->time_ns(sample), sample + record.time_samples,
         record.amplitude_codes * units_.coding.step, record.energy * units_.coding.step,
         is_incomplete(record), is_clipped(record)});
  }
}

void ChannelTally::add_energies(std::span<const Energy> energies) {
  measurements_.clear();
  analyzer_.measure(energies, measurements_);
  const std::uint32_t reach =
      std::max(settings_.algorithms.noise.stop, settings_.algorithms.pulse.stop);
  for (std::size_t i = 0; i < energies.size(); ++i) {
    const Measurement& energy = measurements_.at(i);
    const OpenTrace* trace = trace_of(energy.position, reach);
    if (trace == nullptr) continue;
    ++counts_.energies;
    spectra_.add(energy);
    const double sample = trace->sample(energy.position);
    audit_.add_window(energies[i], trace->number, sample);
    tables_.energies.add_row({1.0 * channel_.number, trace->number, sample, trace->time_ns(sample),
                              1.0 * energy.pulse_number, 1.0 * energies[i].place,
                              energy.energy * units_.coding.step, is_clipped(energy)});
  }
}

void ChannelTally::account(Comparison& comparison) const {
  const auto expect = [&](const char* what, std::uint64_t found, std::uint64_t expected) {
    comparison.expect_equal(fmt::format("channel {}, {}", channel_.number, what), found, expected);
  };
  expect("traces given to the kernels", counts_.traces, channel_.traces);
  expect("samples given to the kernels", counts_.samples, channel_.samples);
  expect("blocks that came back", counts_.blocks_back, counts_.blocks_given);
  expect("results outside their trace", counts_.strays, 0);
}

std::map<std::string, double> ChannelTally::counts() const {
  std::map<std::string, double> all{{"traces", counts_.traces},
                                    {"samples", counts_.samples},
                                    {"short_traces", counts_.short_traces},
                                    {"clipped_samples", counts_.clipped_samples},
                                    {"peaks", counts_.peaks},
                                    {"incomplete_peaks", counts_.incomplete_peaks},
                                    {"clipped_peaks", counts_.clipped_peaks},
                                    {"records", counts_.records},
                                    {"record_samples", counts_.record_samples},
                                    {"energies", counts_.energies},
                                    {"incomplete_records", counts_.incomplete_records},
                                    {"gates_ignored", counts_.gates_ignored},
                                    {"periods_cut", periods_cut()}};
  all.merge(audit_.counts());
  return all;
}

std::vector<std::string> ChannelTally::warnings() const {
  std::vector<std::string> warnings = audit_.warnings();
  if (2 * counts_.incomplete_peaks > counts_.peaks) {
    warnings.emplace_back(
        "Warning: the ends of their traces cut most pulses. If these fill half of a trace, set "
        "input.polarity and a fixed baseline.");
  } else if (2 * counts_.incomplete_records > counts_.records && !settings_.find_energies) {
    warnings.emplace_back(
        "Warning: the ends of their traces cut most records, so their areas are low and stay out "
        "of the energy spectrum. Use energy windows.");
  }
  if (counts_.gates_ignored > 0) {
    warnings.push_back(fmt::format(
        "Warning: {} of {} gates are ignored, and their trains have no energies. A train must "
        "start {} samples before the next gate: take whole gate periods off energy.delay_samples.",
        counts_.gates_ignored, counts_.gates, kTrainGuardSamples));
  }
  if (periods_cut() > 0) {
    warnings.push_back(fmt::format(
        "Warning: {} of {} periods have no energy, since their trace ends or the next train "
        "starts. If that is a surprise, check energy.pulses.",
        periods_cut(), periods_cut() + counts_.energies));
  }
  return warnings;
}

std::map<std::string, double> ChannelTally::levels() const {
  const double step = units_.coding.step;
  const bool has_noise = 2 * counts_.short_traces < counts_.blocks_given;
  return {{"baseline", units_.level_of(median(baselines_) / kBaselineSteps)},
          {"noise", has_noise ? median(spreads_) * kSpreadToSigma * step : NAN},
          {"threshold_height", median(heights_) / kBaselineSteps * step},
          {"polarity", units_.coding.negative ? -1 : 1}};
}

}  // namespace daqloop::testbench::digitizer
