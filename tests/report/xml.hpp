#pragma once
#include <gtest/gtest.h>

#include <string>

#include "daqloop/core/files.hpp"
#include "daqloop/core/process.hpp"

namespace daqloop::report {

/// What libxml2 finds in a document. The test fails if the document is not well formed.
inline std::string xpath(const std::string& document, const std::string& expression) {
  const TemporaryFolder folder;
  std::ofstream(folder.path() / "document.xml") << document;
  CommandResult result =
      run_command({"xmllint", "--nonet", "--xpath", expression, "document.xml"}, folder.path());
  EXPECT_EQ(result.status, 0) << result.output;
  if (result.output.ends_with('\n')) result.output.pop_back();
  return result.output;
}

}  // namespace daqloop::report
