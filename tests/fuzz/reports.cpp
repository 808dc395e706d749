// What earlier runs stored, and what GHDL and Verilator report.
#include <algorithm>

#include "daqloop/core/files.hpp"
#include "daqloop/sim/board/definitions.hpp"
#include "daqloop/sim/board/ghdl.hpp"
#include "daqloop/sim/board/netlist_repair.hpp"
#include "daqloop/testbench/coverage/render.hpp"
#include "daqloop/testbench/mutate/journal.hpp"
#include "daqloop/testbench/release/baseline.hpp"
#include "daqloop/testbench/sweep/record.hpp"
#include "fuzz/target.hpp"

namespace daqloop::fuzz {
namespace {

namespace fs = std::filesystem;
using namespace testbench;

constexpr const char* kResult = R"({"format_version": 1, "shard": null,
"cases": [{"name": "a", "skipped": null, "passed": true, "rtl_hash": "12", "metrics": {"x": 1.5,
"board_cycles": null}, "standard_errors": {"x": 0.1}, "parameters": {"run.seed": 1, "m": [[1, 2]]}}],
"checks": [{"case": "a", "name": "exact", "passed": true}, {"case": null}],
"resources": {"yosys": "0.23", "flow": 1,
"boards": [{"top": "t", "cases": ["a"], "counts": {"luts": 9, "rams": 1}}]}})";

void read_result(const fs::path& file) {
  static const Baseline usual = parse_baseline(kResult, "the seed");
  const Baseline stored = read_baseline(file);
  require(changes_between(stored, stored).rows.empty(), "a result is no change from itself");
  changes_between(stored, usual);
}

void read_study_case(std::string_view input, const fs::path& file) {
  std::string once;
  try {
    once = to_json(sweep::record_from(input));
  } catch (const std::logic_error& error) {  // The store reports these as damage.
    throw InputError("{}: {}", file.string(), error.what());
  }
  require(to_json(sweep::record_from(once)) == once, "a study's case is stored without loss");
}

void read_journal(const fs::path& file) {
  mutation::Journal(file).add("added", {.cycles = 7});
  require(mutation::Journal(file).find("added") != nullptr, "a torn line costs no later record");
}

void read_stored(std::string_view input, const fs::path& folder) {
  const std::size_t choice = take_choice(input) % 3;
  const fs::path file = saved(folder / "stored", input);
  if (choice == 0) read_result(file);
  if (choice == 1) read_study_case(input, file);
  if (choice == 2) read_journal(file);
}

Seeds stored_seeds() {
  sweep::Record record{{"mle"}, {.metrics = {{"x", 2}, {"y", NAN}}, .notes = {"Noted."}}, "12"};
  record.findings.checks.push_back({"exact", CheckKind::exact, 5});
  record.findings.estimates[{"mle", "lifetime_ns"}].errors.add(0.5);
  const TemporaryFolder folder;
  const fs::path journal = folder.path() / "journal";
  mutation::Journal(journal).add("key", {.rtl_parameters = {{"Depth", 4}}, .differences = {0, 3}});
  return {'\0' + std::string(kResult), '\1' + to_json(record), '\2' + read_file(journal)};
}

void read_coverage(std::string_view input, const fs::path& folder) {
  const std::vector<std::string_view> parts = parts_of(input, 3);
  const fs::path source = saved(folder / "a.sv", kept_inside(parts[0]));
  Result result;
  result.board = {.top = "a", .folders = {folder}};
  result.coverage = {std::string(parts[1])};
  CoverageCounts counts;
  excusing("", source, [&] { counts.add(result); });  // It names the file that the counts name.
  const Score plain = score_of(counts, {});
  std::vector<WaiverUse> waivers;
  if (!parts[2].empty()) {
    for (Waiver& waiver : read_waivers(saved(folder / "waivers.toml", parts[2])))
      waivers.push_back({std::move(waiver)});
  }
  const Score waived = score_of(counts, waivers);
  for (const PointKind kind : kPointKinds) {
    const PointCount before = plain.all.of(kind), after = waived.all.of(kind);
    require(after.covered == before.covered && after.open + after.waived == before.open,
            "a waiver neither covers nor loses a point");
  }
  section_of(waived, {});
  to_json(waived, {});
  to_lcov(waived);
}

Seeds coverage_seeds() {
  const auto point = [](char kind, const char* page, int line, const char* name, int count) {
    return fmt::format(
        "{0} '\1f\2rtl0/a.sv\1l\2{1}\1n\2{1}\1page\2{2}\1o\2{3}\1S\2{1}-5\1h\2TOP.a.x' {4}\n", kind,
        line, page, name, count);
  };
  return {joined({R"(module a (input logic clk_i, input logic [1:0] d_i, output logic q_o);
  initial q_o = f(0);
  always_ff @(posedge clk_i) begin
    if (d_i[0]) q_o <= 1;
    else begin $error("No"); end
  end
  function automatic logic f(input logic x); return x; endfunction
  for (genvar i = 0; i < 2; i++) begin : g logic w; always_comb w = d_i[i]; end
`ifdef FAST
  always_latch case (d_i) 1: assert (0); default: ; endcase
`endif
  seen: cover property (@(posedge clk_i) d_i[0] |-> q_o);
endmodule
)",
                  point('C', "v_user", 1, "daqloop_instance_of_a", 0) +
                      point('P', "v_line", 2, "block", 1) + point('C', "v_line", 3, "block", 9) +
                      point('C', "v_branch", 4, "if", 0) + point('C', "v_branch", 4, "else", 0) +
                      point('C', "v_user", 12, "seen", 2) + "T TOP.a.d_i 31\nT TOP.a.g[0].w 0\n",
                  R"(format_version = 1
toggle = [{ file = "a.sv", name = "d_i", reason = "Tied." }]
mutant = [{ id = "a1", reason = "Equal." }]
[[line]]
file = "a.sv"
after = "initial q_o = f(0);"
source = "if (d_i[0]) q_o <= 1;"
reason = "Never."
)"})};
}

void read_netlist(std::string_view input, const fs::path& folder) {
  const std::vector<std::string_view> parts = parts_of(input, 4);
  const auto netlist = [&](const std::string& format) {
    return std::string(parts[format == "verilog" ? 0 : format == "vhdl" ? 1 : 2]);
  };
  const sim::SourceFile source{
      .origin = folder / "a.vhd", .name = "a.vhd", .text = std::string(parts[3])};
  excusing("", source.origin, [&] {  // It names the place that the netlist names.
    const std::string verilog =
        sim::with_suffix(sim::repaired_netlist(netlist, {source}), "_x", {});
    for (const sim::Definition& module : sim::definitions_in(verilog)) {
      for (const sim::NetlistPort& port : sim::netlist_ports(verilog, module.name))
        require(!port.name.empty(), "a port has a name");
    }
  });
}

Seeds netlist_seeds() {
  return {joined({R"(module Inner
  (input  clk);
endmodule
module A
  (input  [7:0] d, output [3:0] q);
  Inner one (
  /* a.vhd:1:6  */
  assign n5_o = d[3:0];  // trunc
  assign n6_o = 1'b0; // posedge
  assign n7_o = d % "0101"; // smod
  assign n8_o = $signed(d) >> n5_o;
  n9_o <= std_logic_vector(abs $signed(d));
  n10_o <= d when d < q else q;
    case (d)
      1'b1: n11_o <= d;
    endcase
  /* a.vhd:2:2  */
      $fatal(1, "assertion failure n12");
  /* a.vhd:9000000000000000000:1  */
      $fatal(1, "assertion failure n14");
endmodule
)",
                  "with d select n11_o <=\n  wrap_d when others;\nwith d select n13_o <=\n"
                  "  (63 downto 0 => 'X') when others;\n",
                  "%5:$o{n7w4} := $strunc{i8} (",
                  "q <= resize(d, 4);\n\tassert ok report \"Bad\" severity error;\n"})};
}

}  // namespace

std::vector<Target> report_targets() {
  return {{"stored_results", stored_seeds, read_stored},
          {"coverage", coverage_seeds, read_coverage},
          {"netlists", netlist_seeds, read_netlist}};
}

}  // namespace daqloop::fuzz
