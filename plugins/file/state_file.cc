#include "file/state_file.h"

#include <algorithm>

#include "base/json_text.h"
#include "base/text.h"
#include "base/units.h"
#include "record/document.h"
#include "staging/disk.h"

namespace penstock::file {
namespace {

// Only a state with a condition has version 2, so that earlier releases can read all others.
constexpr int64_t format_version = 2;

std::string to_json(const std::vector<aws::Upload>& uploads) {
  std::vector<std::string> objects;
  objects.reserve(uploads.size());
  for (const aws::Upload& upload : uploads) {
    std::vector<std::string> parts;
    std::ranges::transform(upload.parts, std::back_inserter(parts), json_string);
    objects.push_back(join_json_object({{"key", json_string(upload.key)},
                                        {"id", json_string(upload.id)},
                                        {"parts", join_json_array(parts)}}));
  }
  return join_json_array(objects);
}

bool read_uploads(Document& document, NodeId list, std::vector<aws::Upload>& uploads) {
  if (!document.is(list, Kind::array)) return false;
  for (const Member each : document.members(list)) {
    aws::Upload upload{std::string{document.field_text(each.value, "key")},
                       std::string{document.field_text(each.value, "id")}};
    const NodeId parts = upload.id.empty() ? no_node : document.find(each.value, "parts");
    if (upload.key.empty() || !document.is(parts, Kind::array)) return false;
    for (const Member part : document.members(parts))
      upload.parts.emplace_back(document.text(part.value));
    uploads.push_back(std::move(upload));
  }
  return true;
}

}  // namespace

std::string to_text(const State& state) {
  const auto& [fence, next, log_fingerprint, routing] = state.checkpoint;
  std::string text = fmt::format(
      R"({{"version":{},"fence":{},"next":{},"landmark_offset":{},"landmark_hash":"{}","renames":{{)",
      state.condition ? format_version : 1, fence, next, log_fingerprint.offset,
      log_fingerprint.hash);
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
  if (!state.writer.empty()) append_json_string(text += R"(,"writer":)", state.writer);
  if (!state.uploads.empty()) text += R"(,"uploads":)" + to_json(state.uploads);
  if (const auto& condition = state.condition) {
    text += fmt::format(R"(,"transaction":{},"otherwise":{})", json_string(condition->transaction),
                        trim(to_text({condition->otherwise})));
  }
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
  const NodeId uploads = document.find(*root, "uploads");
  if (uploads != no_node && !read_uploads(document, uploads, state.uploads))
    return fail("is damaged");
  if (*version == 1) return state;
  const std::string transaction{document.field_text(*root, "transaction")};
  const NodeId before = document.find(*root, "otherwise");
  const auto otherwise =
      parse_state(before == no_node ? "" : document.verbatim(before).value_or(""));
  if (!otherwise || transaction.empty() || !std::ranges::all_of(transaction, is_name_char))
    return fail("is damaged");
  state.condition = {transaction, otherwise->checkpoint};
  return state;
}

State parse_state_or_throw(std::string_view text, const std::string& name) {
  auto state = parse_state(text);
  if (state) return std::move(*state);
  throw DiskError{
      fmt::format(
          "{} {}. To go on from the group's commit, which may repeat records, delete its folder",
          name, state.error()),
      true};
}

std::optional<Checkpoint> checkpoint_of(const std::optional<State>& state) {
  return state ? std::optional{state->checkpoint} : std::nullopt;
}

State resolved(State state, bool is_committed) {
  const Condition condition = *std::exchange(state.condition, std::nullopt);
  return is_committed ? std::move(state)
                      : State{.checkpoint = condition.otherwise, .gaps_origin = state.gaps_origin};
}

}  // namespace penstock::file
