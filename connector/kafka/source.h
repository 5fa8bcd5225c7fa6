#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "record/message.h"

namespace penstock {

// A snapshot of a member's identity in its group, which a transaction needs in order to commit
// offsets. Only kafka/ can read it.
using Membership = std::shared_ptr<const void>;

// One member of a consumer group. Used by one thread, which must call poll() a few times a second
// whether or not it reads.
class Source {
 public:
  struct Assigned {
    Offsets starts;
    // The starts that are not the group's commits. They must be committed first, or a crash
    // would have `latest` skip what arrives meanwhile.
    Offsets uncommitted;
    // The partitions in `uncommitted` whose committed offset was no longer in the log.
    std::set<Partition> expired;
  };
  // The group waits for release(). Lost partitions may have another owner already.
  struct Revoked {
    std::vector<Partition> partitions;
    bool lost = false;
  };
  // The answer to commit().
  struct Committed {
    Result<> result;
    bool worth_retrying = false;
    // The commit failed because it waited behind a rejoin. That is common, and the next commit will
    // work.
    bool met_rebalance = false;
  };
  // The member cannot go on.
  struct Failed {
    std::string reason;
  };
  using Event = std::variant<Assigned, Revoked, Committed, Failed>;

  using Chunks = std::vector<std::shared_ptr<Chunk>>;

  virtual ~Source() = default;

  // `wake` is called from any thread when there may be something to poll or read.
  virtual void join(std::function<void()> wake) = 0;
  virtual std::vector<Event> poll() = 0;
  // What has arrived, up to about `bytes`, in order within each partition. Does not wait.
  virtual Chunks read(size_t bytes) = 0;

  // Nothing is lost or repeated across a pause.
  virtual void set_paused(const Partition& partition, bool paused) = 0;

  // The next read of the partition starts at `offset`.
  virtual void seek(const Partition& partition, Offset offset) = 0;
  // Returns false if the member cannot commit now, as during a rejoin. Otherwise the caller must
  // wait for the `Committed` event before it commits again.
  virtual bool commit(const Offsets& offsets) = 0;
  virtual void release() = 0;
  // From now on, no partition restarts at the beginning of a recreated topic, since a caller that
  // is stopping would still commit its old offset.
  virtual void begin_stop() {}
  // Leaves the group, if that can be done by the deadline.
  virtual void leave(Deadline deadline) = 0;

  // These two wait for the brokers. A partition without a commit is left out.
  virtual Result<Offsets> log_ends() = 0;
  virtual Result<Offsets> group_commits(const std::vector<Partition>& partitions,
                                        Deadline deadline) = 0;

  // From any thread.
  virtual Membership membership() = 0;

  // How often a position was chosen in place of a commit, because of `out_of_range` or a recreated
  // topic.
  [[nodiscard]] virtual uint64_t resets() const = 0;
};

}  // namespace penstock
