#include "base/json_report.h"
#include "base/text.h"
#include "base/text_table.h"
#include "cli/dlq/causes.h"
#include "cli/loading.h"
#include "cli/process_log.h"
#include "repair/replay_history.h"

namespace penstock::cli {
namespace {

std::vector<std::string> to_cells(const StoredLetter& letter, const std::string& state) {
  return {format_time(letter.failed_at),
          letter.record(),
          state,
          std::string{letter.error_type},
          std::string{letter.component},
          beginning_of(letter.message->key.value_or("-"), 24),
          beginning_of(letter.error_message, 160)};
}

// The dead letters to show, by the time of failure. Each is an object for --json, and otherwise
// an array with the cells of a table row.
using Newest = std::multimap<UnixMillis, Json>;

void print_text(const CauseCounts& counts, const Newest& newest, const std::string& topic) {
  TextTable table{{"FAILED AT", "RECORD", "STATE", "ERROR TYPE", "COMPONENT", "KEY", "MESSAGE"},
                  process_log().secrets()};
  for (const auto& [time, cells] : newest) table.add(cells.get<std::vector<std::string>>());
  const CauseCounts::Count& total = counts.total();
  fmt::print("{}{}{} in \"{}\", {} pending.{}\n", causes_table(counts),
             newest.empty() ? "" : table.str() + '\n', count_of(total.letters, "dead letter"),
             topic, format_count(total.pending),
             newest.size() < total.letters
                 ? fmt::format(" The newest {} are shown; see --limit.", newest.size())
                 : "");
}

void print_json(const CauseCounts& counts, const Newest& newest, const std::string& topic) {
  Json letters = Json::array();
  for (const auto& [time, object] : newest) letters.push_back(object);
  fmt::print("{}\n", to_json_text({{"topic", topic},
                                   {"total", counts.total().letters},
                                   {"pending", counts.total().pending},
                                   {"causes", causes_json(counts)},
                                   {"letters", std::move(letters)}}));
}

}  // namespace

int list_letters(const LetterOptions& options) {
  const auto plan = load_for_kafka(options.file);
  if (!plan) return wrong_usage;
  const auto reader = kafka::TopicReader::open(plan->source);
  if (!reader) return report(reader.error());
  const auto letters = DeadLetterReader::open(*plan, **reader);
  if (!letters) return report(letters.error());
  ReplayHistory history{*plan, **reader};
  if (const auto events = history.catch_up(); !events) return report(events.error());
  CauseCounts counts;
  Newest newest;
  const auto foreign = letters->read(options.filter, [&](const StoredLetter& letter) -> Result<> {
    const bool is_pending = !history.replayed().covers(letter);
    if (options.only_pending && !is_pending) return {};
    counts.add(letter, is_pending);
    if (newest.size() == options.limit &&
        (newest.empty() || letter.failed_at < newest.begin()->first))
      return {};
    const std::string state{history.replayed().state_of(letter)};
    newest.emplace(letter.failed_at,
                   options.as_json ? letter_json(letter, state) : Json(to_cells(letter, state)));
    if (newest.size() > options.limit) newest.erase(newest.begin());
    return {};
  });
  if (!foreign) return report(foreign.error());
  log_foreign(*foreign);
  (options.as_json ? print_json : print_text)(counts, newest, plan->dead_letter_topic.name);
  return done;
}

}  // namespace penstock::cli
