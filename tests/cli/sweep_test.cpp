#include <sstream>

#include "cli/launched.hpp"
#include "support/recordings.hpp"

namespace daqloop::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using Row = std::map<std::string, std::string>;

class Sweep : public Launched {
 protected:
  Sweep() { write_study("[300, 1000, 3000]"); }

  void write_study(const std::string& photons, const std::string& estimators = "'mle', 'integral'",
                   const std::string& more = "") const {
    write("s.toml", fmt::format(R"(chain = "tcspc"
seeds = 4
rtl_points = 1
estimators = [{}]
[set]
run.frames = 1
source.pixels = 8
fit.keep_histograms = false
check = {{physics = false, reference_fits = 1}}
[[axis]]
parameter = "source.readings_per_pixel"
values = {}
{})",
                                estimators, photons, more));
  }
  std::string sweep(int status, Command more = {}, const Command& launcher = {}) const {
    more.insert(more.begin(), {"sweep", "s.toml", "--backend=cpu"});
    return daqloop(status, more, launcher);
  }
  [[nodiscard]] double metric(const std::string& name) const { return result()["metrics"][name]; }

  // No cell of these studies has a comma.
  [[nodiscard]] std::vector<Row> rows(const std::string& table) const {
    std::istringstream text(read("daqloop-out/" + table + ".csv"));
    std::vector<std::string> names;
    std::vector<Row> all;
    for (std::string line; std::getline(text, line);) {
      std::istringstream cells(line.substr(0, line.find('\r')));
      const bool is_heading = names.empty();
      if (!is_heading) all.emplace_back();
      std::size_t column = 0;
      for (std::string cell; std::getline(cells, cell, ','); ++column) {
        if (is_heading) names.push_back(cell);
        if (!is_heading) all.back()[names.at(column)] = cell;
      }
    }
    return all;
  }
  [[nodiscard]] std::vector<Row> tables_without_timings() const {
    std::vector<Row> all;
    for (const char* table : {"points", "estimates", "metrics"}) {
      for (Row& row : rows(table)) {
        row.erase("time_per_fit_us");
        if (!row["metric"].ends_with("_per_cpu_s")) all.push_back(row);
      }
    }
    return all;
  }
};

TEST_F(Sweep, OneProcessFourRanksAndAKilledRunGiveOneTable) {
  sweep(0, {"--seeds=20"});
  const std::vector<Row> alone = tables_without_timings();
  ASSERT_EQ(rows("estimates").size(), 3 * 2 * 2);

  fs::remove_all(folder_ / "daqloop-out");
  // The store's log grows by a few pages of 16 KiB with each case.
  sweep(137, {"--seeds=20", "--jobs=1"},
        {"bash", "-c", R"("$@" & study=$!
until [[ $(stat -c %s daqloop-out/study.sqlite-wal 2>/dev/null) -gt 400000 ]]; do
  kill -0 $study || exit 99; sleep 0.002
done
kill -9 $study; wait $study)",
         "killer"});
  EXPECT_FALSE(exists(folder_ / "daqloop-out/result.json"));
  EXPECT_FALSE(exists(folder_ / "daqloop-out/estimates.csv"));
  sweep(1, {"--seeds=20", "--redraw"});
  EXPECT_THAT(failed_checks()["study_completed"], HasSubstr("has not run"));
  sweep(0, {"--seeds=20"});
  EXPECT_GT(metric("cases_computed"), 0);
  EXPECT_LT(metric("cases_computed"), metric("cases"));
  EXPECT_EQ(tables_without_timings(), alone);

  if (!find_program("mpirun")) GTEST_SKIP() << "no mpirun";
  fs::remove_all(folder_ / "daqloop-out");
  sweep(0, {"--seeds=20"}, mpirun(4));
  EXPECT_EQ(tables_without_timings(), alone);
  const nlohmann::json ranks = result()["ranks"];
  ASSERT_EQ(ranks.size(), 4);
  for (const nlohmann::json& rank : ranks) EXPECT_GT(rank["cases"], 0);
}

TEST_F(Sweep, AnExtendedStudyComputesOnlyWhatIsNewAndEqualsAFreshOne) {
  write_study("[300, 3000]", "'mle'");
  EXPECT_THAT(sweep(0, {"--dry-run"}), AllOf(HasSubstr("2 points with 4 seeds"),
                                             HasSubstr("9 to compute"), HasSubstr("Estimated")));
  EXPECT_FALSE(exists(folder_ / "daqloop-out"));
  sweep(0);
  write_study("[300, 1000, 3000]", "'mle'");
  sweep(0, {"--seeds=5"});
  EXPECT_EQ(metric("cases_computed"), 5 + 2);
  write_study("[300, 1000, 3000]");
  sweep(0);
  const std::vector<Row> extended = tables_without_timings();

  write_study("[300, 1000, 3000]", "'mle', 'integral'",
              "[[figure]]\nname = 'mine'\nquantity = 'lifetime_ns'\n"
              "x = 'source.readings_per_pixel'\ny = 'rmse'\ny_label = 'a < b'");
  sweep(0, {"--redraw"});
  EXPECT_EQ(metric("cases_computed"), 0);
  EXPECT_THAT(read("daqloop-out/figures/mine.svg"), HasSubstr("a &lt; b"));

  fs::remove_all(folder_ / "daqloop-out");
  sweep(0);
  EXPECT_EQ(tables_without_timings(), extended);
}

TEST_F(Sweep, AFastStudyFailsIfTheRtlDiffersAndLeavesACaseToReplay) {
  write("s.toml", R"(chain = "digitizer"
rtl_points = 1
set.run.acquisition_ms = 0.1
set.check.physics = false
axis = [{parameter = "source.noise_codes", values = [4, 8]}]
)");
  sweep(0);
  seed_fault("digitizer/digitizer_threshold_hits.sv", "> threshold_i", ">= threshold_i");
  sweep(1, {"--rtl", "mine", "--reuse"});
  EXPECT_EQ(metric("cases_computed"), 1);
  EXPECT_THAT(failed_checks()["rtl_bytes"], HasSubstr("source.noise_codes = 8"));
  EXPECT_TRUE(failed_checks().contains("model_equals_rtl"));
  EXPECT_EQ(rows("points").at(1).at("passed"), "false");
  fs::copy(folder_ / "daqloop-out/failed-case.toml", folder_);
  daqloop(1, {"run", "failed-case.toml", "--rtl", "mine"});
  EXPECT_TRUE(failed_checks().contains("rtl_bytes"));
  daqloop(0, {"run", "failed-case.toml"});
  EXPECT_EQ(rows("estimators").back().at("estimator"), "firmware");
}

TEST_F(Sweep, AStoredDifferenceFromTheRtlStillFailsOutsideTheSample) {
  // Datagrams of 10 readings overflow the FIFO, which the model does not know.
  write("s.toml", R"(chain = "tcspc"
rtl_points = 1
axis = [{parameter = "board.readings_per_datagram", values = [10, 2000]}]
[set]
run.frames = 1
source = {pixels = 8, readings_per_pixel = 5000, photons_per_cycle = 4}
fit.keep_histograms = false
check = {physics = false, reference_fits = 1}
)");
  sweep(0);
  sweep(1, {"--fidelity=rtl"});
  write("daqloop-out/failed-case.toml", "# mine");
  sweep(1);
  EXPECT_THAT(failed_checks()["model_equals_rtl"], HasSubstr("readings_per_datagram = 10)"));
  EXPECT_EQ(read("daqloop-out/failed-case.toml.kept"), "# mine");
}

TEST_F(Sweep, ADryRunWarnsOfAMisspeltQuantity) {
  write_study("[300]", "'mle'", "[[requirement]]\nquantity = 'lifetime'\nof = 'rmse'\nat_most = 1");
  EXPECT_THAT(sweep(0, {"--dry-run"}), HasSubstr("lifetime_ns"));
}

TEST_F(Sweep, ABadStudyIsRefusedBeforeAnyWork) {
  write_study("[]");
  EXPECT_THAT(sweep(2), HasSubstr("s.toml:12:1: source.readings_per_pixel: the list of values"));
  EXPECT_FALSE(exists(folder_ / "daqloop-out"));
}

TEST_F(Sweep, TheManualsExampleRuns) {
  write("s.toml", example_of("docs/studies.md"));
  EXPECT_THAT(sweep(0), HasSubstr("1000 to 10000"));
  EXPECT_THAT(read("daqloop-out/report.html"), HasSubstr(">Required: at most 5%<"));
}

class ShippedStudy : public Sweep, public testing::WithParamInterface<std::string> {};

TEST_P(ShippedStudy, PassesAtItsQuickSizeAndDrawsEveryFigure) {
  Command command{"sweep", GetParam(), "--quick", "--jobs=1"};
  if (GetParam().ends_with("thinned-recording.toml")) {
    SKIP_WITHOUT_RECORDINGS();
    const fs::path decay = recordings() / "tcspc/atto550_dna_horiba.txt";
    command.push_back("--set=source.recording=" + decay.string());
  }
  EXPECT_THAT(daqloop(0, command), Not(HasSubstr("no value to show")));
  EXPECT_FALSE(result()["figures"].empty());
}

std::vector<std::string> shipped_studies() {
  std::vector<std::string> files;
  const fs::path share = install_root() / "share/daqloop";
  for (const auto& entry : fs::recursive_directory_iterator(share / "studies")) {
    if (entry.path().extension() == ".toml")
      files.push_back(entry.path().lexically_relative(share));
  }
  std::ranges::sort(files);
  return files;
}

INSTANTIATE_TEST_SUITE_P(All, ShippedStudy, testing::ValuesIn(shipped_studies()),
                         [](const auto& study) {
                           std::string name = fs::path(study.param).stem();
                           std::ranges::replace(name, '-', '_');
                           return name;
                         });

}  // namespace
}  // namespace daqloop::test
