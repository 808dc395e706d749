#pragma once
#include "daqloop/testbench/foreign/fields.hpp"
#include "daqloop/testbench/foreign/parameters.hpp"
#include "daqloop/testbench/loop/session.hpp"

namespace daqloop::testbench::foreign {

inline constexpr std::uint16_t kShellMagic = 0xDA75;

/// Those that `select` holds for carry data. Others are counted, and passed over.
struct Layout : Container {
  std::vector<Condition> constants = {};
  std::vector<Condition> select = {};

  [[nodiscard]] bool is_selected(ByteView data) const;
};

/// What a scenario says of a board that is not ours, whatever its chain.
struct Declaration {
  sim::BoardRecipe recipe;
  bool borrows_packetizer = false;
  LinkEnds ends;
  bool has_udp_checksum = true;
  bool answers_arp = false;
  std::vector<Step> start;
  std::vector<Step> stop;

  Layout header;
  Term sequence;
  Field record_count;
  Field length;
  bool is_padded = false;
  Layout record;

  std::vector<Term> produced;
  std::vector<Term> sent;
  std::vector<Term> dropped;
  std::vector<Term> datagrams;
  bool counts_all_types = false;
};

/// Throws InputError, with the key and its place, for a declaration that is wrong or incomplete.
Declaration declaration_of(const Parameters& parameters);
/// A field of the record that must be declared.
Field needed_field(const Parameters& parameters, const std::string& key, const Layout& record,
                   std::string_view why);

}  // namespace daqloop::testbench::foreign
