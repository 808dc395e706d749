#include "daqloop/own/chain.hpp"

#include <algorithm>
#include <cmath>

#include "daqloop/core/files.hpp"
#include "daqloop/host/framed_header.hpp"
#include "daqloop/own/judge.hpp"
#include "daqloop/own/live.hpp"
#include "daqloop/own/names.hpp"
#include "daqloop/testbench/loop/estimators.hpp"
#include "daqloop/testbench/loop/parameters.hpp"

namespace daqloop::own {
namespace {

using namespace testbench;
using reference::records::ShellModel;
using reference::records::ShellSettings;

constexpr std::uint16_t kMagic = 0xDA75;
constexpr std::size_t kHeaderBytes = 24;
constexpr std::uint32_t kRecordsPerDatagram = 0x10C;
constexpr std::uint32_t kRecordsPerFrame = 0x110;
constexpr std::uint32_t kDefaultRecordsPerFrame = 16'384;
constexpr std::uint32_t kCoreBase = 0x400;

class CycleSource : public sim::Source {
 public:
  explicit CycleSource(std::shared_ptr<Prepared> parts) : parts_(std::move(parts)) {}

  [[nodiscard]] std::size_t cycle_bytes() const override {
    return parts_->setup.board.stimulus_bytes;
  }
  std::size_t fill(MutableBytes stimulus) override {
    std::fill(stimulus.begin(), stimulus.end(), 0);
    const std::size_t bytes = cycle_bytes();
    std::size_t cycles = 0;
    while (!has_ended_ && cycles < stimulus.size() / bytes) {
      has_ended_ = !parts_->setup.source->next(stimulus.subspan(cycles * bytes, bytes));
      if (!has_ended_) ++cycles;
    }
    cycles_ += cycles;
    return cycles;
  }
  [[nodiscard]] std::uint64_t items_produced() const override { return cycles_; }

 private:
  std::shared_ptr<Prepared> parts_;
  std::uint64_t cycles_ = 0;
  bool has_ended_ = false;
};

sim::BoardRecipe board_recipe(const api::Chain& chain) {
  return {.top = "records_shell",
          .folders = {"stream", "net", "records", located(chain.rtl_folder)}};
}

std::uint32_t most_per_datagram(const Parameters& parameters, std::size_t record_bytes) {
  const auto payload_bytes = parameters.integer_as<std::size_t>("board.max_payload_bytes");
  if (payload_bytes < kHeaderBytes + record_bytes) {
    throw parameters.error("board.max_payload_bytes", fmt::format("the header and a record take {}",
                                                                  kHeaderBytes + record_bytes));
  }
  return static_cast<std::uint32_t>((payload_bytes - kHeaderBytes) / record_bytes);
}

ShellSettings shell_settings(const Parameters& parameters, std::size_t record_bytes) {
  const auto word = [&](const char* name) { return parameters.integer_as<std::uint32_t>(name); };
  const std::uint32_t most = most_per_datagram(parameters, record_bytes);
  const std::uint32_t wanted = word("board.records_per_datagram");
  if (wanted > most) {
    throw parameters.error("board.records_per_datagram",
                           fmt::format("board.max_payload_bytes has room for {}", most));
  }
  return numbered(parameters, ShellSettings{.record_bytes = record_bytes,
                                            .records_per_datagram = wanted > 0 ? wanted : most,
                                            .records_per_frame = word("board.records_per_frame"),
                                            .follows_board = runs_rtl(parameters)});
}

// Verilator can set only a top's parameters, so the core's go through a macro.
void set_core_parameters(const api::Board& board, sim::BoardRecipe& recipe) {
  std::string list;
  for (const auto& [name, value] : board.rtl_parameters)
    list += fmt::format("{}.{}({})", list.empty() ? "" : ", ", name, value);
  if (list.empty()) return;
  recipe.edited_files["records/records_parameters.sv"] =
      fmt::format("`define RECORDS_CORE_PARAMETERS {}\n", list);
}

BoardPlan board_plan(const api::Chain& chain, const api::Board& board, const ShellSettings& shell,
                     const Parameters& parameters) {
  BoardPlan plan = framed_plan(parameters, board_recipe(chain),
                               {{"board.fifo_depth", "FifoDepth"},
                                {"board.pending_ends", "PendingEnds"},
                                {"board.max_payload_bytes", "MaxPayloadBytes"}});
  plan.recipe.parameters.insert({{"StimulusBits", 8 * board.stimulus_bytes},
                                 {"RecordBytes", board.record_bytes},
                                 {"RecordsInNetClock", board.records_in_net_clock}});
  set_core_parameters(board, plan.recipe);
  plan.stimulus_period_ps = static_cast<std::uint64_t>(std::llround(1e6 / board.clock_mhz));
  plan.fifo_depth = parameters.integer_as<std::uint32_t>("board.fifo_depth");

  const std::uint32_t most = most_per_datagram(parameters, board.record_bytes);
  plan.after_reset = {{kRecordsPerDatagram, most}, {kRecordsPerFrame, kDefaultRecordsPerFrame}};
  plan.out_of_range = {
      {kRecordsPerDatagram, 0}, {kRecordsPerDatagram, most + 1}, {kRecordsPerFrame, 0}};
  plan.setup.push_back(
      {kRecordsPerDatagram, static_cast<std::uint32_t>(shell.records_per_datagram)});
  plan.setup.push_back({kRecordsPerFrame, static_cast<std::uint32_t>(shell.records_per_frame)});
  for (const auto& [address, value] : board.registers)
    plan.setup.push_back({kCoreBase + address, value});
  return plan;
}

Bench prepare(const api::Chain& chain, const Parameters& parameters, kernels::Backend backend,
              FrameBook& frames) {
  // A user's parts may point at each other, so they live and die together.
  const auto parts = std::make_shared<Prepared>(set_up(chain, parameters, backend));
  const api::Board& board = parts->setup.board;
  const ShellSettings shell = shell_settings(parameters, board.record_bytes);
  auto model = std::make_unique<ShellModel>(
      shell,
      reference::records::Core{
          [parts](ByteView cycle, Bytes& made) { parts->setup.reference->take(cycle, made); },
          [parts](Bytes& made) { parts->setup.reference->stop(made); }});
  auto judge = std::make_unique<RecordJudge>(chain, parts, parameters, backend, *model, frames);
  return {.source = std::make_unique<CycleSource>(parts),
          .board = board_plan(chain, board, shell, parameters),
          .model = std::move(model),
          .receiver = framed_receiver(parameters, host::framed_header(kMagic, board.record_bytes),
                                      shell.records_per_frame * board.record_bytes),
          .judge = std::move(judge),
          .items = "records"};
}

Chain adapted(const api::Chain& chain) {
  if (!chain.set_up || chain.rtl_folder.empty() || chain.scenario_folder.empty())
    throw InputError("the chain {}: needs an rtl_folder, a scenario_folder and set_up", chain.name);
  for (const std::string& name : chain.estimators) {
    if (!is_plain_name(name) || name == kUsualEstimators ||
        std::ranges::count(chain.estimators, name) > 1) {
      throw InputError(
          "the chain {}: estimator {:?}: {}", chain.name, name,
          is_plain_name(name) ? "that name is taken" : "must be in small letters, digits and _");
    }
  }
  const Prepare bench = [chain](Parameters& values, kernels::Backend backend, FrameBook& frames) {
    return prepare(chain, values, backend, frames);
  };
  return {
      .name = chain.name,
      .board = board_recipe(chain),
      .parameters = [table = parameter_table(chain)] { return table; },
      .validate =
          [chain](const Parameters& parameters) {
            validate_shell(parameters);
            wanted_estimators(chain, parameters);
          },
      .run = [bench](const Trial& trial, Result& result) { run_framed_loop(bench, trial, result); },
      .prepare = bench,
      .live = live(chain, bench, kMagic)};
}

}  // namespace

std::filesystem::path located(const std::filesystem::path& folder) {
  return (program_path().parent_path() / folder).lexically_normal();
}

Chains with_own_chains(const std::vector<api::Chain>& own) {
  Chains chains = shipped_chains();
  for (const api::Chain& chain : own) {
    if (!is_plain_name(chain.name))
      throw InputError("the chain {:?}: its name must be in small letters, digits and _",
                       chain.name);
    if (std::any_of(chains.begin(), chains.end(),
                    [&](const Chain& other) { return other.name == chain.name; })) {
      throw InputError("the chain {}: that name is taken", chain.name);
    }
    chains.push_back(adapted(chain));
  }
  return chains;
}

}  // namespace daqloop::own
