#include "postgres/postgres_draft.h"

#include <algorithm>

#include "base/text.h"
#include "config/yaml_text.h"
#include "postgres/catalogue.h"
#include "postgres/column_mapping.h"
#include "postgres/connection_string.h"
#include "postgres/read_target.h"
#include "postgres/table_draft.h"

namespace penstock::postgres {
namespace {

std::string draft_columns(const ColumnMapping& mapping) {
  std::string text =
      mapping.needs_snake_case ? "    names: snake_case  # eventId goes to event_id\n" : "";
  if (!mapping.nested.empty()) text += "    columns:\n      \"*\": value\n";
  for (const auto& [column, path] : mapping.nested)
    text += fmt::format("      {}: {}\n", config::yaml_scalar(column), config::yaml_scalar(path));
  for (const std::string& field : mapping.arrays)
    text +=
        fmt::format("    # \"children\" can write the elements of {} to a table of their own.\n",
                    printable(field, 100));
  for (const ExistingColumn& column : mapping.unfilled) {
    text += fmt::format(
        "    # No field fills column {}{}.\n", printable(column.name, 100),
        column.needs_value ? R"(, which needs a value: give it one under "columns")" : "");
  }
  return text;
}

// The table's own primary key, if the records fill it.
std::vector<std::string> filled_key(const SampleGuesses& guesses, const ColumnMapping& mapping) {
  std::vector<std::string> key;
  for (const ExistingColumn& column : guesses.columns) {
    if (column.is_key) key.push_back(column.name);
  }
  return std::ranges::any_of(mapping.unfilled, &ExistingColumn::is_key) ? std::vector<std::string>{}
                                                                        : key;
}

class PostgresDraft final : public SinkDraft, private SinkDraft::Table {
  void complete(SinkAnswers& answers, const std::string& topic, const Ask& ask) const override {
    ask(answers.url, "The database's URL, or nothing for $DATABASE_URL", "");
    ask(answers.table, "The table", config::plain_name_for(topic));
  }

  [[nodiscard]] std::string url_variable(const SinkAnswers& answers) const override {
    const std::string& url = answers.url;
    const size_t at = url.rfind('@');
    const bool has_password = at != std::string::npos && url.find(':', url.find("//")) < at;
    return url.empty() || has_password || url.contains("password") ? "DATABASE_URL" : "";
  }

  [[nodiscard]] std::string draft_entry(const SinkAnswers& answers, const std::string& url,
                                        const SampleGuesses& guesses) const override {
    std::string text = fmt::format("  db:\n    type: postgres\n    url: {}\n    table: {}  # {}\n",
                                   url, config::yaml_scalar(answers.table),
                                   guesses.format == "json" || guesses.format == "registry"
                                       ? "fields go to the columns of the same name"
                                       : "with the columns below");
    if (guesses.format == "text" || guesses.format == "bytes")
      text += "    columns: {key: key, value: value}\n";
    const auto mapping = ColumnMapping::of(guesses);
    if (guesses.format == "json" || guesses.format == "registry") text += draft_columns(mapping);
    std::vector<std::string> key;
    std::ranges::transform(answers.key.empty() ? filled_key(guesses, mapping) : answers.key,
                           std::back_inserter(key), [&](const std::string& name) {
                             const bool is_renamed =
                                 mapping.needs_snake_case && guesses.columns.empty();
                             return config::yaml_scalar(is_renamed ? to_snake_case(name) : name);
                           });
    if (!key.empty())
      return text +
             fmt::format("    mode: upsert  # a later record replaces the row\n    key: [{}]\n",
                         join(key, ", "));
    return text +
           fmt::format(
               R"(    delivery: exactly_once  # a row for each record, and no repeat after a crash
    # For one row for each key, give the table that primary key, and write instead:
    # mode: upsert
    # key: [{}]
)",
               config::yaml_scalar(guesses.id_field.empty() ? "id" : guesses.id_field));
  }

  [[nodiscard]] const SinkDraft::Table* table() const override { return this; }

  [[nodiscard]] Result<std::vector<ExistingColumn>> read_columns(
      const std::string& url, const std::string& table) const override {
    const auto address = connection_string(url);
    if (!address) return std::unexpected(address.error());
    const auto name = parse_table_name(table);
    if (!name) return std::unexpected(name.error());
    const auto tables = read_tables(*address + " connect_timeout=5", {*name},
                                    Clock::now() + std::chrono::seconds{10});
    if (!tables) return std::unexpected(tables.error().message);
    std::vector<ExistingColumn> columns;
    for (const Column& column : tables->front().value_or(postgres::Table{}).columns) {
      if (!column.is_generated)
        columns.push_back({column.name, column.is_key, column.is_not_null && !column.has_default});
    }
    return columns;
  }

  [[nodiscard]] std::string extension() const override { return ".sql"; }

  [[nodiscard]] std::string draft(const config::Value& section, Batch sample,
                                  const Logger& log) const override {
    const auto settings = config::fields_of<PostgresSettings>(section);
    Target target = read_target(section.key, settings, log);
    make_slots(section, settings, false, target);
    return fmt::format("-- The types are guessed from {}. Change them where you know better.\n{}",
                       count_of(sample.size(), "record"),
                       table_draft(target, parse_table_name(target.table).value(), sample));
  }

  [[nodiscard]] std::string command(const std::string& url,
                                    const std::string& file) const override {
    return fmt::format("psql {} -f {}", url, file);
  }
};

}  // namespace

const SinkDraft& sink_draft() {
  static const PostgresDraft draft;
  return draft;
}

}  // namespace penstock::postgres
