#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace penstock::file {

using Path = std::filesystem::path;

// Its message names the path, the cause and the remedy.
struct DiskError : std::runtime_error {
  explicit DiskError(const std::string& message, bool fatal = false)
      : std::runtime_error(message), is_fatal(fatal) {}
  // After a failed sync the kernel may have dropped the data, and a second one would not say so.
  bool is_fatal;
};

// From `errno`.
[[nodiscard]] DiskError disk_error(std::string_view action, const Path& path);

// The steps that decide what outlives a power cut, so that a test can cut it at each. Data is
// durable once its file is synced, and a name once its folder is. All throw `DiskError`.
class Disk {
 public:
  class File {
   public:
    virtual ~File() = default;
    virtual void append(std::string_view data) = 0;
    virtual void sync() = 0;
    // Against other processes, until the file is closed.
    [[nodiscard]] virtual bool try_lock() = 0;
  };

  virtual ~Disk() = default;
  // Cuts the file down to `keep` bytes. With 0 it is made if it is missing; otherwise the result is
  // null if it is missing or shorter.
  [[nodiscard]] virtual std::unique_ptr<File> open(const Path& path, uint64_t keep) = 0;
  // Each is empty if there is no such file.
  [[nodiscard]] virtual std::optional<std::string> read(const Path& path) = 0;
  [[nodiscard]] virtual std::optional<uint64_t> size(const Path& path) = 0;
  [[nodiscard]] virtual std::vector<std::string> list(const Path& folder) = 0;
  // Whether a file has the name of this folder, or of one above it.
  [[nodiscard]] virtual bool is_obstructed(const Path& folder) = 0;
  virtual void make_folders(const Path& folder) = 0;
  // Passes over one that is gone, or that may not be read.
  virtual void sync_folder(const Path& folder) = 0;
  virtual void replace(const Path& from, const Path& to) = 0;
  // Does nothing, and returns false, if `to` exists.
  [[nodiscard]] virtual bool move_if_free(const Path& from, const Path& to) = 0;
  virtual void remove(const Path& path) = 0;
};

[[nodiscard]] Disk& real_disk();

}  // namespace penstock::file
