#include <fmt/format.h>

#include <set>

#include "cli/launched.hpp"
#include "formats/scratch.hpp"

namespace daqloop::test {
namespace {

namespace fs = std::filesystem;
using testing::Each;
using testing::HasSubstr;
using testing::Not;

constexpr std::size_t kRows = 512;
constexpr std::size_t kColumns = 1024;
constexpr std::size_t kNone = 99;

std::uint16_t word_of(std::size_t module, std::size_t row, std::size_t column) {
  return static_cast<std::uint16_t>(1000 * (module + 1) + row + column % 7);
}

class Ranks : public Launched {
 protected:
  // One frame of modules in two rows, as the receiver writes it with one link.
  void record(const std::string& name, std::size_t modules, std::size_t lossy = kNone) const {
    for (std::size_t module = 0; module < modules; ++module) {
      std::string bytes(112, '\0');
      put<std::uint64_t>(bytes, 0, 1);
      put<std::uint32_t>(bytes, 12, module == lossy ? 127 : 128);
      put(bytes, 34, static_cast<std::uint16_t>(module % 2));
      put(bytes, 36, static_cast<std::uint16_t>(module / 2));
      put<std::uint32_t>(bytes, 40, 0x0F00);
      put<std::uint16_t>(bytes, 46, 0x0203);
      bytes.replace(48, 16, 16, '\xFF');
      if (module == lossy) bytes[48] = '\xFE';
      std::vector<std::uint16_t> words(kRows * kColumns);
      for (std::size_t at = 0; at < words.size(); ++at) {
        words[at] = word_of(module, at / kColumns, at % kColumns);
      }
      bytes.append(reinterpret_cast<const char*>(words.data()), 2 * words.size());
      write(fmt::format("{}_d{}_f0_0.raw", name, module), bytes);
    }
  }

  static Command process(const Command& more = {}) {
    Command command{"process", "jungfrau", "run_d0_f0_0.raw", "--set", "output.compression=none"};
    command.insert(command.end(), more.begin(), more.end());
    return command;
  }

  std::vector<std::string> as_ranks(std::size_t count, const std::map<std::size_t, Command>& tasks,
                                    const Command& arguments = process()) const {
    return srun(count, tasks, arguments);
  }

  void expect_recorded_words(std::size_t modules, const std::string& file = "data.h5") const {
    const CommandResult dump = run_command(
        {"h5dump", "-d", "/entry/data/data", "-b", "LE", "-o", "words", "daqloop-out/" + file},
        folder_);
    const std::size_t width = modules / 2 * kColumns;
    std::vector<std::uint16_t> words(modules * kRows * kColumns);
    for (std::size_t at = 0; at < words.size(); ++at) {
      const std::size_t row = at / width, column = at % width;
      words[at] = word_of(column / kColumns * 2 + row / kRows, row % kRows, column % kColumns);
    }
    EXPECT_TRUE(read("words") ==
                std::string_view(reinterpret_cast<const char*>(words.data()), 2 * words.size()))
        << dump.output;
  }

  // The data files and hidden files in --out, with a part's launch left out.
  [[nodiscard]] std::string listing() const {
    std::multiset<std::string> names;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder_ / "daqloop-out")) {
      const std::string name = entry.path().filename();
      if (name.starts_with("data") || (name.starts_with('.') && !name.ends_with("-files"))) {
        names.insert(name.substr(0, name.starts_with("data-") ? name.rfind('-') : name.size()));
      }
    }
    return fmt::format("{}", fmt::join(names, " "));
  }
};

TEST_F(Ranks, GiveTheSameDataHoweverManyTheyAre) {
  if (!find_program("h5dump") || !find_program("mpirun")) GTEST_SKIP() << "no h5dump or mpirun";
  record("run", 6);
  daqloop(0, process(), mpirun(4));
  expect_recorded_words(6);
  EXPECT_EQ(listing(), "data-rank0 data-rank1 data-rank2 data-rank3 data.h5");
  EXPECT_EQ(result()["metrics"]["ranks"], 4);

  const std::vector<std::string> two = as_ranks(2, {{0, {}}, {1, {}}});
  EXPECT_THAT(two, all_end(0));
  EXPECT_THAT(two[0], HasSubstr("PASSED"));
  EXPECT_EQ(two[1], "status 0\n");
  expect_recorded_words(6);
  EXPECT_EQ(listing(), "data-rank0 data-rank1 data.h5");
  EXPECT_EQ(result()["metrics"]["frames"], 1);
  EXPECT_EQ(result()["metrics"]["modules"], 6);

  // A batch script's own process is alone. A renamed file keeps its parts.
  fs::rename(folder_ / "daqloop-out/data.h5", folder_ / "daqloop-out/kept.h5");
  daqloop(0, process(), {"SLURM_JOB_ID=5", "SLURM_PROCID=0", "SLURM_NTASKS=4", "SLURM_LOCALID=0"});
  expect_recorded_words(6);
  expect_recorded_words(6, "kept.h5");
}

TEST_F(Ranks, FailIfACheckFailsInAnyOne) {
  record("run", 2);
  record("lossy", 2, 1);
  EXPECT_THAT(as_ranks(2, {{0, {"PMI_RANK=0", "PMI_SIZE=2"}}, {1, {"PMI_RANK=1", "PMI_SIZE=2"}}},
                       process({"run_d1_f0_0.raw", "lossy_d0_f0_0.raw"})),
              all_end(1));
  EXPECT_THAT(failed_checks(),
              testing::ElementsAre(testing::Pair("lost_packets", HasSubstr("rank 1: 1 of 128"))));
  EXPECT_EQ(result()["metrics"]["cases_passed"], 1);
  EXPECT_EQ(listing(), "");
  EXPECT_TRUE(fs::exists(folder_ / "daqloop-out/cases/lossy_d0_f0_0.raw/data.h5"));
  EXPECT_THAT(read("daqloop-out/cases/lossy_d0_f0_0.raw/ports.csv"), HasSubstr("d1,1,0,128,1,1"));

  // What was finished before an error is kept.
  write("short.raw", "no frame");
  EXPECT_THAT(as_ranks(2, {{0, {}}, {1, {}}}, process({"short.raw"})), all_end(2, "short.raw"));
  EXPECT_EQ(result()["passed"], false);
  EXPECT_EQ(result()["metrics"]["cases_passed"], 1);
}

TEST_F(Ranks, NeverPassWithOneThatIsAbsentDiesOrFails) {
  record("run", 2);
  EXPECT_THAT(as_ranks(2, {{0, {}}, {1, {}}}), all_end(0));

  // A rank 0 that is killed leaves all its files for the next launch to stumble on.
  const std::string brief = "DAQLOOP_RANK_TIMEOUT_S=0.3";
  const Command killed{"prlimit", "--fsize=500000", "--core=0"};
  const Command patient{"DAQLOOP_RANK_TIMEOUT_S=3"};
  EXPECT_THAT(as_ranks(2, {{0, killed}, {1, patient}})[1], HasSubstr("rank 0 of 2 has died"));
  EXPECT_THAT(as_ranks(2, {{1, {brief}}}), all_end(3, "rank 0 of 2 did not show up"));
  EXPECT_THAT(as_ranks(2, {{0, {brief}}}), all_end(3, "rank 1 of 2 did not show up"));
  EXPECT_THAT(as_ranks(2, {{0, patient}, {1, killed}})[0], HasSubstr("rank 1 of 2 has died"));

  const Command full{"env", "--ignore-signal=XFSZ", "prlimit", "--fsize=500000"};
  EXPECT_THAT(as_ranks(2, {{0, {}}, {1, full}}), all_end(3, "cannot write: File too large"));
  EXPECT_THAT(as_ranks(3, {{0, {}}, {1, {}}, {2, {}}}), all_end(2, "3 ranks cannot share 2"));
  EXPECT_THAT(as_ranks(2, {{2, {}}}), all_end(2, "SLURM_PROCID is 2"));
  const Command other_settings{"sh", "-c", R"("$0" "$@" --set photon_energy_kev=9)"};
  EXPECT_THAT(as_ranks(2, {{0, {}}, {1, other_settings}}), all_end(2, "rank 1 has other files or"));

  EXPECT_FALSE(fs::exists(folder_ / "daqloop-out/result.json"));
  EXPECT_EQ(listing(), "data-rank0 data-rank1 data.h5.previous");
}

TEST_F(Ranks, LeaveAnEarlierResultInPlaceWhileItIsAnInput) {
  record("run", 2);
  EXPECT_THAT(
      as_ranks(2, {{0, {}}, {1, {}}}, process({"--set", "calibration.pedestals=run_d0_f0_0.raw"})),
      all_end(0));
  const std::string earlier = read("daqloop-out/data.h5");
  const std::string reuse = "calibration.pedestals=daqloop-out/data.h5";
  daqloop(2, process({"--set", reuse, "--set", "calibration.gains=absent"}));
  EXPECT_TRUE(read("daqloop-out/data.h5") == earlier);

  EXPECT_THAT(daqloop(0, process({"--set", reuse})), Not(HasSubstr("raw words")));
  EXPECT_TRUE(read("daqloop-out/data.h5.previous") == earlier);
  daqloop(0, process({"--set", reuse + ".previous"}));
  EXPECT_TRUE(read("daqloop-out/data.h5.previous") == earlier);
  EXPECT_EQ(listing(), "data-rank0 data-rank1 data.h5 data.h5.previous");
}

}  // namespace
}  // namespace daqloop::test
