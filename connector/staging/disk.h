#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "sink/failure.h"

namespace penstock {

using FilePath = std::filesystem::path;

// Its message names the path, the cause and the remedy.
struct DiskError : std::runtime_error {
  explicit DiskError(const std::string& message, bool fatal = false)
      : std::runtime_error(message), is_fatal(fatal) {}
  // Set where a retry cannot help. After a failed sync, for example, the kernel may have dropped
  // the data, and a second sync would not report that.
  bool is_fatal;
};

[[nodiscard]] Failure failure_of(const DiskError& error);

// From `errno`.
[[nodiscard]] DiskError disk_error(std::string_view action, const FilePath& path);

// The file operations that decide what survives a power cut, so that a test can cut the power at
// each. Data is durable once its file is synced, and a name once its folder is. All functions throw
// `DiskError`.
class Disk {
 public:
  class File {
   public:
    virtual ~File() = default;
    virtual void append(std::string_view data) = 0;
    virtual void sync() = 0;
    // Locks the file against other processes, until it is closed.
    [[nodiscard]] virtual bool try_lock() = 0;
  };

  virtual ~Disk() = default;
  // Truncates the file to `keep` bytes. If `keep` is 0, a missing file is created. Otherwise the
  // result is null if the file is missing or shorter than `keep`.
  [[nodiscard]] virtual std::unique_ptr<File> open(const FilePath& path, uint64_t keep) = 0;
  // These two return nothing if there is no such file.
  [[nodiscard]] virtual std::optional<std::string> read(const FilePath& path) = 0;
  [[nodiscard]] virtual std::optional<uint64_t> size(const FilePath& path) = 0;
  [[nodiscard]] virtual std::vector<std::string> list(const FilePath& folder) = 0;
  // Whether a file has the name of this folder, or of one above it.
  [[nodiscard]] virtual bool is_obstructed(const FilePath& folder) = 0;
  virtual void make_folders(const FilePath& folder) = 0;
  // Skips a folder that is gone, or that this user may not read.
  virtual void sync_folder(const FilePath& folder) = 0;
  virtual void replace(const FilePath& from, const FilePath& to) = 0;
  // Does nothing, and returns false, if `to` exists.
  [[nodiscard]] virtual bool move_if_free(const FilePath& from, const FilePath& to) = 0;
  virtual void remove(const FilePath& path) = 0;
};

[[nodiscard]] Disk& real_disk();

}  // namespace penstock
