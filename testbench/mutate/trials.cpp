#include "daqloop/testbench/mutate/trials.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>

#include "daqloop/sim/board/cache.hpp"
#include "daqloop/sim/board/driver/mutants.hpp"
#include "daqloop/sim/board/sources.hpp"
#include "daqloop/sim/messages.hpp"
#include "daqloop/testbench/replay/fault.hpp"

namespace daqloop::testbench::mutation {
namespace {
namespace fs = std::filesystem;

using Switches = std::array<DaqloopMutant, kDaqloopMutantSlots>;

bool holds(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

void write_switches(const fs::path& file, std::size_t slot_on) {
  Switches switches{};
  if (slot_on != 0) {
    for (std::size_t slot = 1; slot < switches.size(); ++slot)
      switches.at(slot) = {slot == slot_on, kDaqloopDifferenceLimit};
  }
  std::ofstream stream(file, std::ios::binary);
  if (!stream.write(reinterpret_cast<const char*>(switches.data()), sizeof switches).flush())
    throw MachineError("{}: cannot write: is the disk full?", file.string());
}

Switches take_switches(const fs::path& file) {
  Switches switches{};
  std::ifstream(file, std::ios::binary)
      .read(reinterpret_cast<char*>(switches.data()), sizeof switches);
  remove(file);
  return switches;
}

// A crash may be the mutant's doing, but so may a lack of memory be the cause.
bool is_the_machines_fault(const Check& check) {
  return !check.passed() &&
         std::ranges::any_of(std::array{"the worker ended with", "internal error: ",
                                        "the simulator hung", "the simulator ended with"},
                             [&](const char* sign) { return holds(check.detail, sign); });
}

Record record_of(const Result& result) {
  Record record{.kind = result.passed() ? Record::Kind::passed : Record::Kind::undecided};
  const std::vector<Check>& checks = result.findings.checks;
  if (const auto broken = std::find_if(checks.begin(), checks.end(), is_the_machines_fault);
      broken != checks.end()) {
    record.detail = broken->detail;
  } else if (const Check* root = root_check(result)) {
    record.kind = Record::Kind::failed;
    record.check = root->name;
    record.detail =
        root->detail == "no fault came in time" ? "the board never finished" : root->detail;
  }
  const auto time_s = result.findings.metrics.find("simulated_time_s");
  if (time_s != result.findings.metrics.end())
    record.cycles = std::llround(time_s->second * 1e12 / sim::kNetworkPeriodPs);
  return record;
}

std::string key_of(const Trials::Order& order) {
  std::vector<std::string> parts = {order.scenario->fingerprint, std::to_string(order.slot_on)};
  for (const auto& [path, text] : order.probe.edited_files) parts.push_back(text);
  return sim::hash_of(parts);
}

}  // namespace

bool blames_the_rtl(const InputError& error) {
  const std::string_view text = error.what();
  return !holds(text, "threw signal") &&
         (holds(text, "%Error") || !holds(text, "does not compile"));
}

Trials::Trials(const Subject& subject, const Chains& chains, std::size_t jobs,
               const fs::path& journal_file)
    : subject_(subject), chains_(chains), jobs_(jobs), journal_(journal_file) {
  setenv(kDaqloopMutantFolder, absolute(switch_folder_.path()).c_str(), 1);
}

void Trials::add(Order order) {
  waiting_.insert(is_running_ ? waiting_.begin() : waiting_.end(), std::move(order));
}

bool Trials::run() {
  is_running_ = true;
  const bool is_whole = run_jobs([this] { return next(); }, chains_, jobs_);
  is_running_ = false;
  return is_whole;
}

std::optional<Job> Trials::next() {
  while (!waiting_.empty() && failures_.empty()) {
    const Order order = std::move(waiting_.front());
    waiting_.pop_front();
    const std::string key = key_of(order);
    const Record* known = journal_.find(key);
    if (known == nullptr) return job_for(order, key);
    ++count_recalled_;
    order.done(*known);
  }
  return std::nullopt;
}

Job Trials::job_for(const Order& order, const std::string& key) {
  const Design& design = subject_.designs[order.scenario->design];
  const fs::path switch_file = switch_folder_.path() / std::to_string(++count_run_);
  Job job{order.scenario->planned};
  job.planned.probe = order.probe;
  if (order.switches > 0) {
    job.planned.probe.mutant = static_cast<std::uint32_t>(count_run_);
    write_switches(switch_file, order.slot_on);
  }
  job.finished = [=, this, &design](Result result) {
    design.expect_unchanged(result.rtl_files);
    Record record = record_of(result);
    if (order.probe.edited_files.empty()) {
      record.rtl_parameters = result.board.parameters;
      record.rtl_edits = result.board.edited_files;
    }
    if (order.switches > 0) {
      const Switches switches = take_switches(switch_file);
      if (record.kind != Record::Kind::undecided && switches[0].differences == 0)
        throw MachineError("{}: the board could not open this file", switch_file.string());
      for (std::size_t slot = 1; order.slot_on == 0 && slot <= order.switches; ++slot)
        record.differences.push_back(switches.at(slot).differences);
    }
    if (order.must_pass && !result.passed()) return failures_.push_back(std::move(result));
    conclude(order, key, record);
  };
  if (order.must_pass) return job;
  job.refused = [=, this, &design](const InputError& error) {
    design.expect_unchanged(sim::read_rtl(design.recipe).origins);
    // A board with switches has compiled before.
    const bool is_verdict = order.switches == 0 && blames_the_rtl(error);
    conclude(order, key,
             {.kind = is_verdict ? Record::Kind::does_not_compile : Record::Kind::undecided,
              .detail = fmt::format("{:.400}", error.what())});
  };
  return job;
}

void Trials::conclude(const Order& order, const std::string& key, const Record& record) {
  if (record.kind != Record::Kind::undecided) journal_.add(key, record);
  order.done(record);
}

}  // namespace daqloop::testbench::mutation
