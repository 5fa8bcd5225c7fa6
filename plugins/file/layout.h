#pragma once

#include <string>
#include <string_view>

#include "base/compression.h"
#include "base/result.h"
#include "config/value.h"
#include "file/disk.h"
#include "file/file_settings.h"
#include "file/lines.h"
#include "record/message.h"

namespace penstock::file {

// Where a sink with `dir` puts what.
struct Layout {
  // Requires a usable `dir`, `format` and `compression`.
  [[nodiscard]] static Layout read(const std::string& sink_name, const FileSettings& settings,
                                   LineFormat format);

  // The folder that an item goes to, from `root`. Empty for `root` itself.
  [[nodiscard]] std::string_view folder_of(const Item& item) const;
  // From `root`, for a file whose first record is `first`.
  [[nodiscard]] std::string file_name(std::string_view folder, const Message& first) const;
  // The hidden folder with a partition's state and unfinished files.
  [[nodiscard]] Path state_folder(const Partition& partition) const;

  // The folders of `dir` that come before any expression. Absolute.
  Path root;
  // How much of the filled template is `root`.
  size_t root_length = 0;
  std::string group;
  std::string sink_name;
  LineFormat format;
  Compression compression = Compression::none;
  std::string extension;
  // Before compression.
  size_t roll_size = 0;
  bool is_exactly_once = false;
};

// The name for the `attempt`th file, from 2, that wants this one.
[[nodiscard]] std::string alternative_name(std::string name, int attempt);

[[nodiscard]] Result<> check_folder_template(const config::Value& dir);
// Record data stays within one visible folder name.
RecordResult<> escape_for_folder(std::string_view text, std::string& out);
RecordResult<> check_filled_folder(std::string_view folder);

}  // namespace penstock::file
