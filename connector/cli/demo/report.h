#pragma once

#include <filesystem>
#include <set>
#include <string>

#include "record/message.h"
#include "runtime/totals.h"

namespace penstock::cli {

struct DemoReport {
  Totals totals;
  Offset produced = 0;
  Offset committed = 0;
  std::filesystem::path folder;
  // The sinks that wrote to the embedded broker, in place of the source's cluster.
  std::set<std::string> embedded_sinks;
  bool is_built_in = false;
};

[[nodiscard]] std::string to_table(const DemoReport& report);
[[nodiscard]] std::string to_json(const DemoReport& report);

}  // namespace penstock::cli
