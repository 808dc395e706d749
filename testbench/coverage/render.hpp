#pragma once
#include <string>
#include <vector>

#include "daqloop/report/page.hpp"
#include "daqloop/testbench/coverage/score.hpp"

namespace daqloop::testbench {

/// "line 99.1% (550 of 555, 3 waived), toggle ..."
std::string to_text(const Tallies& tallies);
/// The first open points of a kind, with their places.
std::string first_open(const Score& score, PointKind kind, bool users_only);

/// The tables and the annotated source.
report::Section section_of(const Score& score, std::vector<std::string> paragraphs);
/// The value of `coverage` in result.json.
std::string to_json(const Score& score, const std::vector<std::string>& notes);
/// A trace file for lcov, in which cover points are functions.
std::string to_lcov(const Score& score);

}  // namespace daqloop::testbench
