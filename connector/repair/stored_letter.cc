#include "repair/stored_letter.h"

#include <algorithm>
#include <ranges>

#include "base/json_text.h"
#include "base/text.h"
#include "base/units.h"

namespace penstock {

Result<StoredLetter> StoredLetter::read(const Message& message) {
  const auto text = [&](std::string_view name) -> std::string_view {
    for (const Header& header : message.headers | std::views::reverse) {
      if (header.name == name) return header.value.value_or("");
    }
    return {};
  };
  const auto number = [&](std::string_view name) { return parse_integer(text(name)).value_or(-1); };
  if (number("dlq.version") > dead_letter_version)
    return fail("written by a later Penstock; upgrade this one");
  const auto* stage = std::ranges::find(stage_names, text("dlq.stage"));
  const auto failed_at = parse_time(text("dlq.failed_at"));
  const int64_t partition = number("dlq.partition");
  const int64_t offset = number("dlq.offset");
  if (text("dlq.id").empty() || text("dlq.topic").empty() || stage == stage_names.end() ||
      !failed_at || partition < 0 || partition > INT32_MAX || offset < 0 || offset == INT64_MAX)
    return fail("without the dlq.* headers of a dead letter");
  return StoredLetter{
      .message = &message,
      .id = text("dlq.id"),
      .group = text("dlq.group"),
      .partition = {std::string{text("dlq.topic")}, static_cast<int32_t>(partition)},
      .offset = offset,
      .timestamp = number("dlq.timestamp"),
      .part = text("dlq.part"),
      .stage = static_cast<Stage>(stage - stage_names.begin()),
      .component = text("dlq.component"),
      .error_type = text("dlq.error.type"),
      .error_message = text("dlq.error.message"),
      .only_sink = text("dlq.sink"),
      .failed_at = std::chrono::floor<Duration>(*failed_at),
      .first_failed_at = std::chrono::floor<Duration>(
          parse_time(text("dlq.first_failed_at")).value_or(*failed_at)),
      .replays = static_cast<int32_t>(std::clamp<int64_t>(number("dlq.replays"), 0, 1 << 30)),
      .restore = static_cast<uint32_t>(std::max<int64_t>(number("dlq.restore"), 0)),
      .is_truncated = text("dlq.truncated") == "true"};
}

std::string StoredLetter::record(bool with_part) const {
  return record_id({.partition = &partition, .offset = offset}, with_part ? part : "");
}

std::string_view StoredLetter::lacking_sink() const {
  return penstock::lacking_sink(stage, error_type, component, only_sink);
}

bool LetterFilter::matches(const StoredLetter& letter) const {
  const auto allows = [](const std::vector<std::string>& wanted, std::string_view text) {
    return wanted.empty() || std::ranges::find(wanted, text) != wanted.end();
  };
  return (records.empty() || allows(records, letter.record()) ||
          allows(records, letter.record(false))) &&
         allows(error_types, letter.error_type) &&
         allows(stages, stage_names.at(std::to_underlying(letter.stage))) &&
         allows(sinks, letter.lacking_sink()) && allows(ids, letter.id) &&
         letter.error_message.contains(message) && (!since || letter.failed_at >= *since) &&
         (!until || letter.failed_at < *until);
}

std::string LetterFilter::str() const {
  std::vector<std::string> flags;
  const auto add = [&](const char* flag, const std::vector<std::string>& values) {
    for (const std::string& value : values) flags.push_back(fmt::format("--{} {}", flag, value));
  };
  add("error-type", error_types);
  add("stage", stages);
  add("sink", sinks);
  add("id", ids);
  add("record", records);
  if (!message.empty()) add("message", {json_string(message)});
  if (since) add("since", {format_time(*since)});
  if (until) add("until", {format_time(*until)});
  return join(flags, " ");
}

}  // namespace penstock
