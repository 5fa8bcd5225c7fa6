#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/log.h"
#include "delivery/observer.h"

namespace penstock {

struct Totals {
  RecordCounts records;
  // By the sink's name.
  std::map<std::string, uint64_t> delivered;
  uint64_t ignored_fields = 0;
  uint64_t retries = 0;
  // By error type.
  std::map<std::string, uint64_t> dead_letters;
  uint64_t failed_commits = 0;
  uint64_t offset_resets = 0;

  [[nodiscard]] uint64_t dead_letter_count() const;
};

// `read 1,000, dropped 50, delivered 940 to db, ...`, leaving out what has not happened.
[[nodiscard]] std::string to_string(const Totals& totals);

// Logs and counts what delivery does. Not thread-safe.
class Reporter final : public DeliveryObserver {
 public:
  explicit Reporter(const DeliveryPolicy& policy);

  [[nodiscard]] const Totals& totals() const { return totals_; }

  void on_read(const RecordCounts& counts) override { totals_.records += counts; }
  void on_delivered(const SinkPolicy& sink, size_t items, const Written& written) override {
    totals_.delivered[sink.name] += items;
    totals_.ignored_fields += written.ignored_fields;
  }
  void on_ahead(const SinkPolicy& sink, const Partition& partition, Offset start,
                Offset next) override;
  void on_retry(const SinkPolicy& sink, Batch batch, const Failure& failure) override;
  void on_call_retry(const SinkPolicy& service, const std::string& record,
                     const Failure& failure) override;
  void on_dead_letter(const DeadLetter& letter) override;
  void on_outage(const SinkPolicy* sink, const Failure& failure, Duration lasted) override;
  void on_recovery(const SinkPolicy* sink, Duration lasted) override;

 private:
  void note_retry(const std::string& what_failed, const Failure& failure);

  RetryPolicy letter_retry_;
  Totals totals_;
  log::Throttle skips_{20};
  log::Throttle retries_;
  log::Throttle letters_;
  log::Throttle outages_{20};
};

}  // namespace penstock
