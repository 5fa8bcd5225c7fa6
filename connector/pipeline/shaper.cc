#include "pipeline/shaper.h"

#include "pipeline/registry.h"

namespace penstock {
namespace {

void mark_pass(Journey& journey) { journey.marks.push_back({journey.station, true}); }

// Stands for a call that could not be made, so that its record fails in its turn.
std::shared_ptr<const Call> failed_call(RecordError error) {
  auto call = std::make_shared<Call>();
  call->result = std::unexpected(std::move(error));
  call->is_done = true;
  return call;
}

}  // namespace

Shaper::Shaper(const Plan& plan, Services* services, Sandbox& sandbox, config::Problems& problems)
    : plan_(plan), services_(services), sandbox_(sandbox), look_ups_(plan.steps.size()) {
  for (const StepPlan& step : plan.steps) steps_.emplace_back(step, sandbox, problems);
  for (const auto& [step, look_up] : plan.look_ups)
    look_ups_[step].emplace(look_up, plan.steps[step].settings["params"], sandbox, problems);
}

bool Shaper::can_advance(const Journey& journey, size_t limit) const {
  return !is_through(journey) && !journey.is_waiting() &&
         (journey.station < limit || journey.station == 0 || look_ups_[journey.station - 1]);
}

void Shaper::advance(Journey& journey, size_t limit, const Wake& wake) {
  while (can_advance(journey, limit)) {
    if (journey.station == 0) {
      if (!decode(journey, wake)) return;
    } else if (!look_ups_[journey.station - 1]) {
      transform(journey);
    } else if (!look_up(journey, wake)) {
      return;
    }
    journey.records.swap(journey.next_records);
    journey.next_records.clear();
    if (is_split_too_large(journey)) reject_split(journey);
    journey.station = journey.records.empty() ? steps_.size() + 1 : journey.station + 1;
  }
}

bool Shaper::decode(Journey& journey, const Wake& wake) {
  for (size_t which = 0; plan_.registry && which < journey.schemas.size(); ++which) {
    if (!find_schema(journey, which, wake)) return false;
    if (!journey.letters.empty()) return true;
  }
  auto record =
      penstock::decode(*journey.message, plan_.formats,
                       {journey.schemas[0].get(), journey.schemas[1].get()}, sandbox_.document());
  if (!record) {
    reject(journey, {.message = journey.message}, std::move(record.error()));
    return true;
  }
  mark_pass(journey);
  journey.next_records.push_back(*record);
  journey.room = sandbox_.document_limit();
  return true;
}

bool Shaper::find_schema(Journey& journey, size_t which, const Wake& wake) {
  constexpr size_t most_remembered = 1000;
  const Message& message = *journey.message;
  auto& schema = journey.schemas.at(which);
  const Side side = which == 0 ? Side::value : Side::key;
  const Format format = which == 0 ? plan_.formats.value : plan_.formats.key;
  if (schema || format != Format::registry) return true;
  const auto frame = frame_of(message, side);
  if (!frame) return true;
  const std::string_view topic = message.partition->topic;
  const std::tuple key{frame->id.bytes, side, topic};
  if (journey.calls.empty()) {
    if (const auto known = schemas_.find(key); known != schemas_.end())
      schema = known->second.lock();
    if (schema) return true;
    journey.calls.push_back(services_->ask(*plan_.registry, schema_question(frame->id, topic, side),
                                           record_id(message, ""), wake));
  }
  if (journey.is_waiting()) return false;
  const auto call = std::move(journey.calls.front());
  journey.calls.clear();
  if (!call->result) {
    reject(journey, {.message = &message}, call->result.error(), call->attempts);
    return true;
  }
  if (schemas_.size() >= most_remembered) schemas_.clear();
  schemas_[decltype(schemas_)::key_type{key}] = schema = (*call->result)->schema;
  return true;
}

void Shaper::transform(Journey& journey) {
  const Step& step = steps_[journey.station - 1];
  for (Record& record : journey.records) {
    if (is_split_too_large(journey)) break;
    const size_t before = journey.next_records.size();
    auto applied = step.apply(record, journey.next_records);
    if (!applied) {
      reject(journey, record, std::move(applied.error()));
    } else if (*applied) {
      mark_pass(journey);
      if (journey.next_records.size() == before) ++journey.dropped;
      if (journey.next_records.size() > before + 1) journey.splitting_station = journey.station;
    }
  }
}

bool Shaper::look_up(Journey& journey, const Wake& wake) {
  const LookUp& step = *look_ups_[journey.station - 1];
  // The parts of a large split are not all asked for at once.
  const size_t most_calls = 2 * plan_.services[step.service()].policy.concurrency;
  auto& calls = journey.calls;
  for (size_t& next = journey.answered;
       next < journey.records.size() && !is_split_too_large(journey); ++next) {
    while (calls.size() < most_calls && next + calls.size() < journey.records.size())
      ask(journey, journey.records[next + calls.size()], wake);
    if (journey.is_waiting()) return false;
    const auto call = std::move(calls.front());
    calls.pop_front();
    Record& record = journey.records[next];
    if (call) {
      auto put =
          call->result ? step.put(**call->result, record) : std::unexpected(call->result.error());
      if (!put) {
        reject(journey, record, std::move(put.error()), std::max(call->attempts, 1));
        continue;
      }
      mark_pass(journey);
    }
    journey.next_records.push_back(record);
  }
  calls.clear();
  journey.answered = 0;
  return true;
}

void Shaper::ask(Journey& journey, Record& record, const Wake& wake) {
  const LookUp& step = *look_ups_[journey.station - 1];
  const auto applies = steps_[journey.station - 1].applies_to(record);
  if (applies && !*applies) return journey.calls.push_back(nullptr);
  auto question = applies ? step.question_for(record) : std::unexpected(applies.error());
  journey.calls.push_back(question ? services_->ask(step.service(), std::move(*question),
                                                    record_id(*record.message, record.part), wake)
                                   : failed_call(std::move(question.error())));
}

bool Shaper::is_split_too_large(const Journey& journey, size_t more) const {
  return journey.splitting_station &&
         sandbox_.document().memory() + journey.letters.size() * Parcel::per_rejection + more >
             journey.room;
}

void Shaper::reject_split(Journey& journey) const {
  journey.records.clear();
  journey.marks.clear();
  journey.letters.clear();
  journey.station = *std::exchange(journey.splitting_station, std::nullopt);
  reject(journey, {.message = journey.message}, sandbox_.memory_error());
}

void Shaper::reject(Journey& journey, const Record& record, RecordError error, int attempts) const {
  const bool is_step = journey.station > 0;
  journey.marks.push_back({journey.station, false});
  journey.letters.push_back(
      {.message = record.message,
       .part = std::string{record.part},
       .stage = is_step ? Stage::transform : Stage::decode,
       .component = is_step ? plan_.steps[journey.station - 1].name : "source",
       .error = cleaned(std::move(error)),
       .attempts = attempts});
}

}  // namespace penstock
