#pragma once

#include <functional>
#include <list>
#include <mutex>

#include "kafka/commit_list.h"
#include "kafka/source.h"

namespace penstock::kafka {

// Sends a member's commits, each with its partition's metadata. Only the consumer thread may call
// it, except for membership(). Only kafka/ includes this.
class CommitSender {
 public:
  using OnAnswer = std::function<void(rd_kafka_resp_err_t error)>;

  explicit CommitSender(rd_kafka_t* client) : client_(client) {}

  void add(const Partition& partition, CommitMetadata metadata);
  void remove(const std::vector<Partition>& partitions);
  void set_fingerprint(const Partition& partition, std::optional<Fingerprint> fingerprint);
  // Notes that the partition's topic was recreated, so that `start_from` applies to none of the
  // topic's partitions.
  void note_new_topic(const Partition& partition);

  // `on_answer` is called exactly once: either during this call, or while the group's queue is
  // polled.
  void send(const Offsets& offsets, OnAnswer on_answer);

  // A snapshot with which a transaction commits offsets, with the same metadata as send(). Any
  // thread may call this.
  [[nodiscard]] Membership membership() const;

 private:
  struct Request {
    CommitSender* sender = nullptr;
    OnAnswer on_answer;
  };

  void finish(Request& request, rd_kafka_resp_err_t error);

  rd_kafka_t* client_;
  std::list<Request> requests_;
  mutable std::mutex mutex_;
  MetadataByPartition metadata_;
};

}  // namespace penstock::kafka
