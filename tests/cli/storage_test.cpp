#include <cmath>

#include "cli/live/live.hpp"
#include "formats/jungfrau/run_files.hpp"
#include "formats/npy_bytes.hpp"

namespace daqloop::test {
namespace {

namespace fs = std::filesystem;
using testing::EndsWith;
using testing::HasSubstr;
using Files = std::map<fs::path, std::string>;

std::string decay_text() {
  std::string decay = "Time (ns),Counts\n";
  for (int i = 0; i < 4000; ++i)
    decay += fmt::format("{},{:.0f}\n", i * 0.005, 5 + 1e4 * std::exp(-i / 500.0));
  return decay;
}

// A command that has already succeeded once is cut short.
class CutShort : public Live, public testing::WithParamInterface<Command> {
 protected:
  CutShort() {
    std::string video;
    for (int i = 0; i < 4000; ++i) {
      for (int pixel = 0; pixel < 64; ++pixel)
        video += static_cast<char>(40 + std::max(0, 80 - (i + pixel) % 200) + i * pixel % 3);
    }
    write("in/decay.csv", decay_text());
    write("in/video.npy", npy_file("|u1", "(4000, 8, 8)", video));
    write("in/trace.npy", npy_file("|u1", "(256000,)", video));
    (void)RunFiles{.frames = 2}.write(folder_ / "in");
    write("in/study.toml",
          "scenario = '../small.toml'\nrtl_points = 0\n[[axis]]\nparameter = 'source.lifetime_ns'\n"
          "values = [1, 2]\n");
    daqloop(0, {"send", "tcspc.toml", "--write=in/board.pcap"});
    inputs_ = files_in("in");
    daqloop(0, GetParam());
    earlier_ = files_in("daqloop-out");
    fs::rename(folder_ / "daqloop-out", folder_ / "earlier");
  }

  /// `script` ends by running "$@".
  CommandResult run_under(const std::string& script) const {
    return run_command(join({"bash", "-c", script, "bash", program()}, GetParam()), folder_);
  }

  void restore_earlier() const {
    fs::remove_all(folder_ / "daqloop-out");
    run_command({"cp", "-a", "earlier", "daqloop-out"}, folder_);  // With the files' times.
  }

  void expect_no_harm(bool has_ended) const {
    EXPECT_TRUE(files_in("in") == inputs_);
    const Files now = files_in("daqloop-out");
    for (const auto& [name, content] : now) {
      if (!earlier_.contains(name) || earlier_.at(name) != content) expect_whole(name, content);
    }
    if (has_ended) return;
    for (const auto& [name, content] : earlier_) {
      const bool is_kept = std::ranges::any_of(now, [&](const auto& file) {
        return file.first.filename().string().starts_with(name.filename().string()) &&
               file.second == content;
      });
      // The store is changed in place, in transactions.
      EXPECT_TRUE(is_kept || name.extension() == ".sqlite") << name << " is lost";
    }
  }

  [[nodiscard]] bool has_verdict() const { return exists(folder_ / "daqloop-out/result.json"); }

 private:
  [[nodiscard]] Files files_in(const fs::path& folder) const {
    Files files;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder_ / folder)) {
      const fs::path name = entry.path().lexically_relative(folder_ / folder);
      if (entry.is_regular_file() && !name.string().starts_with('.'))
        files[name] = read_file(entry.path());
    }
    return files;
  }

  void expect_whole(const fs::path& name, const std::string& content) const {
    SCOPED_TRACE(name);
    const std::map<fs::path, std::string> endings{
        {".json", "}\n"}, {".html", "</html>\n"}, {".xml", "</testsuites>\n"}, {".csv", "\n"}};
    if (endings.contains(name.extension())) {
      EXPECT_THAT(content, EndsWith(endings.at(name.extension())));
    } else if (name.extension() == ".h5" && find_program("h5dump")) {
      EXPECT_EQ(run_command({"h5dump", "-H", folder_ / "daqloop-out" / name}).status, 0);
    }
  }

  Files inputs_;
  Files earlier_;
};

// A limit on the size of files fails a write as a full disk does, and needs no root.
TEST_P(CutShort, ByAFullDiskSaysSoAndHarmsNothing) {
  for (const int limit_kib : {0, 4, 32, 256}) {
    SCOPED_TRACE(limit_kib);
    restore_earlier();
    const std::string script = fmt::format(R"(trap '' XFSZ; ulimit -f {}; exec "$@")", limit_kib);
    run_under(script);  // A second try is natural.
    const CommandResult result = run_under(script);
    if (limit_kib == 0 || result.status != 0) {
      EXPECT_EQ(result.status, 3) << result.output;
      EXPECT_THAT(result.output, HasSubstr("daqloop-out"));
      EXPECT_FALSE(has_verdict());
    }
    expect_no_harm(result.status == 0);
  }
}

// Each file that appears or goes in the folder is a moment at which a kill could do harm.
TEST_P(CutShort, ByAKillHarmsNothing) {
  int kills = 0;
  for (const char* moment :
       {"! -e result.json", "-n $(compgen -G '.data.h5*')", "-n $(compgen -G '.report.html*')"}) {
    SCOPED_TRACE(moment);
    restore_earlier();
    const CommandResult result = run_under(fmt::format(
        R"("$@" & cd daqloop-out; while kill -0 $! && ! [[ {} ]]; do :; done; kill -9 $!; wait $!)",
        moment));
    expect_no_harm(has_verdict());
    kills += result.status == 128 + SIGKILL ? 1 : 0;
  }
  EXPECT_GT(kills, 0);
}

using Stored = Live;

TEST_F(Stored, TheLastWholeResultOutlastsAnyNumberOfUnfinishedOnes) {
  daqloop(0, {"run", "small.toml"});
  const std::string verdict = read("daqloop-out/result.json");
  const std::string arrays = read("daqloop-out/data.h5");
  for (int round = 0; round < 3; ++round) {
    // Once it has a worker, the run is under way.
    const char* script =
        R"("$@" & while kill -0 $! && ! pgrep -P $! daqloop; do :; done; kill $!; wait $!)";
    run_command(
        {"bash", "-c", script, "bash", program(), "run", "small.toml", "--set=run.frames=1e6"},
        folder_);
    ASSERT_TRUE(failed_checks().contains("completed"));
    EXPECT_EQ(read("daqloop-out/result.json.previous"), verdict);
    EXPECT_TRUE(read("daqloop-out/data.h5.previous") == arrays);
  }
  daqloop(0, {"run", "small.toml", "--seed=2"});
  daqloop(0, {"run", "small.toml", "--seed=3"});
  EXPECT_EQ(nlohmann::json::parse(read("daqloop-out/result.json.previous"))["seed"], 2);
}

TEST_F(Stored, NoResultTakesThePlaceOfAnInputOrDestroysAnotherFile) {
  const std::string decay = decay_text();
  for (const std::string name : {"summed_decay.csv", "summed_decay.csv.previous", "checks.csv",
                                 "data.h5", "data.h5.previous"}) {
    write(name, decay);
    EXPECT_THAT(daqloop(2, {"process", "tcspc", name, "--out=."}),
                HasSubstr(name + ": is an input"));
    EXPECT_EQ(read(name), decay);
    fs::rename(folder_ / name, folder_ / "decay.csv");
  }
  write("checks.csv", decay);
  EXPECT_THAT(
      daqloop(2, {"process", "tcspc", "decay.csv", "--set=fit.response=checks.csv", "--out=."}),
      HasSubstr("checks.csv: is an input"));
  const std::vector<std::string> mine{"summed_decay.csv", "report.html", "data.h5", "wire.pcap",
                                      "junit.xml.previous"};
  for (const std::string& name : mine) write(name, "mine");
  fs::last_write_time(folder_ / "wire.pcap",
                      fs::file_time_type::clock::now() + std::chrono::hours(1));
  for (int round = 0; round < 3; ++round) daqloop(0, {"process", "tcspc", "decay.csv", "--out=."});
  for (int round = 0; round < 3; ++round)
    daqloop(0, {"run", "small.toml", "--set=run.capture=true", "--out=."});
  for (const std::string& name : mine) {
    EXPECT_EQ(read(name + ".kept"), "mine");
    EXPECT_FALSE(exists(folder_ / (name + ".kept-2")));
  }
}

TEST_F(Stored, AStudysLastWholeResultStaysAndNothingHeapsUp) {
  write("study.toml",
        "scenario = 'small.toml'\n[[axis]]\nparameter = 'source.lifetime_ns'\nvalues = [1, 2]\n");
  for (int round = 0; round < 2; ++round) {
    daqloop(0, {"run", "small.toml"});
    daqloop(0, {"sweep", "study.toml"});
  }
  const std::string verdict = read("daqloop-out/result.json");
  const std::string table = read("daqloop-out/estimates.csv");
  for (int round = 0; round < 3; ++round)
    daqloop(1, {"sweep", "study.toml", "--seeds=2", "--redraw"});
  EXPECT_EQ(read("daqloop-out/result.json.previous"), verdict);
  EXPECT_EQ(read("daqloop-out/estimates.csv.previous"), table);
  for (const auto& entry : fs::recursive_directory_iterator(folder_ / "daqloop-out"))
    EXPECT_THAT(entry.path().string(), testing::Not(HasSubstr(".kept")));
}

TEST_F(Stored, ABaselineIsNotPushedOut) {
  daqloop(0, {"regress", "small.toml"});
  daqloop(0, {"regress", "small.toml", "--baseline=daqloop-out/result.json"});
  const std::string baseline = read("daqloop-out/result.json.previous");
  EXPECT_THAT(daqloop(2, {"regress", "small.toml", "--baseline=daqloop-out/result.json.previous"}),
              HasSubstr("result.json.previous: is an input"));
  EXPECT_EQ(read("daqloop-out/result.json.previous"), baseline);
}

TEST_F(Stored, ABoardThatStopsAtAFaultHasAWholeResult) {
  for (const char* seed : {"--seed=1", "--seed=2"}) {
    daqloop(1, {"run", "small.toml", seed, "--set=link.loss_percent=100",
                "--set=run.stall_limit_cycles=100000"});
    ASSERT_TRUE(failed_checks().contains("completed"));
  }
  EXPECT_EQ(nlohmann::json::parse(read("daqloop-out/result.json.previous"))["seed"], 1);
}

TEST_F(Stored, ABoardsDataOutlastOtherCommands) {
  daqloop(0, {"send", "tcspc.toml", "--write=board.pcap"});
  const fs::path master = RunFiles{.frames = 2}.write(folder_);
  for (const Command& other : {Command{"process", "jungfrau", master},
                               {"run", "small.toml"},
                               {"doctor", "--out=daqloop-out"}}) {
    fs::remove_all(folder_ / "daqloop-out");
    for (int round = 0; round < 2; ++round) daqloop(0, {"receive", "--pcap=board.pcap"});
    const std::string earlier = read("daqloop-out/data.h5.previous");
    const std::string latest = read("daqloop-out/data.h5");
    for (int round = 0; round < 2; ++round) daqloop(0, other);
    EXPECT_TRUE(read("daqloop-out/data.h5.kept") == latest);
    EXPECT_TRUE(read("daqloop-out/data.h5.previous.kept") == earlier);
  }
}

TEST_F(Stored, WholeDataStayWholeBesideAnUnfinishedRunThatWroteNone) {
  daqloop(0, {"send", "tcspc.toml", "--write=board.pcap"});
  daqloop(0, {"receive", "--pcap=board.pcap"});
  const std::string received = read("daqloop-out/data.h5");
  listen({"tcspc"});
  signal(SIGINT);
  expect_receiver(1);
  ASSERT_TRUE(failed_checks().contains("completed"));
  daqloop(0, {"receive", "--pcap=board.pcap"});
  EXPECT_TRUE(read("daqloop-out/data.h5.previous") == received);
  EXPECT_TRUE(exists(folder_ / "daqloop-out/result.json.unfinished"));
}

INSTANTIATE_TEST_SUITE_P(
    Commands, CutShort,
    testing::Values(Command{"run", "small.toml", "--set=run.capture=true"},
                    Command{"sweep", "in/study.toml"}, Command{"receive", "--pcap=in/board.pcap"},
                    Command{"process", "tcspc", "in/decay.csv"},
                    Command{"process", "digitizer", "in/trace.npy",
                            "--set=input.polarity=positive"},
                    Command{"process", "jungfrau", "in/run_master_7.json"},
                    Command{"process", "optical", "in/video.npy", "--set=output.video=tiff"}),
    [](const auto& command) { return command.param[command.param[0] == "process" ? 1 : 0]; });

}  // namespace
}  // namespace daqloop::test
