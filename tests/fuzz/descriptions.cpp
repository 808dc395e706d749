// The text in which users describe their firmware.
#include <cmath>

#include <algorithm>
#include "daqloop/sim/board/connections.hpp"
#include "daqloop/sim/board/definitions.hpp"
#include "daqloop/sim/board/instrument.hpp"
#include "daqloop/sim/board/listed_parameters.hpp"
#include "daqloop/sim/board/memory_files.hpp"
#include "daqloop/sim/board/vhdl.hpp"
#include "daqloop/testbench/foreign/fields.hpp"
#include "daqloop/testbench/mutate/operators.hpp"
#include "fuzz/target.hpp"

namespace daqloop::fuzz {
namespace {

namespace fs = std::filesystem;

void find_faults_to_seed(std::string_view text) {
  using namespace testbench::mutation;
  const Tokens tokens = hardware_tokens(text, macros_defined_in(text));
  for (const Site& site : sites_in(tokens, {})) {
    for (const Edit& edit : edits_of(site)) {
      require(edit.before.data() >= text.data() &&
                  edit.before.data() + edit.before.size() <= text.data() + text.size(),
              "a seeded fault lies inside the text");
    }
  }
}

void read_rtl(std::string_view input, const fs::path& folder) {
  const std::vector<std::string_view> parts = parts_of(input, 3);
  const std::string verilog(parts[1]);
  for (const sim::Definition& found : sim::definitions_in(verilog)) {
    require(found.begin < found.end && found.end <= verilog.size(),
            "a module lies inside its file");
    const std::string_view module = sim::definition_of(verilog, found.name);
    sim::port_directions(module);
    sim::parameters_in(module);
  }
  find_faults_to_seed(verilog);
  saved(folder / "a.sv", verilog);
  saved(folder / "a.svh", "`define WIDTH 8\n");
  saved(folder / "a.hex", "00\n");
  saved(folder / "b.vhd", parts[2]);
  const sim::UserRtl rtl = sim::read_user_rtl(saved(folder / "list.f", kept_inside(parts[0])), {});
  require(sim::VhdlDesign(rtl, {}).verilog().size() <= input.size(), "entities come from the text");
  sim::check_directions(rtl.files, {rtl.files, {"a"}});
  sim::listed_parameter_flags(rtl.parameters, {.top = "a"}, rtl.files, rtl.files);
  sim::find_memory_files(rtl.files, folder);
  std::vector<sim::SourceFile> covered = rtl.files;
  sim::instrument_for_coverage(covered);
  for (const sim::SourceFile& file : rtl.files) {
    const std::string& text = std::ranges::find(covered, file.name, &sim::SourceFile::name)->text;
    require(std::ranges::count(text, '\n') == std::ranges::count(file.text, '\n'),
            "counting keeps every line's number");
  }
}

Seeds rtl_seeds() {
  return {
      joined({"\n// Ours\n+incdir+.\n+define+FAST=1+SLOW\n-GDepth=8'h10\n-y . +libext+.sv\n"
              "\"a.sv\" /* and */ \\\nb.vhd\n",
              R"(`include "a.svh"
package p; localparam int K = 3; endpackage
module a #(parameter int Depth = 4) (input logic clk_i, input [7:0] d_i, output logic [7:0] q_o);
  logic [`WIDTH-1:0] count_q = 8'd0;  // A "comment".
  assign q_o = d_i > 2 ? {count_q[6:0], 1'b1} : ~d_i;
  always_ff @(posedge clk_i) begin
    if (d_i == 0 && !count_q[0]) count_q <= count_q + 1;
    case (d_i) 1: count_q <= '0; default: ; endcase
    for (int i = 0; i < Depth; i++) count_q[i] <= d_i[i] ^ 1;
  end
  function automatic logic f(input logic x); return x | 1; endfunction
  b #(.Width(8)) inner (.clk_i, .q_o());
`ifndef SYNTHESIS
  seen: cover property (@(posedge clk_i) d_i |-> ##1 q_o);
  initial $readmemh("a.hex", memory);
  held: assert property (@(posedge clk_i) d_i |=> q_o);
`endif
endmodule
)",
              "-- Theirs\nentity B is generic (Width : natural := 8);\n"
              "port (clk_i : in std_logic; q_o : out std_logic_vector(Width - 1 downto 0));\n"
              "end entity;\n"})};
}

void read_declaration(std::string_view input, const fs::path& folder) {
  using namespace testbench::foreign;
  const std::size_t choice = take_choice(input);
  Parameters parameters(
      {Parameter::path("one", Owner::rtl, ""), Parameter::paths("list", Owner::rtl, "")});
  const std::vector<std::string_view> parts = parts_of(input);
  parameters.set("one", std::string(input), folder);
  parameters.set("list", Texts(parts.begin(), parts.end()), folder);
  const Bytes record(8, 0xA5);
  const Container container{"one", record.size(), (choice & 8) != 0};
  const auto check = [&](const Term& term) {
    require(term.bits > 0 && term.low_bit + term.bits <= 8 * term.bytes, "bits lie in their bytes");
  };
  switch (choice % 8) {
    case 0: {
      const Field field = read_field(parameters, "one", container);
      for (const Term& term : field.terms) check(term);
      require(std::isfinite(field.value(record)), "a field has a value");
      break;
    }
    case 1:
      for (const Condition& condition : read_conditions(parameters, "list", container))
        require(condition.term.raw(record) <= condition.term.mask(), "a term fits its mask");
      break;
    case 2:
      for (const Term& term : read_counter(parameters, "one")) check(term);
      break;
    case 3: read_assignments(parameters, "list"); break;
    default: read_steps(parameters, "list", {{"host_ip", 1}});
  }
}

Seeds declaration_seeds() {
  return {'\0' + std::string("bytes 0-7, bits 59:38, scale 2/64, offset -1.38"),
          '\1' + joined({"byte 7, bits 7:6 = 1", "bytes 0-1 = 0xA5"}), '\2' + std::string("0x10"),
          '\3' + joined({"Depth = 3", "Width = 0x10"}),
          '\4' + joined({"write 0x08 host_ip", "expect 0x0C 1 mask 0x3", "until 0x0C 0",
                         "wait 20 us"})};
}

}  // namespace

std::vector<Target> description_targets() {
  return {{"rtl", rtl_seeds, read_rtl}, {"foreign_fields", declaration_seeds, read_declaration}};
}

}  // namespace daqloop::fuzz
