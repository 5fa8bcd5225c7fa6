#include "repair/replay.h"

#include <algorithm>

#include "base/digest.h"
#include "base/machine.h"
#include "base/text.h"
#include "repair/replay_targets.h"

namespace penstock {
namespace {

constexpr const char* too_large_and_gone =
    "that were too large for a dead letter, and are no longer in their topic";

std::shared_ptr<const Plan> adapted(Plan plan) {
  adapt_to_replay(plan);
  return std::make_shared<const Plan>(std::move(plan));
}

ReplayRun new_run(const Plan& plan, const ReplayRequest& request) {
  return {.id = random_hex(8),
          .group = plan.source.group,
          .by = user_at_host(),
          .to = request.to,
          .filters = std::string{trim(request.filter.str() + (request.again ? " --again" : "") +
                                      (request.writes_superseded ? " --superseded" : ""))}};
}

ReplayItem replay_item_for(const StoredLetter& letter, const ReplayIndex::Entry& entry) {
  return {std::string{letter.id}, std::string{letter.lacking_sink()}, std::string{letter.part},
          static_cast<int32_t>(entry.replays), entry.failed_until()};
}

}  // namespace

Replay::Replay(Plan plan, kafka::TopicReader& reader, ReplayRequest request,
               const std::atomic<bool>& stops)
    : plan_(adapted(std::move(plan))),
      reader_(reader),
      request_(std::move(request)),
      stops_(stops),
      outcome_{.run = new_run(*plan_, request_)},
      history_(*plan_, reader),
      history_writer_(*plan_, outcome_.run) {}

Result<> Replay::scan() {
  if (const auto events = history_.catch_up(); !events) return std::unexpected(events.error());
  Result<> done;
  if (request_.executes && !reader_.partitions(plan_->dead_letter_topic.name).empty())
    done =
        history_writer_.start(history_, reader_, [this] { return fence_earlier_replays(*plan_); });
  if (!done) return done;
  if (is_to_pipeline() && !request_.writes_superseded) {
    auto opened = LaterWrites::open(*plan_, stops_);
    if (!opened) return std::unexpected(opened.error());
    later_writes_ = std::move(*opened);
  }
  auto letters = DeadLetterReader::open(*plan_, reader_);
  if (!letters) return std::unexpected(letters.error());
  letters_ = std::move(*letters);
  if (is_to_pipeline()) done = read_stored_offsets();
  if (!done && request_.executes) return done;
  if (!done)
    plan_->log.warn("cannot tell which dead letters must wait for a stored offset: {}",
                    done.error());
  done = {};
  auto foreign = letters_->read(request_.filter, std::bind_front(&Replay::consider, this));
  if (!foreign) return std::unexpected(foreign.error());
  outcome_.foreign = std::move(*foreign);
  if (outcome_.planned.total().letters == 0 || !is_to_pipeline()) return {};
  if (later_writes_) done = find_later_writes();
  if (request_.executes || stops_) return done;
  if (!done) give_up_later_writes(done.error());
  return dry_run();
}

// The plan is of use even while a sink is down.
void Replay::give_up_later_writes(const std::string& reason) {
  plan_->log.warn("cannot tell which dead letters are superseded: {}", reason);
  later_writes_.reset();
}

Result<> Replay::find_later_writes() {
  const auto read = letters_->read({}, [this](const StoredLetter& letter) -> Result<> {
    if (!later_writes_->concerns(letter)) return {};
    const auto* entry = history_.replayed().find(letter.id, letter.timestamp);
    if (entry == nullptr || !entry->is_delivered || !entry->covers(letter))
      later_writes_->note_unwritten(letter);
    if (entry == nullptr || !entry->is_due) return {};
    const auto chunk = records_.of(letter, 0);
    if (!chunk) return std::unexpected(chunk.error());
    return *chunk ? later_writes_->watch(*chunk) : Result<>{};
  });
  if (!read) return std::unexpected(read.error());
  return later_writes_->catch_up();
}

Result<> Replay::dry_run() {
  DryRun trial{*plan_};
  const auto read = letters_->read(request_.filter, [&](const StoredLetter& letter) -> Result<> {
    if (stops_) return fail("interrupted");
    auto* entry = history_.replayed().find(letter.id, letter.timestamp);
    if (entry == nullptr || !entry->is_due) return {};
    entry->is_due = false;
    const bool is_judged = later_writes_ && later_writes_->concerns(letter);
    if (!is_judged && !trial.takes_more()) return {};
    const auto chunk = records_.of(letter, 0);
    if (!chunk) return std::unexpected(chunk.error());
    if (!*chunk) {
      ++outcome_.left[too_large_and_gone];
      return {};
    }
    ReplayRecord record{.chunk = *chunk, .items = {replay_item_for(letter, *entry)}};
    if (!is_judged || may_replay(record)) trial.add(std::move(record));
    return {};
  });
  if (!read) return std::unexpected(read.error());
  outcome_.dry_run = trial.finish();
  return {};
}

bool Replay::may_replay(ReplayRecord& record) {
  const auto obstacle = later_writes_->judge(record);
  if (!obstacle) {
    give_up_later_writes(obstacle.error());
    return true;
  }
  if (!obstacle->empty()) ++outcome_.left[*obstacle];
  const auto is_superseded = [](const ReplayedRow& row) { return row.remainder.is_superseded; };
  if (std::ranges::any_of(record.rows, is_superseded)) ++outcome_.superseded;
  return obstacle->empty();
}

Result<> Replay::judge_round() {
  if (auto caught_up = later_writes_->catch_up(); !caught_up) return caught_up;
  for (auto& [partition, records] : round_) {
    for (auto each = records.begin(); each != records.end();) {
      const auto obstacle = later_writes_->judge(each->second);
      if (!obstacle) return std::unexpected(obstacle.error());
      if (!obstacle->empty()) outcome_.left[*obstacle] += each->second.items.size();
      each = obstacle->empty() ? std::next(each) : records.erase(each);
    }
  }
  std::erase_if(round_, [](const auto& each) { return each.second.empty(); });
  return {};
}

Result<> Replay::read_stored_offsets() {
  const auto partitions = reader_.partitions().value_or(std::vector<Partition>{});
  for (const SinkPlan& sink : plan_->sinks) {
    const auto& wanted = request_.filter.sinks;
    const OffsetStore* store = sink.sink->offset_store();
    if ((store == nullptr && sink.sink->commit_mode() != CommitMode::transactional) ||
        (!wanted.empty() && std::ranges::count(wanted, sink.name()) == 0))
      continue;
    auto stored = store == nullptr || !store->has_one_offset_each()
                      ? Offsets{}
                      : store->read_offsets(plan_->sink_context(), partitions, sink.deadline());
    if (!stored) return fail(R"(sink "{}": {})", sink.name(), stored.error().message);
    // Without an offset of its own, the sink goes on from the group's commit.
    if (stored->size() < partitions.size()) {
      auto commits = reader_.commits(partitions);
      if (!commits) return std::unexpected(commits.error());
      stored->merge(*commits);
    }
    stored_offsets_[sink.name()] = std::move(*stored);
  }
  return {};
}

std::string Replay::obstacle_to(const StoredLetter& letter) const {
  if (request_.to == "original") {
    const auto& topics = reader_.cluster().topics;
    const auto topic = topics.find(letter.partition.topic);
    if (topic == topics.end() || letter.partition.number >= topic->second)
      return "from a partition that no longer exists; send them to another topic";
  }
  if (!is_to_pipeline()) return "";
  const std::string_view sink = letter.lacking_sink();
  if (!sink.empty() && std::ranges::count(plan_->delivery.sinks, sink, &SinkPolicy::name) == 0)
    return "of a sink that the pipeline no longer has; give a sink its name again";
  if (letter.restore != 0) return "";
  // A member may still deliver a record that the sink's stored offset has not passed, and the sink
  // would then have it twice.
  for (const auto& [name, offsets] : stored_offsets_) {
    const auto stored = offsets.find(letter.partition);
    if ((sink.empty() || sink == name) && stored != offsets.end() &&
        stored->second <= letter.offset)
      return fmt::format(
          R"(that the stored offset of sink "{}" has not passed; try again once it has)", name);
  }
  return "";
}

Result<> Replay::consider(const StoredLetter& letter) {
  if (stops_) return fail("interrupted");
  ReplayIndex& known = history_.replayed();
  if (const auto* entry = known.find(letter.id, letter.timestamp);
      entry != nullptr && !entry->is_due && !request_.again && entry->covers(letter) &&
      !(request_.writes_superseded && entry->is_superseded)) {
    ++outcome_.replayed_before;
    return {};
  }
  if (const std::string obstacle = obstacle_to(letter); !obstacle.empty()) {
    ++outcome_.left[obstacle];
    return {};
  }
  const auto added = known.find_or_add(letter.id, letter.timestamp);
  if (!added) return std::unexpected(added.error());
  ReplayIndex::Entry& entry = **added;
  if (!entry.covers(letter)) entry.is_delivered = false;
  entry.cover(letter.replays, letter.failed_at);
  if (entry.is_due) return {};
  entry.is_due = true;
  outcome_.planned.add(letter, true);
  if (request_.executes) return {};
  return request_.report(
      std::array{replayed_event(outcome_.run, replay_item_for(letter, entry), letter.timestamp)});
}

Result<> Replay::execute() {
  if (outcome_.planned.total().letters == 0) return {};
  auto target = is_to_pipeline()
                    ? make_pipeline_target(plan_, outcome_.run, stops_)
                    : make_topic_target(*plan_, request_.to == "original" ? "" : request_.to);
  if (!target) return std::unexpected(target.error());
  target_ = std::move(*target);
  const auto read = letters_->read(request_.filter, std::bind_front(&Replay::take, this));
  if (!read) return std::unexpected(read.error());
  return deliver_round();
}

Result<> Replay::take(const StoredLetter& letter) {
  ReplayIndex::Entry* entry = history_.replayed().find(letter.id, letter.timestamp);
  if (entry == nullptr || !entry->is_due) return {};
  entry->is_due = false;
  ReplayItem replay_item = replay_item_for(letter, *entry);
  ++taken_;
  const auto reread = reread_after_reset(letter, *entry);
  if (!reread) return std::unexpected(reread.error());
  // A sink that commits the group's offsets stores no gaps, so the replay history says what it has.
  if (is_to_pipeline() && plan_->delivery.sink_commits_offsets &&
      (entry->is_delivered || *reread == Reread::yes))
    return settle_at_once(letter, replay_item, "present");

  const auto same_place = [&]() -> ReplayRecord* {
    const auto replay_records = round_.find(letter.partition);
    return replay_records != round_.end() && replay_records->second.contains(letter.offset)
               ? &replay_records->second.at(letter.offset)
               : nullptr;
  };
  ReplayRecord* replay_record = same_place();
  if (replay_record != nullptr && replay_record->message().timestamp == letter.timestamp &&
      replay_record->message().restore == letter.restore) {
    Message& message = replay_record->chunk->messages.front();
    message.replay = std::max(message.replay, replay_item.replays + 1);
    message.first_failed_at =
        std::min(message.first_failed_at, letter.first_failed_at.time_since_epoch().count());
    round_bytes_ += sizeof(ReplayItem) + replay_item.id.size();
    replay_record->items.push_back(std::move(replay_item));
    return {};
  }
  // A round holds one record for each offset. A record at the same offset with another timestamp is
  // from an earlier topic of that name, so it needs another round.
  if (replay_record != nullptr || round_bytes_ >= plan_->memory_limit / 16) {
    if (auto delivered = deliver_round(); !delivered) return delivered;
  }
  const auto chunk = records_.of(letter, replay_item.replays + 1);
  if (!chunk) return std::unexpected(chunk.error());
  if (!*chunk) {
    ++outcome_.left[too_large_and_gone];
    return {};
  }
  if (!is_to_pipeline() && !(replay_item.sink.empty() && replay_item.part.empty())) {
    // The whole record is sent, so its other letters need not send it again.
    const auto whole = history_.replayed().find_or_add(record_id((*chunk)->messages.front(), ""),
                                                       letter.timestamp);
    if (!whole) return std::unexpected(whole.error());
    if ((*whole)->is_due) return settle_at_once(letter, replay_item, "sent");
    (*whole)->is_due = true;
  }
  round_bytes_ += (*chunk)->bytes();
  round_[letter.partition][letter.offset] = {
      .chunk = *chunk, .items = {std::move(replay_item)}, .is_lacking = *reread == Reread::is_gone};
  return {};
}

Result<> Replay::settle_at_once(const StoredLetter& letter, ReplayItem& replay_item,
                                const char* result) {
  ++outcome_.run.results[replay_item.result = result];
  return record(std::array{replayed_event(outcome_.run, replay_item, letter.timestamp)}, false);
}

Result<Replay::Reread> Replay::reread_after_reset(const StoredLetter& letter,
                                                  const ReplayIndex::Entry& entry) {
  const UnixMillis since =
      plan_->delivery.sink_commits_offsets ? entry.failed_until() : letter.first_failed_at;
  if (!is_to_pipeline() || letter.restore != 0 ||
      !history_.is_rewound(letter.partition, letter.offset, since))
    return Reread::no;
  // The reset may have been for a recreated topic, which does not have this record.
  const auto original = records_.read_original(letter, 0);
  if (!original) return std::unexpected(original.error());
  return *original != nullptr ? Reread::yes : Reread::is_gone;
}

Result<> Replay::deliver_round() {
  if (stops_) return fail("interrupted");
  if (auto judged = later_writes_ ? judge_round() : Result<>{}; !judged) return judged;
  round_bytes_ = 0;
  if (auto has_turn = history_writer_.check_turn(); !has_turn || round_.empty()) return has_turn;
  const auto delivered = target_->deliver(round_);
  std::vector<ReplayEvent> events;
  for (const auto& [partition, replay_records] : std::exchange(round_, {})) {
    for (const auto& [offset, replay_record] : replay_records) {
      if (!replay_record.is_done) continue;
      if (later_writes_) later_writes_->note_replayed(replay_record);
      replay_record.add_events(outcome_.run, events);
      for (const ReplayItem& replay_item : replay_record.items) {
        ++(replay_item.result != nullptr
               ? outcome_.run.results[replay_item.result]
               : outcome_.left["of a part that the steps no longer make; restore the split"]);
      }
    }
  }
  const auto recorded = record(events, target_->writes_events());
  if (delivered && taken_ < outcome_.planned.total().letters) {
    progress_.write(LogLevel::info, fmt::format("replayed {} of {}", format_count(taken_ - 1),
                                                format_count(outcome_.planned.total().letters)));
  }
  return delivered ? recorded : delivered;
}

Result<> Replay::record(std::span<const ReplayEvent> events, bool is_on_history) {
  const auto written = is_on_history ? Result<>{} : history_writer_.write(events);
  return written ? request_.report(events) : written;
}

Result<> Replay::finish(const Result<>& result) {
  const auto finished = history_writer_.finish(result ? "done" : result.error());
  return result ? finished : result;
}

}  // namespace penstock
