#include "base/json_text.h"
#include "base/secrets.h"
#include "base/text.h"
#include "base/text_table.h"
#include "cli/dlq/causes.h"
#include "cli/loading.h"
#include "repair/replay_history.h"

namespace penstock::cli {
namespace {

// Redacted before it is cut, so that no part of a secret is left.
std::string beginning_of(std::string_view bytes, size_t size) {
  return printable(secrets::redact(std::string{bytes.substr(0, size + 4 * KiB)}), size);
}

std::string id_of(const StoredLetter& letter) {
  return record_id({.partition = &letter.partition, .offset = letter.offset}, letter.part);
}

std::vector<std::string> to_cells(const StoredLetter& letter, bool is_pending) {
  return {
      format_time(letter.failed_at),          id_of(letter),
      is_pending ? "pending" : "replayed",    std::string{letter.error_type},
      std::string{letter.component},          beginning_of(letter.message->key.value_or("-"), 24),
      beginning_of(letter.error_message, 160)};
}

std::string to_json(const StoredLetter& letter, bool is_pending) {
  const auto content = [](const NullableBytes& bytes) {
    return bytes ? json_string(beginning_of(*bytes, KiB)) : "null";
  };
  return JsonObject{}
      .text("id", letter.id)
      .flag("pending", is_pending)
      .text("topic", letter.partition.topic)
      .number("partition", letter.partition.number)
      .number("offset", letter.offset)
      .text("part", letter.part)
      .text("stage", stage_names.at(std::to_underlying(letter.stage)))
      .text("component", letter.component)
      .text("error_type", letter.error_type)
      .redacted("error_message", letter.error_message)
      .text("failed_at", format_time(letter.failed_at))
      .number("replays", letter.replays)
      .flag("truncated", letter.is_truncated)
      .json("key", content(letter.message->key))
      .json("value", content(letter.message->value))
      .str();
}

// By the time of failure. Each is a row's cells, or one JSON object.
using Newest = std::multimap<UnixMillis, std::vector<std::string>>;

void print_text(const CauseCounts& counts, const Newest& newest, const std::string& topic) {
  TextTable table{{"FAILED AT", "RECORD", "STATE", "ERROR TYPE", "COMPONENT", "KEY", "MESSAGE"}};
  for (const auto& [time, cells] : newest) table.add(cells);
  const CauseCounts::Count& total = counts.total();
  fmt::print("{}{}{} in \"{}\", {} pending.{}\n", causes_table(counts),
             newest.empty() ? "" : table.str() + '\n', count_of(total.letters, "dead letter"),
             topic, format_count(total.pending),
             newest.size() < total.letters
                 ? fmt::format(" The newest {} are shown; see --limit.", newest.size())
                 : "");
}

void print_json(const CauseCounts& counts, const Newest& newest, const std::string& topic) {
  std::vector<std::string> letters;
  for (const auto& [time, object] : newest) letters.push_back(object.front());
  fmt::print("{}\n", JsonObject{}
                         .text("topic", topic)
                         .number("total", counts.total().letters)
                         .number("pending", counts.total().pending)
                         .list("causes", causes_json(counts))
                         .list("letters", letters)
                         .str());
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
    newest.emplace(letter.failed_at, options.as_json ? std::vector{to_json(letter, is_pending)}
                                                     : to_cells(letter, is_pending));
    if (newest.size() > options.limit) newest.erase(newest.begin());
    return {};
  });
  if (!foreign) return report(foreign.error());
  log_foreign(*foreign);
  (options.as_json ? print_json : print_text)(counts, newest, plan->dead_letter_topic.name);
  return done;
}

}  // namespace penstock::cli
