#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <future>

#include "daqloop/core/files.hpp"
#include "daqloop/formats/text_cells.hpp"
#include "daqloop/kernels/gpu/choice.hpp"
#include "daqloop/testbench/commands/common.hpp"
#include "daqloop/testbench/commands/meeting.hpp"
#include "daqloop/testbench/commands/merge.hpp"
#include "daqloop/testbench/comparison.hpp"
#include "daqloop/testbench/interruptions.hpp"
#include "daqloop/testbench/output/data_files.hpp"
#include "daqloop/testbench/output/folder.hpp"
#include "daqloop/testbench/output/ledger.hpp"
#include "daqloop/testbench/output/render.hpp"
#include "daqloop/testbench/scenario.hpp"
#include "daqloop/testbench/stopwatch.hpp"
#include "daqloop/testbench/worker.hpp"

namespace daqloop::testbench {
namespace {

namespace fs = std::filesystem;

std::string command_of(const Chain& chain) { return "process " + chain.name; }

// With whatever in the overrides could name a file, before they are known to be sound.
std::vector<fs::path> named_with(std::vector<fs::path> files, const Options& options) {
  for (const std::string& text : options.overrides) {
    for (const std::string_view item :
         formats::split_cells(std::string_view(text).substr(text.find('=') + 1), ','))
      files.emplace_back(formats::trim(item, " []\"'"));
  }
  return files;
}

std::vector<fs::path> inputs_of(std::vector<fs::path> files, const Parameters& parameters) {
  for (const auto& [name, value] : values_of(parameters)) add_inputs(value, files);
  return files;
}

// Sets aside the earlier run's side files too, even if a setting is wrong.
Parameters given_parameters(const Chain& chain, const std::vector<fs::path>& files,
                            const Options& options) {
  Parameters given(chain.process_parameters());
  std::exception_ptr first_error;
  for (const std::string& text : options.overrides) {
    try {
      const auto [name, setting] = parse_override(text, given.table());
      given.set(name, setting.value, setting.origin);
    } catch (const InputError&) {
      if (!first_error) first_error = std::current_exception();
    }
  }
  const std::vector<fs::path> inputs = inputs_of(named_with(files, options), given);
  set_aside_side_files(options.out, inputs);
  if (chain.streaming && chain.streaming->set_aside != nullptr)
    chain.streaming->set_aside(options.out, inputs);
  if (!first_error) return given;
  if (chain.streaming) DataFiles(command_of(chain), inputs).claim(options.out);
  std::rethrow_exception(first_error);
}

// One process's part in the command. Only rank 0 speaks and writes the verdict.
class ProcessRun {
 public:
  ProcessRun(const Chain& chain, const std::vector<fs::path>& files, const Options& options,
             const Parameters& given, const host::Rank& rank, Meeting* meeting)
      : chain_(chain),
        streaming_(chain.streaming ? &*chain.streaming : nullptr),
        options_(options),
        given_(given),
        meeting_(meeting),
        job_{.threads = static_cast<int>(job_count(options)), .rank = rank},
        inputs_(inputs_of(files, given)),
        data_(command_of(chain), inputs_) {
    if (streaming_ != nullptr) data_.claim(options.out);
    const Streaming traits = chain.streaming.value_or(Streaming{});
    for (const fs::path& file : files) {
      std::error_code absent;
      if (!traits.takes_folders || !fs::is_directory(file, absent)) open_input(file);
    }
    recordings_ = traits.recordings != nullptr ? traits.recordings(files) : files;
    plan();
    outcome_.inputs = inputs_;
  }

  bool run() {
    if (meeting_ != nullptr) {
      const auto sharing = static_cast<int>(meeting_->start());
      if (options_.jobs == 0) job_.threads = std::max(1, job_.threads / sharing);
    }
    // Only a chain that streams looks out for the signal, and ranks would not stop at one frame.
    std::optional<Interruptions> interruptions;
    if (streaming_ != nullptr && meeting_ == nullptr) interruptions.emplace();
    for (std::size_t index = 0; index < recordings_.size() && !Interruptions::has_come(); ++index) {
      try {
        run_recording(index);
        if (leads() && outcome_.streamed && outcome_.by_case)  // It may be killed during the next.
          enter_in_ledger(options_.out, {outcome_.command, false}, outcome_.began, {});
      } catch (const Interrupted& stop) {
        outcome_.results[index].findings.checks = {unfinished_check(stop.what())};
        show(to_text(outcome_.results[index], true));
      } catch (const std::exception& error) {
        outcome_.results[index].findings.checks = {unfinished_check(error.what())};
        if (index > 0 && leads()) {
          data_.settle();
          write_output(options_.out, outcome_);
        }
        throw;
      }
    }
    if (!leads()) return false;
    data_.settle(!Interruptions::has_come());
    return conclude(outcome_, options_);
  }

 private:
  [[nodiscard]] bool leads() const { return job_.rank.index == 0; }

  void plan() {
    outcome_ = leads() ? begin(command_of(chain_), options_)
                       : Outcome{.backend = kernels::choose_backend(options_.backend)};
    job_.backend = outcome_.backend;
    outcome_.by_case = recordings_.size() > 1;
    outcome_.streamed = streaming_ != nullptr;
    CaseNames names;
    for (const fs::path& file : recordings_) {
      const std::string name =
          names.unique((file.has_filename() ? file : file.parent_path()).filename().string());
      outcome_.results.push_back(
          {.name = name,
           .chain = chain_.name,
           .description = file.string(),
           .seed = static_cast<std::uint64_t>(options_.seed.value_or(0)),
           .findings =
               Findings{.checks = {unfinished_check("the run ended before this file did")}}});
      if (!outcome_.streamed) continue;
      const fs::path folder = outcome_.by_case ? options_.out / "cases" / name : options_.out;
      prepare_output(folder);
      data_files_.push_back(data_.claim(folder));
    }
  }

  void run_recording(std::size_t index) {
    const Stopwatch stopwatch;
    Result& result = outcome_.results[index];
    Parameters parameters = given_;
    job_.file = recordings_[index];
    if (outcome_.streamed) job_.data_file = data_files_[index];
    result.findings =
        meeting_ != nullptr ? share(index, parameters) : work_alone(result, parameters);
    result.parameters = values_of(parameters);
    result.wall_time_s = stopwatch.elapsed_s();
    if (leads()) show(to_text(result, true));
  }

  // Some steps cannot look out for the signal, and take minutes on a large recording.
  Findings work_alone(Result& result, Parameters& parameters) {
    if (streaming_ == nullptr || !streaming_->may_be_abandoned)
      return chain_.process(job_, parameters);
    constexpr std::chrono::milliseconds kPatience(400);
    auto work = std::async(std::launch::async, [&] { return chain_.process(job_, parameters); });
    for (bool was_asked = false; work.wait_for(kPatience) != std::future_status::ready;) {
      if (!std::exchange(was_asked, Interruptions::has_come())) continue;
      result.findings.checks = {unfinished_check(Interrupted().what())};
      show(to_text(result, true));
      data_.claim(job_.data_file.parent_path());  // Removes the unfinished file.
      conclude(outcome_, options_);
      std::fflush(nullptr);
      std::_Exit(1);  // No destructor may run while the work does.
    }
    return work.get();
  }

  // Parts stay with the meeting until all are whole, so that a failed launch leaves none.
  Findings share(std::size_t index, Parameters& parameters) {
    const auto file_of = [&](std::size_t rank, const char* kind) {
      return meeting_->file(rank, fmt::format("{}.{}", index, kind));
    };
    job_.data_file = file_of(job_.rank.index, "h5");
    const Bytes own =
        pack_result({.description = workplace(), .findings = chain_.process(job_, parameters)});
    write_file(file_of(job_.rank.index, "findings"), std::string(own.begin(), own.end()));
    meeting_->finish_step();
    if (!leads()) return {};

    std::vector<Findings> findings;
    std::vector<fs::path> parts;
    for (std::size_t rank = 0; rank < job_.rank.count; ++rank) {
      const std::string bytes = read_file(file_of(rank, "findings"));
      Result result = unpack_result(Bytes(bytes.begin(), bytes.end()));
      outcome_.versions[fmt::format("rank {}", rank)] = result.description;
      if (index == 0) show(fmt::format("Rank {}: {}\n", rank, result.description));
      findings.push_back(std::move(result.findings));
      parts.push_back(data_files_[index].parent_path() /
                      DataFiles::part_name(rank, meeting_->launch()));
      fs::rename(file_of(rank, "h5"), parts.back());
    }
    streaming_->join(parts, data_files_[index]);
    return merge_ranks(findings, *streaming_);
  }

  [[nodiscard]] std::string workplace() const {
    const bool has_gpu = job_.backend == kernels::Backend::cuda;
    return fmt::format("{}, {} thread{}, {} ({}){}", machine_name(), job_.threads,
                       job_.threads == 1 ? "" : "s", to_text(job_.backend), device_of(job_.backend),
                       has_gpu ? " at " + kernels::gpu_address() : "");
  }

  const Chain& chain_;
  const Streaming* streaming_;
  const Options& options_;
  const Parameters& given_;
  Meeting* meeting_;  // Null for a process that is alone.
  ProcessJob job_;
  std::vector<fs::path> inputs_;
  DataFiles data_;
  std::vector<fs::path> recordings_;
  std::vector<fs::path> data_files_;
  Outcome outcome_;
};

std::string command_text(const Chain& chain, const std::vector<fs::path>& files,
                         const Options& options) {
  std::string text = fmt::format("{}\n{}\n", version(), chain.name);
  for (const fs::path& file : files) text += file.string() + '\n';
  for (const std::string& setting : options.overrides) text += setting + '\n';
  return text;
}

}  // namespace

bool process(const Chain& chain, const std::vector<fs::path>& files, const Options& options) {
  set_aside_verdict(options.out, named_with(files, options));
  const Parameters given = given_parameters(chain, files, options);
  const host::Rank rank = chain.streaming ? host::rank_of_this_process() : host::Rank();
  if (rank.count == 1) {
    if (chain.streaming) Meeting::clear(options.out);
    return ProcessRun(chain, files, options, given, rank, nullptr).run();
  }

  if (chain.streaming && chain.streaming->join == nullptr) {
    DataFiles(command_of(chain), inputs_of(files, given)).claim(options.out);
    throw InputError("process {}: {} ranks cannot share its work: start one, and use --jobs",
                     chain.name, rank.count);
  }
  prepare_output(options.out);
  if (options.backend != "cpu") kernels::keep_one_gpu(rank.index_on_machine);
  Meeting meeting(rank, options.out, command_text(chain, files, options));
  try {
    return meeting.end(ProcessRun(chain, files, options, given, rank, &meeting).run());
  } catch (const std::exception&) {
    meeting.fail();
    throw;
  }
}

}  // namespace daqloop::testbench
