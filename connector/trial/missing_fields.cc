#include "trial/missing_fields.h"

#include <regex>

#include "base/text.h"
#include "record/path.h"

namespace penstock {
namespace {

// One record's way through the steps, the input first.
struct Waypoint {
  const StepPlan* step = nullptr;
  NodeId root = no_node;
};
using Way = std::vector<Waypoint>;

// Through the first `count` entries: the pipeline's, and those of `sink`.
Way way_of(const Trace& trace, size_t count, const SinkPlan* sink, std::string_view part,
           Document& json) {
  Way way;
  for (const Trace::Entry& entry : std::span{trace.entries()}.first(count)) {
    const auto* snapshot = entry.origin_of(part);
    const bool is_arrival = entry.sink != nullptr && entry.step == nullptr;
    if (snapshot != nullptr && !is_arrival && (entry.sink == nullptr || entry.sink == sink))
      way.push_back({entry.step, parse_snapshot(*snapshot, json)});
  }
  return way;
}

struct Reached {
  // What is at the path, or else the last thing on the way there.
  NodeId node = no_node;
  // The step of the path that leads nowhere, if one does.
  const Path::Step* missing = nullptr;
  bool has_value = false;
};

Reached follow(const Path& path, NodeId root, Document& json) {
  Reached reached{json.is(root, Kind::object)
                      ? json.find(root, field_names.at(std::to_underlying(path.field())))
                      : no_node};
  for (const Path::Step& step : path.steps()) {
    const NodeId next = Path::follow(json, reached.node, step);
    if (next == no_node) return {reached.node, &step};
    reached.node = next;
  }
  reached.has_value = reached.node != no_node && !json.is(reached.node, Kind::null);
  return reached;
}

std::string nearest_field(const Reached& reached, Document& json) {
  constexpr size_t most_compared = 2000;
  if (reached.missing == nullptr || !json.is(reached.node, Kind::object)) return "";
  std::vector<std::string> names;
  for (const Member member : json.members(reached.node)) {
    if (names.size() < most_compared) names.emplace_back(member.name);
  }
  return suggestion(reached.missing->name, names);
}

// Where a `rename` or a `set` has taken the value at that path from, if it only moves or copies it.
std::optional<Path> source_in(const StepPlan& step, const Path& path) {
  for (const config::Value& entry : step.settings.action.children) {
    if (step.kind() == "rename" && entry.text == path.text()) return Path::parse(entry.key);
    if (step.kind() == "set" && entry.key == path.text()) return Path::parse(entry.text);
  }
  return std::nullopt;
}

// Empty if the record has a value there at the end of its way.
std::string why_missing(const Path& path, std::span<const Waypoint> way, Document& json) {
  if (way.empty() || !is_writable(path.field())) return "";
  const Reached last = follow(path, way.back().root, json);
  if (last.has_value) return "";
  const bool is_null = last.missing == nullptr && last.node != no_node;
  for (size_t i = way.size() - 1; i > 0; --i) {
    const Reached before = follow(path, way[i - 1].root, json);
    if (is_null ? before.node != no_node && before.missing == nullptr && !before.has_value
                : !before.has_value)
      continue;
    const auto source = is_null ? source_in(*way[i].step, path) : std::nullopt;
    if (auto why = source ? why_missing(*source, way.first(i), json) : ""; !why.empty()) return why;
    if (!before.has_value)
      return fmt::format(R"({} is null as it comes out of step "{}")", path.text(),
                         way[i].step->name);
    return fmt::format(R"({} was {} by step "{}")", path.text(),
                       is_null ? "set to null" : "removed", way[i].step->name);
  }
  if (is_null) return path.text() + " is null in the input";
  return path.text() + " is missing" + nearest_field(last, json);
}

std::string why_nil(const std::string& expression, const Way& way, Document& json) {
  constexpr size_t longest = 2000;
  static const std::regex path{R"(\b(value|key|headers)(\.[A-Za-z_]\w*|\[[^\]]*\])*)"};
  const std::string text = expression.substr(0, longest);
  for (std::sregex_iterator at{text.begin(), text.end(), path}, end; at != end; ++at) {
    const auto parsed = Path::parse(at->str());
    if (auto why = parsed ? why_missing(*parsed, way, json) : ""; !why.empty()) return why;
  }
  return fmt::format("{} gives no value", trim(expression));
}

// The library's scripts take their paths as `field` or `fields`: one, a list, or a map's keys.
std::vector<std::string> paths_in_params(const std::string& params) {
  Document json;
  const NodeId root = json.parse(params).value_or(no_node);
  std::vector<std::string> paths;
  for (const char* name : {"field", "fields"}) {
    const NodeId node = json.is(root, Kind::object) ? json.find(root, name) : no_node;
    if (json.is(node, Kind::string)) paths.emplace_back(json.text(node));
    if (!json.is_container(node)) continue;
    for (const Member member : json.members(node))
      paths.emplace_back(json.is(node, Kind::object) ? member.name : json.text(member.value));
  }
  return paths;
}

std::vector<FieldUse> paths_read_by(const StepPlan& step) {
  const config::Value& action = step.settings.action;
  std::vector<FieldUse> paths;
  if (step.kind() == "use" && !action.is("defaults")) {
    for (std::string& path : paths_in_params(step.settings.params.text))
      paths.push_back({step.settings.params.where, std::move(path)});
  } else if (step.kind() == "set" || step.kind() == "remove" || step.kind() == "rename") {
    for (const config::Value& entry : action.children)
      paths.push_back({entry.where, step.kind() == "rename" ? entry.key : entry.text});
  }
  return paths;
}

std::vector<const config::Value*> columns_of(const SinkPlan& sink) {
  std::vector<const config::Value*> columns;
  for (const Slot& slot : sink.slots) {
    if (slot.form == Slot::Form::value && slot.is_data && !slot.is_hidden &&
        !slot.source.key.empty())
      columns.push_back(&slot.source);
    if (slot.form != Slot::Form::row) continue;
    for (const config::Value& column : slot.source.children) {
      if (column.key != "*") columns.push_back(&column);
    }
  }
  return columns;
}

}  // namespace

std::vector<FieldUse> fields_of_step(const Trace& trace, size_t entry) {
  const Trace::Entry& own = trace.entries()[entry];
  if (own.step == nullptr || !own.has_applied) return {};
  const auto& given = trace.entries()[entry - 1].snapshots;
  if (given.empty()) return {};
  Document json;
  const Way way = way_of(trace, entry, own.sink, given.front().part, json);
  const Way after = way_of(trace, entry + 1, own.sink, given.front().part, json);
  std::vector<FieldUse> uses;
  for (FieldUse& use : paths_read_by(*own.step)) {
    std::string first_element = use.name;
    replace_all(first_element, "[*]", "[1]");
    const auto path = Path::parse(first_element);
    if (!path) continue;
    // An entry of `set` may read what an earlier one has written.
    if (own.step->kind() != "set" || !why_missing(*path, after, json).empty())
      use.why_missing = why_missing(*path, way, json);
    uses.push_back(std::move(use));
  }
  return uses;
}

std::vector<FieldUse> fields_of_output(const Trace& trace, const Plan& plan,
                                       const SinkOutput& output) {
  const SinkPlan& sink = *std::ranges::find(plan.sinks, output.sink, &SinkPlan::name);
  Document json;
  json.allow_written_depth();
  const NodeId row = json.parse(output.data).value_or(no_node);
  const auto columns = columns_of(sink);
  if (!json.is(row, Kind::object) || columns.empty()) return {};
  const Way way = way_of(trace, trace.entries().size(), &sink, output.part, json);
  std::vector<FieldUse> uses;
  for (const config::Value* column : columns) {
    const NodeId cell = json.find(row, column->key);
    const bool is_missing = cell == no_node || json.is(cell, Kind::null);
    uses.push_back(
        {column->where, column->key, is_missing ? why_nil(column->text, way, json) : ""});
  }
  return uses;
}

}  // namespace penstock
