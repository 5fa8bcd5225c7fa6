#pragma once

#include <mutex>

#include "base/log.h"
#include "delivery/observer.h"
#include "pipeline/plan.h"
#include "runtime/totals.h"

namespace penstock {

// Logs and counts what delivery and the calls do. It outlives a reload. Thread-safe.
class Reporter : public DeliveryObserver {
 public:
  explicit Reporter(const Logger& log)
      : skips_(log, 20), retries_(log), letters_(log), outages_(log, 20) {}

  // Has the plan's sinks and services show in the totals from the start.
  void introduce(const Plan& plan);

  [[nodiscard]] Totals totals() const;

  // One write or call has ended, well or not.
  void on_write(const SinkPolicy* destination, Clock::duration taken);

  void on_table_commit(const std::string& sink, const TableCommit& commit);

  void on_read(const RecordCounts& counts) override;
  void on_delivered(const SinkPolicy& sink, size_t items, const Written& written) override;
  void on_ahead(const SinkPolicy& sink, const Partition& partition, Offset start,
                Offset next) override;
  void on_retry(const SinkPolicy& sink, Batch batch, const Failure& failure) override;
  void on_call_retry(const SinkPolicy& service, const std::string& record,
                     const Failure& failure) override;
  void on_concurrency(const SinkPolicy& destination, size_t limit) override;
  void on_dead_letter(const DeadLetter& letter) override;
  void on_outage(const SinkPolicy* sink, const Failure& failure, Duration lasted) override;
  void on_recovery(const SinkPolicy* sink, Duration lasted) override;

 private:
  void note_retry(const SinkPolicy& destination, const std::string& what_failed,
                  const Failure& failure);

  mutable std::mutex mutex_;
  Duration longest_letters_outage_{};
  Totals totals_;
  LogThrottle skips_;
  LogThrottle retries_;
  LogThrottle letters_;
  LogThrottle outages_;
};

}  // namespace penstock
