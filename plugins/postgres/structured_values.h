#pragma once

#include <optional>
#include <string>

#include "postgres/catalogue.h"
#include "record/document.h"

// Values that Debezium sends as objects or as packed bytes, and that Postgres reads only as text.
namespace penstock::postgres {

// Empty if the object has no known form for that kind of column. A date or a timestamp comes as
// ISO 8601 with a sign before the year.
[[nodiscard]] std::optional<std::string> text_of_object(Document& document, NodeId object,
                                                        TypeKind kind);

// `bytes` is a little-endian number. Zeros are put in front up to `length`.
[[nodiscard]] std::string text_of_bits(std::string_view bytes, size_t length);

}  // namespace penstock::postgres
