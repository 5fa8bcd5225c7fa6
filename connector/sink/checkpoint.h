#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sink/dead_letter.h"
#include "sink/failure.h"
#include "sink/gaps.h"
#include "sink/item.h"

namespace penstock {

// A record by which a log can be told from an earlier one of the same name.
struct LogFingerprint {
  // -1 for none.
  Offset offset = -1;
  std::string hash;

  // Sinks store the hash, so the way it is made must never change.
  [[nodiscard]] static LogFingerprint of(const Message& message);
};

// How much of a partition a sink durably has.
struct Checkpoint {
  // Raised by each new owner, from 1.
  int64_t fence = 0;
  // The first offset that the sink lacks.
  Offset next = 0;
  LogFingerprint log_fingerprint;
  // A fingerprint of the routing under which it last moved. Only an exactly-once sink stores it.
  std::string routing;
};
using Checkpoints = std::map<Partition, Checkpoint>;

// What one write does to one partition's checkpoint.
struct CheckpointUpdate {
  Partition partition;
  // As last seen. Until the claim, the fence is 0 and `next` is
  // where the member starts to read.
  Checkpoint stored;
  // The write brings all that the sink needs below this offset.
  Offset to = 0;
  LogFingerprint log_fingerprint;
  std::string routing;
  // The dead letters that this write passes, in offset order. Only for an exactly-once sink.
  std::vector<Gap> gaps;
  // The operator accepts that the sink goes without the records before the start: the log has lost
  // them, or the sink was out of the pipeline.
  bool may_skip = false;
  // For a claim after a reload, if a write before it may have worked unseen: the fence of that
  // write. Otherwise 0.
  int64_t previous_fence = 0;
  // Nothing may stay staged.
  bool must_flush = false;
  // Only write_once() sets these three: the first two from `WriteProgress`, and the last once it
  // has found the fence raised.
  bool is_behind = false;
  bool has_moved_others = false;
  bool is_fenced = false;
  // Turns true before the group can give the partition to another member.
  const std::atomic<bool>* is_released = nullptr;

  [[nodiscard]] Checkpoint target() const { return {stored.fence, to, log_fingerprint, routing}; }
};

// The checkpoint that a claim stores, given the one that it has found.
[[nodiscard]] Checkpoint claimed_checkpoint(const std::optional<Checkpoint>& found,
                                            const CheckpointUpdate& claim, bool is_exactly_once);
// The one that a reset to `offset` stores.
[[nodiscard]] Checkpoint reset_checkpoint(const Checkpoint& before, Offset offset);

// A write to a sink with checkpoints. It holds whole records, or none at all.
struct CheckpointBatch {
  Batch batch;
  // One for each partition.
  std::span<const CheckpointUpdate> updates;
  // Only for a sink that commits the offsets itself.
  std::span<const DeadLetter* const> letters;
};

// What a write to a sink with checkpoints has made durable.
struct WriteProgress {
  struct OfPartition {
    Checkpoint stored;
    // The batch is staged, but something that was due could not be published yet.
    bool is_behind = false;
  };

  // For a write that has stored every target, as one without staging does.
  [[nodiscard]] static WriteProgress complete(const CheckpointBatch& batch, Written written = {});

  // One for each update, in order.
  std::vector<OfPartition> partitions;
  Written written;
  // It may have changed the checkpoints of other partitions, which share files with these.
  bool has_moved_others = false;
};

// The writer of a sink that stores offsets with its data, or that stages data before it is durable.
// Kafka's commit never passes a checkpoint. One for each lane. Blocking, and used by one thread.
class CheckpointWriter {
 public:
  virtual ~CheckpointWriter() = default;

  // As `Writer::prepare`.
  virtual SinkResult<> prepare(Deadline /*deadline*/) { return {}; }

  // Raises the fences, and then reads the checkpoints. One that is missing is made at
  // `stored.next`, and with `may_skip` a lower one is moved there, which leaves a gap. Forgets what
  // was staged.
  virtual SinkResult<Checkpoints> claim(std::span<const CheckpointUpdate> partitions,
                                        Deadline deadline) = 0;

  // The most partitions for one claim(). What it has claimed is kept if a later call fails, so a
  // writer that claims them one by one can get through any number within its timeouts.
  [[nodiscard]] virtual size_t most_claims() const { return SIZE_MAX; }

  // A writer that has had to drop a partition's staged records reports a higher fence too, so that
  // they are read again.
  virtual SinkResult<Checkpoints> read(std::span<const CheckpointUpdate> partitions,
                                       Deadline deadline) = 0;

  // Takes all of the batch or none, so a bad item fails the whole write. Fails as `stale` if a
  // checkpoint is not as last seen.
  virtual SinkResult<WriteProgress> write(const CheckpointBatch& batch, Deadline deadline) = 0;

  // What an operator does so that the next claim finds no checkpoint.
  [[nodiscard]] virtual std::string how_to_forget(const Partition& partition) const = 0;
};

}  // namespace penstock
