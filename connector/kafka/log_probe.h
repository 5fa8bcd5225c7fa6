#pragma once

#include <functional>
#include <future>

#include "kafka/client.h"
#include "kafka/commit_metadata.h"

namespace penstock::kafka {

// Finds out what logs hold at given offsets, on a connection of its own and without waiting. A
// question stays open until the partition's leader answers it. Used by one thread. Only kafka/
// includes this.
class LogProbe {
 public:
  struct ProbeResult {
    enum class Kind : uint8_t {
      record,
      gap,       // a transaction's marker, or a record that compaction has removed
      expired,   // the log starts after the offset
      past_end,  // the log ends before it
      no_log,    // the partition does not exist
    };

    Partition partition;
    Kind kind = Kind::record;
    // The first record at the offset or after it, if there is one.
    std::optional<Fingerprint> record;
    // For `record`, `gap` and `expired`: the log has lost nothing from this offset on.
    Offset intact_from = 0;
  };

  // `wake` is called from any thread when there may be something to poll.
  LogProbe(const SourceSettings& settings, std::function<void()> wake)
      : settings_(settings), wake_(std::move(wake)) {}
  LogProbe(const LogProbe&) = delete;
  LogProbe& operator=(const LogProbe&) = delete;
  ~LogProbe();

  // Requires that none of the partitions has an open question.
  Result<> ask(const Offsets& offsets);
  void withdraw(const std::vector<Partition>& partitions);
  Result<std::vector<ProbeResult>> poll(TimePoint now);

  // The probe's client, which is created if need be. Valid until the next poll().
  Result<Client*> client();
  // As `Admin::may_be_compacted`. Waits for half a second at most.
  Result<bool> may_be_compacted(const std::string& topic);

 private:
  struct ProbeRequest {
    Offset offset = 0;
    TimePoint asked_at;
  };

  Result<> open();
  void stop_waking();
  Result<> reconnect();
  [[nodiscard]] std::optional<ProbeResult> to_answer(const rd_kafka_message_t& message) const;

  const SourceSettings& settings_;
  std::function<void()> wake_;
  std::future<void> retiring_;
  std::unique_ptr<Client> client_;
  Queue queue_;
  std::map<Partition, ProbeRequest> questions_;
  Duration patience_{0};
  TimePoint next_look_at_ages_;
};

}  // namespace penstock::kafka
