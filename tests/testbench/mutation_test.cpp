#include <gmock/gmock.h>

#include <algorithm>

#include "daqloop/core/files.hpp"
#include "daqloop/core/process.hpp"
#include "daqloop/testbench/mutate/journal.hpp"
#include "daqloop/testbench/mutate/schema.hpp"

namespace daqloop::testbench::mutation {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

std::vector<Mutant> mutants_of_file(std::string text) {
  return mutants_in(std::make_shared<Source>("rtl/m.sv", std::move(text)), {"FAST"},
                    {{"part", {{"in_i", "input"}, {"out_o", "output"}}}});
}

std::vector<Mutant> mutants_of(const std::string& body) {
  return mutants_of_file("module m;\n" + body + "\nendmodule\n");
}

/// The code of each mutant's site after the edit; with a `kind`, only for that operator.
std::vector<std::string> faults_in(const std::string& body, std::string_view kind = {}) {
  std::vector<std::string> faults;
  for (const Mutant& mutant : mutants_of(body)) {
    if (!kind.empty() && mutant.edit.kind != kind) continue;
    const std::string text = mutant.mutated_text();
    const std::size_t size = mutant.site.code.size() + text.size() - mutant.source->text.size();
    faults.push_back(text.substr(mutant.site.code.data() - mutant.source->text.data(), size));
  }
  return faults;
}

TEST(Mutants, TellAnOperatorFromAnAssignmentAndUnaryFromBinary) {
  EXPECT_THAT(faults_in("always @(*) q <= #1 a <= -b;"),
              UnorderedElementsAre("q <= #1 a < -b;", "q <= #1 a <= b;", ";"));
  EXPECT_THAT(faults_in("assign x = &a & $signed(b) >>> c, y = d-e;"),
              UnorderedElementsAre("|a & $signed(b) >>> c", "&a | $signed(b) >>> c",
                                   "&a & $unsigned(b) >>> c", "&a & $signed(b) >> c", "d+e"));
}

TEST(Mutants, DropEachTermAndStickEachCondition) {
  EXPECT_THAT(
      faults_in("assign x = a && f(b, c) && d || e ? g : h;", "term"),
      UnorderedElementsAre("f(b, c) && d || e ? g : h", "a && d || e ? g : h",
                           "a && f(b, c) || e ? g : h", "e ? g : h", "a && f(b, c) && d ? g : h"));
  EXPECT_THAT(faults_in("always_comb if (a) x = b ? c : d[0] ? e : f;", "condition"),
              UnorderedElementsAre("1'b0", "1'b1", "x = 1'b0 ? c : d[0] ? e : f;",
                                   "x = 1'b1 ? c : d[0] ? e : f;", "x = b ? c : 1'b0 ? e : f;",
                                   "x = b ? c : 1'b1 ? e : f;"));
}

TEST(Mutants, ChangeValuesAndSlicesButNotSizes) {
  EXPECT_THAT(faults_in("wire w = {4'(a), {3{b[2+:8]}}, 8'h fF, 1'bx, c[7:4]};"),
              UnorderedElementsAre("{4'(a), {3{b[3+:8]}}, 8'h fF, 1'bx, c[7:4]}",
                                   "{4'(a), {3{b[2+:8]}}, 8'h fE, 1'bx, c[7:4]}",
                                   "{4'(a), {3{b[2+:8]}}, 8'h fF, 1'bx, c[6:3]}"));
  EXPECT_THAT(faults_in("logic [7:0] a; reg signed [W-1:0] b; localparam int N = 9;"),
              ElementsAre("6:0", "W-1-1:0", "8"));
}

TEST(Mutants, TakeTheResetFromEachRegisterInTurn) {
  EXPECT_THAT(faults_in("always_ff @(posedge c) {a, b[i], c} <= '0;", "deletion"),
              UnorderedElementsAre(";", "{b[i], c} <= '0;", "{a, c} <= '0;", "{a, b[i]} <= '0;"));
}

TEST(Mutants, AreFoundInFunctionsCasesGeneratedBlocksAndInputs) {
  EXPECT_THAT(faults_in(R"(
    function automatic int f(int a); int b; word_t [1:0] c; return a + b; endfunction : f
    for (genvar i = 0; i < N; i++) begin : each
      (* keep = 1 + 1 *) part #(.N(1 + 1)) p (.in_i(c + d), .out_o(o[i + i]));
      always @* unique case (s) A, p::B: x = e + f; default x = g + h; endcase
    end)",
                        "arithmetic"),
              ElementsAre("a - b", "c - d", "x = e - f;", "x = g - h;"));
}

TEST(Mutants, SpareWhatIsNotHardware) {
  EXPECT_THAT(faults_in(R"(
    `define SUM(a) \
      assign x = a + 1;
    // assign x = a + 1;
    `ifndef SYNTHESIS
      assign x = a + 1;
    `else
      assign x = a + 2;
    `endif
    `ifndef FAST assign x = a + 1; `endif
    // synthesis translate_off
    assign x = a + 1;
    // synthesis translate_on
    if (N < 2) $error("a + 1");
    named: assert property (@(posedge c) a + 1 |-> b) else errors = errors + 1;
    always @(posedge c) if (a + 1) begin ok: assert (b == 1); $display("%d", b + 1); end)"),
              IsEmpty());
  EXPECT_THAT(faults_in("`ifdef SLOW assign x = !a; `elsif FAST assign x = !b; `endif"),
              ElementsAre("b"));
}

TEST(Mutants, ComeFromAnyStartOfAFileWithoutACrash) {
  const std::string text = read_file(install_root() / "share/daqloop/rtl/stream/axil_slave.sv");
  std::size_t count = 0;
  for (std::size_t size = 0; size < text.size(); size += 13) {
    for (const Mutant& mutant : mutants_of_file(text.substr(0, size))) {
      ASSERT_NE(mutant.mutated_text(), mutant.source->text);
      ++count;
    }
  }
  EXPECT_GT(count, 1000U);
}

TEST(Mutants, KeepTheirNamesUnlessTheirStatementChanges) {
  const std::string id = mutants_of("assign x = a + b;")[0].id;
  EXPECT_EQ(mutants_of("assign y = !c;\n\nassign x=a /* and */ +b;")[1].id, id);
  EXPECT_NE(mutants_of("assign z = a + b;")[0].id, id);
  const std::vector<Mutant> twins = mutants_of("always @* if (c) x = a; else x = a;");
  EXPECT_NE(twins[2].id, twins[3].id);
}

TEST(Mutants, GiveDiffsThatGitApplies) {
  const TemporaryFolder folder;
  const std::string text = "module m; always @* x = a\r\n  && b;\r\n\r\nassign y = !c; endmodule";
  const std::vector<Mutant> mutants = mutants_of_file(text);
  ASSERT_EQ(mutants.size(), 5U);
  for (const Mutant& mutant : mutants) {
    write_file(folder.path() / "my m.sv", text);
    write_file(folder.path() / "diff", mutant.diff("my m.sv", 3));
    const CommandResult applied = run_command({"git", "apply", "-p0", "diff"}, folder.path());
    ASSERT_EQ(applied.status, 0) << applied.output;
    EXPECT_EQ(read_file(folder.path() / "my m.sv"), mutant.mutated_text());
  }
}

std::vector<Mutant> twenty_mutants() {
  std::string body;
  for (int i = 0; i < 20; ++i) body += "assign x" + std::to_string(i) + " = !a;\n";
  return mutants_of(body);
}

TEST(MutantSample, IsUniformAndHoldsEverySmallerOne) {
  const std::vector<Mutant> all = twenty_mutants();
  std::map<std::string, int> draws;
  for (std::uint64_t seed = 0; seed < 2000; ++seed) {
    const std::vector<Mutant> sample = draw_sample(all, 5, seed);
    ASSERT_EQ(draw_sample(all, 6, seed)[4].id, sample[4].id);
    for (const Mutant& mutant : sample) ++draws[mutant.id];
  }
  ASSERT_EQ(draws.size(), 20U);
  for (const auto& [id, count] : draws) EXPECT_NEAR(count, 500, 5 * 19.4) << id;  // Binomial.
}

TEST(MutantSchema, LosesOnlyTheMutantsThatDoNotCompile) {
  const std::vector<Mutant> all = twenty_mutants();
  Mutants kept;
  for (const Mutant& mutant : all) kept.push_back(&mutant);
  Mutants expected = kept;
  for (const std::size_t faulty : {0, 7, 12, 19}) std::erase(expected, &all[faulty]);
  keep_compiling(kept, [&](const Mutants& some) -> std::optional<std::string> {
    const auto has = [&](std::size_t at) { return std::ranges::count(some, &all[at]) > 0; };
    if (has(7)) return "%Error: rtl/m.sv:9:1: on the line of the eighth";
    if (has(0) || has(12) || has(19)) return "%Error: somewhere";
    return std::nullopt;
  });
  EXPECT_EQ(kept, expected);
}

TEST(MutationJournal, KeepsWholeRecordsOfItsOwnVersion) {
  const TemporaryFolder folder;
  const std::filesystem::path file = folder.path() / "journal";
  {
    Journal journal(file);
    journal.add("first", {.kind = Record::Kind::failed, .detail = "a\n\"b", .differences = {0, 7}});
    journal.add("torn", {});
  }
  std::filesystem::resize_file(file, file_size(file) - 5);
  Journal(file).add("later", {.cycles = 3});
  const Journal journal(file);
  ASSERT_TRUE(journal.find("first") != nullptr && journal.find("later") != nullptr);
  EXPECT_EQ(journal.find("first")->detail, "a\n\"b");
  EXPECT_THAT(journal.find("first")->differences, ElementsAre(0, 7));
  EXPECT_EQ(journal.find("torn"), nullptr);

  std::string text = read_file(file);
  write_file(file, text.replace(text.find(":1}"), 3, ":2}"));
  EXPECT_EQ(Journal(file).find("first"), nullptr);
  EXPECT_EQ(read_file(folder.path() / "journal.previous"), text);
}

}  // namespace
}  // namespace daqloop::testbench::mutation
