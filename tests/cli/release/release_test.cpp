#include "cli/program.hpp"

namespace daqloop::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::UnorderedElementsAre;

class Release : public Program {
 protected:
  Release() {
    for (const std::string name : {"a", "b", "c"}) write("suite/" + name + ".toml", kQuick);
  }
  static constexpr std::string_view kQuick =
      "chain = \"optical\"\nrun.frames = 5\nsource = {wave = \"noise\", rows = 3, columns = 5}\n";

  [[nodiscard]] std::vector<std::string> case_names() const {
    std::vector<std::string> names;
    const json document = result();
    for (const json& each : document["cases"]) names.push_back(each["name"]);
    return names;
  }
  [[nodiscard]] std::vector<std::string> changes() const {
    std::vector<std::string> lines;
    const json document = result();
    for (const json& change : document["changes"]) {
      std::string line = change["case"];
      for (const char* key : {"kind", "item", "before", "now"})
        line += '|' + change[key].get<std::string>();
      lines.push_back(line);
    }
    return lines;
  }
  std::string shell(const std::string& script) const {
    const CommandResult ended = run_command({"sh", "-c", script}, folder_);
    EXPECT_EQ(ended.status, 0) << ended.output;
    return ended.output.substr(0, ended.output.find_first_of(" \n"));
  }
};

TEST_F(Release, ShardsShareOutEveryCaseOnce) {
  daqloop(0, {"regress", "suite", "--shard", "1/2"});
  EXPECT_THAT(case_names(), ElementsAre("a", "c"));
  daqloop(0, {"regress", "suite", "--shard", "2/2"});
  EXPECT_THAT(case_names(), ElementsAre("b"));
  EXPECT_EQ(result()["shard"], "2/2");
  for (const std::string shard : {"0/2", "3/2", "1", "1/", "1/2x", "-1/2", "1/0", "4/4"})
    EXPECT_THAT(daqloop(2, {"regress", "suite", "--shard=" + shard}),
                HasSubstr("--shard " + shard));
}

TEST_F(Release, ALongCaseStartsFirstAndKeepsItsPlaceInTheResult) {
  write("suite/c.toml", std::string(kQuick) + "run.start_early = true\n");
  daqloop(0, {"regress", "suite", "--jobs", "1", "--set", "run.capture=true"});
  EXPECT_THAT(case_names(), ElementsAre("a", "b", "c"));
  std::map<std::filesystem::file_time_type, std::string> ended;
  for (const auto& file : std::filesystem::recursive_directory_iterator(folder_ / "daqloop-out")) {
    if (file.path().filename() == "wire.pcap")
      ended.emplace(file.last_write_time(), file.path().parent_path().filename());
  }
  ASSERT_FALSE(ended.empty());
  EXPECT_EQ(ended.begin()->second, "c");
}

TEST_F(Release, FailuresAreGroupedByCause) {
  write("suite/a.toml", std::string(kQuick) + "check.require_overflow = true\n");
  write("suite/b.toml", std::string(kQuick) + "camera.glitch_percent = 100\n");
  write("suite/c.toml", std::string(kQuick) + "camera.glitch_percent = 1\n");
  const std::string output = daqloop(1, {"regress", "suite"});
  EXPECT_THAT(output, HasSubstr("2 x loss, first in b"));
  EXPECT_THAT(output, HasSubstr("1 x faults_happened, first in a"));
  EXPECT_THAT(read("daqloop-out/report.html"), HasSubstr("Failures by cause"));
}

TEST_F(Release, ABaselineShowsChangedVerdictsChecksParametersAndTiming) {
  daqloop(0, {"regress", "suite", "--out", "old"});
  daqloop(0, {"regress", "suite", "--baseline", "old", "--jobs", "1"});
  EXPECT_TRUE(result()["changes"].is_array());
  EXPECT_THAT(changes(), IsEmpty());
  daqloop(0, {"regress", "suite", "--baseline", "old/result.json", "--shard", "1/3"});
  EXPECT_THAT(changes(), IsEmpty());

  std::filesystem::rename(folder_ / "suite/a.toml", folder_ / "suite/d.toml");
  write("suite/b.toml", std::string(kQuick) + "check.require_overflow = true\n");
  daqloop(1, {"regress", "suite", "--baseline", "old"});
  EXPECT_THAT(changes(),
              UnorderedElementsAre("a|verdict||passed|absent", "b|verdict||passed|failed",
                                   "b|check|faults_happened|absent|failed",
                                   "b|parameter|check.require_overflow|false|true",
                                   "d|verdict||absent|passed"));
  // The baseline may be the result that the run replaces.
  daqloop(0, {"regress", "suite/c.toml", "--baseline", "daqloop-out", "--set",
              "camera.frame_blanking_cycles=900"});
  EXPECT_THAT(changes(), Contains(testing::StartsWith("c|timing|payload_gbps|")));
}

TEST_F(Release, ABaselineShowsLatencyUnlessItIsTooOldToHaveIt) {
  daqloop(0, {"regress", "suite/a.toml", "--out", "old"});
  Command stalled = {"regress",    "suite/a.toml", "--set", "link.stall_percent=80",
                     "--baseline", "old"};
  daqloop(0, stalled);
  json old = json::parse(read("old/result.json"));
  for (const std::string metric : {"latency_median_us", "latency_max_us"}) {
    EXPECT_THAT(changes(), Contains(HasSubstr("a|timing|" + metric)));
    old["cases"][0]["metrics"].erase(metric);
  }
  write("old/result.json", old.dump());
  daqloop(0, stalled);
  EXPECT_THAT(changes(), Not(Contains(HasSubstr("latency"))));
}

// It fails every scenario, but its parts can be counted by eye.
class TinyBoard : public Release {
 protected:
  void write_board(std::string_view more_in_stage) const {
    const std::string ours =
        read_file(install_root() / "share/daqloop/rtl/optical/optical_board.sv");
    write("mine/tiny.sv", ours.substr(0, ours.find("\n);\n")) + R"();
  logic [7:0] memory [FifoDepth];
  always_ff @(posedge net_clk_i) begin
    memory[s_axil_awaddr_i[$clog2(FifoDepth)-1:0]] <= s_axil_wdata_i[7:0];
    eth_tx_tkeep_o <= memory[s_axil_araddr_i[$clog2(FifoDepth)-1:0]];
  end
  assign s_axil_rdata_o = stim_data_i[15:0] * stim_data_i[31:16];
  for (genvar i = 0; i < PendingEnds; i++) begin : gen_stages
    stage each (.clk_i(net_clk_i), .in_i(eth_rx_tdata_i[i+:6]), .out_o(eth_tx_tdata_o[i]));
  end
  assign eth_tx_tdata_o[63:PendingEnds] = '0;
  assign {stim_drop_o, eth_tx_tvalid_o, eth_tx_tlast_o, s_axil_bresp_o, s_axil_rresp_o} = '0;
  assign {s_axil_awready_o, s_axil_wready_o, s_axil_arready_o, s_axil_bvalid_o} = '0;
  assign s_axil_rvalid_o = 1'b0;
endmodule

module stage (input logic clk_i, input logic [5:0] in_i, output logic out_o);
  logic all_q;
  always_ff @(posedge clk_i) {out_o, all_q} <= {all_q, &in_i};  // A LUT and two flip-flops.
)" + std::string(more_in_stage) +
                              "\nendmodule\n");
  }

  std::string regress(Command arguments) const {
    arguments.insert(arguments.begin(), {"regress", "suite", "--rtl", "mine"});
    return daqloop(1, arguments);
  }
  [[nodiscard]] std::vector<std::string> resource_changes() const {
    std::vector<std::string> lines = changes();
    std::erase_if(lines, [](const std::string& line) { return !line.starts_with("a|resources"); });
    return lines;
  }
};

TEST_F(TinyBoard, ResourcesAreCountedAndComparedWhereYosysReadsTheRtl) {
  write_board("");
  regress({"--out", "uncounted"});
  EXPECT_THAT(regress({"--resources", "--baseline", "uncounted"}),
              AllOf(HasSubstr("16 luts, 32 flip_flops"), HasSubstr("3 that had no counts")));
  const json boards = result()["resources"]["boards"];
  ASSERT_EQ(boards.size(), 1);
  EXPECT_EQ(boards[0]["cases"], json({"a", "b", "c"}));
  EXPECT_EQ(boards[0]["counts"], json({{"luts", 16},
                                       {"flip_flops", 32},
                                       {"latches", 0},
                                       {"rams", 1},
                                       {"ram_bits", 512 * 8},
                                       {"multipliers", 1}}));
  EXPECT_THAT(read("daqloop-out/report.html"), HasSubstr("FPGA resources"));
  json old = result();
  write("old.json", old.dump());

  regress(
      {"--baseline", "old.json", "--set", "board.fifo_depth=64", "--set", "board.pending_ends=3"});
  EXPECT_THAT(resource_changes(),
              UnorderedElementsAre("a|resources|optical_board luts|16|3",
                                   "a|resources|optical_board flip_flops|32|6",
                                   "a|resources|optical_board ram_bits|4096|512"));

  old["resources"]["yosys"] = "Yosys 0.9";
  write("older.json", old.dump());
  regress({"--baseline", "older.json"});
  EXPECT_THAT(resource_changes(), ElementsAre(HasSubstr("not compared: tool|Yosys 0.9")));

  write_board("class thing; endclass");
  EXPECT_THAT(regress({"--baseline", "old.json"}),
              AllOf(HasSubstr("are not counted"), HasSubstr("mine/tiny.sv:")));
  EXPECT_TRUE(result()["resources"]["boards"][0]["counts"].is_null());
  EXPECT_THAT(resource_changes(), ElementsAre("a|resources|optical_board|counted|not counted"));
}

TEST_F(Release, CountingResourcesNeedsYosysAndRtl) {
  EXPECT_THAT(daqloop(3, {"regress", "suite", "--resources"}, {"PATH=" + folder_.string()}),
              HasSubstr("install the package yosys"));
  EXPECT_THAT(daqloop(2, {"regress", "suite", "--resources", "--set", "board.kind=model"}),
              HasSubstr("no scenario runs the RTL"));
}

TEST_F(Release, APhysicsMetricIsListedOnlyBeyondItsStatisticalError) {
  daqloop(0, {"regress", "small.toml", "--out", "old"});
  const json old = json::parse(read("old/result.json"));
  const double error = old["cases"][0]["standard_errors"]["rate_bias_percent"];
  const double bias = old["cases"][0]["metrics"]["rate_bias_percent"];
  for (const bool states_errors : {true, false}) {
    for (const double errors : {5.5, 5.8}) {  // Four errors of a difference are 5.66 of one side.
      json moved = old;
      moved["cases"][0]["metrics"]["rate_bias_percent"] = bias + errors * error;
      moved["cases"][0]["parameters"]["run.frames"] = 3;  // Stored as 3.0.
      if (!states_errors) {  // As the first results of this format version were.
        moved["cases"][0].erase("standard_errors");
        for (const char* key : {"shard", "rtl_files", "changes"}) moved.erase(key);
      }
      write("moved.json", moved.dump());
      daqloop(0, {"regress", "small.toml", "--baseline", "moved.json"});
      EXPECT_EQ(changes().size(), errors > 5.66 ? 1 : 0);
    }
  }
}

TEST_F(Release, ABadBaselineIsRefusedAndLeavesNoOldPass) {
  daqloop(0, {"regress", "suite"});
  for (const std::string text :
       {"", "{\"format_version\": 1", "[]", "{\"format_version\": 1}", "{\"format_version\": 2}"}) {
    write("bad/result.json", text);
    EXPECT_THAT(daqloop(2, {"regress", "suite", "--baseline", "bad"}),
                HasSubstr("bad/result.json: "));
    EXPECT_FALSE(exists(folder_ / "daqloop-out/result.json"));
  }
}

TEST_F(Release, TheResultTiesTheUsersFilesToACommit) {
  seed_fault("optical/optical_capture.sv", "// Follows", "// It follows");
  const auto own_file = [&] {
    daqloop(0, {"regress", "suite/a.toml", "--rtl", "mine"});
    const json document = result();
    std::vector<json> own;
    for (const json& file : document["rtl_files"]) {
      EXPECT_NE(file["path"], "optical/optical_capture.sv");
      if (file["shipped"] == false) own.push_back(file);
    }
    EXPECT_GT(document["rtl_files"].size(), 10);
    EXPECT_EQ(own.size(), 1);
    return own.at(0);
  };
  const std::string git =
      "git -C mine -c user.name=test -c user.email=test@example.org -c commit.gpgsign=false ";
  shell(git + "init -q && " + git + "commit -q --allow-empty -m empty");
  EXPECT_EQ(own_file()["modified"], true);
  shell(git + "add . && " + git + "commit -q -m capture");
  const json file = own_file();
  EXPECT_EQ(file["modified"], false);
  EXPECT_EQ(file["commit"], shell(git + "rev-parse HEAD"));
  EXPECT_EQ(file["sha256"], shell("sha256sum mine/optical_capture.sv"));
}

}  // namespace
}  // namespace daqloop::test
