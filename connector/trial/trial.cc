#include "trial/trial.h"

#include <set>

#include "base/json_text.h"
#include "base/text.h"
#include "base/wakeup.h"

namespace penstock {
namespace {

std::string to_json(const Cell& cell) {
  if (cell.kind() == Cell::Kind::json) return std::string{cell.text()};
  if (!cell.nullable()) return "null";
  return json_string(cell.kind() == Cell::Kind::bytes ? base64(cell.text()) : cell.text());
}

// `cells` are the pairs of name and value at the end of an item. Names in `taken` are left out.
void add_named_cells(std::span<const Cell> cells, const std::set<std::string, std::less<>>& taken,
                     bool are_headers, JsonFields& fields) {
  for (size_t i = 0; i + 1 < cells.size(); i += 2) {
    const Cell& value = cells[i + 1];
    const bool is_text = are_headers && value.nullable() && is_utf8(value.text());
    if (!taken.contains(cells[i].text()))
      fields.emplace_back(cells[i].text(), is_text ? json_string(value.text()) : to_json(value));
  }
}

SinkOutput describe(const Item& item, const SinkPlan& sink) {
  using Form = Slot::Form;
  JsonFields address;
  JsonFields row;
  std::set<std::string, std::less<>> columns;
  std::vector<std::string> arguments;
  std::optional<std::string> body;
  if (item.is_tombstone && *sink.common.tombstones == Tombstones::delete_row) body = "null";
  for (size_t i = 0; i < sink.slots.size(); ++i) {
    const Slot& slot = sink.slots[i];
    const std::string& name = slot.source.key;
    const auto cells = item.cells.subspan(i);
    if (slot.is_hidden) continue;
    if (slot.form == Form::fields) {
      add_named_cells(cells, columns, false, row);
    } else if (slot.form == Form::headers) {
      JsonFields headers;
      add_named_cells(cells, {}, true, headers);
      if (!cells.empty()) address.emplace_back("headers", join_json_object(headers));
    } else if (slot.form == Form::json || slot.form == Form::line || slot.form == Form::payload ||
               slot.form == Form::row || slot.form == Form::typed ||
               (slot.form == Form::encoded && slot.is_data)) {
      if (!body || cells.front().kind() != Cell::Kind::absent) body = to_json(cells.front());
    } else if ((slot.form != Form::value && slot.form != Form::change) || !slot.is_data) {
      if (cells.front().kind() != Cell::Kind::absent)
        address.emplace_back(
            slot.use == Slot::Use::to_delete && slot.form == Form::value ? "delete" : name,
            to_json(cells.front()));
    } else if (name.empty()) {
      arguments.push_back(to_json(cells.front()));
    } else {
      columns.insert(name);
      if (cells.front().kind() != Cell::Kind::absent)
        row.emplace_back(name, to_json(cells.front()));
    }
  }
  return {sink.name(), std::string{item.part},
          body.value_or(arguments.empty() ? join_json_object(row) : join_json_array(arguments)),
          join_json_object(address)};
}

}  // namespace

Result<std::unique_ptr<ProcessedChunk>> Trial::process(std::shared_ptr<const Chunk> record) {
  if (!processor_ || processor_->is_spent()) {
    config::Problems problems;
    processor_.emplace(plan_, &services_, problems, traces_ ? &trace_ : nullptr);
    if (problems.has_errors()) return fail("{}", join(problems.lines(plan_.log.secrets()), "; "));
  }
  trace_ = {};
  const auto answered = std::make_shared<Wakeup>();
  PartitionBacklog backlog{[answered] { answered->signal(); }};
  backlog.add(std::move(record));
  auto processed_chunk = processor_->process(backlog);
  for (; !processed_chunk; processed_chunk = processor_->process(backlog)) {
    if (auto reason = gives_up_()) return std::unexpected(std::move(*reason));
    answered->wait_until(Clock::now() + std::chrono::milliseconds{100});
  }
  return processed_chunk;
}

Result<TrialResult> Trial::run(std::shared_ptr<const Chunk> record) {
  auto processed = process(std::move(record));
  if (!processed) return std::unexpected(processed.error());
  const auto& processed_chunk = *processed;
  TrialResult result{.counts = processed_chunk->counts, .trace = std::move(trace_)};
  for (const Item& item : processed_chunk->items)
    result.outputs.push_back(describe(item, plan_.sinks[item.sink]));
  for (const Rejection& each : processed_chunk->rejections) result.letters.push_back(each.letter);
  result.processed = std::move(*processed);
  return result;
}

void use_written_formats(Plan& plan) {
  for (Format* format : {&plan.formats.value, &plan.formats.key}) {
    if (is_given_as_json(*format)) *format = Format::json;
  }
}

std::string first_topic(const Plan& plan, const std::string& fallback) {
  const auto& topics = plan.source.topics;
  const auto named = std::ranges::find_if(
      topics, [](const std::string& topic) { return !topic.empty() && !topic.starts_with('^'); });
  return named != topics.end() ? *named : fallback;
}

void make_impatient(Plan& plan) {
  for (ServicePlan& service : plan.services) {
    service.policy.concurrency = 1;
    service.policy.retry.outage = Duration{0};
    service.policy.retry.dead_letter_after_outage = false;
  }
}

}  // namespace penstock
