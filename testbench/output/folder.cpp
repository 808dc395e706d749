#include "daqloop/testbench/output/folder.hpp"

#include <unistd.h>

#include "daqloop/core/files.hpp"
#include "daqloop/formats/hdf5.hpp"
#include "daqloop/testbench/output/render.hpp"

namespace daqloop::testbench {

namespace fs = std::filesystem;

void prepare_output(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (!error && access(folder.c_str(), W_OK) != 0) error = {errno, std::generic_category()};
  if (error) throw InputError("--out {}: cannot write there: {}", folder.string(), error.message());
}

void set_aside(const fs::path& file) {
  std::error_code absent;  // Or unwritable, which prepare_output() reports.
  fs::rename(file, file.string() + ".previous", absent);
}

void set_aside_verdict(const fs::path& folder) {
  for (const char* name : {"result.json", "junit.xml", "report.html", "checks.csv"})
    set_aside(folder / name);
}

void write_output(const fs::path& folder, const Outcome& outcome) {
  std::vector<Array> arrays;
  for (const Result& result : outcome.results) {
    for (const Array& array : result.findings.arrays) {
      arrays.push_back(array);
      if (outcome.by_case) arrays.back().path = "/" + result.name + array.path;
    }
    const fs::path case_folder = outcome.by_case ? folder / "cases" / result.name : folder;
    for (const auto& [stem, table] : result.findings.tables) {
      fs::create_directories(case_folder);
      write_file(case_folder / (stem + ".csv"), report::to_csv(table));
    }
    for (const auto& [name, text] : result.findings.text_files) {
      fs::create_directories(case_folder);
      write_file(case_folder / name, text);
    }
  }
  if (!outcome.streamed) formats::write_hdf5(folder / "data.h5", arrays);
  write_file(folder / "checks.csv", report::to_csv(check_table(outcome)));
  write_file(folder / "junit.xml", to_junit_xml(outcome));
  write_file(folder / "report.html", to_html(outcome));
  write_file(folder / "result.json", to_json(outcome));
}

std::string CaseNames::unique(const std::string& wanted) {
  const bool is_special = wanted.find_first_not_of('.') == std::string::npos;
  const std::string base = is_special ? "case" : wanted;
  std::string name = base;
  for (int copy = 2; !taken_.insert(name).second; ++copy) name = fmt::format("{}-{}", base, copy);
  return name;
}

}  // namespace daqloop::testbench
