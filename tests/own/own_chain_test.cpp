#include <cmath>
#include <thread>

#include "cli/program.hpp"
#include "daqloop/own/chain.hpp"
#include "daqloop/reference/records/board_model.hpp"
#include "daqloop/sim/board/sources.hpp"
#include "daqloop/testbench/case.hpp"
#include "daqloop/testbench/coverage/counts.hpp"
#include "daqloop/testbench/loop/bench.hpp"
#include "support/checks.hpp"
#include "support/errors.hpp"

namespace daqloop::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

// A chain for rtl/wide_core.sv, whose records carry their own place in the run.

constexpr std::size_t kBytes = 19;  // Over one of the framer's chunks, and no whole word.
constexpr std::uint32_t kMask = 0xA5;

struct Counting : api::Source {
  bool next(MutableBytes cycle) override {
    if (records == 0) return false;
    if (random->uniform() < 0.5) return true;
    for (std::uint8_t& byte : cycle) byte = static_cast<std::uint8_t>(random->bits() | 1);
    cycle[1] = static_cast<std::uint8_t>(made);
    cycle[2] = static_cast<std::uint8_t>(made++ >> 8);
    --records;
    return true;
  }
  std::unique_ptr<api::Random> random;
  std::int64_t records = 0;
  int made = 0;
};

struct Masking : api::Reference {
  void take(ByteView cycle, Bytes& records) override {
    if ((cycle[0] & 1) == 0) return;
    records.push_back(cycle[0] ^ kMask);
    for (const std::uint8_t byte : cycle.subspan(1)) records.push_back(byte);
  }
  void stop(Bytes& records) override { records.resize(records.size() + kBytes, 0xFF); }
};

struct Places : api::Kernel {
  void process(ByteView records, std::vector<double>& results) override {
    for (std::size_t at = 0; at < records.size(); at += kBytes, ++seen)
      results.push_back(records[at + 1] + 256 * records[at + 2]);
  }
  void finish(std::vector<double>& results) override { results.push_back(seen); }
  double seen = 0;
};

struct AgainstPlaces : api::Judge {
  void see(const api::Batch& batch) override {
    if (batch.records.empty()) {
      findings.metrics.push_back({"seen", batch.results[0], 0.5});
      return;
    }
    for (std::size_t i = 0; i < batch.results.size(); ++i) {
      const std::uint64_t place = batch.first_record + i;
      ++findings.checks[0].compared;
      findings.checks[0].value += batch.results[i] != (place == last ? 0xFFFF : double(place));
    }
  }
  api::Findings conclude() override { return findings; }
  api::Findings findings{{{"places", api::Check::Kind::exact}}};
  std::uint64_t last = 0;
};

api::Setup counting_setup(const api::Settings& settings) {
  auto source = std::make_unique<Counting>();
  auto judge = std::make_unique<AgainstPlaces>();
  source->random = settings.random("records");
  judge->last = source->records = settings.integer("run.records");
  return {api::Board{kBytes, kBytes, 50, {{"Bytes", kBytes}}, {{4, kMask}}, true},
          std::move(source), std::make_unique<Masking>(), std::make_unique<Places>(),
          std::move(judge)};
}

class OwnChain : public testing::Test {
 protected:
  using Values = std::map<std::string, Value>;

  [[nodiscard]] testbench::Result run(const Values& values) const {
    testbench::Case planned{.name = "case", .chain = chain_.name};
    for (const auto& [name, value] : values) planned.settings[name] = {value, "test"};
    return run_case(planned, own::with_own_chains({chain_}));
  }
  [[nodiscard]] testbench::Result run_model(Values values = {}) const {
    values["board.kind"] = "model";
    return run(values);
  }
  [[nodiscard]] std::string refusal(const Values& values = {}) const {
    return input_error([&] { (void)run_model(values); });
  }
  void change_setup(const std::function<void(api::Setup&)>& change) {
    chain_.set_up = [change](const api::Settings& settings) {
      api::Setup setup = counting_setup(settings);
      change(setup);
      return setup;
    };
  }
  void conclude_with(const api::Findings& findings) {
    struct Fixed : api::Judge {
      explicit Fixed(api::Findings given) : findings(std::move(given)) {}
      void see(const api::Batch&) override {}
      api::Findings conclude() override { return findings; }
      api::Findings findings;
    };
    change_setup([=](api::Setup& setup) { setup.judge = std::make_unique<Fixed>(findings); });
  }

  api::Chain chain_{"counting",
                    fs::absolute("tests/own/rtl"),
                    "scenarios",
                    {{"run.records", api::Stage::source, 999, 0, 60'000}},
                    counting_setup};
};

TEST(OwnChainCoverage, ParametersInOnlySomeCasesAreNoChangeDuringTheRun) {
  const std::string path = "records/records_parameters.sv";
  testbench::Result plain;
  plain.board = {.top = "records_shell",
                 .folders = {"stream", "net", "records", fs::absolute("tests/own/rtl")}};
  plain.rtl_hash = "plain";
  testbench::Result edited = plain;
  edited.board.edited_files[path] = "`define RECORDS_CORE_PARAMETERS .Bytes(19)\n";
  edited.rtl_hash = "edited";
  for (const auto& [first, second] : {std::pair(&plain, &edited), std::pair(&edited, &plain)}) {
    testbench::CoverageCounts counts;
    counts.add(*first);
    counts.add(*second);
    EXPECT_NE(counts.files().at(path).text, counts.files().at(path + "-" + second->rtl_hash).text);
  }
  plain.rtl_files = {{path, "another file's digest"}};
  EXPECT_THAT(input_error([&] { testbench::CoverageCounts().add(plain); }),
              HasSubstr("was changed during the run"));
}

TEST_F(OwnChain, CarriesEveryRecordAtBothFidelitiesWhereverTheRunEnds) {
  for (const char* kind : {"model", "rtl"}) {
    // With the stop's record, the run ends inside, and at the end of, a datagram and a frame.
    for (const int records : {0, 5, 6, 7, 18, 19, 20, 199}) {
      SCOPED_TRACE(fmt::format("{}, {} records", kind, records));
      const testbench::Result result = run({{"board.kind", kind},
                                            {"run.records", records},
                                            {"board.first_frame", 0xFFFF'FFFE},
                                            {"board.records_per_datagram", 7},
                                            {"board.records_per_frame", 20}});
      EXPECT_THAT(failures(result.findings.checks), IsEmpty());
      EXPECT_EQ(result.findings.metrics.at("counting_seen"), records + 1);
      EXPECT_EQ(result.findings.standard_errors.at("counting_seen"), 0.5);
      EXPECT_EQ(result.findings.metrics.at("frames"), records / 20 + 1);
    }
  }

  // The judge must still be told each record's place, and a loss must fail by default.
  const testbench::Result lossy = run({{"run.records", 20'000},
                                       {"board.records_per_datagram", 40},
                                       {"board.records_per_frame", 1000},
                                       {"link.rate_gbps", 1},
                                       {"link.loss_percent", 10}});
  EXPECT_THAT(failures(lossy.findings.checks),
              ElementsAre(StartsWith("loss:"), StartsWith("incomplete_frames:")));
  EXPECT_GT(lossy.findings.metrics.at("records_dropped_in_fpga"), 0);
  EXPECT_GT(lossy.findings.metrics.at("records_lost"), 0);

  change_setup([](api::Setup& setup) { setup.board.registers[4] = 0; });
  EXPECT_THAT(failures(run({}).findings.checks),
              testing::Contains(HasSubstr("(record 0, its byte 0)")));
}

// "places" is exact. "shifted" is 2 too high, and fails at every fourth place.
class OwnEstimators : public OwnChain {
 protected:
  struct Shifted : Places {
    void process(ByteView records, std::vector<double>& results) override {
      Places::process(records, results);
      for (double& place : results) place = std::fmod(place, 4) == 3 ? NAN : place + 2;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  };
  struct Measuring : AgainstPlaces {
    void measure(const api::Batch& batch, api::Estimates& estimates) override {
      for (std::uint64_t i = 0; i < batch.lost_records; ++i) estimates.add_error("lost", 0);
      for (std::size_t i = 0; i < batch.records.size() / kBytes; ++i) {
        if (batch.first_record + i != last)
          estimates.add(quantity, batch.results[i], double(batch.first_record + i), 0.5);
      }
    }
    std::string quantity;
  };

  OwnEstimators() {
    chain_.estimators = {"places", "shifted"};
    change_setup([this](api::Setup& setup) {
      auto judge = std::make_unique<Measuring>();
      judge->last = static_cast<AgainstPlaces&>(*setup.judge).last;
      judge->quantity = quantity_;
      setup.judge = std::move(judge);
      setup.other_kernels["shifted"] = std::make_unique<Shifted>();
    });
  }
  static Values wanting(const Texts& names) {
    return {{"run.estimators", names}, {"run.records", std::int64_t{400}}};
  }

  std::string quantity_ = "place";
};

TEST_F(OwnEstimators, TallyEachWantedKernelOnTheSameRecords) {
  EXPECT_THAT(run_model().findings.estimates, IsEmpty());
  const testbench::Estimates usual = run_model(wanting({"usual"})).findings.estimates;
  ASSERT_EQ(usual.size(), 1);
  const testbench::Tally& exact = usual.at({"places", "place"});
  EXPECT_EQ(exact.errors.count(), 400);
  EXPECT_EQ(exact.errors.mean(), 0);

  const testbench::Result other = run_model(wanting({"shifted"}));
  EXPECT_TRUE(other.passed());  // The checks are still those of the first kernel.
  ASSERT_EQ(other.findings.estimates.size(), 1);
  const testbench::Tally& shifted = other.findings.estimates.at({"shifted", "place"});
  EXPECT_EQ(shifted.failed, 100);
  EXPECT_EQ(shifted.errors.count(), 300);
  EXPECT_DOUBLE_EQ(shifted.errors.mean(), 2);
  EXPECT_DOUBLE_EQ(shifted.truths.mean(), 199.5);
  EXPECT_DOUBLE_EQ(shifted.squared_bounds.mean(), 0.25);
  EXPECT_GE(shifted.seconds, 1e-3);
  EXPECT_FALSE(shifted.independent);
}

TEST_F(OwnEstimators, AreToldOfEveryLostRecord) {
  Values values = wanting({"places", "shifted"});
  values.insert({{"link.loss_percent", 60.0}, {"board.records_per_datagram", std::int64_t{7}}});
  const testbench::Findings findings = run(values).findings;
  for (const char* name : {"places", "shifted"}) {
    EXPECT_EQ(findings.estimates.at({name, "lost"}).fits(), findings.metrics.at("records_lost"));
  }
}

TEST_F(OwnEstimators, AreRefusedIfTheirNamesDoNotFit) {
  EXPECT_THAT(refusal(wanting({"shifter"})), HasSubstr("which has places, shifted"));
  quantity_ = "a place";
  EXPECT_THAT(refusal(wanting({"places"})), HasSubstr("quantity \"a place\": must be in small"));
  chain_.estimators = {"places"};
  EXPECT_THAT(refusal(), HasSubstr("other_kernels must have"));
  chain_.estimators = {"places", "shifted", "third"};
  EXPECT_THAT(refusal(), HasSubstr("other_kernels must have"));
  for (const char* name : {"places", "usual"}) {
    chain_.estimators = {"places", name};
    EXPECT_THAT(refusal(), HasSubstr("that name is taken"));
  }
}

TEST_F(OwnChain, FailsWithoutACheckThatHolds) {
  conclude_with({});
  EXPECT_THAT(failures(run_model().findings.checks), ElementsAre(StartsWith("kernel_judged:")));
  using enum api::Check::Kind;
  conclude_with({{{"empty", physics, 0, 0, 1},
                  {"nan", numeric, 1, NAN, 1},
                  {"over", exact, 1, 2, 1},
                  {"sound", physics, 1, 1, 1}}});
  EXPECT_THAT(failures(run_model().findings.checks),
              ElementsAre(StartsWith("empty:"), StartsWith("nan:"), StartsWith("over:")));
  conclude_with({{}, {{"twice"}, {"twice"}}});
  EXPECT_THAT(refusal(), HasSubstr("\"counting_twice\": that name is taken"));
}

TEST_F(OwnChain, FailsIfTheHostsRecordsAreNotTheReferences) {
  const testbench::Chain chain = own::with_own_chains({chain_}).back();
  Parameters parameters(scenario_parameters(chain));
  parameters.set("board.kind", "model", "test");
  testbench::FrameBook frames;
  const testbench::Bench bench = chain.prepare(parameters, kernels::Backend::cpu, frames);
  std::vector<Bytes> payloads;
  bench.model->stop(payloads);
  for (const Bytes& payload : payloads) frames.add(bench.model->read(payload).value());

  const MutableBytes memory = bench.judge->sink().acquire();
  std::fill_n(memory.begin(), kBytes, 0xFF);
  memory[7] = 0;
  bench.judge->sink().deliver({0, {{0, kBytes}}, kBytes}, memory);
  testbench::Findings findings;
  EXPECT_EQ(bench.judge->conclude(findings), 1);
  EXPECT_THAT(failures(findings.checks),
              testing::Contains(HasSubstr("record 0: byte 7 is 0x00, expected 0xff")));
}

TEST_F(OwnChain, RefusesWhatItCannotHonour) {
  EXPECT_THAT(refusal({{"board.records_per_datagram", 432}}), HasSubstr("has room for 431"));
  chain_.parameters.push_back({"source.unread", api::Stage::source, false});
  EXPECT_EQ(refusal(), "");
  EXPECT_THAT(refusal({{"source.unread", true}}), HasSubstr("the chain does not read it"));

  using Change = std::pair<std::function<void(api::Setup&)>, const char*>;
  for (const auto& [change, message] : std::vector<Change>{
           {[](api::Setup&) { throw std::invalid_argument("no"); }, "the chain counting: no"},
           {[](api::Setup& each) { each.kernel.reset(); }, "are all needed"},
           {[](api::Setup& each) { each.board.record_bytes = 65; }, "record_bytes must be"},
           {[](api::Setup& each) { each.board.record_bytes = 8; }, "gave 19 bytes at once"},
           {[](api::Setup& each) { each.board.clock_mhz = NAN; }, "clock_mhz must be"},
           {[](api::Setup& each) { each.board.registers[0x800] = 1; }, "register 0x800"},
           {[](api::Setup& each) { each.board.rtl_parameters["A B"] = 1; }, "is no name"},
           {[](api::Setup& each) { each.board.rtl_parameters["A"] = 1L << 31; }, "does not fit"}}) {
    change_setup(change);
    EXPECT_THAT(refusal(), HasSubstr(message));
  }

  for (const auto& [name, message] : {std::pair{"link.loss_percent", "that name is taken"},
                                      {"gain", "must be section.key"},
                                      {"source.gain", "default: source.gain = 5: must be"}}) {
    chain_.parameters.back() = {name, api::Stage::source, 5, 0, 1};
    EXPECT_THAT(refusal(), HasSubstr(message));
  }
  chain_.name = "tcspc";
  EXPECT_EQ(refusal(), "the chain tcspc: that name is taken");
}

TEST_F(OwnChain, RefusesAModuleThatOursWouldHide) {
  const TemporaryFolder folder;
  write_file(folder.path() / "mine.sv", "module cdc_fifo; endmodule\n");
  chain_.rtl_folder = folder.path();
  EXPECT_THAT(input_error([&] { (void)run({}); }), HasSubstr("cdc_fifo is also defined in"));
}

TEST_F(OwnChain, FailsWithACoreOfAnotherWidth) {
  change_setup([](api::Setup& setup) { setup.board.rtl_parameters["Bytes"] = kBytes + 1; });
  EXPECT_THAT(failures(run({}).findings.checks),
              testing::Contains(HasSubstr("port stim_data_i has 160 bits, not 152")));
}

// `mutate` takes a file that it had not seen for one that was edited during its run.
TEST_F(OwnChain, ListsTheSameFilesWhateverTheCoresParameters) {
  const testbench::Chain chain = own::with_own_chains({chain_}).back();
  Parameters parameters(scenario_parameters(chain));
  testbench::FrameBook frames;
  const auto files_of = [](const sim::BoardRecipe& recipe) {
    std::map<std::string, std::string> hashes;
    for (const sim::RtlFile& file : sim::read_rtl(recipe).origins) hashes[file.path] = file.sha256;
    return hashes;
  };
  EXPECT_EQ(files_of(chain.prepare(parameters, kernels::Backend::cpu, frames).board.recipe),
            files_of(chain.board));
}

TEST(ShellModel, FollowsOnlyWhatTheShellMaySend) {
  const auto fault_of = [](const std::vector<reference::Payload>& datagrams) {
    reference::records::ShellModel model(
        {.records_per_datagram = 4, .records_per_frame = 6, .follows_board = true},
        {[](ByteView, Bytes& records) { records.resize(9); }});
    std::vector<Bytes> payloads;
    model.take({}, false, payloads);
    std::string fault;
    for (const reference::Payload& each : datagrams) fault += model.follow(each, payloads);
    return fault;
  };
  const auto data = [](std::uint64_t records) { return reference::Payload{.items = records}; };
  const auto end = [](std::uint64_t gap) {
    return reference::Payload{.is_end = true, .dropped_items = gap};
  };
  EXPECT_EQ(fault_of({data(1), end(2), data(4), data(2)}), "");
  EXPECT_THAT(fault_of({data(5)}), HasSubstr("with room for 4"));
  EXPECT_THAT(fault_of({data(4), data(3)}), HasSubstr("with room for 2"));
  EXPECT_THAT(fault_of({data(1), data(1)}), HasSubstr("was not full"));
  EXPECT_THAT(fault_of({data(4), end(0)}), HasSubstr("no gap, after 4 of 6 records"));
  EXPECT_THAT(fault_of({data(4), end(6)}), HasSubstr("gives up 6 records from record 4 on"));
  EXPECT_THAT(fault_of({end(8), data(2)}), HasSubstr("where the reference has 1"));
}

class Installed : public Program {
 protected:
  std::string call(int status, const Command& command) const {
    const CommandResult result = run_command(command, folder_);
    EXPECT_EQ(result.status, status) << result.output;
    return result.output;
  }
  void copy_with_fault(const fs::path& from, const fs::path& to, const std::string& sound,
                       const std::string& faulty) const {
    std::string text = read_file(from);
    write(to, text.replace(text.find(sound), sound.size(), faulty));
  }
  void install_and_move() const {
    call(0, {"cmake", "--install", install_root(), "--prefix", temporary_.path() / "prefix"});
    fs::rename(temporary_.path() / "prefix", prefix_);
  }
  void build_example(const fs::path& example) const {
    fs::copy(example, project_, fs::copy_options::recursive);
    // A library with sanitizers needs them in the program too.
#ifdef __SANITIZE_ADDRESS__
    const std::string flags = "-fsanitize=address,undefined";
#else
    const std::string flags;
#endif
    call(0, {"cmake", "-G", "Ninja", "-S", project_, "-B", build_, "-DCMAKE_CXX_FLAGS=" + flags,
             "-DCMAKE_PREFIX_PATH=" + prefix_.string()});
    call(0, {"cmake", "--build", build_});
  }

  // Not in folder_, whose name is too much for CMake's generators.
  fs::path prefix_ = temporary_.path() / "moved prefix";
  fs::path project_ = temporary_.path() / "their project";
  fs::path build_ = temporary_.path() / "their build";
};

TEST_F(Installed, TheReceiverExampleNeedsOnlyTheHostAndKernelLibraries) {
  install_and_move();
  std::string includes;
  for (const auto& entry : fs::recursive_directory_iterator(prefix_ / "include")) {
    if (entry.is_regular_file()) includes += fmt::format("#include {:?}\n", entry.path().string());
  }
  write("all.cpp", includes);
  EXPECT_THAT(call(0, {"c++", "-std=c++20", "-M", "-I", prefix_ / "include", "all.cpp"}),
              Not(testing::ContainsRegex("/(fmt|cereal|hwy|hdf5|cuda[^/]*)/")));

  build_example("examples/receiver");
  EXPECT_THAT(call(0, {"ldd", build_ / "receiver"}),
              AllOf(HasSubstr("libdaqloop-kernels"),
                    Not(testing::ContainsRegex("libdaqloop.so|ceres|systemc|not found"))));
  // Any socket's buffer holds this frame. Its photons give the lifetime to under 2%.
  write("one.toml",
        "chain = 'tcspc'\nrun.frames = 1\nsource.pixels = 1\nsource.lifetime_ns = 1.5\n"
        "board.readings_per_frame = 10_000\n");
  const std::string output = call(0, {"bash", "-c", R"(set -o pipefail; "$0" 0 | {
    read -r _ _ _ port && "$1" send one.toml --port "$port" >/dev/null; cat; })",
                                      build_ / "receiver", program()});
  ASSERT_THAT(output, AllOf(StartsWith("frame 0: "), HasSubstr("1 frames, 0 datagrams lost")));
  EXPECT_NEAR(std::stod(output.substr(9)), 1.5, 5 * 0.02 * 1.5);
}

// One test, since each step needs the one before.
TEST_F(Installed, TheExampleBuildsPassesAndFailsWithAFaultInItsRtlOrKernel) {
  install_and_move();
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(prefix_))
    EXPECT_THAT(canonical(entry.path()).string(), StartsWith(canonical(prefix_).string()));
  EXPECT_EQ(call(1, {"grep", "-rIlF", fs::current_path(), prefix_}), "");

  build_example("examples/own-chain");
  const std::string bpm = build_ / "bpm";
  call(0, {bpm, "regress", "--jobs=1", "--explain=0"});
  const nlohmann::json passed = result();
  EXPECT_EQ(passed["cases"].size(), 3);
  const fs::path core = project_ / "rtl/records_core.sv";
  for (const nlohmann::json& file : passed["rtl_files"])
    EXPECT_EQ(file["shipped"] == false, file["path"] == core.string()) << file;

  call(0, {bpm, "sweep", project_ / "studies/gate-and-width.toml", "--quick", "--jobs=1"});
  EXPECT_FALSE(result()["figures"].empty());

  call(0, {bpm, "init", "bpm"});
  call(0, {bpm, "sweep", "bpm-study.toml", "--dry-run"});

  call(0, {bpm, "profile", "bpm", "--quick", "--jobs=1"});
  EXPECT_GT(result()["metrics"]["udp_1_bytes_per_s"], 0);

  const std::string faults = project_ / "scenarios/bpm-link-faults.toml";
  call(0, {bpm, "send", faults, "--write=sent.pcap"});
  call(1, {bpm, "receive", faults, "--pcap=sent.pcap", "--seed=99"});
  EXPECT_THAT(failed_checks()["board_bytes"], HasSubstr("sequence"));
  call(0, {bpm, "receive", faults, "--pcap=sent.pcap"});
  const std::string overflow = project_ / "scenarios/bpm-overflow.toml";
  call(0, {bpm, "run", overflow, "--set=run.capture=true", "--out=rtl"});
  call(0, {bpm, "receive", overflow, "--pcap=rtl/wire.pcap"});
  EXPECT_GT(result()["metrics"]["items_dropped_in_fpga"], 0);
  call(0, {bpm, "send", project_ / "scenarios/bpm-precision.toml", "--write=sent.pcap"});
  call(0, {bpm, "receive", "--pcap=sent.pcap"});
  EXPECT_GT(result()["metrics"]["kernel_results"], 0);

  copy_with_fault(core, "mine/core.sv", "add(trigger ? '0 : right_q,", "add(right_q,");
  call(1, {bpm, "run", faults, "--rtl", "mine", "--explain=0"});
  EXPECT_THAT(failed_checks()["rtl_bytes"], HasSubstr(", its byte 6)"));
  EXPECT_EQ(result()["cases"][0]["replaced_modules"], nlohmann::json::array({"records_core"}));

  copy_with_fault(project_ / "bpm.cpp", project_ / "bpm.cpp", "records[at + 7] - pedestal",
                  "records[at + 7] - pedestal + 8");
  call(0, {"cmake", "--build", build_});
  call(1, {bpm, "run", faults, "--explain=0"});
  EXPECT_TRUE(failed_checks().contains("position_bias"));
  EXPECT_FALSE(failed_checks().contains("rtl_bytes"));

  // The installed program, on a shipped board and then with a module replaced.
  const std::string installed = prefix_ / "bin/daqloop";
  call(0, {installed, "run", "small.toml"});
  copy_with_fault(prefix_ / "share/daqloop/rtl/tcspc/tcspc_packer.sv", "other/tcspc_packer.sv",
                  "lanes[24*k+:8], lanes[24*k+8+:8]", "lanes[24*k+8+:8], lanes[24*k+:8]");
  call(1, {installed, "run", "small.toml", "--rtl", "other", "--explain=0"});
  EXPECT_THAT(failed_checks()["rtl_bytes"], HasSubstr("(reading 0)"));
}

}  // namespace
}  // namespace daqloop::test
