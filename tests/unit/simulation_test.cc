// Random schedules against delivery/. PENSTOCK_SEED=n replays one.

#include <random>

#include "sink/write_once.h"
#include "support/delivery_rig.h"
#include "support/seeds.h"
#include "support/test.h"

namespace penstock {
namespace {

// A topic, sinks and a dead-letter topic, and one member after another between them.
class Simulation : private DeliveryObserver {
 public:
  Simulation(uint64_t seed, bool commits_early)
      : random_(seed), commits_early_(commits_early), is_clean_(chance(40)) {
    for (size_t sink = 1 + below(3); sink > 0; --sink) {
      policy_.sinks.push_back({.name = std::to_string(policy_.sinks.size()),
                               .order = static_cast<Order>(below(3)),
                               .concurrency = 1 + below(4),
                               .batch_records = chance(30) ? 1 : 1 + below(16),
                               .batch_wait = Duration{chance(20) ? 50 : 0},
                               .retry = {.backoff = 20ms, .max_backoff = 200ms, .outage = 20s}});
      if (SinkPolicy& last = policy_.sinks.back(); chance(35)) {
        last.order = Order::partition;
        last.has_checkpoints = true;
        last.longest_staging = Duration{chance(50) ? 0 : 1 + below(300)};
        last.idle_interval = 50ms;
      }
      outages_.push_back(make_outages());
    }
    policy_.retry = policy_.sinks.front().retry;
    policy_.run_ahead = Duration{10 + below(300)};
    outages_.push_back(make_outages());
    partitions_.resize(1 + below(4));
    for (Log& log : partitions_) fill(log);
    start_member();
  }

  void run() {
    while (!std::ranges::all_of(partitions_,
                                [](const Log& log) { return log.committed == log.end; })) {
      now_ += Duration{1 + below(10)};
      expect(now_ < TimePoint{} + 10min, "it never finishes");
      delivery_->tick(now_);
      if (delivery_->halt_reason())
        return expect(has_stubborn_records_, "it halts: " + *delivery_->halt_reason());
      for (size_t number = 0; number < partitions_.size(); ++number)
        advance(static_cast<int>(number));
      for (size_t sink = 0; sink < policy_.sinks.size(); ++sink) write(sink);
      write_letters();
      if (!is_clean_ && upsets_left_ > 0 && below(200) == 0) crash();
    }
  }

 private:
  // Partition, offset, sink and part.
  using Id = std::tuple<int, Offset, uint32_t, char>;

  struct Fate {
    std::optional<Verdict> always;
    bool fails_once = false;
    bool is_done = false;
    bool is_stored = false;
    // In the current assignment, the sink has it or has given its last word on it.
    bool is_passed = false;
  };
  struct Log {
    std::vector<Shaped> records;
    Offset end = 0;
    Offset committed = 0;
    Offset start = 0;
    Offset position = 0;
    Epoch epoch{};
    bool is_draining = false;
  };
  struct Write {
    std::unique_ptr<Job> job;
    TimePoint ends;
    std::map<int, Epoch> epochs;
  };
  struct Outage {
    TimePoint from;
    TimePoint to;
    Failure failure;
  };

  // A sink with checkpoints. It may stage, and may lose the answer to a write that has worked.
  class Store final : public CheckpointWriter {
   public:
    Store(Simulation& world, uint32_t sink) : world_(world), sink_(sink) {}

    SinkResult<Checkpoints> claim(std::span<const CheckpointUpdate> partitions,
                                  Deadline /*deadline*/) override {
      for (const CheckpointUpdate& each : partitions) {
        ++stored_.try_emplace(each.partition, each.stored).first->second.fence;
        staged_[each.partition].clear();
      }
      return stored_;
    }

    SinkResult<Checkpoints> read(std::span<const CheckpointUpdate> /*partitions*/,
                                 Deadline /*deadline*/) override {
      return stored_;
    }

    SinkResult<WriteProgress> write(const CheckpointBatch& checkpoint_batch,
                                    Deadline /*deadline*/) override {
      for (const CheckpointUpdate& each : checkpoint_batch.updates) {
        const Checkpoint& stored = stored_.at(each.partition);
        if (stored.fence != each.stored.fence || stored.next != each.stored.next)
          return std::unexpected(Failure::stale());
      }
      if (const auto failure = refusal(checkpoint_batch.batch)) return std::unexpected(*failure);
      for (const Item* item : checkpoint_batch.batch)
        staged_[*item->message->partition].push_back(id_of(*item));
      const bool stages = world_.policy_.sinks[sink_].longest_staging > 0ms;
      const bool loses_answer = !stages && !world_.is_clean_ && world_.chance(5);
      WriteProgress progress;
      for (const CheckpointUpdate& each : checkpoint_batch.updates) {
        if (!stages || each.must_flush || world_.chance(10)) store(each);
        progress.partitions.push_back({stored_.at(each.partition)});
      }
      if (loses_answer) return std::unexpected(Failure::down("lost", ""));
      return progress;
    }

    [[nodiscard]] std::string how_to_forget(const Partition& /*partition*/) const override {
      return "";
    }

   private:
    std::optional<Failure> refusal(Batch batch) {
      if (auto sorted = world_.refuse_several(batch, [](const Item*) { return true; }))
        return sorted;
      for (size_t i = 0; i < batch.size(); ++i) {
        Fate& fate = world_.fates_.at(id_of(*batch[i]));
        if (std::exchange(fate.fails_once, false)) return Failure::down("once", "");
        if (!fate.always) continue;
        const bool is_one_record = batch.front()->message == batch.back()->message;
        fate.is_passed |= is_one_record;
        return Failure{
            .verdict = *fate.always,
            .item = is_one_record || world_.chance(30) ? std::optional{i} : std::nullopt};
      }
      return std::nullopt;
    }

    void store(const CheckpointUpdate& update) {
      for (const Id& id : std::exchange(staged_[update.partition], {})) {
        Fate& fate = world_.fates_.at(id);
        expect(!std::exchange(fate.is_stored, true), "a sink with checkpoints gets a record twice");
        expect(std::get<1>(id) < update.to, "a record is stored without its offset");
        fate.is_done = true;
      }
      const int number = update.partition.number;
      for (auto& [id, fate] :
           std::ranges::subrange{world_.fates_.lower_bound({number, update.stored.next, 0, 0}),
                                 world_.fates_.lower_bound({number, update.to, 0, 0})}) {
        if (std::get<2>(id) != sink_ && std::get<2>(id) != no_sink) continue;
        expect(fate.is_done,
               "a checkpoint passes a record that is neither stored nor dead-lettered");
        fate.is_stored = true;
      }
      stored_[update.partition] = update.target();
    }

    Simulation& world_;
    uint32_t sink_;
    Checkpoints stored_;
    std::map<Partition, std::vector<Id>> staged_;
  };

  size_t below(size_t bound) { return random_() % bound; }
  bool chance(size_t percent) { return below(100) < percent; }
  static Id id_of(const Item& item) {
    return {item.message->partition->number, item.message->offset, item.sink, item.part.front()};
  }

  std::vector<Outage> make_outages() {
    std::vector<Outage> outages(is_clean_ ? 0 : below(3));
    for (Outage& outage : outages) {
      outage.from = TimePoint{} + Duration{below(2000)};
      outage.to = outage.from + Duration{below(2000)};
      outage.failure.blameless = chance(50);
      if (chance(20)) outage.failure.wait = Duration{below(300)};
    }
    return outages;
  }

  void fill(Log& log) {
    const int number = static_cast<int>(&log - partitions_.data());
    const bool may_be_stubborn = !is_clean_ && chance(30);
    for (size_t count = below(60); count > 0; --count) {
      Shaped record{.offset = log.end + (chance(10) ? 3 : 0),
                    .key = below(5),
                    .sinks = {},
                    .is_rejected = chance(4)};
      log.end = record.offset + (chance(10) ? 2 : 1);
      const char last_part = chance(10) ? '3' : '1';
      for (uint32_t sink = 0; sink < policy_.sinks.size() && !record.is_rejected; ++sink) {
        for (char part = chance(15) ? '4' : '1'; part <= last_part; ++part) {
          record.sinks.push_back(sink);
          Fate& fate = fates_[{number, record.offset, sink, part}];
          fate.fails_once = !is_clean_ && chance(3);
          if (chance(4))
            fate.always = may_be_stubborn ? static_cast<Verdict>(below(3)) : Verdict::rejected;
          has_stubborn_records_ |= fate.always > Verdict::rejected;
        }
      }
      if (record.is_rejected)
        fates_[{number, record.offset, no_sink, '1'}].always = Verdict::rejected;
      log.records.push_back(record);
    }
  }

  void start_member() {
    writes_.clear();
    writes_.resize(policy_.sinks.size());
    letter_batch_.reset();
    delivery_ =
        std::make_unique<Delivery>(policy_, static_cast<DeliveryObserver&>(*this), random_());
    for (Log& log : partitions_) assign(log);
  }

  void crash() {
    --upsets_left_;
    start_member();
  }

  void assign(Log& log) {
    log.epoch = Epoch{++epochs_};
    log.start = log.position = log.committed;
    log.is_draining = false;
    const int number = static_cast<int>(&log - partitions_.data());
    for (auto& [id, fate] : fates_) {
      if (std::get<0>(id) == number) fate.is_passed = false;
    }
    delivery_->open(log.epoch, {{"t", number}, log.start});
  }

  void advance(int number) {
    Log& log = partitions_[number];
    if (log.position < log.end && chance(30)) {
      const Offset end =
          std::min<Offset>(log.position + 1 + static_cast<Offset>(below(20)), log.end);
      std::vector<Shaped> records;
      std::ranges::copy_if(log.records, std::back_inserter(records), [&](const Shaped& each) {
        return each.offset >= log.position && each.offset < end;
      });
      delivery_->accept(log.epoch, make_processed_chunk(number, records, log.position = end), now_);
    }
    if (upsets_left_ > 0 && !log.is_draining && below(60) == 0) {
      --upsets_left_;
      log.is_draining = true;
      delivery_->drain(log.epoch, chance(50) ? Delivery::Leaving::revoke : Delivery::Leaving::stop);
    }
    const bool is_drained = log.is_draining && delivery_->drained(log.epoch);
    const bool is_lost =
        delivery_->is_fenced(log.epoch) || (!is_clean_ && log.is_draining && chance(3));
    if (is_drained || chance(20))
      commit(number, commits_early_ ? log.position : delivery_->committable(log.epoch));
    if (is_drained && !delivery_->will_repeat(log.epoch)) check_nothing_above_commit(number);
    if (is_drained || is_lost) {
      delivery_->release(std::array{log.epoch}, now_);
      assign(log);
    }
  }

  void commit(int number, Offset offset) {
    Log& log = partitions_[number];
    expect(offset >= log.committed, "the commit goes back");
    for (auto at = fates_.lower_bound({number, log.committed, 0, 0});
         at != fates_.lower_bound({number, offset, 0, 0}); ++at) {
      expect(at->second.is_done,
             fmt::format("offset {} is committed, but {} is lost", offset, std::get<1>(at->first)));
    }
    log.committed = offset;
  }

  // Or the next owner would repeat it.
  void check_nothing_above_commit(int number) {
    for (auto at = fates_.lower_bound({number, partitions_[number].committed, 0, 0});
         at != fates_.lower_bound({number + 1, 0, 0, 0}); ++at) {
      expect(at->second.always || !at->second.is_passed || at->second.is_stored,
             "a drain leaves a repeat, and does not say so");
    }
    for (const auto& writes : writes_) {
      for (const Write& write : writes) {
        expect(
            !write.epochs.contains(number) || write.epochs.at(number) != partitions_[number].epoch,
            "a drain abandons a write, and does not say so");
      }
    }
  }

  const Failure* outage_of(size_t destination) {
    for (const Outage& outage : outages_[destination]) {
      if (now_ >= outage.from && now_ < outage.to) return &outage.failure;
    }
    return nullptr;
  }

  void write(size_t sink) {
    auto& writes = writes_[sink];
    for (size_t i = writes.size(); i-- > 0;) {
      if (writes[i].ends > now_) continue;
      const WriteResult result = answer(sink, writes[i]);
      delivery_->settle(sink, std::move(writes[i].job), result, now_);
      writes.erase(writes.begin() + static_cast<ptrdiff_t>(i));
    }
    while (auto job = writes.size() < policy_.sinks[sink].concurrency ? delivery_->take(sink, now_)
                                                                      : nullptr) {
      const size_t further_parts = policy_.sinks[sink].has_checkpoints ? 2 : 0;
      expect(job->batch().size() <= policy_.sinks[sink].batch_records + further_parts,
             "a batch is too large");
      Write started{std::move(job), now_ + Duration{below(chance(5) ? 300 : 20)}};
      for (const Item* item : started.job->batch()) {
        started.epochs[item->message->partition->number] =
            partitions_[item->message->partition->number].epoch;
        check_order(*item, started.job->batch());
      }
      writes.push_back(std::move(started));
    }
  }

  // All that must come before the item is through, or stands before it in its batch.
  void check_order(const Item& item, Batch batch) {
    const Order order = policy_.sinks[item.sink].order;
    if (order == Order::none) return;
    const Id id = id_of(item);
    const Log& log = partitions_[std::get<0>(id)];
    for (auto at = fates_.lower_bound({std::get<0>(id), log.start, 0, 0}); at->first != id; ++at) {
      const auto& [number, offset, sink, part] = at->first;
      if (sink != item.sink || at->second.is_passed || at->second.is_stored) continue;
      if (order == Order::key &&
          std::ranges::find(log.records, offset, &Shaped::offset)->key != item.key_hash)
        continue;
      const auto earlier =
          std::ranges::find(batch, at->first, [](const Item* each) { return id_of(*each); });
      expect(earlier < std::ranges::find(batch, &item),
             fmt::format("{} overtakes {}", item.message->offset, offset));
    }
  }

  WriteResult answer(size_t sink, const Write& write) {
    if (const Failure* outage = outage_of(sink)) return std::unexpected(*outage);
    const Batch batch = write.job->batch();
    const auto is_current = [&](const Item* item) {
      return write.epochs.at(item->message->partition->number) ==
             partitions_[item->message->partition->number].epoch;
    };
    if (policy_.sinks[sink].has_checkpoints) {
      const auto trust_log = [](const Checkpoints&, Deadline) { return std::vector<Partition>{}; };
      auto shipped = write_once(stores_.try_emplace(sink, *this, sink).first->second,
                                write.job->checkpoint_write(), trust_log, {});
      for (const Item* item : shipped ? batch : Batch{})
        fates_.at(id_of(*item)).is_passed |= is_current(item);
      return shipped;
    }
    if (const auto sorted = refuse_several(batch, is_current)) return std::unexpected(*sorted);
    for (size_t i = 0; i < batch.size(); ++i) {
      Fate& fate = fates_.at(id_of(*batch[i]));
      if (std::exchange(fate.fails_once, false))
        return std::unexpected(Failure{Verdict::transient});
      if (!fate.always) continue;
      // A stubborn record may be given up after any failed try of it alone.
      if (batch.size() == 1 && is_current(batch[i])) fate.is_passed = true;
      return std::unexpected(
          Failure{.verdict = *fate.always,
                  .item = chance(30) ? std::optional{below(batch.size())} : std::nullopt});
    }
    for (const Item* item : batch) {
      Fate& fate = fates_.at(id_of(*item));
      mark_done(fate);
      fate.is_passed |= is_current(item);
    }
    return Written{};
  }

  // At times a sink names most of the items that it will never take.
  std::optional<Failure> refuse_several(Batch batch,
                                        const std::function<bool(const Item*)>& is_current) {
    Failure failure{Verdict::rejected};
    for (const Item* item : chance(30) ? batch : Batch{}) {
      Fate& fate = fates_.at(id_of(*item));
      if (fate.always != Verdict::rejected || chance(20)) continue;
      fate.is_passed |= is_current(item);
      failure.refused.push_back({item});
    }
    return failure.refused.empty() ? std::nullopt : std::optional{failure};
  }

  void mark_done(Fate& fate) const {
    expect(!std::exchange(fate.is_done, true) || !is_clean_, "a clean hand-over repeats a record");
  }

  void write_letters() {
    if (!letter_batch_) letter_batch_ = delivery_->take_letters(now_);
    if (!letter_batch_ || chance(60)) return;
    std::vector<SinkResult<>> results;
    for (const DeadLetter* letter : letter_batch_->letters()) {
      if (outage_of(policy_.sinks.size()) != nullptr && chance(90)) {
        results.emplace_back(std::unexpected(Failure{}));
        continue;
      }
      const bool is_from_sink = letter->stage == Stage::sink;
      Fate& fate = fates_.at({letter->message->partition->number, letter->message->offset,
                              is_from_sink ? std::stoul(letter->component) : no_sink,
                              is_from_sink ? letter->part.front() : '1'});
      expect(fate.always.has_value(), "a good record is dead-lettered");
      mark_done(fate);
      results.emplace_back();
    }
    delivery_->settle_letters(std::move(letter_batch_), results, now_);
  }

  static constexpr uint32_t no_sink = 99;

  std::mt19937_64 random_;
  bool commits_early_;
  // No crash, lost partition or outage, so nothing may repeat.
  bool is_clean_;
  bool has_stubborn_records_ = false;
  int upsets_left_ = 8;
  uint64_t epochs_ = 0;
  TimePoint now_;
  DeliveryPolicy policy_;
  std::vector<Log> partitions_;
  std::map<Id, Fate> fates_;
  std::map<size_t, Store> stores_;
  std::vector<std::vector<Outage>> outages_;
  std::unique_ptr<Delivery> delivery_;
  std::vector<std::vector<Write>> writes_;
  std::unique_ptr<DeadLetterBatch> letter_batch_;
};

std::string violation_with(uint64_t seed, bool commits_early) {
  return violation_in([&] { Simulation{seed, commits_early}.run(); });
}

}  // namespace

TEST_CASE("random schedules keep the promise, the order and the bounds", "[simulation]") {
  for (const uint64_t seed : seeds(3000)) {
    INFO("replay it with PENSTOCK_SEED=" << seed);
    REQUIRE(violation_with(seed, false) == std::string{});
  }
}

TEST_CASE("the simulation catches a commit that is made early", "[simulation]") {
  int caught = 0;
  for (uint64_t seed = 0; seed < 100; ++seed)
    caught += violation_with(seed, true).contains("is lost") ? 1 : 0;
  CHECK(caught > 90);
}

}  // namespace penstock
