#include "topic/topic_sink.h"

#include <algorithm>
#include <set>

#include "base/units.h"
#include "config/templates.h"
#include "kafka/subscription.h"
#include "record/number.h"
#include "topic/avro_settings.h"
#include "topic/writers.h"

namespace penstock::topic {
namespace {

using config::Type;
using config::Value;

Result<> check_topic_template(const Value& topic) {
  return kafka::check_topic_name({.text = with_sample_data(topic)});
}

RecordResult<> append_as_is(std::string_view text, std::string& out) {
  out += text;
  return {};
}

RecordResult<> check_filled_topic(std::string_view name) {
  constexpr size_t most_shown = 300;
  const auto checked = kafka::check_topic_name({.text = std::string{name.substr(0, most_shown)}});
  if (!checked) return refuse("invalid_topic", checked.error());
  if (name.starts_with("__"))
    return refuse("invalid_topic", "a topic that starts with __ is Kafka's own");
  return {};
}

RecordResult<Cell::Kind> encode_partition(Document& document, const Record& /*record*/, NodeId node,
                                          std::string& out) {
  if (node == no_node || document.is(node, Kind::null)) return Cell::Kind::absent;
  const auto number =
      document.is(node, Kind::number) ? exact_integer(document.text(node)) : std::nullopt;
  if (!number || *number < 0 || !std::in_range<int32_t>(*number)) {
    return refuse(
        "invalid_partition",
        fmt::format(
            R"(is {} that "partition" cannot take; it needs a whole number from 0 up, or nil)",
            describe(document, node)));
  }
  out = fmt::to_string(*number);
  return Cell::Kind::json;
}

void inspect_topics(const TopicSettings& destination, bool is_exactly_once,
                    const SinkContext& context, Batch sample, Findings& findings,
                    Deadline deadline) {
  ItemProducer producer{destination, context};
  if (const auto ready = producer.prepare(deadline); !ready)
    return findings.fail("{}", ready.error().message);
  const auto records = producer.address(sample, deadline);
  if (!records) return findings.fail("{}", records.error().message);
  std::set<std::string> topics;
  if (!destination.fixed_topic.empty()) topics.insert(destination.fixed_topic);
  for (const kafka::OutgoingRecord& record : *records) topics.emplace(record.topic);
  for (const std::string& topic : topics) {
    if (producer.producer().may_write(topic, deadline) == false) {
      findings.fail(R"(this user may not write to topic "{}"; allow it)", topic);
    } else {
      findings.ok(R"(topic "{}" exists)", topic);
    }
  }
  if (topics.empty()) findings.warn("the records choose the topic, and the sample has none to try");
  if (!is_exactly_once)
    findings.warn(
        "it is not idempotent, so a crash can write a record twice; if that does harm, set "
        "delivery: exactly_once");
}

struct KafkaSettings {
  void declare(config::Binder& bind) {
    bind(topic, {.name = "topic",
                 .type = Type::text_template,
                 .help = "The topic to write to. It must exist.",
                 .required = true,
                 .check = check_topic_template});
    bind(key, key_option());
    bind(body, body_option());
    bind(timestamp, {.name = "timestamp",
                     .type = Type::expression,
                     .help = "Each record's timestamp, in milliseconds or as RFC 3339 text. Write "
                             "`timestamp` to keep "
                             "the original. `nil`, 0 and -1 mean the time of writing.",
                     .computed_default = "the time of writing"});
    bind(partition, {.name = "partition",
                     .type = Type::expression,
                     .help = "Each record's partition. Write `partition` to keep the original. "
                             "`nil` leaves the choice to the key.",
                     .computed_default = "chosen by the key"});
    avro.declare(bind);
    bind(delivery, delivery_option(
                       "`exactly_once` puts output, dead letters and offsets in one transaction."));
    connection.declare_brokers(bind, kafka::ConnectionKeys::Owner::sink);
    connection.declare_security(bind, kafka::ConnectionKeys::Owner::sink);
  }

  Value topic;
  Value key;
  Value body;
  Value timestamp;
  Value partition;
  AvroSettings avro;
  config::Setting<Guarantee> delivery;
  kafka::ConnectionKeys connection;
};

void check_transactions(const SinkEntry& entry, const KafkaSettings& settings,
                        config::Problems& problems) {
  if (entry.common.concurrency.given && *entry.common.concurrency > 1)
    problems.error(entry.common.concurrency.where,
                   R"(a member has one transaction at a time; remove "concurrency")");
  check_checkpoint_settings(entry, "delivery: exactly_once", problems);
  if (entry.sinks_in_pipeline > 1) {
    problems.error(
        settings.delivery.where,
        "a Kafka sink with exactly_once commits the group's offsets itself, so it must be "
        "the only sink; move the others to a pipeline of their own");
  }
  const auto& brokers = settings.connection.brokers;
  const kafka::ConnectionKeys& source = entry.source_keys.connection;
  if (brokers && source.brokers && *brokers != *source.brokers) {
    problems.error(
        brokers.where,
        R"(a transaction stays within the source's cluster; remove "brokers", or use at_least_once)");
  }
  if (const Value& level = source.properties["isolation.level"];
      level && !level.is("read_committed")) {
    problems.error(level.where,
                   "a Kafka sink with exactly_once needs read_committed; remove this property");
  }
}

// What the at-least-once and exactly-once sinks share. `Base` says how the sink commits.
template <class Base>
class KafkaSink : public Base {
 public:
  KafkaSink(const SinkEntry& entry, KafkaSettings settings, config::Problems& problems)
      : settings_(std::move(settings)),
        destination_{
            .fixed_topic = is_fixed(settings_.topic) ? with_sample_data(settings_.topic) : "",
            .connection = settings_.connection.read(problems),
            .timeout = *entry.common.timeout,
            .has_partitions = settings_.partition.given,
            .has_timestamps = settings_.timestamp.given,
            .serializer = settings_.avro.read(entry, is_fixed(settings_.topic), problems)} {
    kafka::Subscription subscription{entry.source.topics, entry.source.excluded_topic};
    if (const std::string topic = output_topic();
        !topic.empty() && subscription.update({{topic, 1}})) {
      problems.error(settings_.topic.where,
                     R"(the pipeline reads "{}" too, so its records would go round for ever; )"
                     "write to another topic",
                     topic);
    }
  }

  [[nodiscard]] std::vector<Slot> slots() const final {
    std::vector<Slot> slots = message_slots(settings_.key, settings_.body);
    if (destination_.serializer && destination_.serializer->key)
      slots[0] = {.source = settings_.key, .is_data = false};
    if (destination_.serializer && destination_.serializer->value)
      slots[1].form = Slot::Form::typed;
    if (settings_.timestamp.given)
      slots.insert(slots.begin(), {Slot::Form::time, settings_.timestamp});
    if (settings_.partition.given)
      slots.insert(slots.begin(), {.form = Slot::Form::encoded,
                                   .source = settings_.partition,
                                   .is_data = false,
                                   .encode = encode_partition});
    if (settings_.topic && !is_fixed(settings_.topic))
      slots.insert(slots.begin(),
                   {Slot::Form::text, settings_.topic, append_as_is, check_filled_topic});
    return slots;
  }

  [[nodiscard]] SinkResources resources() const final {
    return {.has_kafka_client_per_lane = true,
            .uses_source_registry = destination_.serializer && !settings_.avro.registry.given,
            .uses_source_cluster = !settings_.connection.brokers.given,
            .output_topic = output_topic()};
  }

  void inspect(const SinkContext& context, Batch sample, Findings& findings,
               Deadline deadline) const final {
    inspect_topics(destination_, *settings_.delivery == Guarantee::exactly_once, context, sample,
                   findings, deadline);
  }

 protected:
  [[nodiscard]] const TopicSettings& destination() const { return destination_; }

 private:
  [[nodiscard]] std::string output_topic() const {
    return settings_.connection.brokers.given ? "" : destination_.fixed_topic;
  }

  KafkaSettings settings_;
  TopicSettings destination_;
};

class AtLeastOnceSink final : public KafkaSink<DirectSink> {
 public:
  using KafkaSink::KafkaSink;

 private:
  [[nodiscard]] std::unique_ptr<Writer> make_writer(const SinkContext& context) const override {
    return topic::make_writer(destination(), context);
  }
};

class ExactlyOnceSink final : public KafkaSink<TransactionalSink> {
 public:
  using KafkaSink::KafkaSink;

  [[nodiscard]] WriteLimits write_limits() const override { return {.default_concurrency = 1}; }

 private:
  [[nodiscard]] std::unique_ptr<CheckpointWriter> make_transactional_writer(
      const SinkContext& context) const override {
    return topic::make_transactional_writer(destination(), context);
  }
};

std::unique_ptr<Sink> make_sink(const SinkEntry& entry, config::Problems& problems) {
  auto settings = entry.own_settings<KafkaSettings>();
  if (*settings.delivery == Guarantee::at_least_once)
    return std::make_unique<AtLeastOnceSink>(entry, std::move(settings), problems);
  check_transactions(entry, settings, problems);
  return std::make_unique<ExactlyOnceSink>(entry, std::move(settings), problems);
}

}  // namespace

SinkType sink_type() {
  return {.name = "kafka",
          .title = "Kafka",
          .help = "Writes records to a topic, with their headers; see [Kafka](sinks/kafka.md).",
          .options = config::options_of<KafkaSettings>(),
          .default_concurrency = 2,
          .max_concurrency = 16,
          .default_batch_records = 10'000,
          .default_batch_bytes = 4 * MiB,
          .destination_keys = {"brokers", "topic"},
          .make = make_sink};
}

}  // namespace penstock::topic
