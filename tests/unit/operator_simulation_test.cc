// Random schedules of what operators do, among outages, rebalances and crashes: reloads with any
// change, replays, resets, and restarts after halts. PENSTOCK_SEED=n replays one.

#include "delivery/delivery.h"
#include "repair/replay_round.h"
#include "sink/write_once.h"
#include "support/model_pipeline.h"
#include "support/seeds.h"
#include "support/test.h"
#include "support/test_log.h"

namespace penstock {
namespace {

// Made on purpose, to show that the simulation can fail.
enum class Fault : uint8_t {
  none,
  guesses_from_offsets,  // a sink "has" all below the highest offset that it got
  forgets_history,
  forgets_cut,
  ignores_gaps,
};

constexpr int destination_count = 6;
constexpr Offset log_end = 120;
const Partition partition{"t", 0};

// An offset, and one of that record's elements.
using Element = std::pair<Offset, int>;

// What lies behind a sink, whatever the sink is called.
struct Place {
  // What one sink's name has stored there.
  struct State {
    Checkpoint checkpoint;
    GapsOrigin origin;
    std::vector<Gap> gaps;
    std::set<std::pair<Offset, std::string>> replayed;
  };

  std::set<Element> elements;
  std::map<std::string, State> states;
  std::vector<Element> staged;
  std::vector<Gap> staged_gaps;
  TimePoint down_until;
  // The end of the last write whose answer was lost.
  Offset in_doubt_until = 0;
  // A sink with a new name has no stored offset to keep a crash from repeating.
  bool was_renamed = false;
  // The operator has accepted that it may lack records below this offset.
  Offset excused_until = 0;
  // Those that became dead letters after its stored offset had passed them. It is done with them.
  std::set<Offset> passed;
};

struct Letter {
  Offset offset = 0;
  std::string part;
  // Empty for all.
  std::string sink;
  int destination = -1;
  std::vector<int> elements;
  ModelPipeline::Split split{};
  bool is_pending = true;
};

class OperatorSimulation : private DeliveryObserver {
 public:
  OperatorSimulation(uint64_t seed, Fault fault)
      : random_(seed), fault_(fault), has_crashes_(chance(35)) {
    pipeline_.stop_after = chance(30) ? 2 + below(3) : 1000;
    for (size_t changes = 6; changes > 0 || pipeline_.sinks.size() < 2; changes -= changes > 0)
      pipeline_ = changed(pipeline_);
    start_member();
  }

  void run() {
    while (committed_ < log_end) {
      now_ += Duration{1 + below(10)};
      expect(now_ < TimePoint{} + 10min, "it never finishes");
      delivery_->tick(now_);
      if (upsets_left_ > 0 && below(25) == 0) upset();
      feed();
      for (size_t sink = 0; sink < pipeline_.sinks.size(); ++sink) write(sink);
      write_letters();
      if (chance(20)) commit();
      advance_handover();
      advance_reload();
    }
    replay();
  }

  std::map<std::string, int> events;

 private:
  struct Write {
    std::unique_ptr<Job> job;
    TimePoint ends;
  };

  class Store final : public CheckpointWriter {
   public:
    Store(OperatorSimulation& world, const ModelSink& sink)
        : world_(world), sink_(sink), place_(world.places_.at(sink.destination)) {}

    SinkResult<Checkpoints> claim(std::span<const CheckpointUpdate> partitions,
                                  Deadline deadline) override {
      const CheckpointUpdate& claim = partitions.front();
      const Offset start = claim.stored.next;
      Place::State& state =
          place_.states.try_emplace(sink_.name, Place::State{claim.stored, {start}}).first->second;
      const bool is_own =
          state.checkpoint.fence == claim.previous_fence && state.checkpoint.next > start;
      if (!sink_.is_exactly_once() && !is_own) state.checkpoint.next = start;
      if (claim.may_skip && state.checkpoint.next < start)
        state.gaps.push_back({std::exchange(state.checkpoint.next, start), start});
      ++state.checkpoint.fence;
      place_.staged.clear();
      place_.staged_gaps.clear();
      return read(partitions, deadline);
    }

    SinkResult<Checkpoints> read(std::span<const CheckpointUpdate> /*partitions*/,
                                 Deadline /*deadline*/) override {
      return Checkpoints{{partition, place_.states.at(sink_.name).checkpoint}};
    }

    SinkResult<WriteProgress> write(const CheckpointBatch& checkpoint_batch,
                                    Deadline /*deadline*/) override {
      const CheckpointUpdate& update = checkpoint_batch.updates.front();
      Place::State& state = place_.states.at(sink_.name);
      if (state.checkpoint.next != update.stored.next) return std::unexpected(Failure::stale());
      if (const auto failed = world_.refusals(sink_, checkpoint_batch.batch); !failed.empty())
        return std::unexpected(failed.front());
      for (const Item* item : checkpoint_batch.batch)
        std::ranges::copy(world_.elements_of(*item), std::back_inserter(place_.staged));
      std::ranges::copy(update.gaps, std::back_inserter(place_.staged_gaps));
      if (sink_.stages() && !update.must_flush && world_.chance(90))
        return WriteProgress{.partitions = {{update.stored}}};

      for (const Element& element : std::exchange(place_.staged, {})) world_.arrive(sink_, element);
      std::ranges::move(std::exchange(place_.staged_gaps, {}), std::back_inserter(state.gaps));
      state.checkpoint = update.target();
      if (world_.chance(5)) {
        place_.down_until = world_.now_ + 100ms;
        place_.in_doubt_until = update.to;
        return std::unexpected(Failure::down("lost", "the answer"));
      }
      return WriteProgress::complete(checkpoint_batch);
    }

    [[nodiscard]] std::string how_to_forget(const Partition& /*partition*/) const override {
      return "";
    }

   private:
    OperatorSimulation& world_;
    const ModelSink& sink_;
    Place& place_;
  };

  size_t below(size_t bound) { return random_() % bound; }
  bool chance(size_t percent) { return below(100) < percent; }

  ModelPipeline changed(ModelPipeline pipeline) {
    auto& sinks = pipeline.sinks;
    const int destination = static_cast<int>(below(destination_count));
    const auto sink = std::ranges::find(sinks, destination, &ModelSink::destination);
    const int when = chance(40) ? 0 : static_cast<int>(1 + below(9));
    if (chance(20)) pipeline.script = static_cast<int>(below(4));
    if (chance(15)) pipeline.split = static_cast<ModelPipeline::Split>(below(3));
    if (sink == sinks.end()) {
      const std::string& last_name = names_[destination];
      sinks.push_back(
          {last_name.empty() ? std::to_string(destination) : last_name, destination, when});
    } else if (chance(40) && sinks.size() > 1) {
      sinks.erase(sink);
    } else if (chance(25)) {
      sink->name = fmt::format("{}/{}", destination, ++renames_);
    } else {
      sink->when = when;
    }
    return pipeline;
  }

  void upset() {
    --upsets_left_;
    const size_t roll = below(100);
    if (roll < 25) {
      const auto until = now_ + Duration{below(1500)};
      (chance(15) ? letters_down_until_ : places_.at(below(destination_count)).down_until) = until;
    } else if (roll < 70) {
      next_ = pipeline_;
      for (size_t changes = below(5); changes > 0; --changes) next_ = changed(*next_);
    } else if (roll < 80) {
      leave(chance(50) ? Delivery::Leaving::stop : Delivery::Leaving::revoke);
    } else if (roll < 88) {
      replay();
    } else if (has_crashes_) {
      may_repeat_ = true;
      if (roll < 92) reset();
      if (roll >= 96) restart_with(changed_routing());
      start_member();
    }
  }

  // Moves records between the sinks, as another member's file may.
  ModelPipeline changed_routing() {
    ModelPipeline pipeline = pipeline_;
    for (ModelSink& sink : pipeline.sinks) sink.when = static_cast<int>(below(3));
    return pipeline;
  }

  void restart_with(ModelPipeline pipeline) {
    pipeline_ = std::move(pipeline);
    next_.reset();
  }

  void go_on_all_the_same() {
    for (Place& place : places_) {
      for (auto& [name, state] : place.states) {
        state.checkpoint.routing.clear();
        place.excused_until = std::max(place.excused_until, state.checkpoint.next);
      }
    }
  }

  void start_member() {
    start_delivery(pipeline_.policy(random_));
    open({partition, committed_});
  }

  void start_delivery(DeliveryPolicy policy) {
    writes_.clear();
    writes_.resize(pipeline_.sinks.size());
    letter_batch_.reset();
    policy_ = std::move(policy);
    delivery_ =
        std::make_unique<Delivery>(policy_, static_cast<DeliveryObserver&>(*this), random_());
    pipelines_.push_back(pipeline_);
    for (const ModelSink& sink : pipeline_.sinks) {
      std::string& name = names_[sink.destination];
      places_.at(sink.destination).was_renamed |= !name.empty() && name != sink.name;
      name = sink.name;
    }
    is_leaving_ = false;
  }

  void open(Assignment assignment) {
    position_ = assignment.start;
    for (const ModelSink& sink : pipeline_.sinks) {
      if (added_at_[sink.name] >= position_) assignment.added_sinks.insert(sink.name);
    }
    delivery_->open(epoch, std::move(assignment));
  }

  void feed() {
    const bool reads = is_leaving_ ? delivery_->awaited_end(epoch).has_value() : !next_;
    if (!reads || position_ == log_end || chance(85)) return;
    const auto length = static_cast<Offset>(1 + below(12));
    const auto chunk = chunk_of(position_, std::min(position_ + length, log_end));
    for (const Message& message : chunk->messages)
      first_pipeline_of_.try_emplace(message.offset, pipelines_.size() - 1);
    position_ = chunk->end;
    delivery_->accept(epoch, pipeline_.process(chunk), now_);
  }

  static std::shared_ptr<Chunk> chunk_of(Offset first, Offset end) {
    auto chunk = std::make_shared<Chunk>(partition, first);
    for (Offset offset = first; offset < end; ++offset) chunk->append({.offset = offset});
    return chunk;
  }

  void leave(Delivery::Leaving why) {
    is_leaving_ = true;
    delivery_->set_mode(Delivery::Mode::running);
    delivery_->drain(epoch, why);
  }

  void advance_handover() {
    if (const auto& reason = delivery_->halt_reason(); reason && !is_leaving_) {
      const bool is_rerouted = reason->contains("another routing");
      expect(reason->contains("in a row") || is_rerouted, "it halts: " + *reason);
      ++events[is_rerouted ? "halts for the routing" : "halts"];
      if (is_rerouted) go_on_all_the_same();
      leave(Delivery::Leaving::stop);
    }
    if (!is_leaving_ || !delivery_->drained(epoch)) return;
    commit();
    const auto is_in_doubt = [this](const ModelSink& sink) {
      return places_.at(sink.destination).in_doubt_until > committed_;
    };
    // A removed sink may be ahead, and no later owner can know.
    const auto is_removed_and_ahead = [this](const Place& place) {
      return place.elements.lower_bound({committed_, 0}) != place.elements.end() &&
             std::ranges::count(pipeline_.sinks, &place - places_.data(),
                                &ModelSink::destination) == 0;
    };
    may_repeat_ |= delivery_->will_repeat(epoch) ||
                   std::ranges::any_of(pipeline_.sinks, is_in_doubt) ||
                   std::ranges::any_of(places_, is_removed_and_ahead);
    start_member();
  }

  void advance_reload() {
    if (!next_ || is_leaving_) return;
    delivery_->set_mode(chance(5) ? Delivery::Mode::holding : Delivery::Mode::finishing);
    if (!delivery_->is_at_rest(now_) || delivery_->halt_reason()) return;
    ModelPipeline next = *std::exchange(next_, std::nullopt);
    DeliveryPolicy policy = next.policy(random_);
    auto assignment = delivery_->carry_over(epoch, policy);
    ++events[assignment ? "reloads" : "refused reloads"];
    if (!assignment) {
      expect(policy.steps != policy_.steps || assignment.error().contains("cannot go back") ||
                 !std::ranges::equal(next.sinks, pipeline_.sinks, {}, &ModelSink::name,
                                     &ModelSink::name),
             "a reload is refused without need");
      return delivery_->set_mode(Delivery::Mode::running);
    }
    events["reloads with a history"] += assignment->history.end() > assignment->start ? 1 : 0;
    spoil(assignment->history);
    for (const ModelSink& sink : next.sinks) {
      if (std::ranges::count(pipeline_.sinks, sink.name, &ModelSink::name) == 0)
        added_at_[sink.name] = assignment->start;
    }
    commit();
    pipeline_ = std::move(next);
    start_delivery(std::move(policy));
    open(std::move(*assignment));
  }

  void spoil(PartitionHistory& history) const {
    if (fault_ == Fault::forgets_history) history = {};
    if (fault_ == Fault::forgets_cut) history.highest_delivered = -1;
    for (SinkHistory& sink : history.sinks) {
      if (fault_ == Fault::guesses_from_offsets)
        sink.closed_below = std::max(sink.closed_below, sink.delivered.end());
    }
  }

  // As `offsets reset` does it, after the operator has removed what is to be delivered again.
  void reset() {
    ++events["resets"];
    committed_ = static_cast<Offset>(below(committed_ + 1));
    for (Place& place : places_) {
      place.elements.erase(place.elements.lower_bound({committed_, 0}), place.elements.end());
      for (auto& [name, state] : place.states) {
        state.checkpoint.next = std::min(state.checkpoint.next, committed_);
        state.checkpoint.routing.clear();
        state.origin.offset = std::min(state.origin.offset, committed_);
        std::erase_if(state.gaps, [this](const Gap& gap) { return gap.first >= committed_; });
        for (Gap& gap : state.gaps) gap.end = std::min(gap.end, committed_);
        state.replayed.erase(state.replayed.lower_bound({committed_, ""}), state.replayed.end());
      }
    }
  }

  void commit() {
    const Offset offset = delivery_->committable(epoch);
    expect(offset >= committed_, "the commit goes back");
    for (; committed_ < offset; ++committed_) {
      for (int element = 0; element < ModelPipeline::element_count(committed_); ++element) {
        const auto is_kept = [&](const ModelPipeline& each) {
          return keeps_promise(each, {committed_, element});
        };
        expect(std::ranges::any_of(std::span{pipelines_}.subspan(first_pipeline_of_.at(committed_)),
                                   is_kept),
               fmt::format("offset {} is committed, but {} is lost", offset, committed_));
      }
    }
  }

  // Whether the element is wherever that pipeline sends it.
  [[nodiscard]] bool keeps_promise(const ModelPipeline& pipeline, Element element) const {
    const auto has_it = [&](const ModelSink& sink) {
      const Place& place = places_.at(sink.destination);
      return place.elements.contains(element) || element.first < place.excused_until ||
             is_lettered(sink.destination, element);
    };
    for (const ModelPart& part : pipeline.shape(element.first)) {
      if (std::ranges::count(part.elements, element.second) == 0) continue;
      if (part.is_rejected) return std::ranges::all_of(pipeline.sinks, has_it);
      return std::ranges::all_of(part.sinks,
                                 [&](size_t sink) { return has_it(pipeline.sinks[sink]); });
    }
    return true;
  }

  [[nodiscard]] bool is_lettered(int destination, Element element,
                                 bool only_pending = false) const {
    return std::ranges::any_of(letters_, [&](const Letter& letter) {
      return letter.offset == element.first && (letter.is_pending || !only_pending) &&
             (letter.sink.empty() || letter.destination == destination) &&
             std::ranges::count(letter.elements, element.second) > 0;
    });
  }

  [[nodiscard]] std::vector<Element> elements_of(Offset offset, std::string_view wanted) const {
    std::vector<Element> elements;
    for (const ModelPart& part : pipeline_.shape(offset)) {
      for (const int element : is_within(part.part, wanted) || is_within(wanted, part.part)
                                   ? part.elements
                                   : std::vector<int>{})
        elements.emplace_back(offset, element);
    }
    return elements;
  }
  [[nodiscard]] std::vector<Element> elements_of(const Item& item) const {
    return elements_of(item.message->offset, item.part);
  }

  void arrive(const ModelSink& sink, Element element) {
    Place& place = places_.at(sink.destination);
    const bool is_new = place.elements.insert(element).second;
    expect(is_new || !sink.is_exactly_once() || place.was_renamed || !may_repeat_,
           fmt::format("an exactly-once sink gets {} twice", element.first));
    expect(may_repeat_ || (is_new && !is_lettered(sink.destination, element, true)),
           fmt::format("{} is repeated in sink {}", element.first, sink.name));
  }

  [[nodiscard]] static std::vector<Failure> refusals(const ModelSink& sink, Batch batch) {
    std::vector<Failure> failed;
    for (size_t i = 0; i < batch.size(); ++i) {
      if (percentile_of({sink.destination, batch[i]->message->offset / 4, 5}) < 6)
        failed.push_back(Failure::of_item(i, {"refused", ""}));
    }
    return failed;
  }

  void write(size_t sink) {
    auto& writes = writes_[sink];
    for (size_t i = writes.size(); i-- > 0;) {
      if (writes[i].ends > now_) continue;
      const WriteResult result = answer(pipeline_.sinks[sink], *writes[i].job);
      delivery_->settle(sink, std::move(writes[i].job), result, now_);
      writes.erase(writes.begin() + static_cast<ptrdiff_t>(i));
    }
    while (auto job = writes.size() < policy_.sinks[sink].concurrency ? delivery_->take(sink, now_)
                                                                      : nullptr)
      writes.push_back({std::move(job), now_ + Duration{below(chance(5) ? 200 : 20)}});
  }

  WriteResult answer(const ModelSink& sink, Job& job) {
    if (now_ < places_.at(sink.destination).down_until)
      return std::unexpected(Failure::down("down", ""));
    if (sink.kind() != ModelSink::Kind::direct) {
      const auto trust_log = [](const Checkpoints&, Deadline) { return std::vector<Partition>{}; };
      Store store{*this, sink};
      return write_once(store, job.checkpoint_write(), trust_log, {});
    }
    Written written{refusals(sink, job.batch())};
    if (!written.failed.empty() && chance(50)) return std::unexpected(written.failed.front());
    for (size_t i = 0; i < job.batch().size(); ++i) {
      if (std::ranges::count(written.failed, i, &Failure::item) > 0) continue;
      for (const Element& element : elements_of(*job.batch()[i])) arrive(sink, element);
    }
    return written;
  }

  void write_letters() {
    if (!letter_batch_) letter_batch_ = delivery_->take_letters(now_);
    if (!letter_batch_ || chance(60)) return;
    const bool is_down = now_ < letters_down_until_;
    for (const DeadLetter* letter : letter_batch_->letters()) {
      if (!is_down) keep(*letter);
    }
    const std::vector<SinkResult<>> results(letter_batch_->letters().size(),
                                            is_down ? std::unexpected(Failure{}) : SinkResult<>{});
    delivery_->settle_letters(std::move(letter_batch_), results, now_);
  }

  void keep(const DeadLetter& written) {
    Letter letter{written.message->offset, written.part, std::string{written.lacking_sink()}};
    letter.split = pipeline_.split;
    for (const Element& element : elements_of(letter.offset, letter.part)) {
      letter.elements.push_back(element.second);
      for (const ModelSink& sink : pipeline_.sinks) {
        if (!letter.sink.empty() && letter.sink != sink.name) continue;
        letter.destination = sink.destination;
        expect(may_repeat_ || !is_lettered(sink.destination, element, true),
               fmt::format("the dead letter of {} is repeated", letter.offset));
        expect(may_repeat_ || !places_.at(sink.destination).elements.contains(element),
               fmt::format("{} is repeated as a dead letter", letter.offset));
      }
    }
    for (Place& place : places_) {
      for (const auto& [name, state] : place.states) {
        if (letter.offset < state.checkpoint.next) place.passed.insert(letter.offset);
      }
    }
    letters_.push_back(std::move(letter));
  }

  // With the steps mended.
  void replay() {
    const int script = std::exchange(pipeline_.script, 0);
    const Logger log = test_log();
    Plan plan{.log = log, .source = {.log = log}, .delivery = policy_};
    plan.sinks.resize(pipeline_.sinks.size());
    auto gaps = std::make_shared<GapLists>();
    for (const ModelSink& sink : pipeline_.sinks) {
      const auto& states = places_.at(sink.destination).states;
      gaps->emplace_back();
      if (sink.is_exactly_once() && states.contains(sink.name) && fault_ != Fault::ignores_gaps)
        gaps->back().emplace(states.at(sink.name).origin, states.at(sink.name).gaps);
    }
    for (Offset offset = 0; offset < committed_; ++offset) {
      ReplayRecord task{.chunk = chunk_of(offset, offset + 1), .gaps = gaps};
      if (take_letters(offset, task)) replay(task, plan);
    }
    pipeline_.script = script;
  }

  // A letter names its part by number, so a replay needs the split that it had. It also waits for
  // the stored offsets to pass the record.
  bool take_letters(Offset offset, ReplayRecord& task) {
    const auto is_of_other_split = [&](const Letter& letter) {
      return letter.offset == offset && !letter.part.empty() && letter.split != pipeline_.split;
    };
    const auto is_behind = [&](const ModelSink& sink) {
      const auto& states = places_.at(sink.destination).states;
      return sink.is_exactly_once() && states.contains(sink.name) &&
             states.at(sink.name).checkpoint.next <= offset;
    };
    if (std::ranges::any_of(letters_, is_of_other_split) ||
        std::ranges::any_of(pipeline_.sinks, is_behind))
      return false;
    for (Letter& letter : letters_) {
      const bool has_sink = letter.sink.empty() ||
                            std::ranges::count(pipeline_.sinks, letter.sink, &ModelSink::name) > 0;
      if (letter.offset != offset || !has_sink || !std::exchange(letter.is_pending, false))
        continue;
      task.items.push_back({.sink = letter.sink, .part = letter.part});
    }
    return !task.items.empty();
  }

  void replay(ReplayRecord& task, const Plan& plan) {
    const Offset offset = task.message().offset;
    const auto processed_chunk = pipeline_.process(task.chunk);
    const std::vector<Item> all = processed_chunk->items;
    task.filter_items(*processed_chunk, plan);
    for (const ReplayItem& replay_item : task.items)
      ++events[fmt::format("replayed as {}",
                           replay_item.result != nullptr ? replay_item.result : "pending")];
    for (const Item& item : processed_chunk->items) {
      const ModelSink& sink = pipeline_.sinks[item.sink];
      auto& states = places_.at(sink.destination).states;
      if (sink.is_exactly_once() && states.contains(sink.name) &&
          !states.at(sink.name).replayed.emplace(offset, item.part).second)
        continue;
      for (const Element& element : elements_of(item)) arrive(sink, element);
    }
    for (const Item& item : may_repeat_ ? std::vector<Item>{} : all) {
      const ModelSink& sink = pipeline_.sinks[item.sink];
      const auto asks_for_it = [&](const ReplayItem& replay_item) {
        return (replay_item.sink.empty() || replay_item.sink == sink.name) &&
               is_within(item.part, replay_item.part);
      };
      const Place& place = places_.at(sink.destination);
      expect(std::ranges::none_of(task.items, asks_for_it) || place.passed.contains(offset) ||
                 place.elements.contains(elements_of(item).front()),
             fmt::format("the replay of {} is lost", offset));
    }
  }

  static constexpr Epoch epoch{1};

  std::mt19937_64 random_;
  Fault fault_;
  bool has_crashes_;
  // Something has happened that repeats records with or without a reload.
  bool may_repeat_ = false;
  int upsets_left_ = 14;
  int renames_ = 0;
  TimePoint now_;

  ModelPipeline pipeline_;
  std::optional<ModelPipeline> next_;
  // All that have run, and for each record the first that saw it.
  std::vector<ModelPipeline> pipelines_;
  std::map<Offset, size_t> first_pipeline_of_;
  std::map<int, std::string> names_;
  std::map<std::string, Offset> added_at_;

  std::array<Place, destination_count> places_;
  std::vector<Letter> letters_;
  TimePoint letters_down_until_;
  Offset committed_ = 0;

  DeliveryPolicy policy_;
  std::unique_ptr<Delivery> delivery_;
  Offset position_ = 0;
  bool is_leaving_ = false;
  std::vector<std::vector<Write>> writes_;
  std::unique_ptr<DeadLetterBatch> letter_batch_;
};

int seeds_that_find(Fault fault, const std::string& symptom) {
  int count = 0;
  for (uint64_t seed = 0; seed < 200; ++seed)
    count += violation_in([&] { OperatorSimulation{seed, fault}.run(); }).contains(symptom) ? 1 : 0;
  return count;
}

}  // namespace

TEST_CASE("reloads, replays, resets and halts lose nothing and add no repeat", "[simulation]") {
  std::map<std::string, int> events;
  const auto all = seeds(1500);
  for (const uint64_t seed : all) {
    INFO("replay it with PENSTOCK_SEED=" << seed);
    OperatorSimulation simulation{seed, Fault::none};
    REQUIRE(violation_in([&] { simulation.run(); }) == std::string{});
    for (const auto& [event, count] : simulation.events) events[event] += count;
  }
  for (const char* event :
       {"reloads with a history", "refused reloads", "halts", "halts for the routing", "resets",
        "replayed as delivered", "replayed as present"}) {
    CAPTURE(event);
    CHECK((all.size() == 1 || events[event] > 5));
  }
}

TEST_CASE("the simulation catches faulty reloads and replays", "[simulation]") {
  CHECK(seeds_that_find(Fault::guesses_from_offsets, "is lost") > 0);
  CHECK(seeds_that_find(Fault::forgets_history, "is repeated") > 0);
  CHECK(seeds_that_find(Fault::forgets_cut, "is repeated") > 0);
  CHECK(seeds_that_find(Fault::ignores_gaps, "an exactly-once sink gets") > 0);
}

}  // namespace penstock
