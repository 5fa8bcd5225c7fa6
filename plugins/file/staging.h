#pragma once

#include <memory>
#include <optional>

#include "file/disk.h"
#include "file/layout.h"
#include "file/state_file.h"

namespace penstock::file {

// One partition's hidden folder, which all members share: its lock, its state file and the files
// that wait for their names. Throws `DiskError`.
class Staging {
 public:
  Staging(const Layout& layout, Disk& disk, Path folder)
      : layout_(layout), disk_(disk), folder_(std::move(folder)) {}

  [[nodiscard]] const Path& folder() const { return folder_; }
  void create() const;
  [[nodiscard]] std::optional<State> read() const;

  // Whoever calls the rest must hold this.
  [[nodiscard]] std::unique_ptr<Disk::File> lock() const;
  // Durably. The files that it renames must be synced.
  void write(const State& state) const;
  // Durably, and however often it is called.
  void finish_renames(const State& state) const;
  void remove_parts() const;
  // Reads the state, and finishes the renames that its writer may have left.
  [[nodiscard]] std::optional<State> recover() const;
  // Replaces a file of the folder, durably.
  void replace(const std::string& name, std::string_view content) const;

 private:
  const Layout& layout_;
  Disk& disk_;
  Path folder_;
};

inline constexpr std::string_view part_extension = ".part";

}  // namespace penstock::file
