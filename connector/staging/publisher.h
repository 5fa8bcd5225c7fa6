#pragma once

#include <memory>
#include <optional>
#include <span>

#include "sink/checkpoint.h"

// Where staged files go, and how they become visible together with a checkpoint. A failure with the
// verdict `stale` means that another member has claimed the partition.
namespace penstock {

// For `CheckpointWriter::most_claims`, where each partition takes requests or syncs of its own.
inline constexpr size_t claims_at_once = 8;

// One partition, from a claim until the next. Used by one thread at a time. A call that has failed
// is made again with the same arguments before any other, and must then do no harm.
class PartitionPublisher {
 public:
  using FileId = uint64_t;

  virtual ~PartitionPublisher() = default;

  // As the claim has left it.
  [[nodiscard]] virtual Checkpoint claimed() const = 0;

  // Names a file that starts with that record. It does no I/O.
  [[nodiscard]] virtual FileId create(std::string_view group, const Message& first) = 0;
  // Moves bytes out of memory. Readers must not see them yet.
  [[nodiscard]] virtual SinkResult<> append(FileId file, std::string_view bytes,
                                            Deadline deadline) = 0;
  // Makes the whole files visible and stores the gaps and the checkpoint: durably, and all or none.
  // There may be no file.
  [[nodiscard]] virtual SinkResult<> publish(std::span<const FileId> files,
                                             std::span<const Gap> gaps, const Checkpoint& to,
                                             Deadline deadline) = 0;
  // The checkpoint that is stored now, by whichever member. Empty if it has vanished.
  [[nodiscard]] virtual SinkResult<std::optional<Checkpoint>> read(Deadline deadline) = 0;
};

// One sink's destination. All its lanes call it, so it must be thread-safe.
class Publisher {
 public:
  virtual ~Publisher() = default;

  // As `Writer::prepare`.
  [[nodiscard]] virtual SinkResult<> prepare(Deadline deadline) = 0;
  // As `CheckpointWriter::claim`. It finishes what the last owner had decided to publish, and
  // discards the rest of that owner's files.
  [[nodiscard]] virtual SinkResult<std::unique_ptr<PartitionPublisher>> claim(
      const CheckpointUpdate& claim, Deadline deadline) = 0;
  // How many claims a lane may make at the same time.
  [[nodiscard]] virtual size_t parallel_claims() const { return 1; }
  // Rejects an item that could never be published. It is called before anything is staged, since a
  // staged item can no longer become a dead letter.
  [[nodiscard]] virtual SinkResult<> check(Batch batch) = 0;
  // As `CheckpointWriter::how_to_forget`.
  [[nodiscard]] virtual std::string how_to_forget(const Partition& partition) const = 0;
};

}  // namespace penstock
