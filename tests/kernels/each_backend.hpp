#pragma once
#include <gtest/gtest.h>

#include <cstdlib>
#include <string>

#include "daqloop/kernels/backend.hpp"

namespace daqloop::test {

/// Runs one test body on both back ends. Without a GPU the CUDA instance skips, or fails if
/// DAQLOOP_REQUIRE_GPU is set.
class EachBackend : public testing::TestWithParam<kernels::Backend> {
 protected:
  void SetUp() override {
    if (backend() == kernels::Backend::cpu) return;
    const kernels::GpuStatus gpu = kernels::probe_gpu();
    if (gpu.usable) return;
    if (std::getenv("DAQLOOP_REQUIRE_GPU") != nullptr) FAIL() << gpu.description;
    GTEST_SKIP() << gpu.description;
  }

  static kernels::Backend backend() { return GetParam(); }
};

}  // namespace daqloop::test

// NOLINTBEGIN(bugprone-macro-parentheses): the argument names a type.
#define ON_EACH_BACKEND(Suite)                                                          \
  using Suite = daqloop::test::EachBackend;                                             \
  INSTANTIATE_TEST_SUITE_P(                                                             \
      Backend, Suite,                                                                   \
      testing::Values(daqloop::kernels::Backend::cpu, daqloop::kernels::Backend::cuda), \
      [](const auto& instance) { return std::string(to_text(instance.param)); })
// NOLINTEND(bugprone-macro-parentheses)
