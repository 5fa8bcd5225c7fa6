#include "record/differences.h"

#include "base/text.h"
#include "record/number.h"

namespace penstock {
namespace {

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

std::string summarize(const Document& document, NodeId node) {
  if (node == no_node) return "nothing";
  std::string text;
  return document.write(node, text) ? printable(text, 500) : describe(document, node);
}

void visit_differences(Document& document, NodeId first, NodeId second, const std::string& place,
                       const VisitDifference& visit) {
  if (document.is(first, Kind::array) && document.is(second, Kind::array)) {
    const size_t longer = std::max(document.members(first).size(), document.members(second).size());
    for (size_t i = 0; i < longer; ++i) {
      visit_differences(document, element(document, first, i), element(document, second, i),
                        fmt::format("{}[{}]", place, i + 1), visit);
    }
  } else if (document.is(first, Kind::object) && document.is(second, Kind::object)) {
    for (const NodeId object : {first, second}) {
      for (size_t i = 0; i < document.members(object).size(); ++i) {
        const std::string_view name = document.members(object)[i].name;
        if (!document.counts(object, i) ||
            (object == second && document.find(first, name) != no_node))
          continue;
        visit_differences(document, document.find(first, name), document.find(second, name),
                          place + '.' + printable(name, 200), visit);
      }
    }
  } else if (!are_equal_scalars(document, first, second)) {
    visit(place, first, second);
  }
}

void add_differences(Document& document, NodeId expected, NodeId got, const std::string& place,
                     std::vector<std::string>& lines) {
  visit_differences(
      document, expected, got, place, [&](const std::string& at, NodeId wanted, NodeId found) {
        lines.push_back(fmt::format("{}: expected {}, got {}", at, summarize(document, wanted),
                                    summarize(document, found)));
      });
}

}  // namespace penstock
