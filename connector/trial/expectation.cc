#include "trial/expectation.h"

#include "base/json_text.h"
#include "base/text.h"
#include "config/yaml_text.h"

namespace penstock {
namespace {

// By the sink's name, each with the YAML of its entries.
using Entries = std::vector<std::pair<std::string, std::vector<std::string>>>;

std::string scalar_for(std::string_view text, bool is_json) {
  return is_json ? config::without_variables(json_string(text)) : config::yaml_scalar(text);
}

// Strings keep their quotes, so that none is read back as a number.
std::string to_flow(Document& json, NodeId node, bool is_json) {
  if (!json.is_container(node)) {
    return config::without_variables(json.is(node, Kind::string) ? json_string(json.text(node))
                                                                 : std::string{json.text(node)});
  }
  const bool is_object = json.is(node, Kind::object);
  std::vector<std::string> members;
  for (const Member member : json.members(node)) {
    const bool is_plain = !is_json && config::yaml_scalar(member.name) == member.name;
    const std::string name = is_plain ? std::string{member.name} : json_string(member.name);
    members.push_back((is_object ? name + ": " : "") + to_flow(json, member.value, is_json));
  }
  return (is_object ? '{' : '[') + join(members, ", ") + (is_object ? '}' : ']');
}

// A URL or a folder that still ends as expected stays as it was written.
NodeId narrowed_address(Document& json, NodeId address, NodeId old) {
  if (!json.is(old, Kind::object)) return address;
  const NodeId narrowed = json.make(Kind::object);
  for (size_t i = 0; i < json.members(old).size(); ++i) {
    const Member wanted = json.members(old)[i];
    const NodeId now = json.find(address, wanted.name);
    if (now == no_node) continue;
    const bool ends_alike = (wanted.name == "url" || wanted.name == "dir") &&
                            json.is(wanted.value, Kind::string) &&
                            json.text(now).ends_with(json.text(wanted.value));
    json.append(narrowed, wanted.name, ends_alike ? wanted.value : now);
  }
  return narrowed;
}

// `old_addresses` is null for the data.
std::vector<std::string> entries_of(const TrialResult& result, const std::string& sink,
                                    const config::Value* old_addresses, bool is_json) {
  Document json;
  json.allow_written_depth();
  const NodeId old = old_addresses != nullptr ? json.parse(old_addresses->text).value() : no_node;
  std::vector<std::string> entries;
  for (const SinkOutput& each : result.outputs) {
    if (each.sink != sink) continue;
    NodeId node = json.parse(old == no_node ? each.data : each.address).value_or(json.make_null());
    if (old != no_node && !json.members(old).empty()) {
      const size_t alike = std::min(entries.size(), json.members(old).size() - 1);
      node = narrowed_address(json, node, json.members(old)[alike].value);
    }
    entries.push_back(to_flow(json, node, is_json));
  }
  return entries;
}

class ExpectationWriter {
 public:
  explicit ExpectationWriter(bool is_json) : is_json_(is_json) {}

  void add(const std::string& key, const std::string& scalar) {
    text_.block.push_back(fmt::format("{}: {}", scalar_for(key, is_json_), scalar));
    flow_.push_back(text_.block.back());
  }

  void add(const std::string& key, const Entries& sinks) {
    if (sinks.empty()) return;
    text_.block.push_back(key + ':');
    std::vector<std::string> lists;
    for (const auto& [sink, entries] : sinks) {
      const std::string name = scalar_for(sink, is_json_);
      lists.push_back(fmt::format("{}: [{}]", name, join(entries, ", ")));
      text_.block.push_back("  " + (entries.size() > 1 ? name + ':' : lists.back()));
      for (size_t i = 0; entries.size() > 1 && i < entries.size(); ++i)
        text_.block.push_back("    - " + entries[i]);
    }
    flow_.push_back(fmt::format("{}: {{{}}}", scalar_for(key, is_json_), join(lists, ", ")));
  }

  ExpectationText finish() && {
    text_.flow = '{' + join(flow_, ", ") + '}';
    return std::move(text_);
  }

 private:
  bool is_json_;
  ExpectationText text_;
  std::vector<std::string> flow_;
};

}  // namespace

ExpectationText expectation_of(const TrialResult& result, const CaseExpectation& old,
                               const Plan& plan, bool is_json) {
  const auto is_named = [&](const SinkPlan& sink) { return old.sinks[sink.name()].given; };
  const bool names_sinks = std::ranges::any_of(plan.sinks, is_named);
  Entries data;
  Entries addresses;
  for (const SinkPlan& sink : result.outputs.empty() ? std::span<const SinkPlan>{} : plan.sinks) {
    auto entries = entries_of(result, sink.name(), nullptr, is_json);
    if (names_sinks ? is_named(sink) : !entries.empty())
      data.emplace_back(sink.name(), std::move(entries));
    if (const config::Value& to = old.to[sink.name()]; to.given)
      addresses.emplace_back(sink.name(), entries_of(result, sink.name(), &to, is_json));
  }
  ExpectationWriter writer{is_json};
  writer.add("sinks", data);
  writer.add("to", addresses);
  if (result.outputs.empty() && result.letters.empty()) writer.add("dropped", "true");
  if (!result.letters.empty()) {
    const RecordError& error = result.letters.front().error;
    writer.add("dead_letter", scalar_for(error.type, is_json));
    if (old.message) {
      const bool holds = error.message.contains(old.message.text);
      writer.add("message", scalar_for(holds ? old.message.text : error.message, is_json));
    }
  }
  return std::move(writer).finish();
}

}  // namespace penstock
