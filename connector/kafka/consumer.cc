#include "kafka/consumer.h"

#include <syslog.h>

#include "base/text.h"
#include "base/units.h"

#include "kafka/compression.h"
#include "kafka/consumer_close.h"
#include "kafka/consumer_properties.h"
#include "kafka/join_watch.h"
#include "kafka/log_restarter.h"
#include "kafka/out_of_range.h"
#include "kafka/starts.h"
#include "kafka/subscriber.h"

namespace penstock::kafka {
namespace {

using namespace std::chrono_literals;

// The member has lost its place in the group, so a retry of the commit cannot work. A stale
// generation is not such an error: a commit that waited behind a rejoin gets it, and the next
// commit works.
bool is_membership_error(rd_kafka_resp_err_t error) {
  return error == RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID ||
         error == RD_KAFKA_RESP_ERR_FENCED_INSTANCE_ID ||
         error == RD_KAFKA_RESP_ERR__ASSIGNMENT_LOST || error == RD_KAFKA_RESP_ERR__FATAL;
}

bool is_authorization_error(rd_kafka_resp_err_t error) {
  return error == RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED ||
         error == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED;
}

// librdkafka keeps sending heartbeats while it waits for the answer to a rebalance. So the consumer
// answers outside the callback: a revoke after the drain, and an assignment once the start offsets
// are known.
class Consumer final : public Source {
 public:
  explicit Consumer(SourceSettings settings)
      : settings_(std::move(settings)), monitor_(consumer_properties(settings_)) {}

  ~Consumer() override {
    if (!fetcher_) return;
    for (auto* queue : {group_queue_.get(), fetcher_->queue()}) {
      if (queue != nullptr) rd_kafka_queue_cb_event_enable(queue, nullptr, nullptr);
    }
  }

  Result<> create() {
    auto client = Client::create(RD_KAFKA_CONSUMER, consumer_properties(settings_), settings_.log,
                                 {.configure =
                                      [this](rd_kafka_conf_t* conf) {
                                        rd_kafka_conf_set_rebalance_cb(conf, on_rebalance);
                                        monitor_.install(conf);
                                      },
                                  .on_log = std::bind_front(&Consumer::on_log, this),
                                  .owner = this});
    if (!client) return std::unexpected(client.error());
    client_ = std::move(*client);
    fetcher_ = std::make_unique<Fetcher>(
        handle(), [this](const auto&... what) { on_error(what...); }, &monitor_);
    guard_ = std::make_unique<LogGuard>(settings_, *fetcher_, monitor_, [this] { wake_(); });
    commits_ = std::make_unique<CommitSender>(handle());
    restarter_ = std::make_unique<LogRestarter>(positions(), *guard_, *commits_, monitor_);
    out_of_range_ = std::make_unique<OutOfRange>(*client_, settings_, *guard_);
    if (settings_.commits_in_transactions) {
      auto impatient =
          Client::create(RD_KAFKA_CONSUMER, impatient_properties(settings_), settings_.log, {});
      if (!impatient) return std::unexpected(impatient.error());
      impatient_client_ = std::move(*impatient);
    }
    history_ = std::make_unique<GroupHistory>(impatient_positions(),
                                              std::bind_front(&Consumer::list_topics, this));
    return {};
  }

  Result<> connect() {
    const Deadline deadline = Clock::now() + 10s;
    const auto cluster = client_->connect(deadline);
    if (!cluster) return std::unexpected(cluster.error());
    subscriber_ = std::make_unique<Subscriber>(
        *client_, settings_, *cluster, [this](Deadline by) { return to_result(list_topics(by)); });
    partitions_at_start_ = subscriber_->subscription().partitions(cluster->topics);
    history_->note_first_partitions(partitions_at_start_);
    absences_ = subscriber_->subscription().absences(cluster->topics);
    // The first answer may come from a bootstrap address, but this request needs an advertised one.
    const auto commits = latest_commits(partitions_at_start_, deadline);
    if (!commits && commits.error().is_final) return std::unexpected(commits.error().message);
    if (!commits) {
      return fail(
          R"(Kafka answers, but not the coordinator of group "{}": {}. The brokers advertise {}; )"
          "if that is wrong from here, correct their advertised.listeners",
          settings_.group, commits.error().message, penstock::join(cluster->addresses(), ", "));
    }
    commits_at_start_ = *commits;
    for (const auto& [partition, offset] : *commits) history_->note_commit(partition);
    client_->log_failures();
    return {};
  }

  [[nodiscard]] std::optional<HighCompression> sample_compression() const {
    return kafka::sample_compression(settings_, partitions_at_start_, commits_at_start_);
  }

  void join(std::function<void()> wake) override {
    wake_ = std::move(wake);
    rd_kafka_poll_set_consumer(handle());
    group_queue_.reset(rd_kafka_queue_get_consumer(handle()));
    for (auto* queue : {group_queue_.get(), fetcher_->queue()}) {
      rd_kafka_queue_cb_event_enable(
          queue, [](rd_kafka_t*, void* self) { static_cast<Consumer*>(self)->wake_(); }, this);
    }
    for (const std::string& absence : absences_) settings_.log.warn("waiting: {}", absence);
    if (auto joined = subscriber_->subscribe(); !joined) give_up(std::move(joined.error()));
  }

  std::vector<Event> poll() override {
    while (const KafkaMessage message{rd_kafka_consumer_poll(handle(), 0)})
      on_error(*message, nullptr);
    if (auto reason = client_->fatal_error(); !reason.empty()) give_up(std::move(reason));
    if (assigning_ && !revoking_ && !has_failed_ && Clock::now() >= assigning_->next_try)
      continue_assignment(*assigning_);
    note_resets();
    if (const auto checked = guard_->poll(); !checked)
      give_up("cannot check whether a topic was made anew: " + checked.error());
    if (auto followed = restarter_->poll(!joins_.is_joining(Clock::now())); !followed)
      give_up(std::move(followed.error()));
    if (auto resets = out_of_range_->poll()) {
      resets_ += *resets;
    } else {
      give_up(std::move(resets.error()));
    }
    report_compression();
    subscriber_->resume_stalled_join(joins_);
    if (!assigning_ && !revoking_ && !is_stopping_) {
      auto followed = subscriber_->poll();
      if (followed && !has_failed_) followed = out_of_range_->rejoin_if_due(*subscriber_);
      if (!followed) give_up(std::move(followed.error()));
    }
    if (!next_admission_check_ && !subscriber_->subscription().topics().empty())
      next_admission_check_ = is_classic(settings_) ? TimePoint::max() : Clock::now() + 10s;
    if (next_admission_check_ && Clock::now() >= *next_admission_check_) check_admission();
    return std::exchange(events_, {});
  }

  Chunks read(size_t bytes) override {
    // A caller that is draining takes no chunks, so no log is restarted then. A restart keeps the
    // old logs' fingerprints for now, because a sink's transaction can still commit an old offset
    // until the caller has taken these chunks.
    if (Chunks restarts = revoking_ || is_stopping_ ? Chunks{} : restarter_->restart();
        !restarts.empty()) {
      resets_ += restarts.size();
      return restarts;
    }
    Chunks chunks = guard_->read(bytes);
    for (const auto& chunk : chunks) update_fingerprint(chunk->partition);
    return chunks;
  }

  void set_paused(const Partition& partition, bool paused) override {
    guard_->set_paused(partition, paused);
  }

  void seek(const Partition& partition, Offset offset) override {
    if (auto moved = guard_->seek(partition, offset); !moved) give_up(std::move(moved.error()));
  }

  Membership membership() override { return commits_->membership(); }

  bool commit(const Offsets& offsets) override {
    using enum LogGuard::State;
    if (joins_.is_joining(Clock::now())) return false;
    Offsets sent;
    // What to report if Kafka accepts the offsets in `sent`.
    Committed outcome;
    for (const auto& [partition, offset] : offsets) {
      const auto state = guard_->state(partition);
      if (const auto position = state == intact ? offset : restarter_->beginning(partition)) {
        sent[partition] = *position;
        update_fingerprint(partition);
      } else {
        outcome = {.result = fail("the log of {} is missing or too short", to_string(partition)),
                   .worth_retrying = state != missing};
      }
    }
    if (sent.empty()) {
      events_.emplace_back(std::move(outcome));
      return true;
    }
    commits_->send(sent, [this, sent, outcome](rd_kafka_resp_err_t error) {
      if (error != RD_KAFKA_RESP_ERR_NO_ERROR) return on_commit_failed(error);
      for (const auto& [partition, offset] : sent) history_->note_commit(partition);
      events_.emplace_back(outcome);
    });
    return true;
  }

  void release() override {
    if (!revoking_) return;
    guard_->remove(*revoking_);
    restarter_->remove(*revoking_);
    commits_->remove(*revoking_);
    out_of_range_->remove(*revoking_);
    for (const Partition& partition : *revoking_) owned_.erase(partition);
    answer(to_list(*revoking_), false);
    revoking_.reset();
  }

  void begin_stop() override { is_stopping_ = true; }

  void leave(Deadline deadline) override {
    is_leaving_ = true;
    release();
    if (assigning_) answer(to_list(std::vector<Partition>{}), true);
    assigning_.reset();
    // A close without a coordinator can crash the library, and could not tell the group anyway.
    if (!client_->fatal_error().empty() || !coordinator_answers(deadline)) return;
    closing_.emplace(handle());
    closing_->run(deadline);
  }

  Result<Offsets> log_ends() override {
    if (!absences_.empty()) return std::unexpected(absences_.front());
    return to_result(positions().ends(partitions_at_start_, Clock::now() + 10s));
  }

  Result<Offsets> group_commits(const std::vector<Partition>& partitions,
                                Deadline deadline) override {
    return to_result(latest_commits(partitions, deadline));
  }

  [[nodiscard]] uint64_t resets() const override { return resets_; }

 private:
  struct Assignment {
    std::vector<Partition> partitions;
    TimePoint next_try;
  };

  [[nodiscard]] rd_kafka_t* handle() const { return client_->get(); }

  [[nodiscard]] Positions positions() const { return {*client_, settings_}; }
  [[nodiscard]] Positions impatient_positions() const {
    return {impatient_client_ ? *impatient_client_ : *client_, settings_};
  }

  // Does not wait for open transactions, which may still move these commits. So do not start
  // reading from them.
  Positions::Answer<Offsets> latest_commits(const std::vector<Partition>& partitions,
                                            Deadline deadline) {
    return impatient_positions().commits(partitions, deadline);
  }

  // Uses a second client, because a list of all topics can make the member's client rejoin. See
  // `Subscriber`.
  Positions::Answer<Cluster> list_topics(Deadline deadline) {
    const auto client = guard_->second_client();
    if (!client) return std::unexpected(Positions::Error{client.error(), true});
    return Positions{**client, settings_}.cluster(deadline);
  }

  bool coordinator_answers(Deadline deadline) {
    // A request for commits would wait behind a pending request to join, which itself shows that
    // there is a coordinator.
    if (partitions_at_start_.empty() || joins_.has_asked()) return true;
    return latest_commits({partitions_at_start_.front()}, std::min(deadline, Clock::now() + 2s)) ||
           joins_.has_asked();
  }

  bool on_log(int level, std::string_view facility, std::string_view line) {
    monitor_.on_log(facility, line);
    if (level < LOG_DEBUG) return false;
    if (facility == "CGRPJOINSTATE" && is_classic(settings_))
      joins_.on_state_change(line, Clock::now());
    return !settings_.connection.contains("debug");
  }

  // When the broker refuses to convert a classic group, the library asks again and says nothing.
  void check_admission() {
    next_admission_check_ = TimePoint::max();
#if RD_KAFKA_VERSION >= 0x020c0000
    const GroupMetadata member{rd_kafka_consumer_group_metadata(handle())};
    if (!member || rd_kafka_consumer_group_metadata_generation_id(member.get()) > 0) return;
    settings_.log.warn(
        R"(group "{}" has not let this member in yet. If it has classic members that use )"
        "cooperative-sticky, or group.consumer.migration.policy forbids a mixed group, "
        "this member joins once they have all stopped",
        settings_.group);
    next_admission_check_ = Clock::now() + 60s;
#endif
  }

  static void on_rebalance(rd_kafka_t* handle, rd_kafka_resp_err_t change,
                           rd_kafka_topic_partition_list_t* list, void* opaque) {
    auto& self = Client::owner_of<Consumer>(opaque);
    if (change == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS) return self.on_assign(to_partitions(list));
    self.on_revoke(to_partitions(list), rd_kafka_assignment_lost(handle) != 0);
  }

  // The library may rejoin without waiting for an answer, so on_assign() and on_revoke() can be
  // called while an earlier change is pending.
  void on_assign(std::vector<Partition> partitions) {
    if (is_leaving_) return answer(to_list(std::vector<Partition>{}), true);
    if (!is_cooperative()) {
      if (!owned_.empty() && !revoking_) on_revoke({owned_.begin(), owned_.end()}, false);
    } else if (assigning_) {
      partitions.insert(partitions.end(), assigning_->partitions.begin(),
                        assigning_->partitions.end());
    }
    assigning_ = {.partitions = std::move(partitions)};
  }

  void on_revoke(const std::vector<Partition>& partitions, bool are_lost) {
    const bool takes_all = closing_ || !is_cooperative();
    std::set<Partition> revoked{partitions.begin(), partitions.end()};
    const auto is_revoked = [&](const Partition& each) {
      return takes_all || revoked.contains(each);
    };
    if (assigning_) std::erase_if(assigning_->partitions, is_revoked);
    if (assigning_ && assigning_->partitions.empty()) assigning_.reset();
    if (revoking_) revoked.insert(revoking_->begin(), revoking_->end());
    revoking_.emplace();
    std::ranges::copy_if(owned_, std::back_inserter(*revoking_), is_revoked);
    if (is_leaving_) return release();
    events_.emplace_back(Revoked{*revoking_, are_lost});
  }

  // Waits for a round trip to the library's main thread.
  [[nodiscard]] bool is_cooperative() const {
    const char* protocol = rd_kafka_rebalance_protocol(handle());
    return protocol != nullptr && std::string_view{protocol} == "COOPERATIVE";
  }

  void answer(const PartitionList& list, bool assigns) {
    if (closing_) return closing_->answer();
    if (!is_cooperative()) {
      rd_kafka_assign(handle(), assigns ? list.get() : nullptr);
      return;
    }
    const KafkaError error{(assigns ? rd_kafka_incremental_assign : rd_kafka_incremental_unassign)(
        handle(), list.get())};
    if (error && !is_leaving_ && client_->fatal_error().empty()) {
      give_up(fmt::format("cannot follow the group's rebalance: {}",
                          rd_kafka_error_string(error.get())));
    }
    // The library has queued a resume of the partitions that the member keeps. The round trip in
    // is_cooperative() waits for that resume, so the nudge comes after it.
    if (!is_leaving_ && is_cooperative()) fetcher_->nudge();
  }

  void continue_assignment(Assignment& assignment) {
    auto starts = find_starts(positions(), *history_, assignment.partitions, Clock::now() + 3s);
    if (!starts) {
      if (starts.error().is_final) return give_up(starts.error().message);
      throttle_.write(
          LogLevel::warn,
          fmt::format("cannot start on {} yet: {}{}", to_string(assignment.partitions),
                      starts.error().message,
                      settings_.commits_in_transactions
                          ? "; an earlier owner's transaction may have to time out first"
                          : ""));
      assignment.next_try = Clock::now() + 500ms;
      return;
    }
    for (const auto& note : starts->notes) settings_.log.info("{}", note);
    for (const auto& warning : starts->warnings) settings_.log.warn("{}", warning);
    resets_ += starts->resets;
    for (const auto& [partition, offset] : starts->all) {
      const CommitMetadata& metadata = starts->metadata.at(partition);
      guard_->add(partition, offset, metadata.fingerprint);
      commits_->add(partition, metadata);
      owned_.insert(partition);
    }
    answer(to_list(starts->all), true);
    events_.emplace_back(Assigned{std::move(starts->all), std::move(starts->uncommitted),
                                  std::move(starts->expired)});
    assigning_.reset();
  }

  // With `out_of_range: error`, the library does not reset, and on_error() hears of the refusal.
  void note_resets() {
    for (const Partition& partition : monitor_.take_resets()) {
      if (settings_.out_of_range != Reset::error) guard_->note_refusal(partition);
    }
  }

  void report_compression() {
    if (has_reported_compression_) return;
    const Unpacking round = monitor_.largest_round();
    const auto high = round.unpacked > 128 * MiB ? HighCompression::judge(round.ratio(), settings_)
                                                 : std::nullopt;
    if (!high) return;
    settings_.log.warn("{}", high->describe());
    has_reported_compression_ = true;
  }

  void update_fingerprint(const Partition& partition) {
    commits_->set_fingerprint(partition, guard_->fingerprint(partition));
  }

  void on_commit_failed(rd_kafka_resp_err_t error) {
    events_.emplace_back(
        Committed{.result = std::unexpected(rd_kafka_err2str(error)),
                  .worth_retrying = !is_membership_error(error) && !is_authorization_error(error) &&
                                    error != RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART,
                  .met_rebalance = error == RD_KAFKA_RESP_ERR_ILLEGAL_GENERATION ||
                                   error == RD_KAFKA_RESP_ERR_REBALANCE_IN_PROGRESS});
  }

  void on_error(const rd_kafka_message_t& message, const Partition* partition) {
    const auto error = message.err;
    if (error == RD_KAFKA_RESP_ERR__FATAL) return give_up(client_->fatal_error());
    if (error == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) {
      if (partition != nullptr) guard_->note_refusal(*partition);
      return;
    }
    const std::string text =
        fmt::format("{}{}", partition != nullptr ? to_string(*partition) + ": " : "",
                    rd_kafka_message_errstr(&message));
    if (error == RD_KAFKA_RESP_ERR_INCONSISTENT_GROUP_PROTOCOL) {
      return give_up(fmt::format(
          R"(the members of group "{}" use another assignor; set the same source.assignor, or stop them first)",
          settings_.group));
    }
    // After these errors the library skips what it could not read, and no commit may pass those
    // records.
    const bool skips_records =
        error == RD_KAFKA_RESP_ERR__BAD_MSG || error == RD_KAFKA_RESP_ERR__BAD_COMPRESSION ||
        error == RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED || error == RD_KAFKA_RESP_ERR_NO_ERROR;
    if (skips_records && partition != nullptr) fetcher_->remove({*partition});
    if (skips_records || is_authorization_error(error))
      return give_up("cannot read from Kafka: " + text);
    throttle_.write(LogLevel::warn, "kafka: " + text);
  }

  void give_up(std::string reason) {
    if (!std::exchange(has_failed_, true)) events_.emplace_back(Failed{std::move(reason)});
  }

  const SourceSettings settings_;
  std::function<void()> wake_;
  JoinWatch joins_;
  std::atomic<uint64_t> resets_ = 0;
  FetchMonitor monitor_;
  std::unique_ptr<Client> client_;
  // Reads the group's commits without waiting for transactions. The member's own client gets no
  // answer while an open transaction, perhaps a dead member's, may still change a commit.
  std::unique_ptr<Client> impatient_client_;
  Queue group_queue_;
  std::unique_ptr<GroupHistory> history_;
  std::unique_ptr<Fetcher> fetcher_;
  std::unique_ptr<LogGuard> guard_;

  std::unique_ptr<CommitSender> commits_;
  std::unique_ptr<LogRestarter> restarter_;
  std::unique_ptr<OutOfRange> out_of_range_;
  bool has_reported_compression_ = false;

  std::unique_ptr<Subscriber> subscriber_;
  // Empty until the member has a topic to subscribe to.
  std::optional<TimePoint> next_admission_check_;
  std::vector<Partition> partitions_at_start_;
  Offsets commits_at_start_;
  std::vector<std::string> absences_;

  std::set<Partition> owned_;
  std::optional<Assignment> assigning_;
  std::optional<std::vector<Partition>> revoking_;
  std::vector<Event> events_;
  LogThrottle throttle_{settings_.log};
  bool is_stopping_ = false;
  bool is_leaving_ = false;
  std::optional<ConsumerClose> closing_;
  bool has_failed_ = false;
};

std::expected<std::unique_ptr<Consumer>, ConnectError> open_consumer(SourceSettings settings) {
  auto consumer = std::make_unique<Consumer>(std::move(settings));
  if (auto created = consumer->create(); !created)
    return std::unexpected(ConnectError{created.error(), true});
  if (auto connected = consumer->connect(); !connected)
    return std::unexpected(ConnectError{connected.error()});
  return consumer;
}

}  // namespace

std::expected<std::unique_ptr<Source>, ConnectError> connect_consumer(SourceSettings settings) {
  auto consumer = open_consumer(settings);
  if (!consumer || settings.connection.contains("fetch.max.bytes")) return consumer;
  const auto high = (*consumer)->sample_compression();
  if (!high) return consumer;
  settings.log.warn("{}. This run uses that value, which slows records that are compressed less",
                    high->describe());
  settings.connection["fetch.max.bytes"] = std::to_string(high->fetch_size);
  consumer->reset();
  return open_consumer(std::move(settings));
}

}  // namespace penstock::kafka
