#include "cli/dlq/causes.h"

#include "base/text.h"
#include "base/text_table.h"
#include "base/units.h"
#include "cli/process_log.h"

namespace penstock::cli {

std::string causes_table(const CauseCounts& counts) {
  TextTable table{
      {"ERROR TYPE", "STAGE", "COMPONENT", "ABOUT", ">LETTERS", ">PENDING", "LATEST MESSAGE"},
      process_log().secrets()};
  for (const auto& [cause, count] : counts.causes()) {
    table.add({cause.error_type, stage_names.at(std::to_underlying(cause.stage)), cause.component,
               cause.subject.empty() ? "-" : cause.subject, format_count(count.letters),
               format_count(count.pending), count.message});
  }
  return table.size() > 0 ? table.str() + '\n' : "";
}

Json causes_json(const CauseCounts& counts) {
  Json objects = Json::array();
  for (const auto& [cause, count] : counts.causes()) {
    objects.push_back({{"error_type", cause.error_type},
                       {"stage", stage_names.at(std::to_underlying(cause.stage))},
                       {"component", cause.component},
                       {"about", process_log().secrets().redact(cause.subject)},
                       {"letters", count.letters},
                       {"pending", count.pending},
                       {"latest_failed_at", format_time(count.latest)},
                       {"latest_message", process_log().secrets().redact(count.message)}});
  }
  return objects;
}

// Redacts before it shortens the text, so that no part of a secret is left.
std::string beginning_of(std::string_view bytes, size_t size) {
  return printable(process_log().secrets().redact(std::string{bytes.substr(0, size + 4 * KiB)}),
                   size);
}

Json letter_json(const StoredLetter& letter, const std::string& state) {
  const auto content = [](const NullableBytes& bytes) {
    return bytes ? Json(beginning_of(*bytes, KiB)) : Json(nullptr);
  };
  return {{"id", letter.id},
          {"pending", state == "pending"},
          {"superseded", state == "superseded"},
          {"discarded", state == "discarded"},
          {"topic", letter.partition.topic},
          {"partition", letter.partition.number},
          {"offset", letter.offset},
          {"part", letter.part},
          {"stage", stage_names.at(std::to_underlying(letter.stage))},
          {"component", letter.component},
          {"error_type", letter.error_type},
          {"error_message", process_log().secrets().redact(std::string{letter.error_message})},
          {"failed_at", format_time(letter.failed_at)},
          {"replays", letter.replays},
          {"truncated", letter.is_truncated},
          {"key", content(letter.message->key)},
          {"value", content(letter.message->value)}};
}

std::string counts_text(const std::map<std::string, uint64_t>& counts) {
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [name, count] : counts) parts.push_back(name + ' ' + format_count(count));
  return parts.empty() ? "none" : join(parts, ", ");
}

void log_foreign(const Omissions& foreign) {
  for (const auto& [reason, count] : foreign)
    process_log().info("the topic also has {} {}", count_of(count, "record"), reason);
}

}  // namespace penstock::cli
