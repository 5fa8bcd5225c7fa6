#include "delivery/delivery.h"

#include "delivery/reload.h"
#include "delivery/rerun.h"

namespace penstock {
namespace {

// A reload runs records through the steps again, but they are read once.
RecordCounts new_counts(const Flow& flow, const Parcel& parcel) {
  const Offset counted_until = flow.history.counted_until;
  if (flow.accepted_end >= counted_until) return parcel.counts;
  if (parcel.end <= counted_until) return {};
  RecordCounts counts = parcel.counts;
  counts.read =
      static_cast<uint64_t>(std::ranges::count_if(parcel.chunk->messages, [&](const Message& each) {
        return each.offset >= counted_until && each.offset < parcel.end;
      }));
  return counts;
}

}  // namespace

Delivery::Delivery(DeliveryPolicy policy, DeliveryObserver& observer, uint64_t seed)
    : policy_(std::move(policy)), observer_(observer), letters_(policy_.retry, observer, seed) {
  for (const SinkPolicy& sink : policy_.sinks) {
    outlets_.emplace_back(sink, policy_, static_cast<Owner&>(*this), observer, ++seed);
  }
}

void Delivery::open(Epoch epoch, Assignment assignment) {
  Flow& flow = *(flows_[epoch] = std::make_unique<Flow>(policy_, std::move(assignment)));
  for (size_t sink = 0; sink < outlets_.size(); ++sink) outlets_[sink].open(flow.tracks[sink]);
  if (halt_reason_) drain(epoch, Leaving::stop);
}

void Delivery::accept(Epoch epoch, std::unique_ptr<Parcel> parcel, TimePoint now) {
  const auto found = flows_.find(epoch);
  if (found == flows_.end() || !found->second->may_send(found->second->accepted_end)) return;
  Flow& flow = *found->second;
  observer_.on_read(new_counts(flow, *parcel));
  if (flow.accepted_end < flow.history_end) leave_out_what_is_durable(flow.history, *parcel);
  flow.accepted_end = parcel->end;
  rejected_in_a_row_.resize(std::max(rejected_in_a_row_.size(), parcel->ends_with_pass.size()));
  Flow::Held& held = flow.parcels.emplace_back(Flow::Held{.parcel = std::move(parcel)});
  held.entries.reserve(held.parcel->items.size());
  if (!std::exchange(flow.is_waiting, true)) waiting_.push_back(&flow);
  admit(now);
}

// Counted on admission, since a halt finishes all before it, and that must fit into a stop.
void Delivery::count_rejection(Flow& flow, const Rejection& rejection) {
  size_t& in_a_row = rejected_in_a_row_.at(rejection.station);
  in_a_row = rejection.follows_pass ? 1 : in_a_row + 1;
  if (tolerates(in_a_row)) return;
  flow.reach = std::max(flow.reach, rejection.letter.message->offset);
  halt_at(flow, rejection.letter, in_a_row);
}

// The letters up to the cut are still written, or the next run would repeat what lies between them.
void Delivery::halt_at(Flow& flow, const DeadLetter& letter, size_t in_a_row) {
  if (!policy_.dead_letters_enabled) flow.give_up_from(letter.message->offset);
  if (halt_reason_) return;
  const std::string where = describe_component(letter.stage, letter.component);
  const std::string record = record_id(*letter.message, letter.part);
  if (policy_.dead_letters_enabled) {
    halt(fmt::format(
        "{} in a row failed in {}, the last ({}) with {}: {}. The fault is likely in "
        "the pipeline: correct it, or raise dead_letter.stop_after",
        count_of(in_a_row, "record"), where, record, letter.error.type, letter.error.message));
  } else {
    halt(
        fmt::format("record {} failed in {} with {}: {}. Correct the cause, or set "
                    "dead_letter.enabled: true",
                    record, where, letter.error.type, letter.error.message));
  }
}

void Delivery::dead_letter(Flow& flow, DeadLetter letter, size_t in_a_row) {
  if (!tolerates(in_a_row)) halt_at(flow, letter, in_a_row);
  // With dead letters off it is never sent, and so holds the commit back for good.
  post(flow, std::move(letter));
}

void Delivery::post(Flow& flow, DeadLetter letter) {
  if (!policy_.sink_commits_offsets) return letters_.push(flow, std::move(letter));
  flow.letter_offsets.insert(letter.message->offset);
  flow.enclosed_letters.push_back(std::move(letter));
}

// A replay of one letter for all sinks would repeat the record in those that got it before a
// reload.
void Delivery::post_rejection(Flow& flow, const DeadLetter& letter) {
  if (letter.message->offset >= flow.history_end || !letter.lacking_sink().empty())
    return post(flow, letter);
  const auto lacking = flow.history.sinks_lacking(letter);
  if (lacking.size() == outlets_.size()) return post(flow, letter);
  for (const size_t sink : lacking) {
    DeadLetter own = letter;
    own.only_sink = policy_.sinks[sink].name;
    post(flow, std::move(own));
  }
}

void Delivery::halt(std::string reason) {
  if (halt_reason_) return;
  halt_reason_ = std::move(reason);
  for (const auto& [epoch, flow] : flows_) drain(epoch, Leaving::stop);
}

void Delivery::admit(TimePoint now) {
  if (mode_ != Mode::running) return;
  auto next = waiting_.begin();
  for (size_t turns = waiting_.size(); turns > 0; --turns) {
    const auto at = next++;
    Flow& flow = **at;
    if (!admit(flow, now)) continue;
    flow.trim();
    flow.is_waiting = flow.admitted_parcels < flow.parcels.size();
    if (flow.is_waiting) {
      waiting_.splice(waiting_.end(), waiting_, at);
    } else {
      waiting_.erase(at);
    }
  }
}

bool Delivery::admit(Flow& flow, TimePoint now) {
  const auto is_unclaimed = [](const Track& track) {
    return track.ledger && !track.ledger->is_claimed();
  };
  if (std::ranges::any_of(flow.tracks, is_unclaimed)) return false;
  bool has_moved = false;
  while (flow.admitted_parcels < flow.parcels.size()) {
    Flow::Held& held = flow.parcels[flow.admitted_parcels];
    for (Offset next = held.next_offset(); next < held.parcel->end; next = held.next_offset()) {
      if (!flow.may_send(next) || !admit_record(flow, held, next, now)) return has_moved;
      has_moved = true;
    }
    for (size_t station = 0; station < held.parcel->ends_with_pass.size(); ++station) {
      if (held.parcel->ends_with_pass[station] != 0) rejected_in_a_row_[station] = 0;
    }
    flow.admitted_end = held.parcel->end;
    if (held.parcel->landmark.offset >= 0) flow.landmark = held.parcel->landmark;
    ++flow.admitted_parcels;
    has_moved = true;
  }
  return has_moved;
}

// A record goes to all its sinks or to none, so no sink can run further ahead than the slowest
// has room for.
bool Delivery::admit_record(Flow& flow, Flow::Held& held, Offset offset, TimePoint now) {
  if (!letters_.has_room()) return false;
  const auto has_it = [offset](const Track& track) {
    return track.ledger && offset < track.ledger->stored.next;
  };
  const auto& items = held.parcel->items;
  size_t end = held.entries.size();
  for (; end < items.size() && items[end].message->offset == offset; ++end) {
    const Item& item = items[end];
    if (!outlets_[item.sink].has_room(flow.tracks[item.sink], item, waiting_.size())) return false;
  }
  const auto& rejections = held.parcel->rejections;
  for (size_t i = held.admitted_rejections;
       i < rejections.size() && rejections[i].letter.message->offset == offset; ++i)
    count_rejection(flow, rejections[i]);
  if (!flow.may_send(offset)) return false;
  while (held.entries.size() < end) {
    const Item& item = items[held.entries.size()];
    Entry& entry = held.entries.emplace_back(Entry{.item = &item, .offset = offset});
    Track& track = flow.tracks[item.sink];
    entry.is_written = has_it(track);
    if (!entry.is_written) outlets_[item.sink].push(track, entry, now);
  }
  for (size_t& i = held.admitted_rejections;
       i < rejections.size() && rejections[i].letter.message->offset == offset; ++i) {
    // No checkpoint has passed it before its letter was durable.
    if (!std::ranges::all_of(flow.tracks, has_it)) post_rejection(flow, rejections[i].letter);
  }
  return true;
}

Offset Delivery::committable(Epoch epoch) const { return flows_.at(epoch)->committable(); }

void Delivery::drain(Epoch epoch, Leaving why) {
  Flow& flow = *flows_.at(epoch);
  flow.is_draining = is_any_draining_ = true;
  flow.is_revoked |= why == Leaving::revoke;
}

std::optional<Offset> Delivery::awaited_end(Epoch epoch) const {
  const Flow& flow = *flows_.at(epoch);
  return flow.may_send(flow.accepted_end) ? std::optional{flow.cut() + 1} : std::nullopt;
}

void Delivery::cut_short(Epoch epoch, Offset offset) {
  Flow& flow = *flows_.at(epoch);
  flow.give_up_from(offset);
  flow.has_stopped_waiting = true;
}

bool Delivery::drained(Epoch epoch) {
  Flow& flow = *flows_.at(epoch);
  size_t in_flight = flow.in_flight;
  const auto stop_waiting = [&](std::optional<Offset> lowest, size_t writing) {
    if (lowest) flow.give_up_from(*lowest);
    flow.has_stopped_waiting |= lowest.has_value();
    in_flight -= writing;
  };
  for (size_t sink = 0; sink < outlets_.size(); ++sink) {
    const Outlet& outlet = outlets_[sink];
    const Track& track = flow.tracks[sink];
    const auto lowest = track.lowest_lacking();
    // On a stop, a sink that is down is worth waiting for only if that may save a repeat.
    const bool may_save_repeat = track.in_flight > 0 || lowest <= flow.reach;
    if (outlet.has_given_up() || (outlet.is_down() && (flow.is_revoked || !may_save_repeat))) {
      stop_waiting(lowest, track.in_flight);
    }
  }
  if (!flow.letter_offsets.empty() &&
      (letters_given_up_ || (letters_.health().is_down() && flow.is_revoked))) {
    stop_waiting(*flow.letter_offsets.begin(), flow.letters_in_flight);
  }
  return in_flight == 0 && flow.committable() > flow.cut();
}

bool Delivery::will_repeat(Epoch epoch) const {
  const Flow& flow = *flows_.at(epoch);
  return flow.has_stopped_waiting && (flow.in_flight > 0 || flow.reach >= flow.committable());
}

void Delivery::set_mode(Mode mode) {
  mode_ = mode;
  for (Outlet& outlet : outlets_) outlet.flush_all(mode != Mode::running);
}

bool Delivery::is_at_rest(TimePoint now) {
  tick(now);
  for (size_t sink = 0; sink < outlets_.size(); ++sink) {
    if (outlets_[sink].is_writing() || due(sink)) return false;
  }
  // A new claim must wait until the group has said who owns a fenced partition.
  return !letters_.is_writing() && !letters_due() &&
         std::ranges::none_of(flows_, [](const auto& flow) { return flow.second->is_fenced; });
}

Result<Assignment> Delivery::carry_over(Epoch epoch, const DeliveryPolicy& next) const {
  return penstock::carry_over(*flows_.at(epoch), policy_, next);
}

void Delivery::release(std::span<const Epoch> epochs, TimePoint now) {
  std::vector<std::vector<Track*>> tracks(outlets_.size());
  for (const Epoch epoch : epochs) {
    Flow& flow = *retired_.emplace_back(std::move(flows_.extract(epoch).mapped()));
    flow.is_released = true;
    flow.give_up_from(0);
    for (size_t sink = 0; sink < outlets_.size(); ++sink)
      tracks[sink].push_back(&flow.tracks[sink]);
  }
  for (size_t sink = 0; sink < outlets_.size(); ++sink) outlets_[sink].purge(tracks[sink]);
  letters_.purge();
  waiting_.remove_if([](const Flow* flow) { return flow->is_released.load(); });
  is_any_draining_ =
      std::ranges::any_of(flows_, [](const auto& flow) { return flow.second->is_draining; });
  tick(now);
}

std::optional<TimePoint> Delivery::due(size_t sink) const {
  return holds_back(outlets_[sink].health()) ? std::nullopt : outlets_[sink].due(is_hurried());
}

std::unique_ptr<Job> Delivery::take(size_t sink, TimePoint now) {
  return holds_back(outlets_[sink].health()) ? nullptr : outlets_[sink].take(now, is_hurried());
}

void Delivery::settle(size_t sink, std::unique_ptr<Job> job, const WriteResult& result,
                      TimePoint now) {
  outlets_[sink].settle(std::move(job), result, now);
  admit(now);
}

std::optional<TimePoint> Delivery::letters_due() const {
  return letters_given_up_ || holds_back(letters_.health()) ? std::nullopt : letters_.due();
}

std::unique_ptr<Mailing> Delivery::take_letters(TimePoint now) {
  return letters_due() ? letters_.take(now) : nullptr;
}

void Delivery::settle_letters(std::unique_ptr<Mailing> mailing,
                              std::span<const SinkResult<>> results, TimePoint now) {
  letters_.settle(*mailing, results, now);
  for (Outlet& outlet : outlets_) outlet.wake_jobs_behind_letters();
  admit(now);
}

void Delivery::tick(TimePoint now) {
  for (Outlet& outlet : outlets_) outlet.tick(now);
  if (letters_.health().is_overdue(now)) {
    letters_given_up_ = true;
    halt(fmt::format("the dead-letter topic has been unavailable for {}: {}",
                     format_duration(policy_.retry.outage),
                     letters_.health().last_failure().message));
  }
  for (const auto& [epoch, flow] : flows_) flow->history.erase_below(flow->committable());
  std::erase_if(retired_, [](const auto& flow) { return flow->references == 0; });
  admit(now);
}

}  // namespace penstock
