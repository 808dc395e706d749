// The covered boards are ours, each with a module whose counts can be worked out by hand.
#include <sstream>

#include "cli/program.hpp"

namespace daqloop::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::UnorderedElementsAre;

// After the reset, count_q goes from 0 to 5 and stays. The comments give line numbers.
constexpr std::string_view kSpecimen = R"(module specimen #(parameter int Columns = 0) (
  input logic clk_i, rst_i, input logic [12:0] columns_i
);
  logic [3:0] count_q;  // 4
  logic       flag_q;
  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      count_q <= '0;
    end else if (count_q > 4'd5) begin  // 9: only a random first value gets here.
      count_q <= 4'd1;
    end else if (count_q != 4'd5) begin
      count_q <= count_q + 4'd1;  // 12
    end
    if (columns_i == 13'(Columns)) begin
      flag_q <= 1'b1;  // 15
    end else begin
      flag_q <= 1'b0;
    end
    if (!rst_i) assert (count_q <= 4'd5) else $error("too high");
  end
  for (genvar i = 0; i < 2; i++) if (Columns > 5000) begin : gen_wide
    always_ff @(posedge clk_i) flag_q <= 1'b0;  // 22
  end
  three: cover property (@(posedge clk_i) count_q == 4'd3);  // 24
  above: cover property (@(posedge clk_i) count_q > 4'd5);
  seven: cover property (@(posedge clk_i) columns_i == 13'd7 && Columns == 7);  // 26
  logic [3:0] next, late_q, other_q;
  always_ff @(posedge clk_i) begin
    next = count_q + 4'd1;
    if (next == 4'd1) late_q <= 4'd0;
    next = count_q + 4'd2;
    other_q <= count_q;
    if (next == 4'd5) begin
      late_q <= next;  // 34
    end
    next = half_pkg::half(twice(count_q));
    other_q <= next;
  end
endmodule
function automatic logic [3:0] twice(input logic [3:0] value);  // 40
  twice = value << 1;
endfunction
)";

// Each point that must stay open is named in a comment on its line. count_q is as above, and
// `early` stands for a random first value: it is high only in the first cycles of the reset.
constexpr std::string_view kTraps = R"(module traps (input logic clk_i, rst_i);
  logic [3:0] count_q, gated_q, sum, called_q, dead_q, filled[4], fixed[4];
  logic [3:0] noise_q = 4'b1010;
  wire early = noise_q[3];
  wire gated = clk_i & early;
  always_ff @(posedge clk_i) begin
    count_q <= rst_i ? 4'd0 : count_q + 4'(count_q != 4'd5);
    noise_q <= noise_q << 1;
  end
  always_ff @(posedge gated) gated_q <= gated_q + 4'd1;  // block
  always_comb begin
    sum = 0;
    for (int i = 0; i < int'(early); i++) sum += 4'd1;  // block
  end
  function automatic logic [3:0] inner(logic [3:0] value);  // block
    inner = value + 4'd3;
  endfunction
  function automatic logic [3:0] outer(logic [3:0] value);  // block
    outer = inner(value);
  endfunction
  always_ff @(posedge clk_i) if (early) called_q <= outer(called_q);  // if
  function automatic logic [3:0] square(int value);
    square = 4'(value * value);
  endfunction
  initial for (int i = 0; i < 4; i++) filled[i] = square(i);
  after_initial: cover property (@(posedge clk_i) early);  // after_initial
  always_comb begin
    for (int i = 0; i < 4; i++) fixed[i] = square(i);
  end
  always_ff @(posedge clk_i) if (!rst_i) begin
    if (early) dead_q <= 4'd1; else if (count_q == 4'd9) assert(0);  // elsif
    if (count_q == 4'd10) begin  // if
      dead_q <= 4'd2;
      assert (1'b0);
    end
    if (count_q == 4'd11) begin  // if
      dead_q <= 4'd5;
      $error("eleven");
    end
    if (count_q == 4'd12) begin
      $display("twelve");
      $fatal;
    end
    if (count_q == 4'd13) $error("thirteen");
    assert (count_q != 4'd14) else begin
      $display("fourteen");
      $stop;
    end
    if (count_q < 4'd6) dead_q <= 4'd3;
    else begin
      assert (0) else $error("too high");
    end
    case (count_q[3:2])
      2'd0, 2'd1: dead_q <= 4'd4;
      2'd2: assert (0);
      default: assert (0);
    endcase
  end
  same: cover property (@(posedge clk_i) count_q == 2 || count_q == 3 |-> count_q[0]);
  next: cover property (@(posedge clk_i) disable iff (rst_i)
                        $rose(count_q[1]) |=> count_q == 3);
  never: cover property (@(posedge clk_i) count_q == 9 |-> 1);  // never
  never_next: cover property (@(posedge clk_i) count_q == 9 |=> 1);  // never_next
  disabled: cover property (@(posedge clk_i) disable iff (rst_i) rst_i |=> 1);  // disabled
  `define COVER(name, what) name: cover property (@(posedge clk_i) what);
  `COVER(plain, count_q == 2)
  `COVER(hidden, count_q == 9 |-> 1)  // hidden
  property implied; @(posedge clk_i) count_q == 9 |-> 1; endproperty
  named: cover property (implied);  // named
endmodule
)";

constexpr std::string_view kWaivers = R"(format_version = 1
[[line]]
file = "specimen.sv"
source = "end else if (count_q>4'd5) begin"
reason = "It counts <to> five."
[[line]]
file = "mine/specimen.sv"
source = "always_ff @(posedge clk_i) flag_q <= 1'b0;"
reason = "No sensor is so wide."
[[functional]]
file = "specimen.sv"
name = "above"
reason = "It counts to five."
)";

class Coverage : public Program {
 protected:
  Coverage() {
    const std::string ports = "(.clk_i, .rst_i, .columns_i(columns_o));\n";
    seed_fault(
        "optical/optical_registers.sv", "endmodule",
        "specimen #(7) one" + ports + "specimen #(9) other" + ports + "old plain();\nendmodule");
    write("mine/old.v", "`begin_keywords \"1364-2001\"\nmodule old; endmodule\n`end_keywords\n");
    write("mine/specimen.sv", kSpecimen);
    write("mine/half_pkg.sv",
          "package half_pkg;\nfunction logic [3:0] half(logic [3:0] value);\nhalf = value >> "
          "1;\nendfunction\nendpackage\n");
    write("waivers.toml", kWaivers);
    for (const std::string columns : {"5", "7"}) {
      write("suite/" + columns + ".toml",
            "chain = 'optical'\nrun.frames = 5\nsource = {wave = 'noise', rows = 3, columns = " +
                columns + "}\n");
    }
  }

  std::string covered(int status, Command arguments) const {
    arguments.insert(arguments.end(), {"--rtl", "mine", "--coverage"});
    return daqloop(status, arguments);
  }
  /// The specimen's, as "line kind".
  [[nodiscard]] std::vector<std::string> open_points() const {
    std::vector<std::string> points;
    const json document = result();
    for (const json& point : document["coverage"]["open"]) {
      if (point["path"].get<std::string>().ends_with("/specimen.sv"))
        points.push_back(point["line"].dump() + ' ' + point["kind"].get<std::string>());
    }
    return points;
  }
  [[nodiscard]] std::string lcov_record() const {
    const std::string text = read("daqloop-out/coverage.info");
    const std::size_t start = text.find("mine/specimen.sv\n");
    return text.substr(start, text.find("end_of_record", start) - start);
  }
};

TEST_F(Coverage, MergesCasesAndInstancesAndShowsWhatIsOpen) {
  covered(0, {"run", "suite/5.toml"});
  EXPECT_THAT(open_points(), UnorderedElementsAre("9 line", "14 line", "22 line", "25 functional",
                                                  "26 functional"));
  EXPECT_THAT(lcov_record(),
              AllOf(HasSubstr("DA:12,10\n"), HasSubstr("DA:15,0\n"), HasSubstr("DA:34,2\n")));

  covered(0, {"regress", "suite", "--seeds", "2"});
  EXPECT_THAT(open_points(), UnorderedElementsAre("9 line", "22 line", "25 functional"));
  // Four cases, with two instances each.
  EXPECT_THAT(lcov_record(), AllOf(HasSubstr("DA:10,0\n"), HasSubstr("DA:12,40\n"),
                                   HasSubstr("FNDA:8,three@24\n"), Not(HasSubstr("DA:15,0\n"))));
  EXPECT_THAT(lcov_record(), testing::ContainsRegex("DA:41,[1-9]"));
  EXPECT_THAT(read("daqloop-out/coverage.info"), testing::ContainsRegex("half_pkg.sv\nDA:2,[1-9]"));
  // Bit 2 rises and never falls.
  EXPECT_THAT(read("daqloop-out/report.html"),
              AllOf(HasSubstr("count_q[3:2] of 4 bits does not toggle"),
                    HasSubstr("<mark class=\"failed\">      count_q &lt;= 4")));

  const CommandResult html = run_command(
      {"genhtml", "--branch-coverage", "-o", "html", "daqloop-out/coverage.info"}, folder_);
  EXPECT_EQ(html.status, 0);
  EXPECT_THAT(html.output, AllOf(HasSubstr("specimen.sv"), Not(HasSubstr("WARNING"))));

  daqloop(0, {"run", "suite/5.toml"});
  EXPECT_FALSE(exists(folder_ / "daqloop-out/coverage.info"));
}

TEST_F(Coverage, AMinimumFailsTheRunUntilThePointIsHitOrWaived) {
  const std::string output = covered(1, {"regress", "suite", "--min-coverage", "functional=67"});
  EXPECT_THAT(output, HasSubstr("FAIL  functional_coverage"));
  EXPECT_EQ(result()["passed"], false);
  EXPECT_NEAR(result()["coverage"]["users"]["functional"]["percent"], 200.0 / 3, 1e-9);
  EXPECT_THAT(failed_checks()["functional_coverage"], HasSubstr("specimen.sv:25: above"));
  EXPECT_THAT(read("daqloop-out/junit.xml"), HasSubstr("<failure"));
  EXPECT_THAT(read("daqloop-out/checks.csv"), HasSubstr("functional_coverage"));

  covered(0, {"regress", "suite", "--min-coverage", "functional=100", "--waivers", "waivers.toml",
              "--baseline", "daqloop-out"});
  EXPECT_THAT(open_points(), testing::IsEmpty());
  const json waivers = result()["coverage"]["waivers"];
  EXPECT_GT(waivers.size(), 3);  // The shipped ones for this board too.
  for (const json& waiver : waivers) EXPECT_EQ(waiver["status"], "used") << waiver;
  EXPECT_THAT(read("daqloop-out/report.html"), HasSubstr("It counts &lt;to&gt; five."));

  covered(1, {"run", "suite/5.toml", "--waivers", "waivers.toml", "--min-coverage", "line=100",
              "--min-coverage", "toggle=100"});
  EXPECT_THAT(failed_checks(),
              UnorderedElementsAre(testing::Key("line_coverage"), testing::Key("toggle_coverage")));
}

TEST_F(Coverage, NeitherPowerUpNorVacuityNorAnAssertionHidesAnOpenPoint) {
  std::filesystem::remove_all(folder_ / "mine");
  seed_fault("optical/optical_registers.sv", "endmodule",
             "traps traps(.clk_i, .rst_i);\nendmodule");
  write("mine/traps.sv", kTraps);
  covered(0, {"run", "suite/5.toml"});

  std::vector<std::string> expected;
  std::istringstream lines{std::string(kTraps)};
  int number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    if (const std::size_t comment = line.find("//"); comment != std::string::npos)
      expected.push_back(std::to_string(number) + line.substr(comment + 2));
  }
  std::vector<std::string> open;
  const json document = result();
  for (const json& point : document["coverage"]["open"]) {
    if (point["path"].get<std::string>().ends_with("/traps.sv"))
      open.push_back(point["line"].dump() + ' ' + point["name"].get<std::string>());
  }
  EXPECT_THAT(open, testing::UnorderedElementsAreArray(expected));
  EXPECT_THAT(read("daqloop-out/coverage.info"),
              AllOf(HasSubstr("FNDA:1,same@"), HasSubstr("FNDA:1,next@")));
  EXPECT_THAT(read("daqloop-out/report.html"), HasSubstr("named may hold vacuously"));
}

TEST_F(Coverage, AFailedCaseCoversNothing) {
  write("suite/7.toml", read("suite/7.toml") + "check.require_overflow = true\n");
  covered(1, {"regress", "suite"});
  EXPECT_THAT(open_points(), testing::Contains("26 functional"));
}

TEST_F(Coverage, AStaleWaiverIsReportedAndWaivesNothing) {
  write("stale.toml", R"(format_version = 1
line = [{file = "specimen.sv", source = "end else if (count_q > 4'd6) begin", reason = "a"},
        {file = "men.sv", source = "end else if (count_q > 4'd5) begin", reason = "b"}]
functional = [{file = "specimen.sv", name = "three", reason = "c"}]
)");
  EXPECT_THAT(covered(0, {"regress", "suite", "--waivers", "stale.toml"}),
              AllOf(HasSubstr("stale.toml: line 2: this waiver matches no point"),
                    HasSubstr("stale.toml: line 3: this waiver matches no file"),
                    HasSubstr("stale.toml: line 4: this waiver is not needed")));
  EXPECT_THAT(open_points(), testing::Contains("9 line"));
}

TEST_F(Coverage, BadOptionsAndWaiversAreRefused) {
  using Refusal = std::pair<Command, const char*>;
  for (auto [arguments, cause] :
       {Refusal{{"--min-coverage", "lines=5"}, "line, toggle or functional"},
        Refusal{{"--min-coverage", "line=101"}, "from 0 to 100"},
        Refusal{{"--min-coverage", "line="}, "from 0 to 100"},
        Refusal{{"--min-coverage", "line=nan"}, "from 0 to 100"},
        Refusal{{"--min-coverage", "line=1", "--min-coverage", "line=2"}, "already"},
        Refusal{{"--min-coverage", "line=1", "--shard", "1/2"}, "cannot judge the suite"},
        Refusal{{"--coverage", "--waveform", "0:10"}, "different builds"},
        Refusal{{"--coverage", "--set", "board.kind=model"}, "no scenario runs the RTL"},
        Refusal{{"--waivers", "absent.toml"}, "absent.toml"}}) {
    arguments.insert(arguments.begin(), {"regress", "suite"});
    EXPECT_THAT(daqloop(2, arguments), HasSubstr(cause));
  }
  const std::string start = "format_version = 1\n[[line]]\nfile = 'a.sv'\n";
  using Flaw = std::pair<std::string, const char*>;
  for (const auto& [text, cause] :
       {Flaw{"format_version = 2", "format_version = 1"}, Flaw{start + "source", "line 4"},
        Flaw{start + "source = 'x'", "line 2: the waiver needs its reason"},
        Flaw{start + "source = 'x'\nreason = ' '", "line 5: reason must be"},
        Flaw{start + "reason = 'x'", "needs its source"}, Flaw{start + "line = 7", "no key line"},
        Flaw{"format_version = 1\n[[branch]]", "branch: a waiver is a"}}) {
    write("bad.toml", text);
    EXPECT_THAT(daqloop(2, {"run", "suite/5.toml", "--waivers", "bad.toml"}),
                AllOf(HasSubstr("bad.toml: "), HasSubstr(cause)));
  }
}

using EarlyStop = Program;

TEST_F(EarlyStop, MustComeDuringTheStimulusAndAfterThePulses) {
  const std::string scenario =
      install_root() / "share/daqloop/scenarios/digitizer/digitizer-stop-in-trace.toml";
  EXPECT_THAT(daqloop(2, {"run", scenario, "--set", "board.stop_at_us=90"}),
              HasSubstr("after the end of the stimulus"));
  daqloop(
      1, {"run", scenario, "--set", "board.stop_at_us=5", "--set", "run.stall_limit_cycles=70000"});
  EXPECT_THAT(failed_checks()["completed"], HasSubstr("no progress"));
}

}  // namespace
}  // namespace daqloop::test
