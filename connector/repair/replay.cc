#include "repair/replay.h"

#include <algorithm>
#include <random>

#include "base/machine.h"
#include "base/text.h"
#include "repair/couriers.h"

namespace penstock {
namespace {

std::shared_ptr<const Plan> adapted(Plan plan) {
  adapt_to_replay(plan);
  return std::make_shared<const Plan>(std::move(plan));
}

ReplayRun new_run(const Plan& plan, const ReplayOrders& orders) {
  std::random_device random;
  return {.id = fmt::format("{:08x}{:08x}", random(), random()),
          .group = plan.source.group,
          .by = user_at_host(),
          .to = orders.to,
          .filters = std::string{trim(orders.filter.str() + (orders.again ? " --again" : ""))}};
}

Errand errand_for(const StoredLetter& letter, const Register::Entry& entry) {
  return {std::string{letter.id}, std::string{letter.lacking_sink()}, std::string{letter.part},
          static_cast<int32_t>(entry.replays), entry.failed_until()};
}

std::shared_ptr<Chunk> restored(const StoredLetter& letter, const Message& content,
                                int32_t replay) {
  std::vector<Header> headers;
  std::ranges::copy_if(content.headers, std::back_inserter(headers),
                       [](const Header& header) { return !header.name.starts_with("dlq."); });
  auto chunk = std::make_shared<Chunk>(letter.partition, letter.offset);
  chunk->append({nullptr, letter.offset, letter.timestamp, content.key, content.value, headers,
                 replay, letter.first_failed_at.time_since_epoch().count()});
  return chunk;
}

}  // namespace

Replay::Replay(Plan plan, kafka::Browser& browser, ReplayOrders orders,
               const std::atomic<bool>& stops)
    : plan_(adapted(std::move(plan))),
      browser_(browser),
      orders_(std::move(orders)),
      stops_(stops),
      outcome_{.run = new_run(*plan_, orders_)},
      trail_(*plan_, browser),
      trail_writer_(*plan_, outcome_.run) {}

Result<> Replay::survey() {
  if (const auto events = trail_.catch_up(); !events) return std::unexpected(events.error());
  Result<> done;
  if (orders_.executes && !browser_.partitions(plan_->dead_letter_topic.name).empty())
    done = trail_writer_.start(trail_, browser_, [this] { return fence_earlier_replays(*plan_); });
  if (!done) return done;
  auto letters = LetterBox::open(*plan_, browser_);
  if (!letters) return std::unexpected(letters.error());
  letters_ = std::move(*letters);
  if (is_to_pipeline()) done = read_stored_offsets();
  if (!done) return done;
  auto foreign = letters_->read(orders_.filter, std::bind_front(&Replay::consider, this));
  if (!foreign) return std::unexpected(foreign.error());
  outcome_.foreign = std::move(*foreign);
  return {};
}

Result<> Replay::read_stored_offsets() {
  const auto partitions = browser_.partitions().value_or(std::vector<Partition>{});
  for (const auto& [settings, sink] : plan_->sinks) {
    const auto& wanted = orders_.filter.sinks;
    if ((!sink.upkeep.read_offsets && !sink.commits_offsets) ||
        (!wanted.empty() && std::ranges::count(wanted, settings.key) == 0))
      continue;
    auto stored = sink.commits_offsets
                      ? Offsets{}
                      : sink.upkeep.read_offsets(plan_->surroundings(), partitions,
                                                 Clock::now() + settings["timeout"].duration());
    if (!stored) return fail(R"(sink "{}": {})", settings.key, stored.error().message);
    // Without an offset of its own, the sink goes on from the group's commit.
    if (stored->size() < partitions.size()) {
      auto commits = browser_.commits(partitions);
      if (!commits) return std::unexpected(commits.error());
      stored->merge(*commits);
    }
    stored_offsets_[settings.key] = std::move(*stored);
  }
  return {};
}

std::string Replay::obstacle_to(const StoredLetter& letter) const {
  if (orders_.to == "original") {
    const auto& topics = browser_.cluster().topics;
    const auto topic = topics.find(letter.partition.topic);
    if (topic == topics.end() || letter.partition.number >= topic->second)
      return "from a partition that no longer exists; send them to another topic";
  }
  if (!is_to_pipeline()) return "";
  const std::string_view sink = letter.lacking_sink();
  if (!sink.empty() && std::ranges::count(plan_->delivery.sinks, sink, &SinkPolicy::name) == 0)
    return "of a sink that the pipeline no longer has; give a sink its name again";
  // A member may yet deliver such a record itself, and the sink would then have it twice.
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
  Register& known = trail_.replayed();
  if (const auto* entry = known.find(letter.id, letter.timestamp);
      entry != nullptr && !entry->is_due && !orders_.again && entry->covers(letter)) {
    ++outcome_.replayed_before;
    return {};
  }
  if (const std::string obstacle = obstacle_to(letter); !obstacle.empty()) {
    ++outcome_.left[obstacle];
    return {};
  }
  const auto added = known.find_or_add(letter.id, letter.timestamp);
  if (!added) return std::unexpected(added.error());
  Register::Entry& entry = **added;
  if (!entry.covers(letter)) entry.is_delivered = false;
  entry.cover(letter.replays, letter.failed_at);
  if (entry.is_due) return {};
  entry.is_due = true;
  outcome_.planned.add(letter, true);
  if (orders_.executes) return {};
  return orders_.report(
      std::array{replayed_event(outcome_.run, errand_for(letter, entry), letter.timestamp)});
}

Result<> Replay::execute() {
  if (outcome_.planned.total().letters == 0) return {};
  auto courier = is_to_pipeline()
                     ? make_pipeline_courier(plan_, outcome_.run, stops_)
                     : make_topic_courier(*plan_, orders_.to == "original" ? "" : orders_.to);
  if (!courier) return std::unexpected(courier.error());
  courier_ = std::move(*courier);
  const auto read = letters_->read(orders_.filter, std::bind_front(&Replay::take, this));
  if (!read) return std::unexpected(read.error());
  return deliver_round();
}

Result<> Replay::take(const StoredLetter& letter) {
  Register::Entry* entry = trail_.replayed().find(letter.id, letter.timestamp);
  if (entry == nullptr || !entry->is_due) return {};
  entry->is_due = false;
  Errand errand = errand_for(letter, *entry);
  ++taken_;
  const auto reread = reread_after_reset(letter, *entry);
  if (!reread) return std::unexpected(reread.error());
  // Such a sink stores no gaps, so the trail says what it has.
  if (is_to_pipeline() && plan_->delivery.sink_commits_offsets &&
      (entry->is_delivered || *reread == Reread::yes))
    return settle_at_once(letter, errand, "present");

  const auto same_place = [&]() -> Task* {
    const auto tasks = round_.find(letter.partition);
    return tasks != round_.end() && tasks->second.contains(letter.offset)
               ? &tasks->second.at(letter.offset)
               : nullptr;
  };
  Task* task = same_place();
  if (task != nullptr && task->message().timestamp == letter.timestamp) {
    Message& message = task->chunk->messages.front();
    message.replay = std::max(message.replay, errand.replays + 1);
    message.first_failed_at =
        std::min(message.first_failed_at, letter.first_failed_at.time_since_epoch().count());
    round_bytes_ += sizeof(Errand) + errand.id.size();
    task->errands.push_back(std::move(errand));
    return {};
  }
  // One at the same place is of an earlier topic of that name.
  if (task != nullptr || round_bytes_ >= plan_->memory_limit / 16) {
    if (auto delivered = deliver_round(); !delivered) return delivered;
  }
  const auto chunk = letter.is_truncated ? read_original(letter, errand.replays + 1)
                                         : restored(letter, *letter.message, errand.replays + 1);
  if (!chunk) return std::unexpected(chunk.error());
  if (!*chunk) {
    ++outcome_.left["that were too large for a dead letter, and are no longer in their topic"];
    return {};
  }
  if (!is_to_pipeline() && !(errand.sink.empty() && errand.part.empty())) {
    // The whole record is sent, so its other letters need not send it again.
    const auto whole =
        trail_.replayed().find_or_add(record_id((*chunk)->messages.front(), ""), letter.timestamp);
    if (!whole) return std::unexpected(whole.error());
    if ((*whole)->is_due) return settle_at_once(letter, errand, "sent");
    (*whole)->is_due = true;
  }
  round_bytes_ += (*chunk)->bytes();
  round_[letter.partition][letter.offset] = {
      .chunk = *chunk, .errands = {std::move(errand)}, .is_lacking = *reread == Reread::is_gone};
  return {};
}

Result<> Replay::settle_at_once(const StoredLetter& letter, Errand& errand, const char* result) {
  ++outcome_.run.results[errand.result = result];
  return record(std::array{replayed_event(outcome_.run, errand, letter.timestamp)}, false);
}

Result<Replay::Reread> Replay::reread_after_reset(const StoredLetter& letter,
                                                  const Register::Entry& entry) {
  const UnixMillis since =
      plan_->delivery.sink_commits_offsets ? entry.failed_until() : letter.first_failed_at;
  if (!is_to_pipeline() || !trail_.is_rewound(letter.partition, letter.offset, since))
    return Reread::no;
  // The reset may have been for a topic that was made anew, without this record.
  const auto original = read_original(letter, 0);
  if (!original) return std::unexpected(original.error());
  return *original != nullptr ? Reread::yes : Reread::is_gone;
}

Result<std::shared_ptr<Chunk>> Replay::read_original(const StoredLetter& letter, int32_t replay) {
  if (!originals_) {
    auto opened = kafka::Browser::open(plan_->source);
    if (!opened) return std::unexpected(opened.error());
    originals_ = std::move(*opened);
  }
  const Partition& partition = letter.partition;
  if (std::ssize(originals_->partitions(partition.topic)) <= partition.number) return nullptr;
  const auto bounds = originals_->bounds({partition});
  if (!bounds) return std::unexpected(bounds.error());
  if (letter.offset < bounds->first.at(partition) || letter.offset >= bounds->second.at(partition))
    return nullptr;
  std::shared_ptr<Chunk> chunk;
  const auto read = originals_->read({{partition, letter.offset}}, {{partition, letter.offset + 1}},
                                     [&](const Message& message) {
                                       if (message.timestamp == letter.timestamp)
                                         chunk = restored(letter, message, replay);
                                       return false;
                                     });
  if (!read) return std::unexpected(read.error());
  return chunk;
}

Result<> Replay::deliver_round() {
  if (stops_) return fail("interrupted");
  if (auto has_turn = trail_writer_.check_turn(); !has_turn || round_.empty()) return has_turn;
  const auto delivered = courier_->deliver(round_);
  std::vector<Receipt> receipts;
  for (const auto& [partition, tasks] : std::exchange(round_, {})) {
    for (const auto& [offset, task] : tasks) {
      if (!task.is_done) continue;
      task.add_receipts(outcome_.run, receipts);
      for (const Errand& errand : task.errands) {
        ++(errand.result != nullptr
               ? outcome_.run.results[errand.result]
               : outcome_.left["of a part that the steps no longer make; restore the split"]);
      }
    }
  }
  round_bytes_ = 0;
  const auto recorded = record(receipts, courier_->writes_receipts());
  if (delivered && taken_ < outcome_.planned.total().letters) {
    progress_.write(log::Level::info, fmt::format("replayed {} of {}", format_count(taken_ - 1),
                                                  format_count(outcome_.planned.total().letters)));
  }
  return delivered ? recorded : delivered;
}

Result<> Replay::record(std::span<const Receipt> receipts, bool is_on_trail) {
  const auto written = is_on_trail ? Result<>{} : trail_writer_.write(receipts);
  return written ? orders_.report(receipts) : written;
}

Result<> Replay::finish(const Result<>& result) {
  const auto finished = trail_writer_.finish(result ? "done" : result.error());
  return result ? finished : result;
}

}  // namespace penstock
