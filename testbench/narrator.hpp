#pragma once
#include <memory>

#include "daqloop/testbench/result.hpp"

namespace daqloop::testbench {

/// A chain's examiner that only adds these notes.
template <class Examiner>
std::unique_ptr<Examiner> narrator(Texts notes) {
  struct Narrator : Examiner {
    void conclude(Findings& findings) override {
      findings.notes.insert(findings.notes.end(), said.begin(), said.end());
    }
    Texts said;
  };
  auto examiner = std::make_unique<Narrator>();
  examiner->said = std::move(notes);
  return examiner;
}

}  // namespace daqloop::testbench
