#include "support/broker.h"

#include <stdexcept>

#include "kafka/admin.h"
#include "kafka/client.h"
#include "support/program.h"
#include "support/test_log.h"

namespace penstock::broker {
namespace {

using namespace kafka;
constexpr int patience_ms = 30'000;

std::unique_ptr<Client> connect(rd_kafka_type_t type, Properties properties = {}) {
  properties["bootstrap.servers"] = service("BROKERS");
  properties["allow.auto.create.topics"] = "false";
  properties["fetch.wait.max.ms"] = "10";
  return Client::create(type, properties, test_log(),
                        {.configure =
                             [](rd_kafka_conf_t* conf) {
                               rd_kafka_conf_set_dr_msg_cb(
                                   conf, [](rd_kafka_t*, const rd_kafka_message_t* message, void*) {
                                     if (message->err != 0)
                                       fmt::print(stderr, "not produced: {}\n",
                                                  rd_kafka_err2str(message->err));
                                   });
                             }})
      .value();
}

void check(rd_kafka_resp_err_t error) {
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR) throw std::runtime_error{rd_kafka_err2str(error)};
}

void check(rd_kafka_error_t* raw) {
  if (const KafkaError error{raw}) throw std::runtime_error{rd_kafka_error_string(raw)};
}

void administer(const std::function<void(rd_kafka_t*, rd_kafka_queue_t*)>& request) {
  const auto client = connect(RD_KAFKA_PRODUCER);
  const Queue queue{rd_kafka_queue_new(client->get())};
  request(client->get(), queue.get());
  const Handle<rd_kafka_event_t, rd_kafka_event_destroy> answer{
      rd_kafka_queue_poll(queue.get(), patience_ms)};
  check(answer ? rd_kafka_event_error(answer.get()) : RD_KAFKA_RESP_ERR__TIMED_OUT);
}

std::vector<Partition> partitions_of(Client& client, const std::string& topic) {
  std::vector<Partition> partitions;
  const int count =
      client.describe_cluster(Clock::now() + Duration{patience_ms}).value().topics[topic];
  partitions.reserve(count);
  for (int number = 0; number < count; ++number) partitions.push_back({topic, number});
  return partitions;
}

// A new partition is in the metadata a moment before it takes requests.
void wait_for_partitions(const std::string& topic, int count) {
  const auto client = connect(RD_KAFKA_PRODUCER);
  const auto is_ready = [&] {
    const auto partitions = partitions_of(*client, topic);
    if (std::ssize(partitions) != count) return false;
    const PartitionList list = to_list(partitions, RD_KAFKA_OFFSET_END);
    return first_error(rd_kafka_offsets_for_times(client->get(), list.get(), 2000), list.get()) ==
           0;
  };
  if (!eventually(is_ready)) throw std::runtime_error{topic + " did not come up"};
}

void send(rd_kafka_t* client, const std::string& topic, const std::vector<TestRecord>& records) {
  const auto data = [](const Nullable& text) {
    return text ? const_cast<char*>(text->data()) : nullptr;
  };
  const auto size = [](const Nullable& text) { return text ? text->size() : 0; };
  for (const TestRecord& record : records) {
    rd_kafka_headers_t* headers = rd_kafka_headers_new(0);
    for (const auto& [name, value] : record.headers)
      rd_kafka_header_add(headers, name.c_str(), -1, data(value),
                          static_cast<ssize_t>(size(value)));
    const std::array<rd_kafka_vu_t, 6> fields{
        {{RD_KAFKA_VTYPE_TOPIC, {.cstr = topic.c_str()}},
         {RD_KAFKA_VTYPE_PARTITION, {.i32 = record.partition}},
         {RD_KAFKA_VTYPE_KEY, {.mem = {data(record.key), size(record.key)}}},
         {RD_KAFKA_VTYPE_VALUE, {.mem = {data(record.value), size(record.value)}}},
         {RD_KAFKA_VTYPE_TIMESTAMP, {.i64 = record.timestamp}},
         {RD_KAFKA_VTYPE_HEADERS, {.headers = headers}}}};
    check(rd_kafka_produceva(client, fields.data(), fields.size()));
  }
  check(rd_kafka_flush(client, 4 * patience_ms));
}

Nullable copy_of(const void* data, size_t size) {
  return data == nullptr ? Nullable{} : std::string{static_cast<const char*>(data), size};
}

TestRecord to_record(const rd_kafka_message_t& message) {
  TestRecord record{.value = copy_of(message.payload, message.len),
                    .key = copy_of(message.key, message.key_len),
                    .partition = message.partition,
                    .timestamp = rd_kafka_message_timestamp(&message, nullptr),
                    .offset = message.offset};
  rd_kafka_headers_t* headers = nullptr;
  const char* name = nullptr;
  const void* value = nullptr;
  size_t size = 0;
  while (rd_kafka_message_headers(&message, &headers) == 0 &&
         rd_kafka_header_get_all(headers, record.headers.size(), &name, &value, &size) == 0) {
    record.headers.emplace_back(name, copy_of(value, size));
  }
  return record;
}

}  // namespace

void create_topic(const std::string& topic, int partitions,
                  const std::map<std::string, std::string>& config) {
  administer([&](rd_kafka_t* client, rd_kafka_queue_t* queue) {
    auto* request = rd_kafka_NewTopic_new(topic.c_str(), partitions, 1, nullptr, 0);
    for (const auto& [name, value] : config)
      rd_kafka_NewTopic_set_config(request, name.c_str(), value.c_str());
    rd_kafka_CreateTopics(client, &request, 1, nullptr, queue);
    rd_kafka_NewTopic_destroy(request);
  });
  wait_for_partitions(topic, partitions);
}

void add_partitions(const std::string& topic, int total) {
  administer([&](rd_kafka_t* client, rd_kafka_queue_t* queue) {
    auto* request = rd_kafka_NewPartitions_new(topic.c_str(), total, nullptr, 0);
    rd_kafka_CreatePartitions(client, &request, 1, nullptr, queue);
    rd_kafka_NewPartitions_destroy(request);
  });
  wait_for_partitions(topic, total);
}

void delete_topic(const std::string& topic) {
  administer([&](rd_kafka_t* client, rd_kafka_queue_t* queue) {
    auto* request = rd_kafka_DeleteTopic_new(topic.c_str());
    rd_kafka_DeleteTopics(client, &request, 1, nullptr, queue);
    rd_kafka_DeleteTopic_destroy(request);
  });
  if (!eventually([&] { return !has_topic(topic); }))
    throw std::runtime_error{topic + " is still there"};
}

void delete_records(const std::string& topic, Offset below) {
  administer([&](rd_kafka_t* client, rd_kafka_queue_t* queue) {
    auto* request = rd_kafka_DeleteRecords_new(to_list(Offsets{{{topic, 0}, below}}).get());
    rd_kafka_DeleteRecords(client, &request, 1, nullptr, queue);
    rd_kafka_DeleteRecords_destroy(request);
  });
}

bool has_topic(const std::string& topic) {
  return !partitions_of(*connect(RD_KAFKA_PRODUCER), topic).empty();
}

void produce(const std::string& topic, const std::vector<TestRecord>& records) {
  const auto client = connect(RD_KAFKA_PRODUCER, {{"enable.idempotence", "false"},
                                                  {"max.in.flight", "1"},
                                                  {"message.max.bytes", "30000000"},
                                                  {"batch.size", "200000"},
                                                  {"queue.buffering.max.messages", "2000000"}});
  // Knowing the topic beforehand saves the client a second of waiting.
  partitions_of(*client, topic);
  send(client->get(), topic, records);
}

void produce_in_transaction(const std::string& topic, const std::vector<TestRecord>& records,
                            bool commits) {
  const auto client = connect(RD_KAFKA_PRODUCER, {{"transactional.id", unique_name()}});
  check(rd_kafka_init_transactions(client->get(), patience_ms));
  check(rd_kafka_begin_transaction(client->get()));
  send(client->get(), topic, records);
  check((commits ? rd_kafka_commit_transaction : rd_kafka_abort_transaction)(client->get(),
                                                                             patience_ms));
}

void leave_commit_open(const std::string& transactional_id, const std::string& group,
                       const std::string& topic, Offset offset) {
  const auto client = connect(RD_KAFKA_PRODUCER, {{"transactional.id", transactional_id}});
  const Handle<rd_kafka_consumer_group_metadata_t, rd_kafka_consumer_group_metadata_destroy>
      membership{rd_kafka_consumer_group_metadata_new(group.c_str())};
  check(rd_kafka_init_transactions(client->get(), patience_ms));
  check(rd_kafka_begin_transaction(client->get()));
  check(rd_kafka_send_offsets_to_transaction(
      client->get(), to_list(Offsets{{{topic, 0}, offset}}).get(), membership.get(), patience_ms));
}

std::vector<TestRecord> consume(const std::string& topic) {
  const auto client = connect(RD_KAFKA_CONSUMER, {{"group.id", unique_name()},
                                                  {"enable.partition.eof", "true"},
                                                  {"enable.auto.commit", "false"},
                                                  {"auto.offset.reset", "earliest"}});
  const auto partitions = partitions_of(*client, topic);
  check(rd_kafka_assign(client->get(), to_list(partitions, RD_KAFKA_OFFSET_BEGINNING).get()));
  std::vector<TestRecord> records;
  for (size_t ended = 0; ended < partitions.size();) {
    const KafkaMessage message{rd_kafka_consumer_poll(client->get(), patience_ms)};
    if (message && message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
      ++ended;
      continue;
    }
    check(message ? message->err : RD_KAFKA_RESP_ERR__TIMED_OUT);
    records.push_back(to_record(*message));
  }
  rd_kafka_consumer_close(client->get());
  return records;
}

std::vector<Offset> commits(const std::string& group, const std::string& topic) {
  const auto client = connect(RD_KAFKA_CONSUMER, {{"group.id", group}});
  const PartitionList list = to_list(partitions_of(*client, topic));
  check(rd_kafka_committed(client->get(), list.get(), patience_ms));
  std::vector<Offset> offsets;
  for (const auto& entry : entries(list.get()))
    offsets.push_back(std::max<Offset>(entry.offset, -1));
  return offsets;
}

void commit(const std::string& group, const std::string& topic, Offset offset) {
  const auto client = connect(RD_KAFKA_CONSUMER, {{"group.id", group}});
  check(rd_kafka_commit(client->get(), to_list(Offsets{{{topic, 0}, offset}}).get(), 0));
}

bool is_stable(const std::string& group) {
  const auto client = connect(RD_KAFKA_PRODUCER);
  return Admin{*client, Clock::now() + Duration{patience_ms}}.describe_group(group).value().state ==
         "Stable";
}

std::string tool(const std::string& name, const std::vector<std::string>& arguments) {
  std::vector<std::string> command{"java",
                                   "-XX:TieredStopAtLevel=1",
                                   "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
                                   "-cp",
                                   service("KAFKA_LIBRARIES") + "/*",
                                   "org.apache.kafka.tools." + name,
                                   "--bootstrap-server",
                                   service("BROKERS")};
  command.insert(command.end(), arguments.begin(), arguments.end());
  Program program{command};
  if (program.wait() != 0) throw std::runtime_error{program.out() + program.log()};
  return program.out();
}

}  // namespace penstock::broker
