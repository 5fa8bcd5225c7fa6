#include "kafka/producer.h"

#include <algorithm>

#include "base/log.h"
#include "base/units.h"
#include "kafka/client.h"
#include "kafka/commit_list.h"

namespace penstock::kafka {
namespace {

void on_delivery(rd_kafka_t* /*client*/, const rd_kafka_message_t* message, void* /*opaque*/) {
  *static_cast<rd_kafka_resp_err_t*>(message->_private) = message->err;
}

// An empty view need not point anywhere, but the library takes a null pointer for a null value.
char* pointer_to(const NullableBytes& bytes) {
  return !bytes ? nullptr : const_cast<char*>(bytes->empty() ? "" : bytes->data());
}

SendError::Kind kind_of(rd_kafka_resp_err_t error) {
  // ERR__INVALID_DIFFERENT_RECORD. Older libraries lack this code, and call the whole batch
  // invalid.
  constexpr int beside_invalid_record = -138;
  if (error == beside_invalid_record) return SendError::Kind::invalid;
  switch (error) {
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE:
      return SendError::Kind::too_large;
    case RD_KAFKA_RESP_ERR_INVALID_RECORD:
    case RD_KAFKA_RESP_ERR_INVALID_MSG:
      return SendError::Kind::invalid;
    case RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC:
    case RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION:
    case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
    case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
      return SendError::Kind::no_topic;
    case RD_KAFKA_RESP_ERR__PURGE_QUEUE:
    case RD_KAFKA_RESP_ERR__PURGE_INFLIGHT:
    case RD_KAFKA_RESP_ERR__STATE:
      return SendError::Kind::side_effect;
    case RD_KAFKA_RESP_ERR_ILLEGAL_GENERATION:
    case RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID:
    case RD_KAFKA_RESP_ERR_REBALANCE_IN_PROGRESS:
      return SendError::Kind::rebalance;
    default:
      return SendError::Kind::outage;
  }
}

SendResult to_result(rd_kafka_error_t* returned) {
  const KafkaError error{returned};
  if (!error) return {};
  return std::unexpected(
      SendError{rd_kafka_error_string(returned), kind_of(rd_kafka_error_code(returned))});
}

void enqueue(rd_kafka_t* client, const OutgoingRecord& record, rd_kafka_resp_err_t& outcome) {
  const std::string topic{record.topic};
  Handle<rd_kafka_headers_t, rd_kafka_headers_destroy> headers{
      rd_kafka_headers_new(record.headers.size())};
  for (const Header& header : record.headers) {
    rd_kafka_header_add(headers.get(), pointer_to(header.name), std::ssize(header.name),
                        pointer_to(header.value), std::ssize(header.value.value_or("")));
  }
  const std::array<rd_kafka_vu_t, 8> fields{{
      {RD_KAFKA_VTYPE_TOPIC, {.cstr = topic.c_str()}},
      {RD_KAFKA_VTYPE_PARTITION, {.i32 = record.partition}},
      {RD_KAFKA_VTYPE_TIMESTAMP, {.i64 = record.timestamp}},
      {RD_KAFKA_VTYPE_KEY, {.mem = {pointer_to(record.key), record.key.value_or("").size()}}},
      {RD_KAFKA_VTYPE_VALUE, {.mem = {pointer_to(record.value), record.value.value_or("").size()}}},
      {RD_KAFKA_VTYPE_HEADERS, {.headers = headers.get()}},
      {RD_KAFKA_VTYPE_MSGFLAGS, {.i = RD_KAFKA_MSG_F_COPY}},
      {RD_KAFKA_VTYPE_OPAQUE, {.ptr = &outcome}},
  }};
  if (const KafkaError error{rd_kafka_produceva(client, fields.data(), fields.size())}) {
    outcome = rd_kafka_error_code(error.get());
  } else {
    std::ignore = headers.release();
  }
}

}  // namespace

NewTopic new_topic_for(const DeadLetterTopic& topic) {
  // A dead letter is larger than its record, which may have been at its own topic's size limit.
  return {.name = topic.name,
          .config = {{"retention.ms", std::to_string(topic.retention.count())},
                     {"cleanup.policy", "delete"},
                     {"max.message.bytes", std::to_string(8 * MiB)}}};
}

Producer::Producer(Properties connection, Logger log)
    : properties_(std::move(connection)), log_(std::move(log)) {
  properties_["enable.idempotence"] = "true";
  properties_["allow.auto.create.topics"] = "false";
  // The topic's own limit is the one that counts.
  properties_["message.max.bytes"] = std::to_string(64 * MiB);
  properties_.merge(Properties{{"partitioner", "murmur2_random"},
                               {"queue.buffering.max.messages", "10000000"},
                               {"socket.keepalive.enable", "true"},
                               {"socket.nagle.disable", "true"}});
}

Producer::~Producer() = default;

Result<> Producer::open() {
  if (client_) return {};
  auto client = Client::create(
      RD_KAFKA_PRODUCER, properties_, log_,
      {.configure = [](rd_kafka_conf_t* conf) { rd_kafka_conf_set_dr_msg_cb(conf, on_delivery); }});
  if (!client) return std::unexpected(client.error());
  client_ = std::move(*client);
  return {};
}

void Producer::discard_client() {
  rd_kafka_purge(client_->get(), RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
  rd_kafka_poll(client_->get(), 0);
  client_.reset();
  looked_up_.clear();
  is_settled_ = has_identity_ = has_sequence_gap_ = false;
}

// The library would find a new topic's partitions only on its next scan, up to a second later.
void Producer::look_up(std::string_view name, Deadline deadline) {
  if (looked_up_.contains(name)) return;
  const std::string& known = *looked_up_.emplace(name).first;
  const Topic topic{rd_kafka_topic_new(client_->get(), known.c_str(), nullptr)};
  const rd_kafka_metadata_t* metadata = nullptr;
  constexpr int most_ms = 1000;
  if (topic && rd_kafka_metadata(client_->get(), 0, topic.get(), &metadata,
                                 std::min(milliseconds_until(deadline), most_ms)) ==
                   RD_KAFKA_RESP_ERR_NO_ERROR)
    rd_kafka_metadata_destroy(metadata);
}

std::vector<SendResult> Producer::send(std::span<const OutgoingRecord> records, Deadline deadline) {
  if (const auto opened = open(); !opened)
    return {records.size(), std::unexpected(SendError{opened.error()})};
  for (const OutgoingRecord& record : records) look_up(record.topic, deadline);
  std::vector<rd_kafka_resp_err_t> outcomes(records.size(), RD_KAFKA_RESP_ERR__MSG_TIMED_OUT);
  for (size_t i = 0; i < records.size(); ++i) enqueue(client_->get(), records[i], outcomes[i]);
  const bool is_flushed =
      rd_kafka_flush(client_->get(), milliseconds_until(deadline)) == RD_KAFKA_RESP_ERR_NO_ERROR;
  std::vector<SendResult> results(records.size());
  for (size_t i = 0; i < records.size(); ++i) {
    if (outcomes[i] == RD_KAFKA_RESP_ERR_NO_ERROR) continue;
    results[i] = std::unexpected(SendError{client_->explain(outcomes[i]), kind_of(outcomes[i])});
    has_sequence_gap_ = true;
  }
  // Otherwise the client would write its queued records later, and report to `outcomes` after that
  // vector is destroyed.
  if (!is_flushed || !client_->fatal_error().empty()) discard_client();
  return results;
}

SendResult Producer::settle(Deadline deadline) {
  if (is_settled_) return {};
  // An abort is refused while a commit is undecided. A new client's rd_kafka_init_transactions ends
  // the old transaction in either case.
  if (has_identity_ &&
      (!to_result(rd_kafka_abort_transaction(client_->get(), milliseconds_until(deadline))) ||
       has_sequence_gap_))
    discard_client();
  if (const auto opened = open(); !opened) return std::unexpected(SendError{opened.error()});
  if (!has_identity_) {
    auto identified =
        to_result(rd_kafka_init_transactions(client_->get(), milliseconds_until(deadline)));
    if (!identified && !client_->fatal_error().empty()) discard_client();
    if (!identified) return identified;
  }
  is_settled_ = has_identity_ = true;
  return {};
}

SendResult Producer::begin(Deadline deadline) {
  if (auto settled = settle(deadline); !settled) return settled;
  is_settled_ = false;
  return to_result(rd_kafka_begin_transaction(client_->get()));
}

SendResult Producer::add_offsets(const Offsets& offsets, const Membership& membership,
                                 Deadline deadline) {
  if (!client_ || !membership) return std::unexpected(SendError{"a Kafka client has closed"});
  const auto& member = *static_cast<const MemberSnapshot*>(membership.get());
  return to_result(rd_kafka_send_offsets_to_transaction(
      client_->get(), to_commit_list(offsets, member.metadata).get(), member.group.get(),
      milliseconds_until(deadline)));
}

SendResult Producer::commit(Deadline deadline) {
  if (!client_) return std::unexpected(SendError{"a Kafka client has closed"});
  auto committed =
      to_result(rd_kafka_commit_transaction(client_->get(), milliseconds_until(deadline)));
  is_settled_ = committed.has_value();
  return committed;
}

Result<int> Producer::count_partitions(std::string_view topic, Deadline deadline) {
  if (auto opened = open(); !opened) return std::unexpected(opened.error());
  const auto cluster = client_->connect(deadline);
  if (!cluster) return std::unexpected(cluster.error());
  // The next send must know as much as this answer.
  looked_up_.erase(std::string{topic});
  const auto found = cluster->topics.find(std::string{topic});
  return found == cluster->topics.end() ? 0 : std::max(found->second, 1);
}

std::optional<bool> Producer::may_write(const std::string& topic, Deadline deadline) {
  return open() ? Admin{*client_, deadline}.may_write(topic) : std::nullopt;
}

Result<> Producer::prepare_dead_letters(const DeadLetterTopic& topic, Deadline deadline) {
  const auto partitions = count_partitions(topic.name, deadline);
  if (!partitions) return std::unexpected(partitions.error());
  if (*partitions > 0) return {};
  if (!topic.create) return fail("it does not exist; create it, or set dead_letter.create: true");
  const auto created = Admin{*client_, deadline}.create_topic(new_topic_for(topic));
  if (!created)
    return fail("cannot create it: {}; create it by hand, or set dead_letter.topic",
                created.error());
  log_.info(R"(created the dead-letter topic "{}")", topic.name);
  return {};
}

}  // namespace penstock::kafka
