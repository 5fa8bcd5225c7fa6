#include "trial/trace.h"

#include "base/json_text.h"

namespace penstock {
namespace {

// Takes a copy, since reading the headers builds them.
std::string snapshot_of(Record record, Document& document) {
  JsonFields fields;
  for (const Field field : {Field::key, Field::value, Field::headers}) {
    const NodeId node = record.get(document, field);
    if (node == no_node || (field == Field::headers && document.members(node).empty())) continue;
    std::string text;
    if (const auto written = document.write(node, text); !written)
      text = json_string("(not shown: " + written.error() + ')');
    fields.emplace_back(field_names.at(std::to_underlying(field)), std::move(text));
  }
  return join_json_object(fields);
}

}  // namespace

const Trace::Snapshot* Trace::Entry::origin_of(std::string_view part) const {
  const auto found = std::ranges::find_if(
      snapshots, [&](const Snapshot& each) { return is_within(part, each.part); });
  return found == snapshots.end() ? nullptr : &*found;
}

void Trace::on_step(const SinkPlan* sink, const StepPlan* step, bool has_applied,
                    std::span<const Record> records, Document& document) {
  constexpr size_t most_parts = 20;
  constexpr size_t most_entries = 1000;
  constexpr size_t most_bytes = 64 * MiB;
  is_cut_short_ |= entries_.size() == most_entries || bytes_ > most_bytes;
  if (is_cut_short_) return;
  Entry& entry = entries_.emplace_back(sink, step, has_applied, records.size());
  for (const Record& record : records.first(std::min(records.size(), most_parts))) {
    if (bytes_ > most_bytes) break;
    entry.snapshots.push_back({std::string{record.part}, snapshot_of(record, document)});
    bytes_ += entry.snapshots.back().json.size();
  }
}

NodeId parse_snapshot(const Trace::Snapshot& snapshot, Document& document) {
  document.allow_written_depth();
  return document.parse(snapshot.json).value_or(no_node);
}

}  // namespace penstock
