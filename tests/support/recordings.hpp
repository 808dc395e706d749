#pragma once
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>

namespace daqloop::test {

/// The folder of real recordings, which are not part of the project.
inline std::filesystem::path recordings() {
  const char* folder = std::getenv("DAQLOOP_DATA");
  return std::filesystem::absolute(folder != nullptr && *folder != 0 ? folder : "../shared/data");
}

}  // namespace daqloop::test

#define SKIP_WITHOUT_RECORDINGS()                                  \
  if (!std::filesystem::is_directory(daqloop::test::recordings())) \
  GTEST_SKIP() << "no real recordings: set DAQLOOP_DATA"
