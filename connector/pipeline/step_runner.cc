#include "pipeline/step_runner.h"

#include "pipeline/registry.h"

namespace penstock {
namespace {

void mark_pass(PendingMessage& pending) {
  pending.results.push_back({pending.component_index, true});
}

// Stands for a call that could not be made, so that its record fails in its turn.
std::shared_ptr<const Call> failed_call(RecordError error) {
  auto call = std::make_shared<Call>();
  call->result = std::unexpected(std::move(error));
  call->is_done = true;
  return call;
}

}  // namespace

StepRunner::StepRunner(const Plan& plan, Services* services, Sandbox& sandbox,
                       config::Problems& problems, Tracer* tracer)
    : plan_(plan),
      services_(services),
      sandbox_(sandbox),
      tracer_(tracer),
      look_ups_(plan.steps.size()) {
  for (const StepPlan& step : plan.steps) steps_.emplace_back(step, sandbox, problems);
  for (const auto& [step, look_up] : plan.look_ups)
    look_ups_[step].emplace(look_up, plan.steps[step].settings.params, sandbox, problems);
}

bool StepRunner::can_advance(const PendingMessage& pending, size_t limit) const {
  return !is_through(pending) && !pending.is_waiting() &&
         (pending.component_index < limit || pending.component_index == 0 ||
          look_ups_[pending.component_index - 1]);
}

void StepRunner::advance(PendingMessage& pending, size_t limit, const Wake& wake) {
  while (can_advance(pending, limit)) {
    if (pending.component_index == 0) {
      if (!decode(pending, wake)) return;
    } else if (!look_ups_[pending.component_index - 1]) {
      transform(pending);
    } else if (!look_up(pending, wake)) {
      return;
    }
    pending.records.swap(pending.next_records);
    pending.next_records.clear();
    if (is_split_too_large(pending)) reject_split(pending);
    if (tracer_ != nullptr) trace(pending);
    pending.component_index =
        pending.records.empty() ? steps_.size() + 1 : pending.component_index + 1;
  }
}

void StepRunner::trace(const PendingMessage& pending) const {
  const size_t component = pending.component_index;
  tracer_->on_step(nullptr, component == 0 ? nullptr : &plan_.steps[component - 1],
                   !pending.results.empty() && pending.results.back().component_index == component,
                   pending.records, sandbox_.document());
}

bool StepRunner::decode(PendingMessage& pending, const Wake& wake) {
  for (size_t which = 0; plan_.registry && which < pending.schemas.size(); ++which) {
    if (!find_schema(pending, which, wake)) return false;
    if (!pending.letters.empty()) return true;
  }
  const auto schema = [&](size_t which, const SchemaFiles& files) {
    return (files.schema ? files.schema : pending.schemas.at(which)).get();
  };
  auto record = penstock::decode(*pending.message, plan_.formats,
                                 {schema(0, plan_.value_schema), schema(1, plan_.key_schema)},
                                 sandbox_.document());
  if (!record) {
    reject(pending, {.message = pending.message}, std::move(record.error()));
    return true;
  }
  mark_pass(pending);
  pending.room = sandbox_.document_limit();
  if (holds_records(*pending.message, plan_.formats)) {
    split_container(pending, *record);
  } else {
    pending.next_records.push_back(*record);
  }
  return true;
}

void StepRunner::split_container(PendingMessage& pending, const Record& container) {
  Document& document = sandbox_.document();
  const size_t count = document.members(container.value).size();
  if (count == 0) ++pending.dropped;
  if (count > 1) pending.splitting_component = pending.component_index;
  for (size_t i = 0; i < count && !is_split_too_large(pending); ++i) {
    Record& part = pending.next_records.emplace_back(container);
    part.value = document.members(container.value)[i].value;
    // A container has its own schema.
    part.row_schema = no_node;
    if (count == 1) break;
    part.part = document.keep(fmt::to_string(i + 1));
    // If the key does not fit, the split is rejected for its size.
    part.key = document.clone(container.key, pending.room).value_or(container.key);
  }
}

bool StepRunner::find_schema(PendingMessage& pending, size_t which, const Wake& wake) {
  constexpr size_t most_remembered = 1000;
  const Message& message = *pending.message;
  auto& schema = pending.schemas.at(which);
  const Side side = which == 0 ? Side::value : Side::key;
  const Format format = which == 0 ? plan_.formats.value : plan_.formats.key;
  if (schema || format != Format::registry) return true;
  const auto frame = frame_of(message, side);
  if (!frame) return true;
  const std::string_view topic = message.partition->topic;
  const std::tuple key{frame->id.bytes, side, topic};
  if (pending.calls.empty()) {
    if (const auto known = schemas_.find(key); known != schemas_.end())
      schema = known->second.lock();
    if (schema) return true;
    pending.calls.push_back(services_->ask(*plan_.registry,
                                           {http::schema_path(frame->id, topic, side)},
                                           record_id(message, ""), wake));
  }
  if (pending.is_waiting()) return false;
  const auto call = std::move(pending.calls.front());
  pending.calls.clear();
  if (!call->result) {
    reject(pending, {.message = &message}, call->result.error(), call->attempts);
    return true;
  }
  if (schemas_.size() >= most_remembered) schemas_.clear();
  schemas_[decltype(schemas_)::key_type{key}] = schema = (*call->result)->schema;
  return true;
}

void StepRunner::transform(PendingMessage& pending) {
  const Step& step = steps_[pending.component_index - 1];
  for (Record& record : pending.records) {
    if (is_split_too_large(pending)) break;
    const size_t before = pending.next_records.size();
    auto applied = step.apply(record, pending.next_records);
    if (!applied) {
      reject(pending, record, std::move(applied.error()));
    } else if (*applied) {
      mark_pass(pending);
      if (pending.next_records.size() == before) ++pending.dropped;
      if (pending.next_records.size() > before + 1)
        pending.splitting_component = pending.component_index;
    }
  }
}

bool StepRunner::look_up(PendingMessage& pending, const Wake& wake) {
  const LookUp& step = *look_ups_[pending.component_index - 1];
  // The parts of a large split are not all asked for at once.
  const size_t most_calls = 2 * plan_.services[step.service()].policy.concurrency;
  auto& calls = pending.calls;
  for (size_t& next = pending.answered;
       next < pending.records.size() && !is_split_too_large(pending); ++next) {
    while (calls.size() < most_calls && next + calls.size() < pending.records.size())
      ask(pending, pending.records[next + calls.size()], wake);
    if (pending.is_waiting()) return false;
    const auto call = std::move(calls.front());
    calls.pop_front();
    Record& record = pending.records[next];
    if (call) {
      auto put =
          call->result ? step.put(**call->result, record) : std::unexpected(call->result.error());
      if (!put) {
        reject(pending, record, std::move(put.error()), std::max(call->attempts, 1));
        continue;
      }
      mark_pass(pending);
    }
    pending.next_records.push_back(record);
  }
  calls.clear();
  pending.answered = 0;
  return true;
}

void StepRunner::ask(PendingMessage& pending, Record& record, const Wake& wake) {
  const LookUp& step = *look_ups_[pending.component_index - 1];
  const auto applies = steps_[pending.component_index - 1].applies_to(record);
  if (applies && !*applies) return pending.calls.push_back(nullptr);
  auto request = applies ? step.request_for(record) : std::unexpected(applies.error());
  pending.calls.push_back(request ? services_->ask(step.service(), std::move(*request),
                                                   record_id(*record.message, record.part), wake)
                                  : failed_call(std::move(request.error())));
}

bool StepRunner::is_split_too_large(const PendingMessage& pending, size_t more) const {
  return pending.splitting_component &&
         sandbox_.document().memory() + pending.letters.size() * ProcessedChunk::per_rejection +
                 more >
             pending.room;
}

void StepRunner::reject_split(PendingMessage& pending) const {
  pending.records.clear();
  pending.results.clear();
  pending.letters.clear();
  pending.component_index = *std::exchange(pending.splitting_component, std::nullopt);
  reject(pending, {.message = pending.message}, sandbox_.memory_error());
}

void StepRunner::reject(PendingMessage& pending, const Record& record, RecordError error,
                        int attempts) const {
  const bool is_step = pending.component_index > 0;
  pending.results.push_back({pending.component_index, false});
  pending.letters.push_back(
      {.message = record.message,
       .part = std::string{record.part},
       .stage = is_step ? Stage::transform : Stage::decode,
       .component = is_step ? plan_.steps[pending.component_index - 1].name : "source",
       .error = cleaned(std::move(error), plan_.log.secrets()),
       .attempts = attempts});
}

}  // namespace penstock
