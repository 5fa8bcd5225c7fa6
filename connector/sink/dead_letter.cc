#include "sink/dead_letter.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "base/units.h"

namespace penstock {
namespace {

// Room for the first KiB of a reply, and the words around it.
constexpr size_t longest_message = 1280;

int64_t earlier_replays(const Message& message) {
  if (message.replay > 0) return message.replay;
  int64_t replays = 0;
  for (const Header& header : message.headers) {
    if (header.name == "dlq.replays") {
      replays =
          std::clamp<int64_t>(parse_integer(header.value.value_or("")).value_or(0), 0, 1 << 30) + 1;
    }
  }
  return replays;
}

}  // namespace

RecordError cleaned(RecordError error, const Secrets& secrets) {
  error.message = printable(secrets.redact(std::move(error.message)), longest_message);
  return error;
}

std::string describe_component(Stage stage, const std::string& component) {
  if (stage == Stage::decode) return "the source";
  return fmt::format(R"({} "{}")", stage == Stage::transform ? "step" : "sink", component);
}

std::vector<std::pair<std::string, std::string>> dead_letter_headers(const DeadLetter& letter,
                                                                     const Sender& sender,
                                                                     UnixMillis failed_at) {
  const Message& message = *letter.message;
  const char* stage = stage_names.at(std::to_underlying(letter.stage));
  std::vector<std::pair<std::string, std::string>> headers{
      {"dlq.version", std::to_string(dead_letter_version)},
      {"dlq.id",
       fmt::format("{}/{}/{}/{}{}{}", sender.group, record_id(message, letter.part), stage,
                   letter.component, letter.only_sink.empty() ? "" : '/' + letter.only_sink,
                   message.restore == 0 ? "" : fmt::format("/restore-{}", message.restore))},
      {"dlq.topic", message.partition->topic},
      {"dlq.partition", std::to_string(message.partition->number)},
      {"dlq.offset", std::to_string(message.offset)},
      {"dlq.timestamp", std::to_string(message.timestamp)},
      {"dlq.group", sender.group},
      {"dlq.pipeline", sender.pipeline},
      {"dlq.stage", stage},
      {"dlq.component", letter.component},
      {"dlq.error.type", letter.error.type},
      {"dlq.error.message", letter.error.message},
      {"dlq.attempts", std::to_string(letter.attempts)},
      {"dlq.failed_at", format_time(failed_at)},
      {"dlq.host", sender.host},
      {"dlq.replays", std::to_string(earlier_replays(message))}};
  if (!letter.part.empty()) headers.emplace_back("dlq.part", letter.part);
  if (!letter.only_sink.empty()) headers.emplace_back("dlq.sink", letter.only_sink);
  if (message.restore != 0) headers.emplace_back("dlq.restore", std::to_string(message.restore));
  if (message.replay > 0)
    headers.emplace_back("dlq.first_failed_at",
                         format_time(UnixMillis{Duration{message.first_failed_at}}));
  return headers;
}

}  // namespace penstock
