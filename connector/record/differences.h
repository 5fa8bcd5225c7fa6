#pragma once

#include <string>
#include <vector>

#include "record/document.h"

namespace penstock {

// Adds a line for each place where two values differ, such as `row.items[2].qty: expected 1, got
// 2`. The order of an object's fields does not count, nor a number's spelling.
void add_differences(Document& document, NodeId expected, NodeId got, const std::string& place,
                     std::vector<std::string>& lines);

}  // namespace penstock
