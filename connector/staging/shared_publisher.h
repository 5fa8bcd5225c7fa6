#pragma once

#include <memory>
#include <span>

#include "sink/checkpoint.h"
#include "staging/encoder.h"

namespace penstock {

// What one publish does to one partition.
struct Advance {
  Partition partition;
  Checkpoint to;
  // In offset order.
  std::vector<Gap> gaps;
  // Whether any of the files has a record of it.
  bool has_records = false;
  // Set by the publisher. Without records, that does not keep the others from being published.
  bool is_fenced = false;
};

// A destination whose files hold records of several partitions. They become visible together with
// the checkpoints of all those partitions. Used by one thread at a time.
//
// A failure with the verdict `stale` means that the files can never be published, as when another
// member has claimed one of the partitions. After any other failure, append() and publish() are
// called again with the same arguments, unless discard() comes first.
class SharedPublisher {
 public:
  using FileId = uint64_t;
  struct NewFile {
    FileId id = 0;
    std::unique_ptr<Encoder> encoder;
  };
  struct Admitted {
    // What the encoders get in place of the batch. Valid until the next call of admit().
    Batch items;
    uint64_t ignored_fields = 0;
  };

  virtual ~SharedPublisher() = default;

  // These four are as in `CheckpointWriter`.
  [[nodiscard]] virtual SinkResult<> prepare(Deadline deadline) = 0;
  [[nodiscard]] virtual SinkResult<Checkpoints> claim(std::span<const CheckpointUpdate> partitions,
                                                      Deadline deadline) = 0;
  [[nodiscard]] virtual size_t most_claims() const { return SIZE_MAX; }
  [[nodiscard]] virtual std::string how_to_forget(const Partition& partition) const = 0;

  // Rejects an item that could never be published, since a staged item can no longer become a dead
  // letter.
  [[nodiscard]] virtual SinkResult<Admitted> admit(Batch batch, Deadline deadline) = 0;
  // Admitted items with the same group share a file.
  [[nodiscard]] virtual std::string_view group_of(const Item& item) const = 0;
  // A file that starts with that item. It does no I/O. The encoder may be used during other calls.
  [[nodiscard]] virtual NewFile create(const Item& first) = 0;
  // Moves bytes out of memory. Readers must not see them yet.
  [[nodiscard]] virtual SinkResult<> append(FileId file, std::string_view bytes,
                                            Deadline deadline) = 0;

  // Makes all files visible, which are whole by now, and stores the gaps and the checkpoints.
  [[nodiscard]] virtual SinkResult<> publish(std::span<Advance> advances, Deadline deadline) = 0;
  // Forgets all files. The partitions that they or a failed publish() concern are claimed again
  // before they are written. It does no I/O.
  virtual void discard() = 0;
};

}  // namespace penstock
