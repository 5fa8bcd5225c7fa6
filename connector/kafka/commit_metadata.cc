#include "kafka/commit_metadata.h"

#include <fmt/format.h>

#include <limits>

#include "base/digest.h"
#include "base/text.h"
#include "base/units.h"

namespace penstock::kafka {
namespace {

constexpr std::string_view version = "penstock/1";

std::string short_hash(std::string_view content, size_t bytes) {
  return hex(digest("sha256", content).substr(0, bytes));
}

}  // namespace

std::string name_hash(std::string_view name) { return short_hash(name, 4); }

Fingerprint Fingerprint::of(const Message& message) {
  // The consumer thread does this for each chunk, so only the start of a large record is hashed.
  constexpr size_t head = 2 * KiB;
  const std::string_view key = message.key.value_or("");
  const std::string_view value = message.value.value_or("");
  return {message.offset,
          short_hash(fmt::format("{} {} {} {}{}", message.timestamp, key.size(), value.size(),
                                 key.substr(0, head), value.substr(0, head)),
                     8)};
}

std::string CommitMetadata::format(Offset commit) const {
  std::string text = fmt::format("{} first={} entries={} waiting={} old={} since={}", version,
                                 group.first_start.time_since_epoch().count(), group.entries,
                                 join(group.waiting, ","), topic.old_partitions,
                                 topic.since.time_since_epoch().count());
  // Offset 0 is valid in any log, so it needs no fingerprint.
  if (fingerprint && commit > 0)
    text +=
        fmt::format(" commit={} record={} hash={}", commit, fingerprint->offset, fingerprint->hash);
  return text;
}

std::optional<CommitMetadata> CommitMetadata::parse(std::string_view text, Offset commit) {
  const auto words = split(text, ' ');
  if (words.empty() || words.front() != version) return std::nullopt;
  std::map<std::string_view, std::string_view> fields;
  for (const std::string_view word : words) {
    if (const size_t sign = word.find('='); sign != std::string_view::npos)
      fields[word.substr(0, sign)] = word.substr(sign + 1);
  }
  const auto number = [&](std::string_view key) { return parse_integer(fields[key]).value_or(-1); };
  if (number("first") < 0 || number("since") < 0 || number("old") < 0 ||
      number("old") > std::numeric_limits<int32_t>::max())
    return std::nullopt;

  CommitMetadata metadata{
      .group = {UnixMillis{Duration{number("first")}}, std::string{fields["entries"]}},
      .topic = {static_cast<int32_t>(number("old")), UnixMillis{Duration{number("since")}}}};
  for (const std::string_view hash : split(fields["waiting"], ',')) {
    if (!hash.empty()) metadata.group.waiting.emplace_back(hash);
  }
  // MirrorMaker copies the text to another cluster, where the same record has another offset.
  if (number("commit") == commit && number("record") >= 0)
    metadata.fingerprint = {number("record"), std::string{fields["hash"]}};
  return metadata;
}

}  // namespace penstock::kafka
