#include "base/json_text.h"
#include "cli/dlq/causes.h"
#include "cli/loading.h"
#include "cli/preview/record_printer.h"
#include "cli/process_log.h"
#include "repair/letter_records.h"
#include "repair/replay_history.h"

namespace penstock::cli {
namespace {

// Copies of the dead letters, by the time of failure.
using LetterCopies = std::multimap<UnixMillis, std::shared_ptr<const Chunk>>;

std::string describe_letter(const StoredLetter& letter, std::string_view state,
                            const Message& record) {
  constexpr size_t longest = 64 * KiB;
  std::string text = beginning_of(fmt::format("dead letter {}, {}", letter.id, state), KiB);
  const auto add = [&](std::string_view label, std::string_view content) {
    text += fmt::format("\n  {}: {}", label, beginning_of(content, longest));
  };
  add("failed",
      fmt::format("{} in {}{}", format_time(letter.failed_at),
                  describe_component(letter.stage, std::string{letter.component}),
                  letter.replays > 0 ? ", in replay " + std::to_string(letter.replays) : ""));
  add("error", fmt::format("{}: {}", letter.error_type, letter.error_message));
  if (record.key) add("key", *record.key);
  for (const Header& header : record.headers) {
    if (!header.name.starts_with("dlq."))
      add("header", fmt::format("{}={}", header.name, header.value.value_or("")));
  }
  add("value", record.value.value_or("none, which is a tombstone"));
  return text;
}

class LetterPrinter {
 public:
  LetterPrinter(const Plan& plan, const LetterOptions& options)
      : options_(options),
        may_trace_(options.sends_look_ups || !plan.has_look_up_other_than_get()),
        records_(plan.source),
        printer_(plan, true, options.as_json) {}

  Result<> print(const StoredLetter& letter, std::string_view state) {
    const auto record = records_.of(letter, 0);
    if (!record) return std::unexpected(record.error());
    const auto trace = !*record
                           ? fail("it was too large to keep whole, and is no longer in its topic")
                       : !may_trace_ ? fail("{}", look_up_warning)
                                     : printer_.describe(*record);
    if (options_.as_json) {
      fmt::print("{}\n", join_json_object(
                             {{"letter", to_json_text(letter_json(letter, std::string{state}))},
                              {"trace", trace.value_or("null")}}));
    } else {
      fmt::print(
          "{}\n\n",
          describe_letter(letter, state, *record ? (*record)->messages.front() : *letter.message));
      if (trace) fmt::print("Through {} as it is now, {}\n\n", options_.file, *trace);
    }
    std::fflush(stdout);
    if (!trace) process_log().warn("{} has no trace: {}", letter.id, trace.error());
    return {};
  }

 private:
  const LetterOptions& options_;
  bool may_trace_;
  LetterRecords records_;
  RecordPrinter printer_;
};

}  // namespace

int show_letters(const LetterOptions& options) {
  auto plan = load_for_running(options.file, {.unneeded = {"sinks", "admin"}});
  if (!plan) return wrong_usage;
  make_impatient(*plan);
  const auto reader = kafka::TopicReader::open(plan->source);
  if (!reader) return report(reader.error());
  const auto letters = DeadLetterReader::open(*plan, **reader);
  if (!letters) return report(letters.error());
  ReplayHistory history{*plan, **reader};
  if (const auto events = history.catch_up(); !events) return report(events.error());
  LetterCopies newest;
  const auto read = letters->read(options.filter, [&](const StoredLetter& letter) -> Result<> {
    if (options.only_pending && history.replayed().covers(letter)) return {};
    newest.emplace(letter.failed_at, Chunk::of(*letter.message));
    if (newest.size() > options.limit) newest.erase(newest.begin());
    return {};
  });
  if (!read) return report(read.error());
  if (newest.empty())
    return report("no dead letter matches; penstock dlq list shows those that there are");
  LetterPrinter printer{*plan, options};
  for (const auto& [time, copy] : newest) {
    const StoredLetter letter = StoredLetter::read(copy->messages.front()).value();
    if (const auto printed = printer.print(letter, history.replayed().state_of(letter)); !printed)
      return report(printed.error());
  }
  return done;
}

}  // namespace penstock::cli
