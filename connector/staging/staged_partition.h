#pragma once

#include <map>
#include <vector>

#include "staging/publisher.h"
#include "staging/staged_file.h"

namespace penstock {

// The staged files of one partition, from a claim until the next. A file is open, then sealed, then
// published. One checkpoint stands for all of them, so the open ones are sealed together. Not
// thread-safe.
class StagedPartition {
 public:
  // `format` must outlive it.
  StagedPartition(const FileFormat& format, size_t roll_size,
                  std::unique_ptr<PartitionPublisher> publisher);

  // These two do no I/O, and require that it is not behind. `items` are all that the sink needs for
  // the update.
  void stage(Batch items, const CheckpointUpdate& update);
  void seal();

  // Publishes what is sealed, and moves each buffer of at least `spill_size` out of memory. If it
  // finds the partition fenced, it drops all files and succeeds. After a fatal failure or an
  // exception it always fails, so that another lane cannot publish files that may be damaged.
  SinkResult<> settle(size_t spill_size, Deadline deadline);

  // Once it is fenced, whatever the destination has stored.
  [[nodiscard]] SinkResult<std::optional<Checkpoint>> read(Deadline deadline);
  [[nodiscard]] const Checkpoint& stored() const { return stored_; }
  // The last settle() has failed, or an exception has interrupted a call.
  [[nodiscard]] bool is_behind() const { return is_behind_ || is_changing_; }
  [[nodiscard]] bool is_fenced() const { return is_fenced_; }
  [[nodiscard]] size_t open_files() const { return open_.size() + full_.size(); }
  [[nodiscard]] size_t buffered_bytes() const;

 private:
  using File = StagedFile;

  File& file_for(const Item& item);
  void seal_open_files();
  SinkResult<> spill(File& file, bool is_last, Deadline deadline);
  SinkResult<> publish(Deadline deadline);

  const FileFormat& format_;
  size_t roll_size_;
  std::unique_ptr<PartitionPublisher> publisher_;
  Checkpoint stored_;
  // How far the sealed files reach, and how far with the open ones.
  Checkpoint sealed_to_;
  Checkpoint staged_to_;
  // By group.
  std::map<std::string, File, std::less<>> open_;
  // They take no more items, and are sealed with the open ones.
  std::vector<File> full_;
  std::vector<File> sealed_;
  // Staged and not yet published, in offset order.
  std::vector<Gap> gaps_;
  bool is_behind_ = false;
  // Set during each call that changes the files, and left set by an exception.
  bool is_changing_ = false;
  std::optional<Failure> fatal_;
  bool is_fenced_ = false;
};

}  // namespace penstock
