#include <algorithm>
#include <deque>
#include <set>
#include <thread>

#include "base/digest.h"
#include "kafka/offset_queries.h"
#include "sink/dead_letter_record.h"
#include "topic/writers.h"

namespace penstock::topic {
namespace {

using namespace std::chrono_literals;
using SendKind = kafka::SendError::Kind;

// The consumer group does the fencing. So this fence means that this member owns the partition, and
// a higher one means that it has given the partition up.
constexpr int64_t own_fence = 1;

kafka::Properties transaction_properties(const TopicSettings& destination,
                                         const SinkContext& context) {
  // A static member keeps its transactional.id, so its restart ends its own open transaction. The
  // open transaction of any other member has to time out.
  const auto instance = context.source.membership.find("group.instance.id");
  // All replays share one id, so a replay ends the open transaction of the replay before it.
  const std::string name = context.is_replay                             ? "replay"
                           : instance != context.source.membership.end() ? instance->second
                                                                         : random_hex(8);
  return {{"transactional.id", context.group() + "-" + name},
          {"transaction.timeout.ms",
           std::to_string(std::clamp<Duration>(destination.timeout, 2s, 15min).count())}};
}

std::unexpected<Failure> down(const std::string& reason) {
  return std::unexpected(Failure::down("kafka_transaction", "the transaction failed: " + reason));
}

// What one write sends: the dead letters, and then the items.
struct TransactionContent {
  std::deque<DeadLetterRecord> letters;
  // Only in a replay. The events are sent last.
  std::vector<ReplayEvent> events;
  std::vector<kafka::OutgoingRecord> records;
  // Positions in `records` at which a new send must start.
  std::set<size_t> boundaries;
};

// A send that failed.
struct Refusal {
  kafka::SendError error;
  // The records that have this error.
  std::vector<size_t> places;
  bool was_alone = false;
};

class TransactionalWriter final : public CheckpointWriter {
 public:
  TransactionalWriter(const TopicSettings& destination, const SinkContext& context)
      : context_(context),
        item_producer_(destination, context, transaction_properties(destination, context)) {}

  SinkResult<> prepare(Deadline deadline) override {
    if (const auto settled = producer().settle(deadline); !settled)
      return down(settled.error().message);
    return item_producer_.prepare(deadline);
  }

  SinkResult<Checkpoints> claim(std::span<const CheckpointUpdate> partitions,
                                Deadline deadline) override {
    for (const CheckpointUpdate& each : partitions) {
      if (each.previous_fence != 0) in_doubt_.insert(each.partition);
    }
    auto claimed = read(partitions, deadline);
    for (const CheckpointUpdate& each : claimed ? partitions : std::span<const CheckpointUpdate>{})
      claimed->at(each.partition).fence = own_fence;
    return claimed;
  }

  SinkResult<Checkpoints> read(std::span<const CheckpointUpdate> partitions,
                               Deadline deadline) override {
    Checkpoints found;
    std::vector<Partition> doubtful;
    for (const CheckpointUpdate& each : partitions) {
      found[each.partition] = {*each.is_released ? own_fence + 1 : own_fence, each.stored.next};
      if (in_doubt_.contains(each.partition)) doubtful.push_back(each.partition);
    }
    if (doubtful.empty()) return found;
    if (const auto settled = producer().settle(deadline); !settled)
      return down(settled.error().message);
    const auto commits = kafka::look_up_commits(context_.source, doubtful, deadline);
    if (!commits) return down(commits.error());
    for (const auto& [partition, offset] : *commits)
      found[partition].next = std::max(found[partition].next, offset);
    for (const Partition& partition : doubtful) in_doubt_.erase(partition);
    return found;
  }

  SinkResult<WriteProgress> write(const CheckpointBatch& checkpoint_batch,
                                  Deadline deadline) override {
    if (std::ranges::any_of(checkpoint_batch.updates, [this](const CheckpointUpdate& each) {
          return in_doubt_.contains(each.partition);
        }))
      return std::unexpected(Failure::stale());
    auto content = load(checkpoint_batch, deadline);
    if (!content) return std::unexpected(content.error());
    const auto done = transact(checkpoint_batch, *content, deadline);
    if (!done) {
      // An open transaction holds up the topic's readers and the partitions' next owner.
      std::ignore = producer().settle(deadline);
      Failure failure = done.error();
      // A replay has no commit to look up, and another replay may have taken over. So this one
      // stops, and the next replay reads the replay history.
      if (context_.is_replay && failure.blameless) failure.verdict = Verdict::fatal;
      return std::unexpected(failure);
    }
    return WriteProgress::complete(checkpoint_batch,
                                   {.ignored_fields = item_producer_.ignored_fields()});
  }

  [[nodiscard]] std::string how_to_forget(const Partition& /*partition*/) const override {
    return "stop all members and reset the group";
  }

 private:
  kafka::Producer& producer() { return item_producer_.producer(); }

  SinkResult<TransactionContent> load(const CheckpointBatch& checkpoint_batch, Deadline deadline) {
    const auto records = item_producer_.address(checkpoint_batch.batch, deadline);
    if (!records) return std::unexpected(records.error());
    if (!checkpoint_batch.letters.empty() && !knows_letter_topic_) {
      if (const auto ready = producer().prepare_dead_letters(context_.dead_letter_topic, deadline);
          !ready)
        return letters_down(ready.error());
      knows_letter_topic_ = true;
    }
    TransactionContent content;
    for (const DeadLetter* letter : checkpoint_batch.letters)
      content.records.push_back(content.letters.emplace_back(*letter, context_.sender)
                                    .record(context_.dead_letter_topic.name));
    content.records.insert(content.records.end(), records->begin(), records->end());
    if (context_.is_replay) content.events = context_.replay_events(checkpoint_batch);
    content.boundaries = {content.letters.size(), content.records.size()};
    return content;
  }

  SinkResult<> transact(const CheckpointBatch& checkpoint_batch, TransactionContent& content,
                        Deadline deadline) {
    for (int refusals = 0;;) {
      if (const auto begun = producer().begin(deadline); !begun) return down(begun.error().message);
      if (const auto refusal = send(content, deadline)) {
        if (auto goes_on = repack(checkpoint_batch.batch, content, *refusal, ++refusals); !goes_on)
          return goes_on;
        continue;
      }
      if (context_.is_replay) return commit_replay(content, deadline);
      // The membership is read before `is_released`. A membership read after the partition was
      // given up would pass the group's check.
      const Membership membership = context_.membership();
      Offsets offsets;
      for (const CheckpointUpdate& update : checkpoint_batch.updates) {
        if (*update.is_released) return std::unexpected(Failure::stale());
        offsets[update.partition] = update.to;
      }
      const auto added = producer().add_offsets(offsets, membership, deadline);
      if (added) return commit(offsets, deadline);
      constexpr Duration pause = 100ms;
      if (added.error().kind != SendKind::rebalance || Clock::now() + pause > deadline)
        return down(added.error().message);
      std::this_thread::sleep_for(pause);
    }
  }

  SinkResult<> commit_replay(const TransactionContent& content, Deadline deadline) {
    const std::string history = kafka::history_topic_of(context_.dead_letter_topic.name);
    std::vector<kafka::OutgoingRecord> records;
    records.reserve(content.events.size());
    for (const auto& [key, value] : content.events) records.push_back({history, key, value, {}, 0});
    for (Records rest = records; !rest.empty();) {
      const Records sent_together = rest.first(records_per_send(rest));
      for (const auto& sent : producer().send(sent_together, deadline)) {
        if (!sent) return down(sent.error().message);
      }
      rest = rest.subspan(sent_together.size());
    }
    return commit({}, deadline);
  }

  SinkResult<> commit(const Offsets& offsets, Deadline deadline) {
    const auto committed = producer().commit(deadline);
    if (committed) return {};
    for (const auto& [partition, offset] : offsets) in_doubt_.insert(partition);
    return down(committed.error().message);
  }

  std::optional<Refusal> send(const TransactionContent& content, Deadline deadline) {
    for (size_t first = 0; first < content.records.size();) {
      Records sent_together =
          Records{content.records}.subspan(first, *content.boundaries.upper_bound(first) - first);
      sent_together = sent_together.first(records_per_send(sent_together));
      const auto results = producer().send(sent_together, deadline);
      std::optional<Refusal> refusal;
      for (size_t i = 0; i < sent_together.size(); ++i) {
        if (results[i]) continue;
        const kafka::SendError& error = results[i].error();
        if (!refusal ||
            (refusal->error.kind == SendKind::side_effect && error.kind != SendKind::side_effect))
          refusal = {.error = error, .was_alone = sent_together.size() == 1};
        if (error.kind == refusal->error.kind) refusal->places.push_back(first + i);
      }
      if (refusal) return refusal;
      first += sent_together.size();
    }
    return std::nullopt;
  }

  // Makes the content ready for another transaction, or says why the write fails.
  SinkResult<> repack(Batch batch, TransactionContent& content, const Refusal& refusal,
                      int refusals) {
    const auto& places = refusal.places;
    const size_t letter_count = content.letters.size();
    const size_t first = places.front();
    if (blames_records(refusal.error) && !refusal.was_alone) {
      // Leaves further halving to Delivery, which keeps its progress. Progress made here is lost if
      // the write runs out of time.
      if (refusals > 1 && first >= letter_count &&
          batch[first - letter_count]->message != batch[places.back() - letter_count]->message)
        return std::unexpected(Failure::rejected("kafka_invalid_record", refusal.error.message));
      const size_t largest = std::ranges::max(
          places, {}, [&](size_t place) { return size_of(content.records[place]); });
      content.boundaries.insert({largest, largest + 1, places[places.size() / 2]});
      return {};
    }
    if (first >= letter_count)
      return std::unexpected(
          item_producer_.judge(refusal.error, content.records[first].topic, first - letter_count));
    if (refusal.error.kind != SendKind::too_large || !content.letters[first].shrink())
      return letters_down(refusal.error.message);
    content.records[first] = content.letters[first].record(context_.dead_letter_topic.name);
    return {};
  }

  std::unexpected<Failure> letters_down(const std::string& reason) {
    knows_letter_topic_ = false;
    return std::unexpected(Failure::down(
        "dead_letter_topic",
        fmt::format(R"(the dead-letter topic "{}": {})", context_.dead_letter_topic.name, reason)));
  }

  SinkContext context_;
  ItemProducer item_producer_;
  // Partitions whose last transaction may or may not have been committed.
  std::set<Partition> in_doubt_;
  bool knows_letter_topic_ = false;
};

}  // namespace

std::unique_ptr<CheckpointWriter> make_transactional_writer(const TopicSettings& destination,
                                                            const SinkContext& context) {
  return std::make_unique<TransactionalWriter>(destination, context);
}

}  // namespace penstock::topic
