#include "kafka/onlooker.h"

#include "kafka/client.h"
#include "kafka/handles.h"
#include "kafka/positions.h"

namespace penstock::kafka {
namespace {

Result<std::unique_ptr<Client>> open_client(const SourceSettings& source) {
  Properties properties = source.connection;
  properties["group.id"] = source.membership.at("group.id");
  properties["enable.auto.commit"] = "false";
  properties["enable.partition.eof"] = "true";
  properties["auto.offset.reset"] = "earliest";
  properties["fetch.wait.max.ms"] = "10";
  properties["max.partition.fetch.bytes"] = "16384";
  properties["queued.max.messages.kbytes"] = "8192";
  return Client::create(RD_KAFKA_CONSUMER, properties, {});
}

}  // namespace

Result<Offsets> look_up_commits(const SourceSettings& source,
                                const std::vector<Partition>& partitions, Deadline deadline) {
  const auto client = open_client(source);
  if (!client) return std::unexpected(client.error());
  auto commits = Positions{**client, source}.commits(partitions, deadline);
  if (!commits) return std::unexpected(commits.error().message);
  return std::move(*commits);
}

Result<Offsets> look_up_records(const SourceSettings& source, const Offsets& wanted,
                                const std::function<void(const Message&)>& on_record,
                                Deadline deadline) {
  const auto client = open_client(source);
  if (!client) return std::unexpected(client.error());
  rd_kafka_t* handle = (*client)->get();
  auto ends = Positions{**client, source}.ends(to_partitions(to_list(wanted).get()), deadline);
  if (!ends) return std::unexpected(ends.error().message);
  Offsets unseen = wanted;
  std::erase_if(unseen, [&](const auto& each) {
    return each.second < 0 || each.second >= ends->at(each.first);
  });
  if (!unseen.empty()) rd_kafka_assign(handle, to_list(unseen).get());
  while (!unseen.empty()) {
    if (Clock::now() >= deadline)
      return fail("{}", (*client)->explain(RD_KAFKA_RESP_ERR__TIMED_OUT));
    const KafkaMessage message{rd_kafka_consumer_poll(handle, milliseconds_until(deadline))};
    if (!message || message->rkt == nullptr) continue;
    const bool is_record = message->err == RD_KAFKA_RESP_ERR_NO_ERROR;
    if (!is_record && message->err != RD_KAFKA_RESP_ERR__PARTITION_EOF) continue;
    const auto entry = unseen.extract({rd_kafka_topic_name(message->rkt), message->partition});
    if (!entry) continue;
    rd_kafka_pause_partitions(handle, to_list(std::vector{entry.key()}).get());
    if (!is_record || message->offset != entry.mapped()) continue;
    on_record({.partition = &entry.key(),
               .offset = message->offset,
               .timestamp = rd_kafka_message_timestamp(message.get(), nullptr),
               .key = to_bytes(message->key, message->key_len),
               .value = to_bytes(message->payload, message->len)});
  }
  return std::move(*ends);
}

}  // namespace penstock::kafka
