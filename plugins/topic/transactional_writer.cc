#include <algorithm>
#include <deque>
#include <random>
#include <thread>

#include "kafka/onlooker.h"
#include "sink/envelope.h"
#include "topic/writers.h"

namespace penstock::topic {
namespace {

using namespace std::chrono_literals;
using Kind = kafka::SendError::Kind;

// The group does the fencing, so one value stands for "ours" and a higher one for "another's".
constexpr int64_t own_fence = 1;

kafka::Properties transaction_properties(const Destination& destination,
                                         const Surroundings& around) {
  // A static member that comes back ends its own open transaction. Any other's runs out of time.
  const auto instance = around.source.membership.find("group.instance.id");
  std::random_device random;
  // A replay ends that of the replay before it.
  const std::string name = around.receipts ? "replay"
                           : instance != around.source.membership.end()
                               ? instance->second
                               : fmt::format("{:08x}{:08x}", random(), random());
  return {{"transactional.id", around.group() + "-" + name},
          {"transaction.timeout.ms",
           std::to_string(std::clamp<Duration>(destination.timeout, 2s, 15min).count())}};
}

std::unexpected<Failure> down(const std::string& reason) {
  return std::unexpected(Failure::down("kafka_transaction", "the transaction failed: " + reason));
}

// What one write sends: the dead letters, and then the items.
struct Cargo {
  std::deque<Envelope> letters;
  // Of a replay. They are sent last.
  std::vector<Receipt> receipts;
  std::vector<kafka::OutgoingRecord> records;
  // No wave reaches across these places.
  std::set<size_t> cuts;
};

// A wave that failed.
struct Refusal {
  kafka::SendError error;
  // The records that have this error.
  std::vector<size_t> places;
  bool was_alone = false;
};

class TransactionalWriter final : public CheckpointWriter {
 public:
  TransactionalWriter(const Destination& destination, const Surroundings& around)
      : around_(around),
        outbox_(destination, around, transaction_properties(destination, around)) {}

  SinkResult<> prepare(Deadline deadline) override {
    if (const auto settled = producer().settle(deadline); !settled)
      return down(settled.error().message);
    return outbox_.prepare(deadline);
  }

  SinkResult<Checkpoints> claim(std::span<const Advance> partitions, Deadline deadline) override {
    for (const Advance& each : partitions) {
      if (each.previous_fence != 0) in_doubt_.insert(each.partition);
    }
    auto claimed = read(partitions, deadline);
    for (const Advance& each : claimed ? partitions : std::span<const Advance>{})
      claimed->at(each.partition).fence = own_fence;
    return claimed;
  }

  SinkResult<Checkpoints> read(std::span<const Advance> partitions, Deadline deadline) override {
    Checkpoints found;
    std::vector<Partition> doubtful;
    for (const Advance& each : partitions) {
      found[each.partition] = {*each.is_released ? own_fence + 1 : own_fence, each.stored.next};
      if (in_doubt_.contains(each.partition)) doubtful.push_back(each.partition);
    }
    if (doubtful.empty()) return found;
    if (const auto settled = producer().settle(deadline); !settled)
      return down(settled.error().message);
    const auto commits = kafka::look_up_commits(around_.source, doubtful, deadline);
    if (!commits) return down(commits.error());
    for (const auto& [partition, offset] : *commits)
      found[partition].next = std::max(found[partition].next, offset);
    for (const Partition& partition : doubtful) in_doubt_.erase(partition);
    return found;
  }

  WriteResult write(const Shipment& shipment, Deadline deadline) override {
    if (std::ranges::any_of(shipment.advances, [this](const Advance& each) {
          return in_doubt_.contains(each.partition);
        }))
      return std::unexpected(Failure::stale());
    auto cargo = load(shipment, deadline);
    if (!cargo) return std::unexpected(cargo.error());
    const auto done = transact(shipment, *cargo, deadline);
    if (!done) {
      // An open transaction holds up the topic's readers and the partitions' next owner.
      std::ignore = producer().settle(deadline);
      Failure failure = done.error();
      // A replay has no commit to look up, and another may have taken over. The next reads the
      // trail.
      if (around_.receipts && failure.blameless) failure.verdict = Verdict::fatal;
      return std::unexpected(failure);
    }
    for (Advance& advance : shipment.advances) advance.stored = advance.target();
    return Written{};
  }

  [[nodiscard]] std::string how_to_forget(const Partition& /*partition*/) const override {
    return "stop all members and reset the group";
  }

 private:
  kafka::Producer& producer() { return outbox_.producer(); }

  SinkResult<Cargo> load(const Shipment& shipment, Deadline deadline) {
    const auto records = outbox_.address(shipment.batch, deadline);
    if (!records) return std::unexpected(records.error());
    if (!shipment.letters.empty() && !knows_letter_topic_) {
      if (const auto ready = producer().prepare_dead_letters(around_.dead_letter_topic, deadline);
          !ready)
        return letters_down(ready.error());
      knows_letter_topic_ = true;
    }
    Cargo cargo;
    for (const DeadLetter* letter : shipment.letters)
      cargo.records.push_back(cargo.letters.emplace_back(*letter, around_.sender)
                                  .record(around_.dead_letter_topic.name));
    cargo.records.insert(cargo.records.end(), records->begin(), records->end());
    if (around_.receipts) cargo.receipts = around_.receipts(shipment);
    cargo.cuts = {cargo.letters.size(), cargo.records.size()};
    return cargo;
  }

  SinkResult<> transact(const Shipment& shipment, Cargo& cargo, Deadline deadline) {
    for (int refusals = 0;;) {
      if (const auto begun = producer().begin(deadline); !begun) return down(begun.error().message);
      if (const auto refusal = send(cargo, deadline)) {
        if (auto goes_on = repack(shipment.batch, cargo, *refusal, ++refusals); !goes_on)
          return goes_on;
        continue;
      }
      if (around_.receipts) return commit_replay(cargo, deadline);
      // In this order: a membership from after the partition was given up would pass the group's
      // check.
      const Membership membership = around_.membership();
      Offsets offsets;
      for (const Advance& advance : shipment.advances) {
        if (*advance.is_released) return std::unexpected(Failure::stale());
        offsets[advance.partition] = advance.to;
      }
      const auto added = producer().add_offsets(offsets, membership, deadline);
      if (added) return commit(offsets, deadline);
      constexpr Duration pause = 100ms;
      if (added.error().kind != Kind::rebalance || Clock::now() + pause > deadline)
        return down(added.error().message);
      std::this_thread::sleep_for(pause);
    }
  }

  SinkResult<> commit_replay(const Cargo& cargo, Deadline deadline) {
    const std::string trail = kafka::trail_topic_of(around_.dead_letter_topic.name);
    std::vector<kafka::OutgoingRecord> records;
    records.reserve(cargo.receipts.size());
    for (const auto& [key, value] : cargo.receipts) records.push_back({trail, key, value, {}, 0});
    for (Records rest = records; !rest.empty();) {
      const Records wave = rest.first(wave_length(rest));
      for (const auto& sent : producer().send(wave, deadline)) {
        if (!sent) return down(sent.error().message);
      }
      rest = rest.subspan(wave.size());
    }
    return commit({}, deadline);
  }

  SinkResult<> commit(const Offsets& offsets, Deadline deadline) {
    const auto committed = producer().commit(deadline);
    if (committed) return {};
    for (const auto& [partition, offset] : offsets) in_doubt_.insert(partition);
    return down(committed.error().message);
  }

  std::optional<Refusal> send(const Cargo& cargo, Deadline deadline) {
    for (size_t first = 0; first < cargo.records.size();) {
      Records wave = Records{cargo.records}.subspan(first, *cargo.cuts.upper_bound(first) - first);
      wave = wave.first(wave_length(wave));
      const auto results = producer().send(wave, deadline);
      std::optional<Refusal> refusal;
      for (size_t i = 0; i < wave.size(); ++i) {
        if (results[i]) continue;
        const kafka::SendError& error = results[i].error();
        if (!refusal ||
            (refusal->error.kind == Kind::side_effect && error.kind != Kind::side_effect))
          refusal = {.error = error, .was_alone = wave.size() == 1};
        if (error.kind == refusal->error.kind) refusal->places.push_back(first + i);
      }
      if (refusal) return refusal;
      first += wave.size();
    }
    return std::nullopt;
  }

  // Makes the cargo ready for another transaction, or says why the write fails.
  SinkResult<> repack(Batch batch, Cargo& cargo, const Refusal& refusal, int refusals) {
    const auto& places = refusal.places;
    const size_t letter_count = cargo.letters.size();
    const size_t first = places.front();
    if (blames_records(refusal.error) && !refusal.was_alone) {
      // Delivery's own halving keeps its progress, which a write that runs out of time would not.
      if (refusals > 1 && first >= letter_count &&
          batch[first - letter_count]->message != batch[places.back() - letter_count]->message)
        return std::unexpected(Failure::rejected("kafka_invalid_record", refusal.error.message));
      const size_t largest =
          std::ranges::max(places, {}, [&](size_t place) { return size_of(cargo.records[place]); });
      cargo.cuts.insert({largest, largest + 1, places[places.size() / 2]});
      return {};
    }
    if (first >= letter_count)
      return std::unexpected(
          outbox_.judge(refusal.error, cargo.records[first].topic, first - letter_count));
    if (refusal.error.kind != Kind::too_large || !cargo.letters[first].shrink())
      return letters_down(refusal.error.message);
    cargo.records[first] = cargo.letters[first].record(around_.dead_letter_topic.name);
    return {};
  }

  std::unexpected<Failure> letters_down(const std::string& reason) {
    knows_letter_topic_ = false;
    return std::unexpected(Failure::down(
        "dead_letter_topic",
        fmt::format(R"(the dead-letter topic "{}": {})", around_.dead_letter_topic.name, reason)));
  }

  Surroundings around_;
  Outbox outbox_;
  // Partitions whose last transaction may or may not count.
  std::set<Partition> in_doubt_;
  bool knows_letter_topic_ = false;
};

}  // namespace

std::unique_ptr<CheckpointWriter> make_transactional_writer(const Destination& destination,
                                                            const Surroundings& around) {
  return std::make_unique<TransactionalWriter>(destination, around);
}

}  // namespace penstock::topic
