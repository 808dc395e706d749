#pragma once
// Messages between daqloop's own processes, which are always of one build. Never for files.
// Include this from .cpp files only: it is slow to compile.
#include <cereal/archives/binary.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>
#include <sstream>

#include "daqloop/core/bytes.hpp"

namespace daqloop {

template <class Message>
Bytes pack(const Message& message) {
  std::ostringstream stream;
  cereal::BinaryOutputArchive archive(stream);
  archive(message);
  const std::string_view bytes = stream.view();
  // From chars, they would be converted one by one.
  const auto* first = reinterpret_cast<const std::uint8_t*>(bytes.data());
  return {first, first + bytes.size()};
}

template <class Message>
Message unpack(ByteView bytes) {
  std::istringstream stream(std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size()));
  cereal::BinaryInputArchive archive(stream);
  Message message;
  archive(message);
  return message;
}

}  // namespace daqloop

/// Lists a struct's members, in its namespace. Leaving one out does not compile.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define DAQLOOP_ARCHIVE(Type, ...)                \
  template <class Archive>                        \
  void serialize(Archive& archive, Type& whole) { \
    auto& [__VA_ARGS__] = whole;                  \
    archive(__VA_ARGS__);                         \
  }
// NOLINTEND(bugprone-macro-parentheses)
