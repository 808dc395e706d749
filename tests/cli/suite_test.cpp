#include "cli/program.hpp"

namespace daqloop::test {
namespace {

class Suite : public Program {};

TEST_F(Suite, TheShippedScenariosPass) {
  // The default folder of recordings is relative to the checkout, where the tests start.
  const CommandResult ended = run_command({program(), "regress", "--out", folder_ / "daqloop-out"});
  EXPECT_EQ(ended.status, 0) << ended.output;
  EXPECT_GE(result()["metrics"]["cases_passed"], 63);
  if (!HasFailure() && result()["metrics"]["cases_skipped"] != 0) GTEST_SKIP() << ended.output;
}

TEST_F(Suite, TheManualsExampleScenarioPasses) { run_example_of("docs/scenarios.md"); }

}  // namespace
}  // namespace daqloop::test
