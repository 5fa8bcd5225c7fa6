#pragma once

#include <memory>

#include "config/option.h"
#include "parquet/schema_tracker.h"
#include "sink/sink_type.h"

// What the sinks that write Parquet share of their settings.
namespace penstock::parquet {

[[nodiscard]] Result<> check_schema(const config::Value& schema);

// From the `schema` and `unknown_fields` settings. It logs the fields that it ignores.
[[nodiscard]] std::shared_ptr<SchemaTracker> make_tracker(
    const SinkEntry& entry, const config::Value& schema,
    const config::Setting<UnknownFields>& unknown_fields);

// The part of `penstock init`'s entry that declares the guessed schema. Empty if there is none.
[[nodiscard]] std::string draft_schema(const SampleGuesses& guesses);

}  // namespace penstock::parquet
