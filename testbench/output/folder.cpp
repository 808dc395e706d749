#include "daqloop/testbench/output/folder.hpp"

#include <unistd.h>

#include <iomanip>
#include <list>
#include <sstream>

#include "daqloop/core/files.hpp"
#include "daqloop/formats/hdf5.hpp"
#include "daqloop/testbench/comparison.hpp"
#include "daqloop/testbench/output/ledger.hpp"
#include "daqloop/testbench/output/render.hpp"

namespace daqloop::testbench {

namespace fs = std::filesystem;

namespace {

// A hash of the content of each side file, by its path within the folder. Users keep files of their
// own there too, so a name alone does not make one ours.
using SideFiles = std::map<std::string, std::size_t>;
constexpr const char* kSideFileList = ".side-files";
constexpr std::array kVerdictFiles{"result.json", "junit.xml", "report.html", "checks.csv"};

SideFiles listed_side_files(const fs::path& folder) {
  SideFiles files;
  std::ifstream list(folder / kSideFileList);
  std::size_t hash = 0;
  for (std::string name; list >> hash >> std::quoted(name);) files[name] = hash;
  return files;
}

void list_side_files(const fs::path& folder, const SideFiles& files) {
  std::ostringstream list;
  for (const auto& [name, hash] : files) list << hash << ' ' << std::quoted(name) << '\n';
  if (!files.empty()) write_file(folder / kSideFileList, list.str());
}

void refuse_to_replace(const fs::path& file, const std::vector<fs::path>& inputs) {
  for (const fs::path& taken : {file, aside_name(file)}) {
    if (is_among(taken, inputs))
      throw InputError("{}: is an input, and the results would replace it: choose another --out",
                       taken.string());
  }
}

// As an earlier write_output() left it.
bool is_unchanged(const fs::path& file, std::size_t hash) {
  std::error_code absent;
  if (!fs::is_regular_file(file, absent)) return false;
  std::ostringstream content;
  content << std::ifstream(file, std::ios::binary).rdbuf();
  return std::hash<std::string>()(content.str()) == hash;
}

bool is_unfinished(const Outcome& outcome) {
  return std::ranges::any_of(outcome.results, [](const Result& result) {
    return std::ranges::any_of(result.findings.checks, [&](const Check& check) {
      // A board that stopped at a fault has given its whole result.
      const bool is_own_case = check.name == unfinished_check("").name;
      return !check.passed() &&
             (is_own_case ? result.rtl_hash.empty()
                          : check.name == "study_completed" || check.name == "mutants_tried");
    });
  });
}

bool holds_a_boards_data(const fs::path& file) {
  return file.filename().string().starts_with("data.h5") &&
         writer_of(file).value_or(Writer()).command == "receive";
}

void keep_and_say(const fs::path& file) {
  if (const fs::path kept = keep(file); !kept.empty())
    fmt::print(stderr, "{} was in the way, and is now {}\n", file.string(),
               kept.filename().string());
}

}  // namespace

bool is_among(const fs::path& file, const std::vector<fs::path>& inputs) {
  std::error_code absent;
  return std::ranges::any_of(
      inputs, [&](const fs::path& input) { return fs::equivalent(input, file, absent); });
}

void prepare_output(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (!error && access(folder.c_str(), W_OK) != 0) error = {errno, std::generic_category()};
  if (error) throw InputError("--out {}: cannot write there: {}", folder.string(), error.message());
}

fs::path aside_name(const fs::path& file) {
  return file.string() +
         (writer_of(file).value_or(Writer()).has_ended ? ".previous" : ".unfinished");
}

fs::path aside_name(const fs::path& file, const std::vector<fs::path>& inputs) {
  fs::path name = aside_name(file);
  while (is_among(name, inputs)) name += ".previous";
  return name;
}

void set_aside(const fs::path& file, const std::vector<fs::path>& inputs) {
  const fs::path name = aside_name(file, inputs);
  if (writer_of(file) &&
      (!writer_of(name) || (holds_a_boards_data(name) && !holds_a_boards_data(file))))
    keep_and_say(name);
  std::error_code absent;  // Or unwritable, which prepare_output() reports.
  fs::rename(file, name, absent);
}

void make_way(const fs::path& file, std::string_view command, const std::vector<fs::path>& inputs) {
  const bool is_replaceable =
      writer_of(file) && (command == "receive" || !holds_a_boards_data(file));
  is_replaceable ? set_aside(file, inputs) : keep_and_say(file);
}

fs::path keep(const fs::path& file) {
  const auto is_taken = [](const fs::path& name) {
    std::error_code absent;
    return fs::exists(fs::symlink_status(name, absent));
  };
  if (!is_taken(file)) return {};
  fs::path kept = file.string() + ".kept";
  for (int copy = 2; is_taken(kept); ++copy) kept = fmt::format("{}.kept-{}", file.string(), copy);
  std::error_code error;
  fs::rename(file, kept, error);
  if (error && is_taken(file))
    throw MachineError("{}: cannot move it aside: {}", file.string(), error.message());
  return error ? fs::path() : kept;  // Another rank may have been first.
}

void set_aside_verdict(const fs::path& folder, const std::vector<fs::path>& inputs) {
  for (const char* name : kVerdictFiles) {
    refuse_to_replace(folder / name, inputs);
    make_way(folder / name);
  }
}

void set_aside_side_files(const fs::path& folder, const std::vector<fs::path>& inputs) {
  for (const auto& [name, hash] : listed_side_files(folder)) {
    const fs::path file = folder / name;
    if (!is_among(file, inputs) && !is_among(aside_name(file), inputs) && is_unchanged(file, hash))
      set_aside(file);
  }
}

void add_inputs(const Value& value, std::vector<fs::path>& inputs) {
  if (const auto* text = std::get_if<std::string>(&value)) inputs.emplace_back(*text);
  if (const auto* texts = std::get_if<Texts>(&value))
    inputs.insert(inputs.end(), texts->begin(), texts->end());
}

void write_output(const fs::path& folder, const Outcome& outcome) {
  // All are written before any takes its place, so that a full disk leaves no half of a result.
  std::list<PendingFile> files;
  std::vector<fs::path> pending;
  std::vector<fs::path> to_keep;
  std::vector<fs::path> earlier;
  const auto write = [&](const fs::path& name, std::string_view content) {
    refuse_to_replace(folder / name, outcome.inputs);
    fs::create_directories((folder / name).parent_path());
    files.emplace_back(folder / name).write(content);
    pending.push_back(files.back().temporary_path());
  };

  SideFiles side_files = listed_side_files(folder);
  std::vector<Array> arrays;
  for (const Result& result : outcome.results) {
    for (const Array& array : result.findings.arrays) {
      arrays.push_back(array);
      if (outcome.by_case) arrays.back().path = "/" + result.name + array.path;
    }
    const fs::path within = outcome.by_case ? fs::path("cases") / result.name : fs::path();
    const auto write_side_file = [&](const fs::path& name, const std::string& text) {
      write(name, text);
      if (!is_unchanged(folder / name, side_files[name])) to_keep.push_back(folder / name);
      side_files[name] = std::hash<std::string>()(text);
    };
    for (const auto& [stem, table] : result.findings.tables)
      write_side_file(within / (stem + ".csv"), report::to_csv(table));
    for (const auto& [name, text] : result.findings.text_files)
      write_side_file(within / name, text);
  }
  // A run sets aside the verdict that it finds, so one that is there now is its own.
  const bool has_written = exists(folder / "result.json");
  const auto write_main_file = [&](const char* name, std::string_view content) {
    write(name, content);
    if (!has_written) earlier.push_back(folder / name);
  };
  if (!outcome.streamed)
    write_main_file("data.h5", formats::hdf5_image(folder / "data.h5", arrays));
  write_main_file("checks.csv", report::to_csv(check_table(outcome)));
  write_main_file("junit.xml", to_junit_xml(outcome));
  write_main_file("report.html", to_html(outcome));
  write_main_file("result.json", to_json(outcome));

  for (const fs::path& file : to_keep) keep_and_say(file);
  for (const fs::path& file : earlier) make_way(file, outcome.command);
  list_side_files(folder, side_files);
  enter_in_ledger(folder, {outcome.command, !is_unfinished(outcome)}, outcome.began, pending);
  for (PendingFile& file : files) file.commit();
}

std::string CaseNames::unique(const std::string& wanted) {
  const bool is_special = wanted.find_first_not_of('.') == std::string::npos;
  const std::string base = is_special ? "case" : wanted;
  std::string name = base;
  for (int copy = 2; !taken_.insert(name).second; ++copy) name = fmt::format("{}-{}", base, copy);
  return name;
}

}  // namespace daqloop::testbench
