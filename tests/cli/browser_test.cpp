#include "cli/browser.hpp"
#include "cli/program.hpp"

namespace daqloop::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class Browser : public Program {
 protected:
  void SetUp() override {
    if (!find_program("chromium")) GTEST_SKIP() << "needs chromium";
  }

  [[nodiscard]] Seen open_report() const { return seen_in_browser(folder_ / "daqloop-out"); }

  void expect_sound_report() const {
    const Seen seen = open_report();
    EXPECT_GT(seen.figures, 0);
    EXPECT_THAT(seen.faults, IsEmpty());
  }
};

TEST_F(Browser, FindsEachKindOfFault) {
  write("daqloop-out/report.html", R"(<script>missing()</script><img src="inspect.html">
<div style="width: 2000px">.</div><svg width="300" height="100"><title>T</title>
<text x="10" y="20">one</text><text x="15" y="22">two</text><text x="290" y="20">edge</text>
<text x="10" y="50" font-size="6">tiny</text><text x="10" y="80" class="axis">Time</text></svg><svg/>)");
  const Seen seen = open_report();
  for (const char* fault :
       {"missing is not defined", "it has a script", "it loads", "wider than", "\"two\" overlaps",
        "\"edge\" is cut off", "\"tiny\" is too small", "no unit: axis: Time", "has no label"})
    EXPECT_THAT(seen.faults, Contains(HasSubstr(fault)));
}

// What a newcomer does first.
class Starter : public Browser, public testing::WithParamInterface<std::string> {};

TEST_P(Starter, ScenarioAndStudyPassWithLegibleReports) {
  daqloop(0, {"init", GetParam()});
  daqloop(0, {"run", GetParam() + ".toml"});
  expect_sound_report();
  daqloop(0, {"sweep", GetParam() + "-study.toml", "--seeds=2"});
  expect_sound_report();
}

INSTANTIATE_TEST_SUITE_P(Browser, Starter,
                         testing::Values("tcspc", "digitizer", "jungfrau", "optical"),
                         [](const auto& chain) { return chain.param; });

TEST_F(Browser, ShowsAProfileAndARunWithAFailure) {
  daqloop(0, {"profile", "tcspc", "--quick"});
  EXPECT_THAT(open_report().faults, IsEmpty());
  write("lossy.toml", "link.loss_percent = 20\n" + read("small.toml"));
  daqloop(1, {"regress", "small.toml", "lossy.toml"});
  expect_sound_report();
}

TEST_F(Browser, ShowsCoverageAndMutants) {
  daqloop(0, {"regress", "small.toml", "--coverage"});
  expect_sound_report();
  daqloop(0, {"mutate", "small.toml", "--module=tcspc_packer", "--sample=2"});
  EXPECT_THAT(open_report().faults, IsEmpty());
}

TEST_F(Browser, ShowsHostileNamesAsText) {
  const std::string name = "<img src=x onerror=alert(1)>\"&'.toml";
  write(name, "description = '</p><script>alert(1)</script>'\n" + std::string(kSmall));
  daqloop(0, {"run", name});
  expect_sound_report();
  EXPECT_THAT(read("daqloop-out/report.html"), Not(HasSubstr("<img src=x")));
}

}  // namespace
}  // namespace daqloop::test
