#pragma once

#include <map>
#include <vector>

#include "staging/encoder.h"
#include "staging/publisher.h"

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
  // finds the partition fenced, it drops all files and succeeds.
  SinkResult<> settle(size_t spill_size, Deadline deadline);

  // Once it is fenced, whatever the destination has stored.
  [[nodiscard]] SinkResult<std::optional<Checkpoint>> read(Deadline deadline);
  [[nodiscard]] const Checkpoint& stored() const { return stored_; }
  // The last settle() has failed.
  [[nodiscard]] bool is_behind() const { return is_behind_; }
  [[nodiscard]] bool is_fenced() const { return is_fenced_; }
  [[nodiscard]] size_t open_files() const { return open_.size(); }
  [[nodiscard]] size_t buffered_bytes() const;

 private:
  struct File {
    PartitionPublisher::FileId id = 0;
    // Null once it has given its last bytes.
    std::unique_ptr<Encoder> encoder;
    // Taken from the encoder, and kept until the publisher has them.
    std::string unsent;
  };

  File& file_for(const Item& item);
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
  std::vector<File> sealed_;
  // Staged and not yet published, in offset order.
  std::vector<Gap> gaps_;
  bool is_behind_ = false;
  bool is_fenced_ = false;
};

}  // namespace penstock
