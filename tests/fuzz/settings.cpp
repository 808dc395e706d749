// The TOML in which users say what to run, and --set.
#include <algorithm>
#include <sstream>

#include "daqloop/core/files.hpp"
#include "daqloop/testbench/scenario.hpp"
#include "daqloop/testbench/sweep/study.hpp"
#include "fuzz/target.hpp"

namespace daqloop::fuzz {
namespace {

namespace fs = std::filesystem;
using namespace testbench;

const Chains& chains() {
  static const Chains shipped = shipped_chains();
  return shipped;
}

// Those that name no other file, without their comments.
Seeds shipped_files(const char* kind) {
  Seeds seeds;
  for (const fs::path& file : find_scenarios({install_root() / "share/daqloop" / kind})) {
    std::istringstream lines(read_file(file));
    std::string text;
    for (std::string line; std::getline(lines, line);) {
      if (!line.starts_with('#')) text += line + '\n';
    }
    const auto holds = [&](const char* word) { return text.find(word) != std::string::npos; };
    if (!holds("${") && !holds(".txt\"") && !holds("\nneeds")) seeds.push_back(text);
  }
  return seeds;
}

// After a byte over 127, two bytes choose a key and one a limit of it, since chance spells no key.
std::string override_from(std::string_view part, const ParameterTable& table) {
  if (part.empty() || static_cast<unsigned char>(part[0]) < 128) return kept_inside(part);
  const std::size_t high = take_choice(part);
  const Parameter& key = table[(high << 8 | take_choice(part)) % table.size()];
  const std::size_t choice = take_choice(part);
  if (!key.choices.empty()) return key.name + '=' + key.choices[choice % key.choices.size()];
  if (choice % 4 > 1) return key.name + '=' + kept_inside(part);
  if (std::holds_alternative<bool>(key.fallback))
    return key.name + (choice % 4 ? "=true" : "=false");
  return fmt::format("{}={:.17g}", key.name, choice % 4 ? key.maximum : key.minimum);
}

void read_scenario_file(std::string_view input, const fs::path& folder) {
  const std::vector<std::string_view> parts = parts_of(input);
  const fs::path file = saved(folder / "a.toml", kept_inside(parts[0]));
  const Chain& chain = chain_of_scenario(file, chains());
  const ParameterTable table = scenario_parameters(chain);
  Texts overrides;
  for (std::size_t i = 1; i < parts.size(); ++i)
    overrides.push_back(override_from(parts[i], table));
  Case planned;
  excusing("--set", file, [&] { planned = load_scenario(file, overrides, chains()); });

  // A sweep stores its first failed case like this.
  std::string text = fmt::format("chain = \"{}\"\n", chain.name);
  for (const auto& [name, setting] : planned.settings)
    text += fmt::format("{} = {}\n", name, to_text(setting.value));
  bool is_same = false;
  try {
    const Case again = load_scenario(saved(folder / "b.toml", text), {}, chains());
    is_same = values_of(resolve(again, chain)) == values_of(resolve(planned, chain));
  } catch (const InputError& error) {
    throw std::logic_error(error.what());
  }
  require(is_same, "settings that are written out read back the same");
}

Seeds scenario_seeds() {
  Seeds seeds = shipped_files("scenarios");
  for (const Chain& chain : chains()) {
    seeds.push_back(joined({fmt::format("chain = '{}'\n", chain.name), "run.seed=7",
                            "link.stall_percent = { min = 0.1, max = 2, scale = 'log' }"}));
  }
  seeds.emplace_back(R"(chain = "digitizer"
source.amplitude_codes = [3000, 1500]
source.amplitude_spread_percent = 20
board = { converters = 2, ip = "198.51.100.2", adc_bits = 14 }
[foreign]
top = "theirs"
rtl = "."
start = ["write 0x08 host_ip", "expect 0x0C 1"]
board_mac = "02:00:00:cf:d0:01"
host_ip = "198.51.100.1"
header = { bytes = 8, constants = ["bytes 0-1 = 0xCFD1"], sequence = "bytes 2-3" }
record = { bytes = 8, channel = "byte 7", time = "bytes 0-3", amplitude = "bytes 4-5" }
)");
  return seeds;
}

void read_study_file(std::string_view input, const fs::path& folder) {
  const std::size_t choice = take_choice(input);
  const std::vector<std::string_view> parts = parts_of(input, 2);
  saved(folder / "base.toml", kept_inside(parts[1]));
  const fs::path file = saved(folder / "a.toml", kept_inside(parts[0]));
  excusing("--quick", file, [&] {
    const sweep::Study study = sweep::read_study(file, {.quick = choice % 2 == 1}, {}, chains());
    const sweep::Presenter presenter(study.presentation, folder / "out");
    std::vector<std::size_t> points = study.space.extremes();
    points.resize(std::min<std::size_t>(points.size(), 3));
    points.push_back(study.space.size() / 2);
    Parameters known(scenario_parameters(study.chain));
    for (const std::size_t index : points) {
      require(index < study.space.size(), "a study's extremes are among its points");
      const sweep::Space::Point point = study.space.point(index);
      require(point.coordinates.size() == study.presentation.axes.size() &&
                  !study.space.describe(index).empty(),
              "a point has a place on each axis");
      for (const auto& [name, setting] : point.settings)
        known.set(name, setting.value, setting.origin);
    }
  });
}

Seeds study_seeds() {
  return after(0, shipped_files("studies")) +
         after(1, {joined({R"(scenario = "base.toml"
samples = 20
[[axis]]
parameter = "link.stall_percent"
min = 0.1
max = 3
[quick]
samples = 4
)",
                           "chain = 'optical'\nrun.seed = 3\n"})});
}

}  // namespace

std::vector<Target> setting_targets() {
  return {{"scenarios", scenario_seeds, read_scenario_file},
          {"studies", study_seeds, read_study_file}};
}

}  // namespace daqloop::fuzz
