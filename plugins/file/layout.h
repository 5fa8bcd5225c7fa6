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

// The folders, file names and format of a sink with `dir`.
struct Layout {
  // Requires a usable `dir`, `format` and `compression`.
  [[nodiscard]] static Layout read(const std::string& sink_name, const FileSettings& settings,
                                   LineFormat format);

  // The folder that an item goes to, relative to `root`. Empty for `root` itself.
  [[nodiscard]] std::string_view folder_of(const Item& item) const;
  // The path, relative to `root`, of a file whose first record is `first`.
  [[nodiscard]] std::string file_name(std::string_view folder, const Message& first) const;
  // The hidden folder with a partition's state and unfinished files.
  [[nodiscard]] Path state_folder(const Partition& partition) const;

  // The folders of `dir` that come before any expression. Absolute.
  Path root;
  // The length of the start of the filled `dir` template that names `root`.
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

// The name to try when `name` is taken. `attempt` counts from 2.
[[nodiscard]] std::string alternative_name(std::string name, int attempt);

[[nodiscard]] Result<> check_folder_template(const config::Value& dir);
// Escapes record data, so that it can neither add a folder level nor make a hidden folder.
RecordResult<> escape_for_folder(std::string_view text, std::string& out);
RecordResult<> check_filled_folder(std::string_view folder);

}  // namespace penstock::file
