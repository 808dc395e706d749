#pragma once
#include <gmock/gmock.h>

#include <sstream>

#include "daqloop/core/files.hpp"
#include "daqloop/core/process.hpp"

namespace daqloop::test {

struct Seen {
  std::size_t figures = 0;
  std::vector<std::string> faults;
};

// In brackets, or else it says what it counts.
inline bool has_unit(const std::string& label) {
  return testing::Value(
      label,
      testing::ContainsRegex("\\(.+\\)$|: (Row|Column|Stage|Workload|Count|Place in the train)$|"
                             "[Rr]eadings|[Pp]hotons|[Cc]ounts|Frames in| ratio$"));
}

// Of the folder's report.html. No name resolves, so the browser itself reaches nothing either.
inline Seen seen_in_browser(const std::filesystem::path& out) {
  const TemporaryFolder profile;
  write_file(out / "inspect.html", read_file("tests/cli/inspect_report.html"));
  const CommandResult result = run_command(
      {"chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
       "--disable-background-networking", "--no-proxy-server",
       "--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir=" + profile.path().string(),
       "--allow-file-access-from-files", "--enable-logging=stderr", "--dump-dom",
       "file://" + (out / "inspect.html").string()});
  EXPECT_THAT(result.output, testing::HasSubstr("\ninspected\n"));
  Seen seen;
  std::istringstream lines(result.output);
  for (std::string line; std::getline(lines, line);) {
    seen.figures += line.starts_with("figure: ") ? 1 : 0;
    // The console has script errors, and whatever the page's own policy blocks.
    if (line.starts_with("fault: ") || line.find(":CONSOLE") != std::string::npos)
      seen.faults.push_back(line);
    if (line.starts_with("axis: ") && !has_unit(line)) seen.faults.push_back("no unit: " + line);
  }
  return seen;
}

}  // namespace daqloop::test
