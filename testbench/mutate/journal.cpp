#include "daqloop/testbench/mutate/journal.hpp"

#include <nlohmann/json.hpp>

#include "daqloop/core/error.hpp"
#include "daqloop/core/files.hpp"
#include "daqloop/testbench/output/folder.hpp"

namespace daqloop::testbench::mutation {

using Json = nlohmann::json;

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Record, kind, check, detail, cycles, rtl_parameters, rtl_edits,
                                   differences)

constexpr std::string_view kFirstLine = R"({"format":"daqloop mutate","format_version":1})";

Journal::Journal(std::filesystem::path file) : file_(std::move(file)) {
  std::ifstream earlier(file_, std::ios::binary);
  std::string whole = fmt::format("{}\n", kFirstLine);
  std::string line;
  const bool is_ours = std::getline(earlier, line) && line == kFirstLine;
  if (!is_ours) set_aside(file_);
  while (is_ours && std::getline(earlier, line)) {
    try {
      bool has_fraction = false;  // Ours have none, and it would be cast unchecked.
      const Json entry = Json::parse(line, [&](int, Json::parse_event_t, const Json& value) {
        has_fraction = has_fraction || value.is_number_float();
        return true;
      });
      if (has_fraction) continue;
      records_.insert(entry.get<std::pair<std::string, Record>>());
      whole += line + '\n';
    } catch (const Json::exception&) {  // That run is made again.
    }
  }
  write_file(file_, whole);
  stream_.open(file_, std::ios::binary | std::ios::app);
}

const Record* Journal::find(const std::string& key) const {
  const auto found = records_.find(key);
  return found != records_.end() ? &found->second : nullptr;
}

void Journal::add(const std::string& key, const Record& record) {
  const std::string line =
      Json::array({key, record}).dump(-1, ' ', false, Json::error_handler_t::replace);
  if (!(stream_ << line << '\n' << std::flush))
    throw MachineError("{}: cannot write: is the disk full?", file_.string());
}

}  // namespace daqloop::testbench::mutation
