// One channel's codes from host memory to results in host memory, through make_processor(). Each
// CUDA line gives its share of the host-to-device rate, which is measured in the same run. Wrong
// output makes the exit status 1. "--save FOLDER" writes the trace and its records for
// strax_hits.py instead.
#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <fstream>
#include <map>

#include "daqloop/core/random.hpp"
#include "daqloop/kernels/digitizer/processor.hpp"
#include "daqloop/reference/digitizer/channel.hpp"

namespace daqloop::kernels::digitizer {
namespace {

using reference::digitizer::Output;

// The reference is too slow for more, so the input repeats one trace, each time in other memory.
constexpr std::size_t kTraceSamples = std::size_t{1} << 22;
constexpr std::size_t kInputSamples = 32 * kTraceSamples;
constexpr std::size_t kGateSamples = 15'385;
constexpr std::uint32_t kTrainPulses = 60;

constexpr Settings kPlain{.pulses = kTrainPulses};
constexpr Settings kDefaults{.smoothing = 3, .pulses = kTrainPulses};
constexpr Settings kSmoothed{.smoothing = 5, .hysteresis = 20, .pulses = kTrainPulses};

bool failed = false;

struct Trace {
  std::vector<std::uint16_t> codes;
  std::vector<Gate> gates;
};

// 12 bits, 2.5 codes of noise, and Gaussian pulses that are 5 samples wide at half height.
Trace make_trace() {
  Random random(1, "benchmark trace");
  Trace trace;
  std::vector<double> signal(kTraceSamples + 2 * kGateSamples, 400);
  for (std::size_t gate = 0; gate < kTraceSamples; gate += kGateSamples) {
    trace.gates.push_back({gate});
    for (std::uint32_t place = 0; place < kTrainPulses; ++place) {
      const double centre = static_cast<double>(gate + kDefaults.delay + 128) +
                            place * (kDefaults.period / kPeriodSteps) + random.normal();
      const double height = 200 + 1300 * random.uniform();
      for (int n = static_cast<int>(centre) - 12; n < centre + 12; ++n) {
        signal[n] += height * std::exp2(-std::pow((n - centre) / 2.5, 2));
      }
    }
  }
  for (std::size_t n = 0; n < kTraceSamples; ++n) {
    trace.codes.push_back(
        static_cast<std::uint16_t>(std::lrint(signal[n] + 2.5 * random.normal())));
  }
  return trace;
}

const Trace& the_trace() {
  static const Trace trace = make_trace();
  return trace;
}

const Output& expected_with(const Settings* settings) {
  static std::map<const Settings*, Output> outputs;
  if (!outputs.contains(settings)) {
    outputs[settings] =
        reference::digitizer::run_channel(*settings, the_trace().codes, {}, the_trace().gates);
  }
  return outputs[settings];
}

std::span<const std::uint16_t> input_for(Backend backend) {
  static std::map<Backend, HostBuffer> buffers;
  const auto [entry, is_new] = buffers.try_emplace(backend, backend, 2 * kInputSamples);
  auto* codes = reinterpret_cast<std::uint16_t*>(entry->second.bytes().data());
  for (std::size_t n = 0; is_new && n < kInputSamples; n += kTraceSamples) {
    std::ranges::copy(the_trace().codes, codes + n);
  }
  return {codes, kInputSamples};
}

// A result as it would be in the first trace.
template <class Result>
Result in_first_trace(Result result) {
  if constexpr (std::is_same_v<Result, Energy>) {
    const std::uint64_t gates = result.position / kTraceSamples * the_trace().gates.size();
    result.train_number -= static_cast<std::uint16_t>(gates);
    result.pulse_number -= static_cast<std::uint32_t>(gates * kTrainPulses);
  }
  if constexpr (std::is_class_v<Result>) result.position %= kTraceSamples;
  return result;
}

// Follows one list of results through the repeats of the trace.
template <class Result>
struct Follower {
  // Reading every result would be timed too. The last shows that none is missing or extra.
  void take(std::span<const Result> results, bool check_all) {
    for (std::size_t i = check_all ? 0 : results.size() - 1; i < results.size(); ++i) {
      wrong = wrong || in_first_trace(results[i]) != expected[(seen + i) % expected.size()];
    }
    seen += results.size();
  }
  [[nodiscard]] bool has(std::size_t traces) const {
    return !wrong && seen == traces * expected.size();
  }

  const std::vector<Result>& expected;
  std::size_t seen = 0;
  bool wrong = false;
};

struct Case {
  const char* name;
  const Settings* settings;
  bool all_three;
  std::size_t batch_samples;
};

class Run {
 public:
  Run(Backend backend, const Case& test)
      : test_(test),
        input_(input_for(backend)),
        processor_(make_processor(
            backend, {*test.settings, test.batch_samples, true, test.all_three, test.all_three})),
        records_{expected_with(test.settings).records},
        samples_{expected_with(test.settings).samples},
        peaks_{expected_with(test.settings).peaks},
        energies_{expected_with(test.settings).energies} {}

  // Once through the input. Leaves the queue full, so that as much is under way when the clock
  // starts as when it stops.
  void pass(bool check_all) {
    for (const std::size_t end = collected_ + kInputSamples; collected_ < end;) {
      while (submitted_ < collected_ + processor_->depth() * test_.batch_samples) submit();
      const Results results = processor_->collect();
      collected_ += test_.batch_samples;
      records_.take(results.records, check_all);
      samples_.take(results.samples, check_all);
      peaks_.take(results.peaks, check_all);
      energies_.take(results.energies, check_all);
    }
  }

  [[nodiscard]] bool is_correct() const {
    const std::size_t traces = collected_ / kTraceSamples;
    const std::size_t others = test_.all_three ? traces : 0;
    return records_.has(traces) && samples_.has(traces) && peaks_.has(others) &&
           energies_.has(others);
  }

 private:
  void submit() {
    const std::size_t end = submitted_ + test_.batch_samples;
    ends_.clear();
    gates_.clear();
    for (std::size_t start = submitted_ & -kTraceSamples; start < end; start += kTraceSamples) {
      for (const Gate& gate : the_trace().gates) {
        const std::uint64_t position = start + gate.position;
        if (position >= submitted_ && position < end) gates_.push_back({position});
      }
      if (start + kTraceSamples <= end) ends_.push_back(start + kTraceSamples);
    }
    processor_->submit(
        {input_.subspan(submitted_ % kInputSamples, test_.batch_samples), ends_, gates_});
    submitted_ = end;
  }

  Case test_;
  std::span<const std::uint16_t> input_;
  std::unique_ptr<Processor> processor_;
  Follower<Record> records_;
  Follower<std::uint16_t> samples_;
  Follower<Peak> peaks_;
  Follower<Energy> energies_;
  std::vector<std::uint64_t> ends_;
  std::vector<Gate> gates_;
  std::size_t submitted_ = 0;
  std::size_t collected_ = 0;
};

void run_case(benchmark::State& state, Backend backend, const Case& test, double link_bytes_per_s) {
  Run run(backend, test);
  run.pass(true);
  run.pass(false);  // The GPU got ahead while the first pass was being checked.
  const auto start = std::chrono::steady_clock::now();
  for ([[maybe_unused]] auto iteration : state) run.pass(false);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  if (!run.is_correct()) {
    failed = true;
    state.SkipWithError("the results differ from the reference's");
    return;
  }
  const double samples = static_cast<double>(state.iterations()) * kInputSamples;
  state.counters["samples"] = {samples, benchmark::Counter::kIsRate};
  if (backend == Backend::cpu) return;
  state.counters["link_samples"] = link_bytes_per_s / 2;
  state.counters["percent_of_link"] = 100 * 2 * samples / elapsed.count() / link_bytes_per_s;
}

void add_cases(Backend backend, std::size_t batch_samples, double link_bytes_per_s = 0) {
  for (const Case& test : {Case{"all-plain", &kPlain, true, batch_samples},
                           Case{"all", &kDefaults, true, batch_samples},
                           Case{"all-hysteresis", &kSmoothed, true, batch_samples},
                           Case{"records", &kPlain, false, batch_samples}}) {
    const auto name = fmt::format("{}/{}/batch:{}", to_text(backend), test.name, batch_samples);
    auto* added =
        benchmark::RegisterBenchmark(name.c_str(), run_case, backend, test, link_bytes_per_s)
            ->Unit(benchmark::kMillisecond);
    if (backend == Backend::cuda) added->UseRealTime();
  }
}

template <class T>
void write_array(const std::string& path, const std::vector<T>& values) {
  std::ofstream file(path, std::ios::binary);
  file.write(reinterpret_cast<const char*>(values.data()), std::ssize(values) * sizeof(T));
  if (file.flush()) return;
  fmt::print(stderr, "{}: cannot be written\n", path);
  failed = true;
}

void save(const std::string& folder) {
  const auto processor = make_processor(Backend::cpu, {kDefaults, kTraceSamples});
  processor->submit({the_trace().codes, std::vector<std::uint64_t>{kTraceSamples}});
  std::vector<std::uint64_t> ranges;
  for (const Record& record : processor->collect().records) {
    ranges.insert(ranges.end(), {record.position, record.position + record.samples});
  }
  write_array(folder + "/codes.u16", the_trace().codes);
  write_array(folder + "/records.u64", ranges);
}

void measure() {
  add_cases(Backend::cpu, 1 << 16);
  add_cases(Backend::cpu, 1 << 20);
  benchmark::AddCustomContext("instruction set", cpu_instruction_set());
  benchmark::AddCustomContext("gpu", probe_gpu().description);
  if (probe_gpu().usable) {
    const double link_bytes_per_s = measure_host_to_device_bytes_per_s();
    for (const int bits : {16, 20, 22, 24}) add_cases(Backend::cuda, 1 << bits, link_bytes_per_s);
  }
  if (benchmark::RunSpecifiedBenchmarks() == 0) failed = true;
}

}  // namespace
}  // namespace daqloop::kernels::digitizer

int main(int argc, char** argv) {
  using namespace daqloop::kernels::digitizer;
  benchmark::Initialize(&argc, argv);
  if (argc == 3 && argv[1] == std::string_view("--save")) {
    save(argv[2]);
  } else if (benchmark::ReportUnrecognizedArguments(argc, argv)) {
    return 2;
  } else {
    measure();
  }
  return failed ? 1 : 0;
}
