#include "kafka/commit_sender.h"

namespace penstock::kafka {

void CommitSender::add(const Partition& partition, CommitMetadata metadata) {
  const std::scoped_lock lock{mutex_};
  metadata_[partition] = std::move(metadata);
}

void CommitSender::remove(const std::vector<Partition>& partitions) {
  const std::scoped_lock lock{mutex_};
  for (const Partition& partition : partitions) metadata_.erase(partition);
}

void CommitSender::set_fingerprint(const Partition& partition,
                                   std::optional<Fingerprint> fingerprint) {
  const std::scoped_lock lock{mutex_};
  if (const auto found = metadata_.find(partition); found != metadata_.end())
    found->second.fingerprint = std::move(fingerprint);
}

void CommitSender::note_new_topic(const Partition& partition) {
  const std::scoped_lock lock{mutex_};
  if (const auto found = metadata_.find(partition); found != metadata_.end())
    found->second.topic = {};
}

void CommitSender::send(const Offsets& offsets, OnAnswer on_answer) {
  std::unique_lock lock{mutex_};
  const PartitionList list = to_commit_list(offsets, metadata_);
  lock.unlock();
  const auto answered = [](rd_kafka_t*, rd_kafka_resp_err_t error,
                           rd_kafka_topic_partition_list_t* results, void* opaque) {
    Request& request = *static_cast<Request*>(opaque);
    request.sender->finish(request, first_error(error, results));
  };
  Request& request = requests_.emplace_back(Request{this, std::move(on_answer)});
  const Queue group_queue{rd_kafka_queue_get_consumer(client_)};
  const auto error =
      rd_kafka_commit_queue(client_, list.get(), group_queue.get(), answered, &request);
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR) finish(request, error);
}

void CommitSender::finish(Request& request, rd_kafka_resp_err_t error) {
  const OnAnswer on_answer = std::move(request.on_answer);
  requests_.remove_if([&](const Request& each) { return &each == &request; });
  on_answer(error);
}

Membership CommitSender::membership() const {
  GroupMetadata group{rd_kafka_consumer_group_metadata(client_)};
  if (!group) return nullptr;
  const std::scoped_lock lock{mutex_};
  return std::make_shared<MemberSnapshot>(MemberSnapshot{std::move(group), metadata_});
}

}  // namespace penstock::kafka
