#pragma once

#include <filesystem>
#include <string>

#include "record/message.h"
#include "runtime/totals.h"

namespace penstock::cli {

struct DemoReport {
  Totals totals;
  Offset produced = 0;
  Offset committed = 0;
  std::filesystem::path folder;
  bool is_built_in = false;
};

[[nodiscard]] std::string to_table(const DemoReport& report);
[[nodiscard]] std::string to_json(const DemoReport& report);

}  // namespace penstock::cli
