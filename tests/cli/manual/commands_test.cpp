#include <cmath>
#include "cli/browser.hpp"
#include "cli/live/live.hpp"
#include "cli/manual/pages.hpp"
#include "formats/jungfrau/run_files.hpp"
#include "formats/optical/image_bytes.hpp"
#include "support/recordings.hpp"

namespace daqloop::test {
namespace {

namespace fs = std::filesystem;

// The files that the manual names, and the recordings that stand in for them.
const std::map<std::string, std::string> kRecordings{
    {"tissue.ptu", "tcspc/hydraharp2_t3_beads_image.ptu"},
    {"cells.ptu", "tcspc/hydraharp2_t3_beads_image.ptu"},
    {"fluorescein.ptu", "tcspc/hydraharp2_t3_beads_image.ptu"},
    {"dye.sdt", "tcspc/spc830_three_curves.sdt"},
    {"dots.phu", "tcspc/hydraharp_cdse_dots.phu"},
    {"dye.txt", "tcspc/atto550_dna_horiba.txt"},
    {"irf.txt", "tcspc/atto550_dna_horiba_irf.txt"},
    {"FILE", "tcspc/atto550_dna_horiba.txt"},
    {"wave0.dat", "digitizer/wavedump_sipm_dt5751.dat"},
    {"run.lh5", "digitizer/legend_sipm.lh5"},
    {"heart.tif", "optical/control_voltage.tif"}};

bool has(const Command& words, std::string_view part) {
  return std::ranges::any_of(
      words, [&](const std::string& word) { return word.find(part) != std::string::npos; });
}

void replace_value(Command& words, const std::string& option, const std::string& value) {
  const auto found = std::ranges::find(words, option);
  if (found != words.end()) found[1] = value;
}

class Manual : public Live {
 protected:
  void run_all(const std::vector<Command>& commands) {
    EXPECT_FALSE(commands.empty());
    provide_scenarios();
    std::size_t left_out = 0;
    for (const Command& command : commands) {
      SCOPED_TRACE(fmt::format("daqloop {}", fmt::join(command, " ")));
      if (provide_inputs(command)) {
        run_small(command);
      } else {
        ++left_out;
      }
    }
    if (left_out > 0) GTEST_SKIP() << left_out << " commands need the recordings of DAQLOOP_DATA";
  }

 private:
  void provide_scenarios() {
    fs::remove(folder_ / "optical.toml");
    for (const char* name : {"pattern.toml", "my-scenarios/a.toml", "scenarios/a.toml"})
      write(name, kSmall);
    write("scenarios/tcspc/tcspc-full-rate.toml", kSmall);
    for (const char* name : {"photons.toml", "study.toml"})
      write(name, example_of("docs/studies.md"));
    write("waivers.toml", "format_version = 1\n");
    write("firmware/sim/files.f", "../../rtl/tcspc_packer.sv\n");
    for (const fs::path folder : {"rtl", "my-rtl"})
      write(folder / "tcspc_packer.sv", read_file("rtl/tcspc/tcspc_packer.sv"));
    fs::create_directory_symlink(fs::absolute("examples"), folder_ / "examples");
  }

  // False if it needs a recording that is not there.
  bool provide_inputs(const Command& command) {
    for (const auto& [name, recording] : kRecordings) {
      if (!has(command, name) || exists(folder_ / name)) continue;
      if (!fs::is_directory(recordings())) return false;
      fs::create_symlink(fs::absolute(recordings() / recording), folder_ / name);
    }
    if (command == Command{"init", "tcspc"}) fs::remove(folder_ / "tcspc.toml");
    if (has(command, "tcspc-study.toml") && !exists(folder_ / "tcspc-study.toml")) init_tcspc();
    if (has(command, "board.pcapng")) daqloop(0, {"send", "tcspc.toml", "--write=board.pcapng"});
    if (has(command, "--baseline") && command[0] == "regress")
      daqloop(0, {"regress", "small.toml", "--out=results/v1.4"});
    if (has(command, "last-week/")) run_small({"profile", "tcspc", "--out=last-week"});
    if (has(command, "_master_0.json")) provide_jungfrau_runs();
    if (has(command, "capture.i16")) provide_trace();
    if (has(command, "frames/")) provide_frames();
    return true;
  }

  void init_tcspc() {
    fs::remove(folder_ / "tcspc.toml");
    daqloop(0, {"init", "tcspc"});
  }

  void provide_jungfrau_runs() {
    const auto save = [&](const std::string& name, int index, std::uint32_t forced, int level) {
      const RunFiles run{.frames = 4,
                         .change =
                             [&](PortFrame& frame) {
                               frame.daq_info |= forced;
                               for (std::size_t i = 0; i < frame.words.size(); ++i)
                                 frame.words[i] = static_cast<std::uint16_t>(
                                     level + i % 97 + (i + frame.number) % 4 * 10);
                             },
                         .index = index};
      (void)run.write(folder_, name);
    };
    save("g0", 0, 0, 2500);
    save("g1", 0, 0x1000, 0x4000 + 13'000);
    save("g2", 0, 0x3000, 0xC000 + 14'000);
    for (const int index : {0, 1}) save("run", index, 0, 2500);
    std::string gains;
    for (const double gain : {40.0, -1.5, -0.1})
      gains += bytes_of(std::vector<double>(std::size_t{512} * 1024, gain));
    write("gainMaps_M123.bin", gains);
  }

  // Trains of 20 pulses, 256 samples apart.
  void provide_trace() {
    std::vector<std::int16_t> codes(400'000);
    for (std::size_t i = 0; i < codes.size(); ++i) {
      const double since_gate = std::fmod(static_cast<double>(i), 15384.6);
      const double from_peak = std::fmod(since_gate, 256) - 128;
      const double pulse = since_gate < 20 * 256 ? 500 * std::exp(-from_peak * from_peak / 9) : 0;
      codes[i] = static_cast<std::int16_t>(100 + pulse + static_cast<double>(i * i % 1009 % 5));
    }
    write("capture.i16", bytes_of(codes));
  }

  void provide_frames() {
    for (int frame = 0; frame < 500; ++frame) {
      std::vector<std::string> rows(8);
      for (int i = 0; i < 64; ++i) {
        const int age = (frame + 100 - i % 8) % 200;
        rows[i / 8] += static_cast<char>(
            20 + std::clamp(std::min(16 * age, 2 * (90 - age)), 0, 80) + (i + frame) * (i + 7) % 3);
      }
      write(fmt::format("frames/{}.png", frame), png_bytes(8, 8, 0, rows));
    }
    write("mask.png", png_bytes(8, 8, 0, std::vector<std::string>(8, std::string(8, 1))));
  }

  void run_small(Command command) {
    const std::string name = command[0];
    const bool has_path = std::ranges::any_of(command, [](const std::string& word) {
      return word.ends_with("scenarios/") || word.starts_with("examples/") ||
             word.starts_with("cases/");
    });
    if ((name == "regress" || name == "mutate") && !has_path) command.emplace_back("small.toml");
    replace_value(command, "--sample", "1");
    if (name == "mutate") command.emplace_back("--module=tcspc_packer");
    if (name == "mutate" && !has(command, "--sample")) command.emplace_back("--sample=1");
    if (name == "profile" || (has(command, "studies/") && !has(command, "--quick")))
      command.emplace_back("--quick");
    replace_value(command, "--soak-s", "0.05");
    for (std::string& word : command) {
      if (word.starts_with("/shared/")) word.erase(0, 1);
    }
    if (has(command, "--listen") || has(command, "--to")) return run_on_loopback(command);

    // One small scenario cannot meet a minimum, and no test may depend on speed.
    const bool may_fail =
        has(command, "--min-") || has(command, "--soak-s") || has(command, "last-week/");
    const CommandResult result = run_command(join({program()}, command), folder_);
    EXPECT_LE(result.status, may_fail ? 1 : 0) << result.output;
    EXPECT_GE(result.status, 0);
    if (command[0] != "process" || has(command, "--help") || !find_program("chromium")) return;
    const auto out = std::ranges::find(command, "--out");
    EXPECT_THAT(seen_in_browser(folder_ / (out != command.end() ? out[1] : "daqloop-out")).faults,
                testing::IsEmpty());
  }

  // With the other half beside it. A sender at a set rate may lose data on a busy machine.
  void run_on_loopback(Command command) {
    replace_value(command, "--listen", "127.0.0.1");
    replace_value(command, "--to", "127.0.0.1");
    const Command seed = has(command, "--seed") ? Command{"--seed=7"} : Command{};
    if (command[0] == "receive") {
      const std::string port = listen({command.begin() + 1, command.end()});
      const std::string scenario = command[1].ends_with(".toml") ? command[1] : "small.toml";
      daqloop(0, join({"send", scenario, "--lockstep", "--port", port}, seed));
      return expect_receiver(0);
    }
    if (has(command, "--ramp"))
      command = join(command, {"--steps=1", "--step-s=0.05", "--rate-gbps=0.01"});
    const std::string port = listen(join({command[1], "--idle-s=1"}, seed));
    const CommandResult sent =
        run_command(join({program()}, join(command, {"--port", port})), folder_);
    EXPECT_LE(sent.status, 1) << sent.output;
    EXPECT_THAT(await("Report:"), testing::HasSubstr("Report:"));
  }
};

TEST_F(Manual, TheHelpHasExamplesThatRun) {
  std::vector<Command> commands = commands_in(daqloop(0, {"--help"}));
  for (const char* name : {"run", "regress", "mutate", "sweep", "profile", "receive", "send",
                           "process", "init", "doctor", "parameters"}) {
    const std::vector<Command> own = commands_in(daqloop(0, {name, "--help"}));
    EXPECT_FALSE(own.empty()) << name;
    commands.insert(commands.end(), own.begin(), own.end());
  }
  run_all(commands);
}

class Page : public Manual, public testing::WithParamInterface<fs::path> {};

TEST_P(Page, HasCommandsThatRun) { run_all(commands_in(read_file(GetParam()))); }

std::vector<fs::path> pages_with_commands() {
  std::vector<fs::path> pages = manual_pages();
  std::erase_if(pages, [](const fs::path& page) {
    return !exists(page) || commands_in(read_file(page)).empty();
  });
  return pages;
}

INSTANTIATE_TEST_SUITE_P(Manual, Page, testing::ValuesIn(pages_with_commands()),
                         [](const auto& page) {
                           std::string name = fs::path(page.param).replace_extension();
                           std::ranges::replace_if(
                               name, [](char c) { return std::isalnum(c) == 0; }, '_');
                           return name;
                         });

}  // namespace
}  // namespace daqloop::test
