#include "kafka/offset_queries.h"

#include <algorithm>
#include <stdexcept>

#include "base/resources.h"
#include "kafka/admin.h"
#include "kafka/client.h"
#include "kafka/consumer_properties.h"
#include "kafka/handles.h"
#include "kafka/positions.h"

namespace penstock::kafka {
namespace {

// Destroying a librdkafka client has no timeout. A lane that waited for it would hold up its
// partitions for ever, so a client that does not close is left to a thread of its own.
void close_in_time(Client* client) try {
  const Logger log = client->log();
  const auto closed = run_detached([client] { delete client; });
  if (closed.wait_for(std::chrono::seconds{5}) != std::future_status::ready)
    log.warn("a second connection to Kafka did not close within 5s; the pipeline goes on");
} catch (const std::runtime_error&) {
  delete client;
}

Result<Handle<Client, close_in_time>> open_client(const SourceSettings& source) {
  auto client = Client::create(RD_KAFKA_CONSUMER, peeking_properties(source), source.log, {});
  if (!client) return std::unexpected(client.error());
  return Handle<Client, close_in_time>{client->release()};
}

Result<std::vector<Partition>> never_held(Client& client, const SourceSettings& source,
                                          const Offsets& missing, Deadline deadline) {
  const auto beginnings = Positions{client, source}.beginnings(partitions_of(missing), deadline);
  if (!beginnings) return std::unexpected(beginnings.error().message);
  std::vector<Partition> unexplained;
  for (const auto& [partition, offset] : missing) {
    if (offset < beginnings->at(partition)) continue;
    const auto is_explained = Admin{client, deadline}.may_be_compacted(partition.topic);
    if (!is_explained) return std::unexpected(is_explained.error());
    if (!*is_explained) unexplained.push_back(partition);
  }
  return unexplained;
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

Result<Logs> look_up_records(const SourceSettings& source, const Offsets& wanted,
                             const std::function<void(const Message&)>& on_record,
                             Deadline deadline) {
  const auto client = open_client(source);
  if (!client) return std::unexpected(client.error());
  rd_kafka_t* handle = (*client)->get();
  auto ends = Positions{**client, source}.ends(partitions_of(wanted), deadline);
  if (!ends) return std::unexpected(ends.error().message);
  Offsets unseen = wanted;
  std::erase_if(unseen, [&](const auto& each) {
    return each.second < 0 || each.second >= ends->at(each.first);
  });
  Offsets missing = unseen;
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
    missing.erase(entry.key());
    Message record = to_message(*message);
    record.partition = &entry.key();
    on_record(record);
  }
  auto unexplained = never_held(**client, source, missing, deadline);
  if (!unexplained) return std::unexpected(unexplained.error());
  return Logs{std::move(*ends), std::move(*unexplained)};
}

}  // namespace penstock::kafka
