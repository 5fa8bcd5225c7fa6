#include "kafka/log_probe.h"

#include <algorithm>

#include "kafka/admin.h"
#include "kafka/consumer_properties.h"

namespace penstock::kafka {
namespace {

using namespace std::chrono_literals;

constexpr Duration least_patience = 4s;
constexpr Duration most_patience = 16s;

}  // namespace

LogProbe::~LogProbe() { stop_waking(); }

void LogProbe::stop_waking() {
  if (queue_) rd_kafka_queue_cb_event_enable(queue_.get(), nullptr, nullptr);
  queue_.reset();
}

Result<> LogProbe::open() {
  Properties properties = peeking_properties(settings_);
  // An open transaction must not make a log look shorter.
  properties["isolation.level"] = "read_uncommitted";
  properties["topic.metadata.propagation.max.ms"] = "0";
  properties["fetch.error.backoff.ms"] = "100";
  // Read from the leader, since a follower may lag.
  properties.erase("client.rack");
  auto client = Client::create(RD_KAFKA_CONSUMER, properties, settings_.log, {});
  if (!client) return std::unexpected(client.error());
  client_ = std::move(*client);
  rd_kafka_poll_set_consumer(client_->get());
  queue_.reset(rd_kafka_queue_get_consumer(client_->get()));
  rd_kafka_queue_cb_event_enable(
      queue_.get(), [](rd_kafka_t*, void* self) { static_cast<LogProbe*>(self)->wake_(); }, this);
  return {};
}

Result<Client*> LogProbe::client() {
  if (auto opened = client_ ? Result<>{} : open(); !opened) return std::unexpected(opened.error());
  return client_.get();
}

Result<> LogProbe::ask(const Offsets& offsets) {
  if (offsets.empty()) return {};
  if (auto opened = client_ ? Result<>{} : open(); !opened) return opened;
  for (const auto& [partition, offset] : offsets) questions_[partition] = {offset, Clock::now()};
  const KafkaError error{rd_kafka_incremental_assign(client_->get(), to_list(offsets).get())};
  if (error) return fail("{}", rd_kafka_error_string(error.get()));
  return {};
}

void LogProbe::withdraw(const std::vector<Partition>& partitions) {
  std::vector<Partition> asked;
  for (const Partition& partition : partitions) {
    if (questions_.erase(partition) > 0) asked.push_back(partition);
  }
  if (asked.empty()) return;
  const KafkaError ignored{rd_kafka_incremental_unassign(client_->get(), to_list(asked).get())};
}

// Replaces the client, which may be waiting for a frozen broker, or holding on to the leaders of a
// deleted topic.
Result<> LogProbe::reconnect() {
  if (retiring_.valid() && retiring_.wait_for(0s) == std::future_status::timeout) return {};
  stop_waking();
  // Closing a client can block on DNS, so another thread does it. If no thread can be started, the
  // next reconnect closes the client here.
  retiring_ = std::async(std::launch::async | std::launch::deferred,
                         [old = std::move(client_)]() mutable { old.reset(); });
  patience_ = std::min(2 * patience_, most_patience);
  Offsets open_questions;
  for (const auto& [partition, question] : questions_) open_questions[partition] = question.offset;
  return ask(open_questions);
}

std::optional<LogProbe::ProbeResult> LogProbe::to_answer(const rd_kafka_message_t& message) const {
  using enum ProbeResult::Kind;
  if (message.rkt == nullptr) return std::nullopt;
  const auto question = questions_.find({rd_kafka_topic_name(message.rkt), message.partition});
  if (question == questions_.end()) return std::nullopt;
  const Partition& partition = question->first;
  const Offset asked = question->second.offset;
  if (message.err == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART ||
      message.err == RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC ||
      message.err == RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION)
    return ProbeResult{partition, no_log};
  const bool is_record = message.err == RD_KAFKA_RESP_ERR_NO_ERROR;
  if (!is_record && message.err != RD_KAFKA_RESP_ERR__PARTITION_EOF) return std::nullopt;
  // If the offset was out of range, the client has reset to the log's beginning.
  if (message.offset + (is_record ? 1 : 0) <= asked) return ProbeResult{partition, past_end};

  ProbeResult answer{partition, record};
  if (is_record) answer.record = Fingerprint::of(to_message(message));
  // These watermarks are cached from the last fetch, so this sends no request.
  Offset low = 0;
  Offset high = 0;
  rd_kafka_get_watermark_offsets(client_->get(), partition.topic.c_str(), partition.number, &low,
                                 &high);
  answer.intact_from = low >= 0 ? low : message.offset;
  if (message.offset != asked) answer.kind = answer.intact_from <= asked ? gap : expired;
  return answer;
}

Result<std::vector<LogProbe::ProbeResult>> LogProbe::poll(TimePoint now) {
  std::vector<ProbeResult> answers;
  if (!client_) return answers;
  bool has_read = false;
  while (const KafkaMessage message{rd_kafka_consumer_poll(client_->get(), 0)}) {
    has_read = true;
    if (auto answer = to_answer(*message)) {
      withdraw({answer->partition});
      answers.push_back(std::move(*answer));
    }
  }
  if (has_read && !questions_.empty()) wake_fetching(client_->get());
  if (questions_.empty() || patience_ < least_patience) patience_ = least_patience;
  // Many questions take long to answer, so do not reconnect while answers still arrive.
  if (!answers.empty()) next_look_at_ages_ = now + 300ms;
  if (now < next_look_at_ages_) return answers;
  next_look_at_ages_ = now + 300ms;
  const auto is_overdue = [&](const auto& each) { return now > each.second.asked_at + patience_; };
  if (std::ranges::any_of(questions_, is_overdue)) {
    if (auto reconnected = reconnect(); !reconnected) return std::unexpected(reconnected.error());
  }
  return answers;
}

Result<bool> LogProbe::may_be_compacted(const std::string& topic) {
  return Admin{*client_, Clock::now() + 500ms}.may_be_compacted(topic);
}

}  // namespace penstock::kafka
