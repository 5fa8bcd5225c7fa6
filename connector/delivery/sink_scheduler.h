#pragma once

#include <map>
#include <memory>
#include <string>

#include "delivery/checkpointer.h"
#include "delivery/job.h"
#include "delivery/sink_queue.h"
#include "delivery/write_rate.h"

namespace penstock {

// Decides what one sink writes next, and what each result means: the verdicts, retries and
// outages. Only delivery/ uses it.
class SinkScheduler {
 public:
  // What a scheduler cannot decide alone.
  class Owner {
   public:
    // Must keep the commit below the item from now on. `in_a_row` includes it.
    virtual void dead_letter(PartitionState& state, DeadLetter letter, size_t in_a_row) = 0;
    virtual void halt(std::string reason) = 0;

   protected:
    ~Owner() = default;
  };

  SinkScheduler(const SinkPolicy& policy, const DeliveryPolicy& all, Owner& owner,
                DeliveryObserver& observer, uint64_t seed);

  void open(SinkCursor& cursor);

  // Whether the sink could still finish in time with this item too. `waiting_partitions` share it.
  [[nodiscard]] bool has_room(const SinkCursor& cursor, const Item& item,
                              size_t waiting_partitions) const;
  void push(SinkCursor& cursor, QueuedItem& entry, TimePoint now);

  // When take() may have a job. With `hurry`, batches do not wait to fill.
  [[nodiscard]] std::optional<TimePoint> due(bool hurry) const;
  std::unique_ptr<Job> take(TimePoint now, bool hurry);
  void settle(std::unique_ptr<Job> job, const WriteResult& result, TimePoint now);

  // Notices an outage that has lasted too long, and checkpoints that need a write.
  void tick(TimePoint now);
  // Call when dead letters have become durable.
  void wake_jobs_behind_letters();
  // See `Checkpointer::flush_all`.
  void flush_all(bool flushes) { checkpointer_.flush_all(flushes); }
  void purge(std::span<SinkCursor* const> released);

  [[nodiscard]] bool is_writing() const { return concurrency_.in_flight() > 0; }
  [[nodiscard]] const Health& health() const { return health_; }
  [[nodiscard]] size_t rejected_in_a_row() const { return rejected_in_a_row_; }
  [[nodiscard]] bool is_down() const { return health_.is_down(); }
  // It will write no more.
  [[nodiscard]] bool has_given_up() const { return has_given_up_; }

 private:
  std::unique_ptr<Job> next_job(TimePoint now, bool hurry);
  void accept(Job& job, const Written& written, TimePoint now);
  void fail(Job& job, const Failure& failure, TimePoint now);
  void retry(Job& job, const Failure& failure, TimePoint now);
  // Requires a rejection of a single record.
  void wait_or_reject(Job& job, const Failure& failure, TimePoint now);
  // The job's items that need not follow its current piece go on as a job of their own.
  void back_off(Job& job, TimePoint until);

  void count_separated_rejections(Job& job);
  void reject_piece(Job& job, const Failure& failure);
  // Returns false if none of them is in the job's current piece.
  bool reject_refused(Job& job, const std::vector<Refusal>& refused);
  void reject(const QueuedItem& entry, const Failure& failure, int attempts);
  void checkpoint_rejections(std::span<SinkCursor* const> cursors, TimePoint now);
  void finish(const QueuedItem& entry);
  void drop_unsendable(Job& job, bool from_all_pieces);
  void schedule(std::unique_ptr<Job> job);
  void count_held_up(TimePoint now);
  void watch_outage(TimePoint now);
  void give_up(const std::string& reason);

  const SinkPolicy& policy_;
  const Secrets secrets_;
  Duration run_ahead_;
  Owner& owner_;
  DeliveryObserver& observer_;
  SinkQueue queue_;
  Health health_;
  Checkpointer checkpointer_;
  ConcurrencyLimit concurrency_;
  WriteRate rate_;
  // By `write_interval`.
  TimePoint next_start_;
  // What one lane gets through in half the run-ahead time, and at least one batch.
  size_t lane_budget_;
  size_t unfinished_ = 0;
  // Of those, the ones known to stand behind a record that waits for its next try.
  size_t held_up_ = 0;
  size_t rejected_in_a_row_ = 0;
  std::multimap<TimePoint, std::unique_ptr<Job>> waiting_jobs_;
  std::vector<std::unique_ptr<Job>> jobs_behind_letters_;
  // Probes take turns with new work, which can show that one record is at fault and not the sink.
  bool probe_with_new_work_ = false;
  // The lone record of the outage's first failed write that had one.
  std::string stuck_record_;
  // No write with records has failed in this outage.
  bool only_markers_fail_ = false;
  bool has_given_up_ = false;
};

}  // namespace penstock
