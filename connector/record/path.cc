#include "record/path.h"

#include <algorithm>

#include "base/text.h"

namespace penstock {
namespace {

std::string_view take_name(std::string_view& rest) {
  const std::string_view name{rest.begin(), std::ranges::find_if_not(rest, is_name_char)};
  rest.remove_prefix(name.size());
  return name;
}

bool is_missing(const Document& document, NodeId node) {
  return node == no_node || document.is(node, Kind::null);
}

}  // namespace

std::optional<Path::Step> Path::take_step(std::string_view& rest) {
  const char opener = rest.front();
  rest.remove_prefix(1);
  if (opener == '.') {
    const auto name = take_name(rest);
    if (name.empty() || is_digit(name.front())) return std::nullopt;
    return Step{.name = std::string{name}};
  }
  if (opener != '[' || rest.empty()) return std::nullopt;
  Step step;
  if (const char quote = rest.front(); quote == '"' || quote == '\'') {
    size_t at = 1;
    for (; at < rest.size() && rest[at] != quote; ++at) {
      // Other escapes are left to Lua.
      if (rest[at] == '\\') {
        ++at;
        if (at == rest.size() || !std::string_view{R"("'\)"}.contains(rest[at]))
          return std::nullopt;
      }
      step.name += rest[at];
    }
    rest.remove_prefix(std::min(at + 1, rest.size()));
  } else {
    const int64_t index = parse_integer(take_name(rest)).value_or(0);
    if (index < 1) return std::nullopt;
    step.index = static_cast<size_t>(index);
  }
  if (!rest.starts_with(']')) return std::nullopt;
  rest.remove_prefix(1);
  return step;
}

std::optional<Path> Path::parse(std::string_view text) {
  Path path;
  std::string_view rest = trim(text);
  path.text_ = rest;
  const auto field = field_named(take_name(rest));
  if (!field) return std::nullopt;
  path.field_ = *field;
  while (!rest.empty()) {
    auto step = take_step(rest);
    if (!step || path.steps_.size() >= max_json_depth) return std::nullopt;
    path.steps_.push_back(std::move(*step));
  }
  return path;
}

NodeId Path::follow(Document& document, NodeId node, const Step& step) {
  if (step.index == 0) {
    return document.is(node, Kind::object) ? document.find(node, step.name) : no_node;
  }
  if (!document.is(node, Kind::array) || step.index > document.members(node).size()) return no_node;
  return document.members(node)[step.index - 1].value;
}

NodeId Path::parent(Document& document, Record& record) const {
  NodeId node = record.get(document, field_);
  for (size_t i = 0; i + 1 < steps_.size(); ++i) node = follow(document, node, steps_[i]);
  return node;
}

NodeId Path::get(Document& document, Record& record) const {
  const NodeId node = parent(document, record);
  return steps_.empty() ? node : follow(document, node, steps_.back());
}

Result<> Path::put(Document& document, NodeId parent, const Step& step, NodeId node) {
  if (!document.is(parent, step.index == 0 ? Kind::object : Kind::array)) {
    return fail("{} is in the way, where {} is needed", describe(document, parent),
                step.index == 0 ? "an object" : "an array");
  }
  const size_t size = document.members(parent).size();
  if (step.index == 0) {
    document.set(parent, step.name, node);
  } else if (step.index <= size) {
    document.replace(parent, step.index - 1, node);
  } else if (step.index == size + 1) {
    document.append(parent, {}, node);
  } else {
    return fail("the array has only {}", count_of(size, "element"));
  }
  return {};
}

Result<> Path::set(Document& document, Record& record, NodeId node) const {
  if (node == no_node) {
    remove(document, record);
    return {};
  }
  if (steps_.empty()) {
    if (field_ == Field::headers && !document.is(node, Kind::object)) {
      return fail("cannot set headers to {}; it must be an object", describe(document, node));
    }
    record.set(document, field_, node);
    return {};
  }
  const auto container_for = [&](const Step& step) {
    return document.make(step.index == 0 ? Kind::object : Kind::array);
  };
  if (is_missing(document, record.get(document, field_))) {
    record.set(document, field_, container_for(steps_.front()));
  }
  NodeId at = record.get(document, field_);
  for (size_t i = 0; i < steps_.size(); ++i) {
    const bool is_last = i + 1 == steps_.size();
    NodeId child = follow(document, at, steps_[i]);
    if (is_last || is_missing(document, child)) {
      child = is_last ? node : container_for(steps_[i + 1]);
      if (const auto done = put(document, at, steps_[i], child); !done) {
        return fail("cannot set {}: {}", text_, done.error());
      }
    }
    at = child;
  }
  return {};
}

void Path::remove(Document& document, Record& record) const {
  if (steps_.empty()) return record.set(document, field_, no_node);
  const NodeId container = parent(document, record);
  const Step& last = steps_.back();
  if (follow(document, container, last) == no_node) return;
  if (last.index == 0) return document.set(container, last.name, no_node);
  document.remove(container, last.index - 1);
}

Result<> Path::move_to(const Path& target, Document& document, Record& record) const {
  const NodeId node = get(document, record);
  if (node == no_node) return {};
  const auto ends_in_name = [](const Path& path) {
    return !path.steps_.empty() && path.steps_.back().index == 0;
  };
  if (ends_in_name(*this) && ends_in_name(target) &&
      parent(document, record) == target.parent(document, record)) {
    document.rename(parent(document, record), steps_.back().name, target.steps_.back().name);
    return {};
  }
  remove(document, record);
  return target.set(document, record, node);
}

}  // namespace penstock
