#pragma once

#include <string>

#include "postgres/target.h"

namespace penstock::postgres {

// A CREATE TABLE for people to read and change, with the types that a person would choose from the
// sample. They are narrower than those of `create: true`, which nobody looks over.
[[nodiscard]] std::string table_draft(const Target& target, const TableName& name, Batch sample);

}  // namespace penstock::postgres
