#include "daqloop/sim/board/user_rtl.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "daqloop/core/error.hpp"
#include "daqloop/sim/board/definitions.hpp"

namespace daqloop::sim {
namespace {
namespace fs = std::filesystem;

FileList list_of_folder(const fs::path& folder) {
  FileList list;
  std::set<fs::path> folders = {""};
  for (const fs::path& path : files_below(folder)) {
    const FileKind kind = kind_of(path);
    if (kind == FileKind::other) continue;
    if (kind != FileKind::header) list.files.push_back(path);
    for (fs::path up = path.lexically_relative(folder).parent_path(); folders.insert(up).second;)
      up = up.parent_path();
  }
  for (const fs::path& each : folders)
    list.include_folders.push_back({{absolute(folder) / each}, folder.string()});
  return list;
}

class Collector {
 public:
  explicit Collector(const fs::path& path) : root_(path) {
    std::error_code error;
    rtl_.is_ordered = is_regular_file(path, error);
    if (!rtl_.is_ordered) {
      list_ = list_of_folder(path);
    } else if (kind_of(path) != FileKind::other) {
      list_.files = {path};
    } else {
      list_ = read_file_list(path);
    }
    for (const fs::path& list : list_.lists)
      rtl_.lists.push_back({.origin = list, .compiled = false, .is_users = true});
    rtl_.flags = list_.flags;
    rtl_.parameters = list_.parameters;
  }

  UserRtl collect(const std::vector<SourceFile>& ours) && {
    for (const fs::path& path : list_.files) add(path, true);
    follow_includes();
    for (const fs::path& path : list_.library_files) add_library(path);
    if (!list_.library_folders.empty()) search_libraries(ours);
    if (has_computed_include_) offer_headers();
    return std::move(rtl_);
  }

 private:
  /// Returns its place among the Verilog files. The name says nothing of where the project lies.
  std::size_t add(const fs::path& path, bool compiled, std::string name = {}) {
    const bool is_vhdl = compiled && kind_of(path) == FileKind::vhdl;
    const std::size_t index = rtl_.files.size();
    if (name.empty()) {
      std::error_code error;  // read_source() reports it.
      const fs::path identity = weakly_canonical(path, error);
      if (const auto known = indices_.find(identity); known != indices_.end()) return known->second;
      if (!is_vhdl && !error) indices_[identity] = index;
      name = compiled && !rtl_.is_ordered
                 ? "replacements/" + path.lexically_relative(root_).string()
                 : fmt::format("replacements/.{}/{}", index + rtl_.vhdl.size(),
                               path.filename().string());
    }
    SourceFile file = read_source(path, std::move(name));
    file.compiled = compiled;
    file.is_users = true;
    if (file.text.starts_with("\xFF\xFE") || file.text.starts_with("\xFE\xFF"))
      throw InputError("{}: is in UTF-16: save it as UTF-8", path.string());
    (is_vhdl ? rtl_.vhdl : rtl_.files).push_back(std::move(file));
    return index;
  }

  [[nodiscard]] std::optional<fs::path> find_include(const std::string& name,
                                                     const fs::path& includer) const {
    std::vector<SearchFolder> folders = list_.include_folders;
    const SearchFolder beside{{absolute(includer).parent_path()}, includer.string()};
    folders.insert(rtl_.is_ordered ? folders.end() : folders.begin(), beside);
    if (rtl_.is_ordered) {
      folders.insert(folders.end(), list_.library_folders.begin(), list_.library_folders.end());
      folders.push_back({{absolute(root_).parent_path(), fs::current_path()}, includer.string()});
    }
    for (const SearchFolder& folder : folders) {
      if (auto found = folder.find(name)) return found;
    }
    return std::nullopt;
  }

  // One that is not found may be ours, or under an `ifdef that is off: Verilator will say.
  void follow_includes() {
    for (; followed_ < rtl_.files.size(); ++followed_) {
      const SourceFile file = rtl_.files[followed_];
      const std::vector<std::string_view> tokens = tokens_in(file.text);
      std::string text;
      std::size_t copied = 0;
      for (std::size_t i = 2; i < tokens.size(); ++i) {
        if (tokens[i - 2] != "`" || tokens[i - 1] != "include") continue;
        if (tokens[i][0] != '"') {
          has_computed_include_ = true;
          continue;
        }
        const std::string name(tokens[i].substr(1, tokens[i].size() - 2));
        const std::optional<fs::path> path = find_include(name, file.origin);
        if (!path) continue;
        const std::size_t at = tokens[i].data() - file.text.data();
        const std::size_t index = add(*path, false);
        SourceFile& included = rtl_.files[index];
        if (!rtl_.is_ordered && is_inside_definition(file.text, at)) included.compiled = false;
        text += file.text.substr(copied, at - copied) + '"' + included.name + '"';
        copied = at + tokens[i].size();
      }
      rtl_.files[followed_].text = text + file.text.substr(copied);
    }
  }

  static bool is_inside_definition(const std::string& text, std::size_t at) {
    const std::vector<Definition> definitions = definitions_in(text);
    return std::any_of(definitions.begin(), definitions.end(),
                       [&](const Definition& each) { return each.begin < at && at < each.end; });
  }

  // A library gives only the modules that no file before it does.
  void add_library(const fs::path& path) {
    note_definitions();
    if (const std::size_t index = add(path, true); index == noted_ && index < rtl_.files.size())
      remove_definitions(rtl_.files[index].text, defined_);
    follow_includes();
  }

  void note_definitions() {
    for (; noted_ < rtl_.files.size(); ++noted_) {
      for (const Definition& each : definitions_in(rtl_.files[noted_].text))
        defined_.insert(each.name);
    }
  }

  void search_libraries(const std::vector<SourceFile>& ours) {
    std::vector<std::string> extensions = list_.library_extensions;
    extensions.insert(extensions.end(), {".v", ".sv"});
    std::set<std::string> asked;
    const auto search = [&](const std::set<std::string>& words) {
      for (const std::string& word : words) {
        if (!asked.insert(word).second) continue;
        for (const SearchFolder& folder : list_.library_folders) {
          for (const std::string& extension : extensions) {
            note_definitions();
            if (defined_.contains(word)) continue;
            if (const auto path = folder.find(word + extension)) add_library(*path);
          }
        }
      }
    };
    for (const SourceFile& file : ours) search(words_in(file.text));
    for (std::size_t i = 0; i < rtl_.vhdl.size(); ++i) search(words_in(rtl_.vhdl[i].text));
    for (std::size_t i = 0; i < rtl_.files.size(); ++i) search(words_in(rtl_.files[i].text));
  }

  // A macro makes the name, so Verilator gets a copy of each include folder's headers to search.
  void offer_headers() {
    std::size_t count = 0;
    std::set<fs::path> offered;
    for (const SearchFolder& folder : list_.include_folders) {
      for (const fs::path& reading : folder.readings) {
        if (!offered.insert(reading).second) continue;
        const std::string copy = fmt::format("replacements/.include{}", count++);
        rtl_.flags.push_back("-I" + copy);
        for (const fs::path& path : files_below(reading)) {
          if (kind_of(path) == FileKind::header)
            add(path, false, copy + "/" + path.lexically_relative(reading).string());
        }
      }
    }
    follow_includes();
  }

  fs::path root_;
  FileList list_;
  UserRtl rtl_;
  std::map<fs::path, std::size_t> indices_;
  std::set<std::string> defined_;
  std::size_t followed_ = 0;
  std::size_t noted_ = 0;
  bool has_computed_include_ = false;
};

}  // namespace

UserRtl read_user_rtl(const fs::path& path, const std::vector<SourceFile>& ours) {
  return Collector(path).collect(ours);
}

void refuse_encrypted(const std::vector<SourceFile>& files) {
  for (const SourceFile& file : files) {
    const std::vector<std::string_view> tokens = tokens_in(file.text);
    for (std::size_t i = 1; i < tokens.size(); ++i) {
      if ((tokens[i - 1] == "protect" && tokens[i] == "begin_protected") ||
          (tokens[i - 1] == "`" && (tokens[i] == "protected" || tokens[i] == "protected128"))) {
        throw InputError(
            "{}: line {}: is encrypted, and only the vendors' simulators hold the keys: give a "
            "plain model of this IP in its place",
            file.origin.string(), 1 + std::count(file.text.data(), tokens[i].data(), '\n'));
      }
    }
  }
}

}  // namespace daqloop::sim
