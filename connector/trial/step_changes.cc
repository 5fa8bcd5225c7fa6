#include "trial/step_changes.h"

#include "record/differences.h"

namespace penstock {

std::vector<FieldChange> changes_of_step(const Trace& trace, size_t entry) {
  constexpr size_t most_changes = 1000;
  std::vector<FieldChange> changes;
  for (const Trace::Snapshot& after : trace.entries()[entry].snapshots) {
    const Trace::Snapshot* before = trace.entries()[entry - 1].origin_of(after.part);
    if (before == nullptr || before->json == after.json) continue;
    Document json;
    const auto text_of = [&](NodeId node) {
      std::string text;
      return node != no_node && json.write(node, text) ? text : "";
    };
    const NodeId first = parse_snapshot(*before, json);
    const NodeId second = parse_snapshot(after, json);
    if (first == no_node || second == no_node) {
      changes.push_back({after.part, "value", R"("too large to compare")", R"("changed")"});
      continue;
    }
    visit_differences(
        json, first, second, "", [&](const std::string& place, NodeId from, NodeId to) {
          if (changes.size() < most_changes)
            changes.push_back({after.part, place.substr(1), text_of(from), text_of(to)});
        });
  }
  return changes;
}

}  // namespace penstock
