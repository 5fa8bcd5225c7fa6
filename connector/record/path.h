#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "record/record.h"

namespace penstock {

// A place in a record, spelled as in Lua: `value.items[1].sku`, `headers["x-trace"]`.
// Immutable, so any number of threads may share one.
class Path {
 public:
  struct Step {
    std::string name;
    // From 1, or 0 for a name.
    size_t index = 0;
  };

  // Empty if `text` is anything more than a path.
  [[nodiscard]] static std::optional<Path> parse(std::string_view text);

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] Field field() const { return field_; }
  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }

  // `no_node` if any step is missing.
  [[nodiscard]] NodeId get(Document& document, Record& record) const;

  // The same for one step from `node`.
  [[nodiscard]] static NodeId follow(Document& document, NodeId node, const Step& step);

  // The methods below require a writable field.

  // Makes missing objects on the way. `no_node` removes.
  [[nodiscard]] Result<> set(Document& document, Record& record, NodeId node) const;
  // In an array, the later elements move up. Does nothing if the place is missing.
  void remove(Document& document, Record& record) const;
  // Does nothing if this place is missing.
  [[nodiscard]] Result<> move_to(const Path& target, Document& document, Record& record) const;

 private:
  static std::optional<Step> take_step(std::string_view& rest);
  static Result<> put(Document& document, NodeId parent, const Step& step, NodeId node);
  NodeId parent(Document& document, Record& record) const;

  std::string text_;
  Field field_ = Field::value;
  std::vector<Step> steps_;
};

}  // namespace penstock
