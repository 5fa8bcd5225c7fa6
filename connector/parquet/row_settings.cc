#include "parquet/row_settings.h"

#include "base/text.h"
#include "config/yaml_text.h"

namespace penstock::parquet {

Result<> check_schema(const config::Value& schema) {
  if (const auto parsed = parse_schema(schema.text); !parsed)
    return std::unexpected(parsed.error());
  return {};
}

std::shared_ptr<SchemaTracker> make_tracker(const SinkEntry& entry, const config::Value& schema,
                                            const config::Setting<UnknownFields>& unknown_fields) {
  std::optional<Column> declared;
  if (schema) declared = parse_schema(schema.text).value();
  const auto usual = declared ? UnknownFields::ignore : UnknownFields::add_columns;
  return std::make_shared<SchemaTracker>(
      declared, unknown_fields && declared ? *unknown_fields : usual,
      [log = entry.log, sink = entry.name()](const std::string& field) {
        log.info(R"(sink "{}": field "{}" is left out, since "schema" does not have it)", sink,
                 field);
      });
}

std::string draft_schema(const SampleGuesses& guesses) {
  if (guesses.schema.empty()) return "";
  return fmt::format(
      "    # The types are taken from the newest records. A record that does not fit is a dead "
      "letter.\n"
      "    schema:\n      {}\n    unknown_fields: add_columns\n",
      config::without_variables(join(guesses.schema, "\n      ")));
}

}  // namespace penstock::parquet
