#include "pipeline/processor.h"

namespace penstock {
namespace {

constexpr size_t no_limit = std::numeric_limits<size_t>::max();

void hand_over_marks(Journey& journey, Parcel& parcel) {
  auto letter = journey.letters.begin();
  for (const auto& [station, has_passed] : journey.marks) {
    if (has_passed) {
      parcel.ends_with_pass[station] = 1;
    } else {
      parcel.reject(station, std::move(*letter++));
    }
  }
}

}  // namespace

Processor::Processor(const Plan& plan, Services* services, config::Problems& problems)
    : plan_(plan),
      services_(services),
      sandbox_(document_, plan.script_limits),
      shaper_(plan, services, sandbox_, problems),
      router_(plan, sandbox_, problems) {}

std::unique_ptr<Parcel> Processor::process(Course& course) {
  deadline_ = Clock::now() + std::chrono::milliseconds{20};
  has_stopped_early_ = false;
  auto parcel = std::make_unique<Parcel>();
  parcel->chunk = course.chunks_.front();
  const auto& messages = parcel->chunk->messages;
  parcel->ends_with_pass.resize(router_.station_count());
  if (course.journeys_.empty())
    parcel->items.reserve((messages.size() - course.finished_) * plan_.sinks.size());

  start_more(course, resume(course, *parcel), *parcel);

  const size_t next = course.finished_;
  const bool is_whole = next == messages.size();
  course.is_blocked_ = !has_stopped_early_ && !is_whole;
  if (parcel->counts.read == 0 && !is_whole) return nullptr;
  if (parcel->items.size() < parcel->items.capacity() / 2) parcel->items.shrink_to_fit();
  if (parcel->counts.read > 0 &&
      std::ranges::any_of(plan_.delivery.sinks, &SinkPolicy::has_checkpoints))
    parcel->landmark = Landmark::of(messages[next - 1]);
  parcel->end = is_whole ? parcel->chunk->end : messages[next].offset;
  if (is_whole) course.pop_chunk();
  return parcel;
}

bool Processor::should_stop(const Parcel& parcel, bool may_be_late) {
  constexpr size_t largest_parcel = MiB;
  has_stopped_early_ |=
      parcel.bytes() >= largest_parcel || is_spent() || (may_be_late && Clock::now() > deadline_);
  return has_stopped_early_;
}

size_t Processor::resume(Course& course, Parcel& parcel) {
  auto& journeys = course.journeys_;
  size_t limit = no_limit;
  for (size_t i = 0; i < journeys.size() && !has_stopped_early_;) {
    Journey& journey = journeys[i];
    const bool may_finish = i == 0 && course.finished_ < parcel.chunk->messages.size();
    // The rest is for the next chunk's parcel, which follows at once.
    if (i == 0 && !may_finish) has_stopped_early_ = true;
    if (shaper_.can_advance(journey, limit) || (may_finish && shaper_.is_through(journey))) {
      std::swap(document_, journey.document);
      shaper_.advance(journey, limit, course.wake_);
      if (may_finish && shaper_.is_through(journey)) {
        finish(journey, course, parcel);
        journeys.pop_front();
        should_stop(parcel, true);
        continue;
      }
      put_by(journey, course);
      should_stop(parcel, true);
    }
    limit = std::min(limit, journey.station);
    ++i;
  }
  return limit;
}

void Processor::start_more(Course& course, size_t limit, Parcel& parcel) {
  auto& journeys = course.journeys_;
  for (size_t count = 1; !has_stopped_early_; ++count) {
    // One partition that is stuck must leave the others room to wait.
    const bool has_room =
        journeys.empty()
            ? course.finished_ < parcel.chunk->messages.size()
            : course.waiting_memory_->bytes() < plan_.memory_limit / 16 && services_->has_room();
    const Message* message = has_room ? course.unstarted() : nullptr;
    if (message == nullptr) return;
    ++course.next_message_;
    document_.clear();
    fresh_.restart(*message);
    shaper_.advance(fresh_, limit, course.wake_);
    const bool may_be_late = count % records_between_clock_reads == 0 || !fresh_.letters.empty();
    const size_t rejections = parcel.rejections.size();
    if (journeys.empty() && shaper_.is_through(fresh_)) {
      finish(fresh_, course, parcel);
    } else {
      limit = std::min(limit, fresh_.station);
      put_by(journeys.emplace_back(std::exchange(fresh_, {})), course);
    }
    should_stop(parcel, may_be_late || parcel.rejections.size() > rejections);
  }
}

void Processor::put_by(Journey& journey, Course& course) {
  std::swap(document_, journey.document);
  // Containers reserve up to as much again.
  const size_t bytes = sizeof(Journey) + KiB + 2 * journey.document.total_memory();
  journey.charge = {course.waiting_memory_, bytes};
}

void Processor::finish(Journey& journey, Course& course, Parcel& parcel) {
  ++course.finished_;
  ++parcel.counts.read;
  parcel.counts.dropped += journey.dropped;
  const size_t items = parcel.items.size();
  const size_t rejections = parcel.rejections.size();
  hand_over_marks(journey, parcel);
  const size_t bytes = parcel.bytes();
  for (Record& record : journey.records) {
    router_.route(record, parcel);
    if (!shaper_.is_split_too_large(journey, parcel.bytes() - bytes)) continue;
    parcel.items.resize(items);
    parcel.rejections.resize(rejections);
    shaper_.reject_split(journey);
    return hand_over_marks(journey, parcel);
  }
}

}  // namespace penstock
