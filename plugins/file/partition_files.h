#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "file/gap_files.h"

namespace penstock::file {

// The files of one partition, from a claim until another member's. A file is open, then sealed,
// then published. One offset stands for all of them, so the open ones are sealed together.
class PartitionFiles {
 public:
  // Finishes what the last owner had decided, and discards the rest. Throws `DiskError`.
  PartitionFiles(const Layout& layout, Disk& disk, const CheckpointUpdate& claim);

  // These two touch no disk, and cannot fail. `items` are all that the sink needs for the update.
  void stage(Batch items, const CheckpointUpdate& update);
  void seal();

  // Publishes what is sealed, and writes out each buffer of at least `spill_size`. After a
  // `DiskError` it must be called again before anything is staged or sealed.
  void settle(size_t spill_size);

  // Once it is fenced, whatever the state file says.
  [[nodiscard]] std::optional<Checkpoint> read() const;
  [[nodiscard]] const Checkpoint& stored() const { return stored_; }
  [[nodiscard]] bool is_fenced() const { return is_fenced_; }
  [[nodiscard]] size_t open_files() const { return open_.size(); }
  [[nodiscard]] size_t buffered_bytes() const;

 private:
  struct Part {
    Rename names;
    std::string buffer;
    // All that it was given, and what of that is on disk after compression.
    size_t size = 0;
    uint64_t size_on_disk = 0;
    Compression compression = Compression::none;
  };

  [[nodiscard]] std::string next_part_name();
  Part& part_for(const Item& item);
  // These two return false if they find the partition fenced.
  bool spill(Part& part);
  bool publish();
  [[nodiscard]] bool holds_fence(const std::optional<State>& state) const;
  [[noreturn]] void report_lost(const Part& part) const;

  const Layout& layout_;
  Disk& disk_;
  Staging staging_;
  Checkpoint stored_;
  // How far the sealed files reach, and how far with the open ones.
  Checkpoint sealed_to_;
  Checkpoint staged_to_;
  std::map<std::string, Part, std::less<>> open_;
  std::vector<Part> sealed_;
  // Staged, and in no sealed list yet.
  std::vector<Gap> gaps_;
  std::optional<GapsOrigin> gaps_origin_;
  uint64_t parts_made_ = 0;
  bool is_fenced_ = false;
};

}  // namespace penstock::file
