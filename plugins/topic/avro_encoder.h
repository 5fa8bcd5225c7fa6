#pragma once

#include <string>

#include "decode/avro_types.h"
#include "sink/item.h"

namespace penstock::topic {

// Appends the value in Avro's binary encoding, as Confluent's serializer does after the schema's
// id. It changes no value: one that its type cannot hold is refused, with the field's path. A field
// that the value lacks gets its default, or null. `ignored_fields` counts the fields that the
// schema lacks; if it is null, such a field is refused. Requires a cell that is not absent. Clears
// `document`, and works in it.
[[nodiscard]] RecordResult<> append_avro(const avro::Types& types, const Cell& value,
                                         Document& document, uint64_t* ignored_fields,
                                         std::string& out);

}  // namespace penstock::topic
