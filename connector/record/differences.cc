#include "record/differences.h"

#include "base/text.h"
#include "record/number.h"

namespace penstock {
namespace {

std::string shown(const Document& document, NodeId node) {
  if (node == no_node) return "nothing";
  std::string text;
  return document.write(node, text) ? printable(text, 500) : describe(document, node);
}

bool are_equal_scalars(Document& document, NodeId a, NodeId b) {
  if (a == no_node || b == no_node || document.kind(a) != document.kind(b)) return false;
  if (document.kind(a) == Kind::number)
    return compare_numbers(document.text(a), document.text(b)) == 0;
  return document.text(a) == document.text(b);
}

NodeId element(const Document& document, NodeId array, size_t index) {
  return index < document.members(array).size() ? document.members(array)[index].value : no_node;
}

}  // namespace

void add_differences(Document& document, NodeId expected, NodeId got, const std::string& place,
                     std::vector<std::string>& lines) {
  if (document.is(expected, Kind::array) && document.is(got, Kind::array)) {
    const size_t longer = std::max(document.members(expected).size(), document.members(got).size());
    for (size_t i = 0; i < longer; ++i) {
      add_differences(document, element(document, expected, i), element(document, got, i),
                      fmt::format("{}[{}]", place, i + 1), lines);
    }
  } else if (document.is(expected, Kind::object) && document.is(got, Kind::object)) {
    for (const NodeId object : {expected, got}) {
      for (size_t i = 0; i < document.members(object).size(); ++i) {
        const std::string_view name = document.members(object)[i].name;
        if (!document.counts(object, i) ||
            (object == got && document.find(expected, name) != no_node))
          continue;
        add_differences(document, document.find(expected, name), document.find(got, name),
                        place + '.' + printable(name, 200), lines);
      }
    }
  } else if (!are_equal_scalars(document, expected, got)) {
    lines.push_back(fmt::format("{}: expected {}, got {}", place, shown(document, expected),
                                shown(document, got)));
  }
}

}  // namespace penstock
