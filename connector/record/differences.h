#pragma once

#include <functional>
#include <string>
#include <vector>

#include "record/document.h"

namespace penstock {

// A value as a short, printable line, or `nothing`.
[[nodiscard]] std::string summarize(const Document& document, NodeId node);

// Calls `visit` for each place where two values differ, such as `row.items[2].qty`. A node is
// `no_node` where its value lacks the place. The order of an object's fields does not count, nor a
// number's spelling.
using VisitDifference = std::function<void(const std::string& place, NodeId first, NodeId second)>;
void visit_differences(Document& document, NodeId first, NodeId second, const std::string& place,
                       const VisitDifference& visit);

// Adds a line for each such place, as in `row.items[2].qty: expected 1, got 2`.
void add_differences(Document& document, NodeId expected, NodeId got, const std::string& place,
                     std::vector<std::string>& lines);

}  // namespace penstock
