#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "daqloop/testbench/mutate/sites.hpp"

namespace daqloop::testbench::mutation {

/// One fault at a site.
struct Edit {
  std::string_view kind;    ///< Its operator, as docs/mutation.md names it.
  std::string_view before;  ///< It points into the site's code.
  std::string after;
  bool keeps_width = true;  ///< Of the site's value, and whether that is signed.
};

/// Every fault that the operators can seed there.
std::vector<Edit> edits_of(const Site& site);

}  // namespace daqloop::testbench::mutation
