#pragma once

#include "file/state_file.h"
#include "staging/publisher.h"
#include "staging/shared_publisher.h"

// Files that several partitions share, on a disk or in a bucket. Each partition has a state of its
// own, so they are published by a two-phase commit:
//
// 1. Each partition's state gets its next checkpoint, on the condition that a transaction commits.
// 2. The decision to commit is written, with the list of the files, and the files are made visible.
// 3. Each state is written again without the condition, and the decision is removed.
//
// A member that claims a partition between 1 and 3 aborts the transaction, or finishes it if it is
// committed. A file is staged with the partition of its first record, whose next owner discards it.
namespace penstock::file {

// A partition's part in that. Each call may be repeated after a failure.
class Participant : public PartitionPublisher {
 public:
  // Step 1. `files` are those that were created here. They are added to `decision` on success.
  [[nodiscard]] virtual SinkResult<> prepare(std::span<const FileId> files, const Advance& advance,
                                             const std::string& transaction, State& decision,
                                             Deadline deadline) = 0;
  // Step 2, by any one participant. Fails as `stale` if another member has aborted the transaction.
  [[nodiscard]] virtual SinkResult<> commit(const std::string& transaction, const State& decision,
                                            Deadline deadline) = 0;
  // Step 3. Another member may have claimed the partition, and has then done it.
  [[nodiscard]] virtual SinkResult<> finish(Deadline deadline) = 0;
  // By the participant that has committed. A failure only leaves a small file.
  virtual void remove_decision(const std::string& transaction, Deadline deadline) = 0;
};

// Its claims give participants.
class FolderPublisher : public Publisher {
 public:
  [[nodiscard]] virtual SinkResult<std::unique_ptr<Participant>> claim_participant(
      const CheckpointUpdate& claim, Deadline deadline) = 0;

  [[nodiscard]] SinkResult<std::unique_ptr<PartitionPublisher>> claim(const CheckpointUpdate& claim,
                                                                      Deadline deadline) final {
    return claim_participant(claim, deadline);
  }
};

[[nodiscard]] std::unique_ptr<SharedPublisher> make_shared_files(
    std::unique_ptr<FolderPublisher> publisher, std::unique_ptr<const FileFormat> format);

}  // namespace penstock::file
