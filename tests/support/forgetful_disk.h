#pragma once

#include <functional>
#include <map>
#include <set>

#include "staging/disk.h"

namespace penstock {

// A file system in memory that can forget whatever was not synced. A rename is atomic.
class ForgetfulDisk final : public Disk {
 public:
  // Not a std::exception, which a writer would take for a failure before it goes on.
  struct PowerCut {};

  // Runs `work`, and calls `interfere` at that step. Returns whether the work came to it.
  bool run_until(int step, const std::function<void()>& interfere,
                 const std::function<void()>& work);
  // `survives` decides for each change that was not synced.
  void cut_power(const std::function<bool()>& survives);
  // Those whose paths have no hidden name below `root`, by their paths from it.
  [[nodiscard]] std::map<std::string, std::string> visible_files(const FilePath& root) const;
  // Their lines, sorted. Each file must end with a whole line.
  [[nodiscard]] std::vector<std::string> visible_lines(const FilePath& root) const;

  [[nodiscard]] bool is_any_locked() const { return locks_ > 0; }

  std::unique_ptr<File> open(const FilePath& path, uint64_t keep) override;
  std::optional<std::string> read(const FilePath& path) override;
  std::optional<uint64_t> size(const FilePath& path) override;
  std::vector<std::string> list(const FilePath& folder) override;
  bool is_obstructed(const FilePath& /*folder*/) override { return false; }
  void make_folders(const FilePath& folder) override;
  void sync_folder(const FilePath& folder) override;
  void replace(const FilePath& from, const FilePath& to) override;
  bool move_if_free(const FilePath& from, const FilePath& to) override;
  void remove(const FilePath& path) override;

  // Called before each step that changes something, and in the middle of each write. It may throw.
  std::function<void()> on_step = [] {};

 private:
  class OpenFile;
  struct Node {
    bool is_folder = false;
    std::string data;
    std::string synced;
  };
  // A null node removes the name.
  using Names = std::map<FilePath, std::shared_ptr<Node>>;

  void change(Names names);
  void make_durable(const std::function<bool(const FilePath&)>& is_chosen);

  int locks_ = 0;
  Names names_;
  Names durable_;
  std::vector<Names> pending_;
};

}  // namespace penstock
