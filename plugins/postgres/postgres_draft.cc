#include "postgres/postgres_draft.h"

#include <algorithm>

#include "base/text.h"
#include "config/yaml_text.h"
#include "postgres/new_columns.h"
#include "postgres/read_target.h"

namespace penstock::postgres {
namespace {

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
    std::vector<std::string> key;
    std::ranges::transform(answers.key, std::back_inserter(key), config::yaml_scalar);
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

  [[nodiscard]] std::string extension() const override { return ".sql"; }

  [[nodiscard]] std::string draft(const config::Value& section, Batch sample,
                                  const Logger& log) const override {
    const auto settings = config::fields_of<PostgresSettings>(section);
    Target target = read_target(section.key, settings, log);
    make_slots(section, settings, false, target);
    return fmt::format("-- The types are guessed from {}. Narrow them where you know better.\n{}",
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
