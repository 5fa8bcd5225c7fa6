#include "trial/record_report.h"

#include "base/json_report.h"
#include "base/json_text.h"
#include "base/text.h"
#include "trial/missing_fields.h"
#include "trial/step_changes.h"

namespace penstock {
namespace {

std::string of_part(const std::string& part, const std::string& text) {
  return part.empty() ? text : fmt::format("part {}: {}", part, text);
}

class RecordText {
 public:
  RecordText(const Plan& plan, const Message& message, const TrialResult& result)
      : plan_(plan), result_(result), text_(record_id(message, "")) {}

  std::string brief() && {
    for (const SinkOutput& each : result_.outputs)
      add(1, of_part(each.part, fmt::format("{}{}: {}", each.sink, address_of(each), each.data)));
    add_ending();
    return std::move(text_);
  }

  std::string traced(const Message& message) && {
    const auto& entries = result_.trace.entries();
    if (entries.empty() || entries.front().snapshots.empty())
      add(1, fmt::format("input, which cannot be decoded: {}", message.value.value_or("")));
    for (size_t entry = 0; entry < entries.size(); ++entry) add_entry(entry);
    if (result_.trace.is_cut_short()) add(1, "the trace is too long, and ends here");
    constexpr size_t most_outputs = 100;
    const size_t shown = std::min(result_.outputs.size(), most_outputs);
    for (const SinkOutput& each : std::span{result_.outputs}.first(shown)) add_output(each);
    if (shown < result_.outputs.size())
      add(1,
          fmt::format("and {} more for the sinks", format_count(result_.outputs.size() - shown)));
    add_ending();
    return std::move(text_);
  }

 private:
  static std::string address_of(const SinkOutput& output) {
    return output.address == "{}" ? "" : ' ' + output.address;
  }

  // Redacts before it shortens the line, so that no part of a secret is left.
  void add(size_t level, const std::string& line) {
    text_ +=
        '\n' + std::string(2 * level, ' ') + printable(plan_.log.secrets().redact(line), 64 * KiB);
  }

  void add_ending() {
    for (const DeadLetter& each : result_.letters) {
      add(1, of_part(each.part, fmt::format("dead letter: {} in {}: {}", each.error.type,
                                            describe_component(each.stage, each.component),
                                            each.error.message)));
    }
    const bool is_partly = !result_.outputs.empty() || !result_.letters.empty();
    if (const uint64_t dropped = result_.counts.dropped; dropped > 0)
      add(1, (is_partly ? count_of(dropped, "part") + ' ' : "") + "dropped by a step");
    if (result_.counts.unrouted > 0) add(1, R"(matches no sink's "when")");
    if (result_.counts.skipped_tombstones > 0) add(1, "skipped as a tombstone");
  }

  void add_entry(size_t index) {
    const Trace::Entry& entry = result_.trace.entries()[index];
    if (entry.step != nullptr) return add_step(index);
    for (const Trace::Snapshot& each : entry.snapshots) {
      if (entry.sink == nullptr) {
        add(1, of_part(each.part, "input: " + each.json));
      } else if (!entry.has_applied) {
        add(1, of_part(each.part,
                       fmt::format(R"(sink "{}": its "when" does not hold)", entry.sink->name())));
      }
    }
  }

  void add_step(size_t index) {
    const Trace::Entry& entry = result_.trace.entries()[index];
    const size_t given = result_.trace.entries()[index - 1].record_count;
    const auto changes = changes_of_step(result_.trace, index);
    const std::string outcome =
        !entry.has_applied        ? " does not apply"
        : entry.record_count == 0 ? " nothing comes out"
        : entry.record_count != given
            ? fmt::format(" {} of {}", count_of(entry.record_count, "record"), given)
        : changes.empty() ? " no change"
                          : "";
    add(1, fmt::format(
               R"(step "{}"{}:{})", entry.step->name,
               entry.sink != nullptr ? fmt::format(R"( of sink "{}")", entry.sink->name()) : "",
               outcome));
    for (const auto& [part, path, before, after] : changes) {
      if (!before.empty()) add(2, of_part(part, fmt::format("- {}: {}", path, before)));
      if (!after.empty()) add(2, of_part(part, fmt::format("+ {}: {}", path, after)));
    }
    add_vanished_parts(result_.trace.entries()[index - 1], entry);
    for (const FieldUse& use : fields_of_step(result_.trace, index)) {
      if (!use.why_missing.empty()) add(2, "! " + use.why_missing);
    }
  }

  void add_vanished_parts(const Trace::Entry& given, const Trace::Entry& left) {
    if (left.record_count == 0 || left.snapshots.size() < left.record_count) return;
    for (const Trace::Snapshot& before : given.snapshots) {
      const auto is_its = [&](const Trace::Snapshot& each) {
        return is_within(each.part, before.part);
      };
      if (std::ranges::none_of(left.snapshots, is_its))
        add(2, of_part(before.part, "does not come out"));
    }
  }

  void add_output(const SinkOutput& output) {
    Document json;
    json.allow_written_depth();
    const NodeId row = json.parse(output.data).value_or(no_node);
    const bool has_fields = json.is(row, Kind::object);
    add(1, of_part(output.part, fmt::format(R"(sink "{}"{}:{})", output.sink, address_of(output),
                                            has_fields ? "" : ' ' + output.data)));
    if (!has_fields) return;
    auto missing = fields_of_output(result_.trace, plan_, output);
    std::erase_if(missing, [](const FieldUse& use) { return use.why_missing.empty(); });
    for (const Member member : json.members(row)) {
      if (std::ranges::count(missing, member.name, &FieldUse::name) == 0)
        add(2, fmt::format("{}: {}", member.name, json.verbatim(member.value).value_or("")));
    }
    for (const FieldUse& use : missing) {
      add(2, fmt::format("{}: {}, since {}", use.name,
                         json.find(row, use.name) == no_node ? "nil" : "null", use.why_missing));
    }
  }

  const Plan& plan_;
  const TrialResult& result_;
  std::string text_;
};

std::string missing_to_json(const std::vector<FieldUse>& uses) {
  JsonFields fields;
  for (const FieldUse& use : uses) {
    if (!use.why_missing.empty()) fields.emplace_back(use.name, json_string(use.why_missing));
  }
  return join_json_object(fields);
}

std::string step_to_json(const Trace& trace, size_t index) {
  const Trace::Entry& entry = trace.entries()[index];
  std::vector<std::string> changes;
  for (const auto& [part, path, before, after] : changes_of_step(trace, index)) {
    JsonFields change{{"part", json_string(part)}, {"path", json_string(path)}};
    if (!before.empty()) change.emplace_back("before", before);
    if (!after.empty()) change.emplace_back("after", after);
    changes.push_back(join_json_object(change));
  }
  return join_json_object(
      {{"step", json_string(entry.step->name)},
       {"sink", entry.sink != nullptr ? json_string(entry.sink->name()) : "null"},
       {"applied", entry.has_applied ? "true" : "false"},
       {"records", std::to_string(entry.record_count)},
       {"changes", join_json_array(changes)},
       {"missing", missing_to_json(fields_of_step(trace, index))}});
}

void add_trace(const Trace& trace, JsonFields& fields) {
  const auto& entries = trace.entries();
  const bool is_decoded = !entries.empty() && !entries.front().snapshots.empty();
  fields.emplace_back("input", is_decoded ? entries.front().snapshots.front().json : "null");
  std::vector<std::string> steps;
  for (size_t entry = 0; entry < entries.size(); ++entry) {
    if (entries[entry].step != nullptr) steps.push_back(step_to_json(trace, entry));
  }
  fields.emplace_back("steps", join_json_array(steps));
}

}  // namespace

std::string describe_record(const Plan& plan, const Message& message, const TrialResult& result,
                            bool with_trace) {
  RecordText text{plan, message, result};
  return with_trace ? std::move(text).traced(message) : std::move(text).brief();
}

// Joined as text around the record's data, so that its numbers keep their exact digits.
std::string record_to_json(const Plan& plan, const Message& message, const TrialResult& result,
                           bool with_trace) {
  std::vector<std::string> outputs;
  outputs.reserve(result.outputs.size());
  for (const SinkOutput& each : result.outputs) {
    JsonFields output{{"sink", json_string(each.sink)},
                      {"id", json_string(record_id(message, each.part))},
                      {"to", each.address},
                      {"data", each.data}};
    if (with_trace)
      output.emplace_back("missing", missing_to_json(fields_of_output(result.trace, plan, each)));
    outputs.push_back(join_json_object(output));
  }
  Json letters = Json::array();
  for (const DeadLetter& each : result.letters) {
    letters.push_back({{"id", record_id(message, each.part)},
                       {"component", each.component},
                       {"type", each.error.type},
                       {"message", each.error.message}});
  }
  JsonFields fields{{"id", json_string(record_id(message, ""))},
                    {"sinks", join_json_array(outputs)},
                    {"dead_letters", to_json_text(letters)},
                    {"dropped", std::to_string(result.counts.dropped)},
                    {"unrouted", std::to_string(result.counts.unrouted)},
                    {"tombstones_skipped", std::to_string(result.counts.skipped_tombstones)}};
  if (with_trace) add_trace(result.trace, fields);
  return plan.log.secrets().redact(join_json_object(fields));
}

}  // namespace penstock
