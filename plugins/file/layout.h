#pragma once

#include <string>
#include <string_view>

#include "aws/bucket.h"
#include "base/compression.h"
#include "base/result.h"
#include "config/value.h"
#include "file/file_settings.h"
#include "file/lines.h"
#include "parquet/schema_tracker.h"
#include "record/message.h"
#include "staging/disk.h"

namespace penstock::file {

// The folders, file names and format of a sink with `dir`.
struct Layout {
  // Requires a usable `dir`, `format` and `compression`. Leaves `bucket` and `tracker` null.
  [[nodiscard]] static Layout read(const std::string& sink_name, const FileSettings& settings,
                                   LineFormat format);

  // Parquet files in folders that the records choose are shared by all of a member's partitions.
  // Small files would be slow to query, and late records can open hundreds of folders.
  [[nodiscard]] bool shares_files() const { return tracker && format.first_cell > 0; }

  // The folder that an item goes to, relative to `root`. Empty for `root` itself.
  [[nodiscard]] std::string_view folder_of(const Item& item) const;
  // The path, relative to `root`, of a file whose first record is `first`.
  [[nodiscard]] std::string file_name(std::string_view folder, const Message& first) const;
  // The hidden folder with a partition's state and unfinished files.
  [[nodiscard]] FilePath state_folder(const Partition& partition) const;
  // Replays have one of their own, so that they leave the members' state alone.
  [[nodiscard]] FilePath replay_folder(const Partition& partition) const {
    return state_folder(partition) / "replays";
  }

  // The folders of `dir` that come before any expression. Absolute on a disk. In a bucket, a key
  // prefix that may be empty.
  FilePath root;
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
  // Null on a disk.
  std::shared_ptr<aws::Bucket> bucket;
  // Null unless the format is Parquet.
  std::shared_ptr<parquet::SchemaTracker> tracker;
};

inline constexpr std::string_view hidden_folder = ".penstock";

// Puts the suffix before the extension of a file or a list.
[[nodiscard]] std::string with_suffix(std::string name, std::string_view suffix);

[[nodiscard]] Result<> check_folder_template(const config::Value& dir);
// Escapes record data, so that it can neither add a folder level nor make a hidden folder.
RecordResult<> escape_for_folder(std::string_view text, std::string& out);
RecordResult<> check_filled_folder(std::string_view folder);

}  // namespace penstock::file
