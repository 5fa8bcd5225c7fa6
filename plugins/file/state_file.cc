#include "file/state_file.h"

#include "base/text.h"
#include "base/units.h"
#include "record/document.h"

namespace penstock::file {
namespace {

constexpr int64_t format_version = 1;

}  // namespace

std::string to_text(const State& state) {
  const auto& [fence, next, log_fingerprint, routing] = state.checkpoint;
  std::string text = fmt::format(
      R"({{"version":{},"fence":{},"next":{},"landmark_offset":{},"landmark_hash":"{}","renames":{{)",
      format_version, fence, next, log_fingerprint.offset, log_fingerprint.hash);
  for (const Rename& rename : state.renames) {
    if (&rename != state.renames.data()) text += ',';
    append_json_string(text, rename.from);
    text += ':';
    append_json_string(text, rename.to);
  }
  text += '}';
  if (const auto& origin = state.gaps_origin) {
    text += fmt::format(R"(,"gaps_from":{},"gaps_since":{})", origin->offset,
                        origin->time.time_since_epoch().count());
  }
  if (!routing.empty()) append_json_string(text += R"(,"routing":)", routing);
  return text + "}\n";
}

Result<State> parse_state(std::string_view text) {
  Document document;
  const auto root = document.parse(text);
  if (!root || !document.is(*root, Kind::object)) return fail("is damaged");
  const auto number = [&](std::string_view name) {
    const NodeId node = document.find(*root, name);
    return document.is(node, Kind::number) ? parse_integer(document.text(node)) : std::nullopt;
  };
  const auto version = number("version");
  if (version && *version > format_version)
    return fail("has format {}, which needs a newer Penstock", *version);

  const auto fence = number("fence");
  const auto next = number("next");
  const auto log_fingerprint = number("landmark_offset");
  const NodeId hash = document.find(*root, "landmark_hash");
  const NodeId renames = document.find(*root, "renames");
  if (!version || !fence || !next || !log_fingerprint || !document.is(hash, Kind::string) ||
      !document.is(renames, Kind::object))
    return fail("is damaged");
  State state{.checkpoint = {*fence, *next, {*log_fingerprint, std::string{document.text(hash)}}}};
  for (const Member& rename : document.members(renames)) {
    if (!document.is(rename.value, Kind::string)) return fail("is damaged");
    state.renames.push_back({std::string{rename.name}, std::string{document.text(rename.value)}});
  }
  state.checkpoint.routing = document.field_text(*root, "routing");
  if (const auto from = number("gaps_from"), since = number("gaps_since"); from && since)
    state.gaps_origin = {*from, UnixMillis{Duration{*since}}};
  return state;
}

}  // namespace penstock::file
