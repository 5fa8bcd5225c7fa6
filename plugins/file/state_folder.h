#pragma once

#include <memory>
#include <optional>

#include "file/layout.h"
#include "file/offset_lists.h"
#include "staging/disk.h"

namespace penstock::file {

// One partition's hidden folder, which all members share. It holds the lock, the state file and the
// files that are not yet published. Throws `DiskError`.
class StateFolder final : public ListStore {
 public:
  StateFolder(const Layout& layout, Disk& disk, FilePath folder)
      : layout_(layout), disk_(disk), folder_(std::move(folder)) {}

  [[nodiscard]] const FilePath& folder() const { return folder_; }
  void create() const;
  // A transaction that is not decided counts as aborted here.
  [[nodiscard]] std::optional<State> read() const;
  // Empty if the folder has no such file.
  [[nodiscard]] std::string read(const std::string& name) const override {
    return disk_.read(folder_ / name).value_or("");
  }
  [[nodiscard]] std::vector<std::string> list() const override { return disk_.list(folder_); }
  [[nodiscard]] std::string from_root(const std::string& name) const override {
    return folder_.lexically_relative(layout_.root) / name;
  }

  // The folder that holds a transaction's decision.
  [[nodiscard]] StateFolder transaction(const std::string& id) const;
  // For such a folder. Writes the decision unless there is one, and finishes the renames of a
  // commit. Returns whether it is a commit.
  [[nodiscard]] bool decide(const State& proposal) const;

  // The functions below require that the caller holds this lock.
  [[nodiscard]] std::unique_ptr<Disk::File> lock() const;
  // Writes and syncs a file, and adds its rename to `state`. `name` is relative to `Layout::root`.
  void add_rename(State& state, const std::string& name, std::string_view content) const;
  // Writes the state file durably. The files that `state` renames must already be synced.
  void write(const State& state) const;
  // Does the state's remaining renames, durably. It is safe to call again.
  void finish_renames(const State& state) const;
  void remove_parts() const;
  // Reads the state, decides its transaction, and finishes the renames that its writer may have
  // left.
  [[nodiscard]] std::optional<State> recover() const;
  void replace(const std::string& name, std::string_view content) const override;

 private:
  [[nodiscard]] std::optional<State> read_as_written() const;
  [[nodiscard]] FilePath source_of(const Rename& rename) const;

  const Layout& layout_;
  Disk& disk_;
  FilePath folder_;
};

inline constexpr std::string_view part_extension = ".part";

}  // namespace penstock::file
