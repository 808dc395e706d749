#include "daqloop/testbench/release/resources.hpp"

#include <algorithm>
#include <atomic>
#include <nlohmann/json.hpp>
#include <thread>

#include "daqloop/core/error.hpp"
#include "daqloop/testbench/commands/common.hpp"
#include "daqloop/testbench/interruptions.hpp"
#include "daqloop/testbench/release/synthesis.hpp"

namespace daqloop::testbench {
namespace {

using Json = nlohmann::ordered_json;

struct Board {
  const Result* first = nullptr;
  std::vector<std::string> cases;
  ResourceCounts counts = {};
  std::string problem = {};  ///< Why it has no counts.

  [[nodiscard]] std::string name() const {
    std::string text = first->board.top;
    for (const auto& [parameter, value] : first->board.parameters)
      text += fmt::format(" {}={}", parameter, value);
    return text;
  }
};

std::vector<Board> distinct_boards(const Outcome& outcome) {
  std::vector<Board> boards;
  for (const Result& result : outcome.results) {
    if (result.board.top.empty()) continue;
    auto board = std::find_if(boards.begin(), boards.end(), [&](const Board& known) {
      return known.first->rtl_hash == result.rtl_hash;
    });
    if (board == boards.end()) board = boards.insert(board, {&result});
    board->cases.push_back(result.name);
  }
  return boards;
}

void synthesize_all(std::vector<Board>& boards, const std::string& yosys, std::size_t jobs) {
  const Interruptions interruptions;  // The cases' results are still to be stored.
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t i = next++; i < boards.size(); i = next++) {
      try {
        stop_if_interrupted();
        boards[i].counts = synthesize(boards[i].first->board, boards[i].first->rtl_files, yosys);
      } catch (const std::exception& error) {
        boards[i].problem = error.what();
      }
    }
  };
  std::vector<std::jthread> threads(std::min(jobs, boards.size()));
  for (std::jthread& thread : threads) thread = std::jthread(work);
}

std::string to_json(const std::vector<Board>& boards, const std::string& yosys) {
  Json listed = Json::array();
  for (const Board& board : boards) {
    listed.push_back({{"top", board.first->board.top},
                      {"parameters", board.first->board.parameters},
                      {"cases", board.cases},
                      {"counts", board.counts.empty() ? Json() : Json(board.counts)},
                      {"problem", board.counts.empty() ? Json(board.problem) : Json()}});
  }
  const Json resources{{"yosys", yosys.empty() ? Json() : Json(yosys)},
                       {"flow", kSynthesisFlow},
                       {"boards", listed}};
  return resources.dump(-1, ' ', false, Json::error_handler_t::replace);
}

report::Section present(const std::vector<Board>& boards, const std::string& yosys) {
  report::Section section{.title = "FPGA resources"};
  const auto say = [&](const std::string& sentence) {
    show(sentence + '\n');
    section.paragraphs.push_back(sentence);
  };
  report::Table table{"Resources", {"Board"}};
  table.columns.insert(table.columns.end(), std::begin(kResourceKinds), std::end(kResourceKinds));
  std::string lines;
  for (const Board& board : boards) {
    if (board.counts.empty()) {
      say(fmt::format("The resources of {} are not counted: {}", board.name(), board.problem));
      continue;
    }
    table.rows.push_back({board.name()});
    lines += fmt::format("      {}:", board.name());
    for (const char* kind : kResourceKinds) {
      table.rows.back().emplace_back(std::to_string(board.counts.at(kind)));
      lines += fmt::format(" {} {},", board.counts.at(kind), kind);
    }
    lines.back() = '\n';
  }
  if (boards.empty()) say("No RTL ran, so no resources are counted.");
  if (table.rows.empty()) return section;
  say(fmt::format("Resources in a generic FPGA with 6-input LUTs, by {}:", yosys));
  show(lines);
  section.tables.push_back(std::move(table));
  return section;
}

}  // namespace

void require_yosys(const Options& options) {
  if (options.resources) yosys_version();
}

void count_resources(const Options& options, const std::optional<Baseline>& baseline,
                     Outcome& outcome) {
  if (!options.resources && !(baseline && baseline->has_counts())) return;
  std::vector<Board> boards = distinct_boards(outcome);
  std::string yosys;
  try {
    yosys = yosys_version();
    if (!boards.empty()) fmt::print(stderr, "Counting resources; boards: {}.\n", boards.size());
    synthesize_all(boards, yosys, job_count(options));
  } catch (const MachineError& error) {
    for (Board& board : boards) board.problem = error.what();
  }
  outcome.json_values["resources"] = to_json(boards, yosys);
  outcome.sections.push_back(present(boards, yosys));
}

}  // namespace daqloop::testbench
