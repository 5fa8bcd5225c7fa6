#include "http/bulk_reply.h"

#include <algorithm>

#include "base/text.h"
#include "config/value.h"

namespace penstock::http {
namespace {

using config::Value;

// `Path` works on records, so the reply or its entry is treated as a record's `value`.
std::optional<Path> parse_path(const std::string& text) {
  if (text.empty() || text == ".") return Path::parse("value");
  return Path::parse((text.starts_with('[') ? "value" : "value.") + text);
}

Result<> check_path(const Value& path) {
  if (parse_path(path.text)) return {};
  return fail(R"("{}" must be a path such as result.items or errors[1].text, not "{}")", path.key,
              path.text);
}

NodeId follow(const Path& path, Document& document, NodeId start) {
  Record holder{.value = start};
  return path.get(document, holder);
}

std::string text_of(Document& document, NodeId node) {
  if (node == no_node || document.is(node, Kind::null)) return "";
  if (!document.is_container(node)) return std::string{document.text(node)};
  std::string json;
  return document.write(node, json) ? json : "";
}

}  // namespace

void ResponseSettings::declare(config::Binder& bind) {
  bind(items, {.name = "items",
               .help = "The path of an array in a 2xx response. The array has one entry for each "
                       "record, in order.",
               .computed_default = "the reply itself",
               .check = check_path});
  bind(status, {.name = "status",
                .help = "The path of the status in each entry. The status is a status code, a "
                        "boolean or a word.",
                .fallback = "status",
                .check = check_path});
  bind(message, {.name = "message",
                 .help = "The path of the error message in each entry.",
                 .computed_default = "the whole entry",
                 .check = check_path});
  bind(ok, {.name = "ok",
            .type = config::Type::list,
            .help = "The status words that mean success. Any other word rejects the record.",
            .computed_default = "`ok`, `success`",
            .children = {{.name = "word", .required = true}}});
}

std::optional<BulkReply> BulkReply::read(const config::Section<ResponseSettings>& response,
                                         const Secrets& secrets) {
  const auto items = parse_path(*response->items);
  const auto status = parse_path(*response->status);
  if (!response.given || !items || !status) return std::nullopt;
  BulkReply bulk;
  bulk.secrets_ = secrets;
  bulk.items_ = *items;
  bulk.status_ = *status;
  if (response->message.given) bulk.message_ = parse_path(*response->message);
  bulk.ok_words_ = response->ok.given ? *response->ok : std::vector<std::string>{"ok", "success"};
  for (std::string& word : bulk.ok_words_) word = to_lower(word);
  return bulk;
}

size_t BulkReply::limit(size_t records) {
  return std::clamp(records * 4 * KiB, MiB, max_value_size);
}

std::unexpected<Failure> BulkReply::unreadable(std::string_view why, const Reply& reply) const {
  return std::unexpected(Failure{Verdict::unavailable, "http_response",
                                 fmt::format(R"(the reply {} (check "response"): {})", why,
                                             excerpt(reply.body_start, secrets_))});
}

WriteResult BulkReply::judge(const Reply& reply, size_t records, const Verdicts& verdicts) const {
  if (!reply.is_whole)
    return unreadable(fmt::format("broke off, or is longer than {}", format_size(limit(records))),
                      reply);
  Document document;
  const auto root = document.parse(reply.body_start);
  if (!root) return unreadable("is not JSON", reply);
  const NodeId items = follow(items_, document, *root);
  // A reply to one record need not be a list.
  const bool is_lone = records == 1 && items != no_node && !document.is(items, Kind::array);
  if (!is_lone && (!document.is(items, Kind::array) || document.members(items).size() != records))
    return unreadable(
        fmt::format("has no array of {} at response.items", count_of(records, "item")), reply);

  Written written;
  for (size_t i = 0; i < records; ++i) {
    const NodeId entry = is_lone ? items : document.members(items)[i].value;
    const NodeId node = follow(status_, document, entry);
    const std::string status = document.is_container(node) ? "" : to_lower(text_of(document, node));
    if (status.empty())
      return unreadable(fmt::format("has nothing at response.status in item {}", i + 1), reply);
    const int64_t code = parse_integer(status).value_or(0);
    const bool is_code = code >= 200 && code <= 599;
    if (is_code ? verdicts.judge(static_cast<int>(code), "", false).has_value()
                : status == "true" || std::ranges::count(ok_words_, status) > 0)
      continue;
    const std::string message =
        excerpt(text_of(document, message_ ? follow(*message_, document, entry) : entry), secrets_);
    Failure& failure = written.failed.emplace_back(
        is_code ? verdicts.judge(static_cast<int>(code), message, false).error()
                : Failure::rejected("http_item",
                                    fmt::format("status {}: {}", printable(status, 100), message)));
    failure.item = i;
    if (failure.verdict != Verdict::rejected) failure.wait = reply.retry_after;
  }
  return written;
}

}  // namespace penstock::http
