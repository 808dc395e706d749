#include "daqloop/testbench/replay/command.hpp"

#include "daqloop/core/files.hpp"
#include "daqloop/core/process.hpp"
#include "daqloop/formats/text_file.hpp"
#include "daqloop/testbench/loop/parameters.hpp"

namespace daqloop::testbench {
namespace {

namespace fs = std::filesystem;

std::string program_name() {
  const fs::path program = program_path();
  const std::optional<fs::path> found = find_program(program.filename().string());
  std::error_code unknown;
  return found && fs::equivalent(*found, program, unknown) ? program.filename() : program;
}

std::string not_an_option(const std::string& path) {
  return path.starts_with('-') ? "./" + path : path;
}

// `regress` passes over an override that is meant for its other cases, which `run` would refuse.
bool applies(const std::string& text, const Parameters& resolved) {
  const std::string name =
      std::string(formats::trim(std::string_view(text).substr(0, text.find('='))));
  if (resolved.find(name) == nullptr) return false;
  if (runs_rtl(resolved)) return true;
  Parameters alone(resolved.table());
  alone.set(name, resolved.value(name), "--set");
  try {
    refuse_rtl_settings(alone, true);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

std::string shell_word(std::string_view text) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@";
  if (!text.empty() && text.find_first_not_of(kPlain) == std::string_view::npos)
    return std::string(text);
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? "'\\''" : std::string(1, letter);
  return word + "'";
}

std::string replay_command(const Case& planned, const Chain& chain, const fs::path& case_folder) {
  const Parameters parameters = resolve(planned, chain);
  Command words = {"run",       not_an_option(planned.scenario_file),
                   "--seed",    std::to_string(parameters.integer("run.seed")),
                   "--backend", std::string(to_text(planned.backend))};
  if (!planned.rtl_folder.empty() && runs_rtl(parameters))
    words.insert(words.end(), {"--rtl", not_an_option(planned.rtl_folder)});
  for (const std::string& text : planned.overrides) {
    if (applies(text, parameters)) words.insert(words.end(), {"--set", text});
  }
  if (const ProbeSettings& probe = planned.probe; !probe.waveform_file.empty()) {
    words.insert(words.end(),
                 {"--waveform", fmt::format("{}:{}", probe.first_cycle, probe.last_cycle)});
  }
  words.insert(words.end(), {"--out", not_an_option(case_folder / "replay")});

  std::string line = shell_word(program_name());
  for (const std::string& word : words) line += ' ' + shell_word(word);
  return line;
}

}  // namespace daqloop::testbench
