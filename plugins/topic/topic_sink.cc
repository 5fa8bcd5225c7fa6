#include "topic/topic_sink.h"

#include <algorithm>

#include "base/units.h"
#include "config/templates.h"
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

void inspect(const TopicSettings& destination, bool is_exactly_once, const SinkContext& context,
             Batch sample, Findings& findings, Deadline deadline) {
  ItemProducer item_producer{destination, context};
  if (const auto ready = item_producer.prepare(deadline); !ready)
    return findings.fail("{}", ready.error().message);
  const auto records = item_producer.address(sample, deadline);
  if (!records) return findings.fail("{}", records.error().message);
  std::set<std::string> topics;
  if (!destination.fixed_topic.empty()) topics.insert(destination.fixed_topic);
  for (const kafka::OutgoingRecord& record : *records) topics.emplace(record.topic);
  for (const std::string& topic : topics) {
    if (item_producer.producer().may_write(topic, deadline) == false) {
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

Sink make_sink(const Value& settings, config::Problems& problems) {
  const Value& topic = settings["topic"];
  const TopicSettings destination{.fixed_topic = is_fixed(topic) ? with_sample_data(topic) : "",
                                  .connection = kafka::read_connection(settings, problems),
                                  .timeout = settings["timeout"].duration()};
  Sink sink{.output_topic = settings["brokers"].given ? "" : destination.fixed_topic};
  if (topic && !is_fixed(topic))
    sink.slots.push_back({Slot::Form::text, topic, append_as_is, check_filled_topic});
  std::ranges::move(message_slots(settings), std::back_inserter(sink.slots));
  const bool is_exactly_once = settings["delivery"].is("exactly_once");
  sink.admin.inspect = std::bind_front(inspect, destination, is_exactly_once);
  if (!is_exactly_once) {
    sink.make_writer = std::bind_front(make_writer, destination);
    return sink;
  }
  if (settings["concurrency"].given && settings["concurrency"].size() > 1)
    problems.error(settings["concurrency"].where,
                   R"(a member has one transaction at a time; remove "concurrency")");
  sink.make_checkpoint_writer = std::bind_front(make_transactional_writer, destination);
  sink.default_concurrency = 1;
  sink.commits_offsets = true;
  return sink;
}

}  // namespace

SinkType sink_type() {
  SinkType type{
      .name = "kafka",
      .help = "Writes records to a topic, with their headers; see [Kafka](sinks/kafka.md).",
      .options = {{.name = "topic",
                   .type = Type::text_template,
                   .help = "It must exist.",
                   .required = true,
                   .check = check_topic_template},
                  key_option(),
                  body_option(),
                  delivery_option(
                      "`exactly_once` puts output, dead letters and offsets in one transaction.")},
      .default_concurrency = 2,
      .max_concurrency = 16,
      .default_batch_records = 10'000,
      .default_batch_bytes = 4 * MiB,
      .destination_keys = {"brokers", "topic"},
      .make = make_sink};
  auto connection = kafka::connection_options();
  connection.front().required = false;
  connection.front().help =
      "Another cluster, as `host:port`. The source's `tls`, `sasl` and `properties` then do not "
      "apply.";
  connection.front().computed_default = "the source's";
  connection.back().help =
      "Any librdkafka property that keeps the promise, such as `compression.type`.";
  std::ranges::move(connection, std::back_inserter(type.options));
  return type;
}

}  // namespace penstock::topic
