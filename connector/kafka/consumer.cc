#include "kafka/consumer.h"

#include <syslog.h>

#include "base/text.h"
#include "kafka/consumer_properties.h"
#include "kafka/fetcher.h"
#include "kafka/positions.h"
#include "kafka/subscription.h"

namespace penstock::kafka {
namespace {

using namespace std::chrono_literals;

// The member is no longer who it was, so the same commit will never work. A stale generation is
// not among these: a commit that waited behind a rejoin has one, and the next will not.
bool is_membership_error(rd_kafka_resp_err_t error) {
  return error == RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID ||
         error == RD_KAFKA_RESP_ERR_FENCED_INSTANCE_ID ||
         error == RD_KAFKA_RESP_ERR__ASSIGNMENT_LOST || error == RD_KAFKA_RESP_ERR__FATAL;
}

bool is_authorization_error(rd_kafka_resp_err_t error) {
  return error == RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED ||
         error == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED;
}

// The library waits for the answer to a rebalance, and goes on with its heartbeats. So answers
// are given outside its callback: a revoke's after the drain, an assignment's once the starting
// positions are known.
class Consumer final : public Source {
 public:
  explicit Consumer(SourceSettings settings)
      : settings_(std::move(settings)), subscription_(settings_.topics, settings_.excluded_topic) {}

  ~Consumer() override {
    if (!fetcher_) return;
    for (auto* queue : {group_queue_.get(), fetcher_->queue()}) {
      if (queue != nullptr) rd_kafka_queue_cb_event_enable(queue, nullptr, nullptr);
    }
  }

  Result<> create() {
    auto client = Client::create(
        RD_KAFKA_CONSUMER, consumer_properties(settings_),
        {.configure =
             [](rd_kafka_conf_t* conf) { rd_kafka_conf_set_rebalance_cb(conf, on_rebalance); },
         .on_log = [this, watches = must_watch_joins(settings_)](
                       int level, auto facility,
                       auto line) { return on_log(watches, level, facility, line); },
         .owner = this});
    if (!client) return std::unexpected(client.error());
    client_ = std::move(*client);
    positions_ = std::make_unique<Positions>(*client_, settings_);
    fetcher_ =
        std::make_unique<Fetcher>(handle(), [this](const auto&... what) { on_error(what...); });
    if (!settings_.commits_in_transactions) return {};
    auto impatient = Client::create(RD_KAFKA_CONSUMER, impatient_properties(settings_), {});
    if (!impatient) return std::unexpected(impatient.error());
    impatient_client_ = std::move(*impatient);
    return {};
  }

  Result<> connect() {
    const Deadline deadline = Clock::now() + 10s;
    const auto cluster = client_->connect(deadline);
    if (!cluster) return std::unexpected(cluster.error());
    subscription_.update(cluster->topics);
    partitions_at_start_ = subscription_.partitions(cluster->topics);
    absences_ = subscription_.absences(cluster->topics);
    // The first answer may come from any address, but all later ones from the advertised ones.
    const auto commits = latest_commits(partitions_at_start_, deadline);
    if (!commits && commits.error().is_final) return std::unexpected(commits.error().message);
    if (!commits) {
      return fail(
          R"(Kafka answers, but not the coordinator of group "{}": {}. The brokers advertise {}; )"
          "if that is wrong from here, correct their advertised.listeners",
          settings_.group, commits.error().message, penstock::join(cluster->addresses(), ", "));
    }
    client_->log_failures();
    return {};
  }

  void join(std::function<void()> wake) override {
    wake_ = std::move(wake);
    rd_kafka_poll_set_consumer(handle());
    group_queue_.reset(rd_kafka_queue_get_consumer(handle()));
    for (auto* queue : {group_queue_.get(), fetcher_->queue()}) {
      rd_kafka_queue_cb_event_enable(
          queue, [](rd_kafka_t*, void* self) { static_cast<Consumer*>(self)->wake_(); }, this);
    }
    for (const std::string& absence : absences_) log::warn("waiting: {}", absence);
    subscribe();
  }

  std::vector<Event> poll() override {
    while (const KafkaMessage message{rd_kafka_consumer_poll(handle(), 0)})
      on_error(*message, nullptr, 0);
    if (auto reason = client_->fatal_error(); !reason.empty()) give_up(std::move(reason));
    if (assigning_ && !has_failed_ && Clock::now() >= assigning_->next_try)
      continue_assignment(*assigning_);
    if (Clock::now() >= next_topic_search_) search_topics();
    if (Clock::now() >= next_admission_check_) check_admission();
    return std::exchange(events_, {});
  }

  Chunks read(size_t bytes) override { return fetcher_->read(bytes); }

  void set_paused(const Partition& partition, bool paused) override {
    fetcher_->set_paused(partition, paused);
    if (!paused) fetcher_->nudge();
  }

  void seek(const Partition& partition, Offset offset) override {
    constexpr int patience_ms = 5000;
    fetcher_->remove({partition});
    const PartitionList list = to_list(Offsets{{partition, offset}});
    const KafkaError error{rd_kafka_seek_partitions(handle(), list.get(), patience_ms)};
    const auto code = first_error(rd_kafka_error_code(error.get()), list.get());
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR)
      return give_up(
          fmt::format("cannot read {} again: {}", to_string(partition), rd_kafka_err2str(code)));
    fetcher_->add(partition, offset);
    fetcher_->nudge();
  }

  Membership membership() override {
    return Handle<rd_kafka_consumer_group_metadata_t, rd_kafka_consumer_group_metadata_destroy>{
        rd_kafka_consumer_group_metadata(handle())};
  }

  bool commit(const Offsets& offsets) override {
    if (is_joining_) return false;
    const auto answered = [](rd_kafka_t*, rd_kafka_resp_err_t error,
                             rd_kafka_topic_partition_list_t* list, void* self) {
      static_cast<Consumer*>(self)->on_committed(first_error(error, list));
    };
    const auto error =
        rd_kafka_commit_queue(handle(), to_list(offsets).get(), group_queue_.get(), answered, this);
    if (error != RD_KAFKA_RESP_ERR_NO_ERROR) on_committed(error);
    return true;
  }

  void release() override {
    if (!revoking_) return;
    fetcher_->remove(*revoking_);
    answer(to_list(*revoking_), false);
    revoking_.reset();
  }

  void leave(Deadline deadline) override {
    is_leaving_ = true;
    release();
    if (assigning_) answer(to_list(std::vector<Partition>{}), true);
    assigning_.reset();
    // A close without a coordinator can crash the library, and could not tell the group anyway.
    if (!client_->fatal_error().empty() || !coordinator_answers(deadline)) return;
    const Queue closing{rd_kafka_queue_new(handle())};
    if (const KafkaError error{rd_kafka_consumer_close_queue(handle(), closing.get())}) return;
    while (rd_kafka_consumer_closed(handle()) == 0 && Clock::now() < deadline) {
      rd_kafka_queue_poll_callback(closing.get(), 5);
    }
  }

  Result<Offsets> log_ends() override {
    if (!absences_.empty()) return std::unexpected(absences_.front());
    return to_result(positions_->ends(partitions_at_start_, Clock::now() + 10s));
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

  // Does not wait for open transactions, so these are no place to start reading from.
  Positions::Answer<Offsets> latest_commits(const std::vector<Partition>& partitions,
                                            Deadline deadline) {
    return Positions{impatient_client_ ? *impatient_client_ : *client_, settings_}.commits(
        partitions, deadline);
  }

  bool coordinator_answers(Deadline deadline) {
    if (partitions_at_start_.empty() || is_joining_) return true;
    return latest_commits({partitions_at_start_.front()}, std::min(deadline, Clock::now() + 2s))
        .has_value();
  }

  bool on_log(bool watches_joins, int level, std::string_view facility, std::string_view line) {
    if (facility == "OFFSET" && level <= LOG_WARNING && line.contains("offset reset")) ++resets_;
    if (!watches_joins || level < LOG_DEBUG) return false;
    if (facility == "CGRPJOINSTATE") {
      is_joining_ = !line.contains("-> steady") && !line.contains("-> wait-assign-call") &&
                    !line.contains("-> wait-unassign-call");
    }
    return !settings_.connection.contains("debug");
  }

  void subscribe() {
    next_topic_search_ = !subscription_.unmatched().empty() ? Clock::now() + 1s
                         : subscription_.has_patterns()     ? Clock::now() + 10s
                                                            : TimePoint::max();
    if (subscription_.topics().size() == subscribed_) return;
    std::vector<Partition> topics;
    for (const std::string& topic : subscription_.topics())
      topics.push_back({topic, RD_KAFKA_PARTITION_UA});
    subscribed_ = topics.size();
    if (const auto protocol = settings_.membership.find("group.protocol");
        protocol != settings_.membership.end() && protocol->second == "consumer")
      next_admission_check_ = Clock::now() + 10s;
    const auto error = rd_kafka_subscribe(handle(), to_list(topics).get());
    if (error != RD_KAFKA_RESP_ERR_NO_ERROR)
      give_up(fmt::format("cannot join the group: {}", rd_kafka_err2str(error)));
  }

  // When the broker refuses to convert a classic group, the library asks again and says nothing.
  void check_admission() {
    next_admission_check_ = TimePoint::max();
#if RD_KAFKA_VERSION >= 0x020c0000
    const Handle<rd_kafka_consumer_group_metadata_t, rd_kafka_consumer_group_metadata_destroy>
        member{rd_kafka_consumer_group_metadata(handle())};
    if (!member || rd_kafka_consumer_group_metadata_generation_id(member.get()) > 0) return;
    log::warn(R"(group "{}" has not let this member in yet. If it has classic members that use )"
              "cooperative-sticky, or group.consumer.migration.policy forbids a mixed group, "
              "this member joins once they have all stopped",
              settings_.group);
    next_admission_check_ = Clock::now() + 60s;
#endif
  }

  void search_topics() {
    const auto cluster = client_->describe_cluster(Clock::now() + 2s);
    if (cluster && subscription_.update(cluster->topics)) {
      const auto& topics = subscription_.topics();
      log::info("a topic has appeared; now reading {}",
                penstock::join(std::vector(topics.begin(), topics.end()), ", "));
    }
    subscribe();
  }

  static void on_rebalance(rd_kafka_t* handle, rd_kafka_resp_err_t change,
                           rd_kafka_topic_partition_list_t* list, void* opaque) {
    auto& self = Client::owner_of<Consumer>(opaque);
    if (change == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS) {
      if (self.is_leaving_) return self.answer(to_list(std::vector<Partition>{}), true);
      self.assigning_ = {.partitions = to_partitions(list)};
      return;
    }
    self.assigning_.reset();
    self.revoking_ = to_partitions(list);
    if (self.is_leaving_) return self.release();
    self.events_.emplace_back(Revoked{*self.revoking_, rd_kafka_assignment_lost(handle) != 0});
  }

  // A round trip to the library's main thread.
  [[nodiscard]] bool is_cooperative() const {
    const char* protocol = rd_kafka_rebalance_protocol(handle());
    return protocol != nullptr && std::string_view{protocol} == "COOPERATIVE";
  }

  void answer(const PartitionList& list, bool assigns) {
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
    // The library has queued a resume of the partitions that stay; the round trip waits for it.
    if (!is_leaving_ && is_cooperative()) fetcher_->nudge();
  }

  void continue_assignment(Assignment& assignment) {
    auto starts = positions_->starts(assignment.partitions, Clock::now() + 3s);
    if (!starts) {
      if (starts.error().is_final) return give_up(starts.error().message);
      throttle_.write(
          log::Level::warn,
          fmt::format("cannot start on {} yet: {}{}", to_string(assignment.partitions),
                      starts.error().message,
                      settings_.commits_in_transactions
                          ? "; an earlier owner's transaction may have to time out first"
                          : ""));
      assignment.next_try = Clock::now() + 500ms;
      return;
    }
    for (const auto& note : starts->notes) log::info("{}", note);
    for (const auto& warning : starts->warnings) log::warn("{}", warning);
    resets_ += starts->chosen.size();
    for (const auto& [partition, offset] : starts->all) fetcher_->add(partition, offset);
    answer(to_list(starts->all), true);
    events_.emplace_back(
        Assigned{std::move(starts->all), std::move(starts->chosen), std::move(starts->expired)});
    assigning_.reset();
  }

  void on_committed(rd_kafka_resp_err_t error) {
    if (error == RD_KAFKA_RESP_ERR_NO_ERROR) {
      events_.emplace_back(Committed{});
      return;
    }
    events_.emplace_back(
        Committed{.result = std::unexpected(rd_kafka_err2str(error)),
                  .worth_retrying = !is_membership_error(error) && !is_authorization_error(error) &&
                                    error != RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART,
                  .met_rebalance = error == RD_KAFKA_RESP_ERR_ILLEGAL_GENERATION ||
                                   error == RD_KAFKA_RESP_ERR_REBALANCE_IN_PROGRESS});
  }

  void on_error(const rd_kafka_message_t& message, const Partition* partition, Offset position) {
    const auto error = message.err;
    if (error == RD_KAFKA_RESP_ERR__FATAL) return give_up(client_->fatal_error());
    if (error == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) {
      if (partition != nullptr && !has_failed_)
        give_up(positions_->explain_out_of_range(*partition, position));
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
    // After these the library skips what it could not read, and a commit must not follow it.
    const bool skips_records =
        error == RD_KAFKA_RESP_ERR__BAD_MSG || error == RD_KAFKA_RESP_ERR__BAD_COMPRESSION ||
        error == RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED || error == RD_KAFKA_RESP_ERR_NO_ERROR;
    if (skips_records && partition != nullptr) fetcher_->remove({*partition});
    if (skips_records || is_authorization_error(error))
      return give_up("cannot read from Kafka: " + text);
    throttle_.write(log::Level::warn, "kafka: " + text);
  }

  void give_up(std::string reason) {
    if (!std::exchange(has_failed_, true)) events_.emplace_back(Failed{std::move(reason)});
  }

  const SourceSettings settings_;
  std::function<void()> wake_;
  std::atomic<bool> is_joining_ = false;
  std::atomic<uint64_t> resets_ = 0;
  std::unique_ptr<Client> client_;
  // The member's own client gets no commit while a transaction, perhaps a dead member's, may change
  // it.
  std::unique_ptr<Client> impatient_client_;
  Queue group_queue_;
  std::unique_ptr<Positions> positions_;
  std::unique_ptr<Fetcher> fetcher_;

  Subscription subscription_;
  size_t subscribed_ = 0;
  TimePoint next_topic_search_;
  TimePoint next_admission_check_ = TimePoint::max();
  std::vector<Partition> partitions_at_start_;
  std::vector<std::string> absences_;

  std::optional<Assignment> assigning_;
  std::optional<std::vector<Partition>> revoking_;
  std::vector<Event> events_;
  log::Throttle throttle_;
  bool is_leaving_ = false;
  bool has_failed_ = false;
};

}  // namespace

std::expected<std::unique_ptr<Source>, ConnectError> connect_consumer(SourceSettings settings) {
  auto consumer = std::make_unique<Consumer>(std::move(settings));
  if (auto created = consumer->create(); !created)
    return std::unexpected(ConnectError{created.error(), true});
  if (auto connected = consumer->connect(); !connected)
    return std::unexpected(ConnectError{connected.error()});
  return consumer;
}

}  // namespace penstock::kafka
