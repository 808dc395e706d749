#pragma once
#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "daqloop/formats/binary_file.hpp"

namespace daqloop::formats::tcspc {

/// The numeric tags at the start of a .ptu or .phu file. A tag that is missing, of the wrong type
/// or out of range is an InputError at that tag's offset.
class PicoQuantHeader {
 public:
  static constexpr int kNoIndex = -1;
  struct Key {
    Key(const char* tag_name, int tag_index = kNoIndex) : name(tag_name), index(tag_index) {}
    std::string name;
    int index;
    bool operator<(const Key& other) const {
      return name != other.name ? name < other.name : index < other.index;
    }
  };

  /// `file` must outlive this.
  explicit PicoQuantHeader(BinaryFile& file);

  /// The first byte after the header.
  [[nodiscard]] std::uint64_t end() const { return end_; }
  [[nodiscard]] bool has(const Key& key) const { return tags_.contains(key); }
  /// Of any numeric type, since writers differ.
  [[nodiscard]] double number(const Key& key) const;
  [[nodiscard]] double number_or(const Key& key, double fallback) const {
    return has(key) ? number(key) : fallback;
  }
  [[nodiscard]] std::uint64_t whole(const Key& key, std::uint64_t minimum,
                                    std::uint64_t maximum) const;
  /// Of a tag that is in seconds.
  [[nodiscard]] double duration_ns(const Key& key) const;
  /// "FILE: byte OFFSET: NAME = VALUE: CAUSE".
  [[nodiscard]] InputError error(const Key& key, std::string_view cause) const;

 private:
  struct Tag {
    std::uint64_t offset;
    double value;
  };
  [[nodiscard]] const Tag& tag(const Key& key) const;

  const BinaryFile& file_;
  std::map<Key, Tag> tags_;
  std::uint64_t end_ = 16;  // After the magic and the version.
};

}  // namespace daqloop::formats::tcspc
