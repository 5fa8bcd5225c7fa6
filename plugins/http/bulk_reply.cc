#include "http/bulk_reply.h"

#include <algorithm>

#include "base/text.h"
#include "config/combinations.h"
#include "requests/endpoint.h"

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
  bind(per, {.name = "per",
             .type = config::Type::choice,
             .help = "Whether a 2xx response has an entry for each record, or is itself one entry "
                     "for the whole request.",
             .fallback = "record",
             .words = {"record", "batch"}});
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
                                         const Secrets& secrets, config::Problems& problems) {
  const bool is_per_batch = *response->per == ResponseSettings::Per::batch;
  config::forbid(problems, response->items, is_per_batch,
                 R"(does not go with per: batch; write the whole path in "status")");
  const auto items = parse_path(*response->items);
  const auto status = parse_path(*response->status);
  if (!response.given || !items || !status) return std::nullopt;
  BulkReply bulk;
  bulk.is_per_batch_ = is_per_batch;
  bulk.secrets_ = secrets;
  bulk.items_ = *items;
  bulk.status_ = *status;
  if (response->message.given) bulk.message_ = parse_path(*response->message);
  bulk.ok_words_ = response->ok.given ? *response->ok : std::vector<std::string>{"ok", "success"};
  for (std::string& word : bulk.ok_words_) word = to_lower(word);
  return bulk;
}

Written BulkReply::mismatch(std::string_view why, const Reply& reply, size_t records) const {
  const std::string message = fmt::format(
      R"(the service answered {}, but its reply {}. It may have the record, so that is not sent again. Correct "response" to match this reply: {})",
      reply.status, why, excerpt(reply.body_start, secrets_));
  Written written;
  for (size_t i = 0; i < records; ++i)
    written.failed.push_back(Failure::of_item(i, {"http_response", message}));
  return written;
}

std::optional<SinkResult<>> BulkReply::judge_entry(Document& document, NodeId entry,
                                                   const Reply& reply,
                                                   const Verdicts& verdicts) const {
  const NodeId node = follow(status_, document, entry);
  const std::string status = document.is_container(node) ? "" : to_lower(text_of(document, node));
  if (status.empty()) return std::nullopt;
  const int64_t code = parse_integer(status).value_or(0);
  const bool is_code = code >= 200 && code <= 599;
  if (is_code ? verdicts.judge(static_cast<int>(code), "", false).has_value()
              : status == "true" || std::ranges::count(ok_words_, status) > 0)
    return SinkResult<>{};
  const std::string message =
      excerpt(text_of(document, message_ ? follow(*message_, document, entry) : entry), secrets_);
  Failure failure =
      is_code ? verdicts.judge(static_cast<int>(code), message, false).error()
              : Failure::rejected("http_item",
                                  fmt::format("status {}: {}", printable(status, 100), message));
  if (failure.verdict != Verdict::rejected) failure.wait = reply.retry_after;
  return std::unexpected(std::move(failure));
}

WriteResult BulkReply::judge(const Reply& reply, size_t records, const Verdicts& verdicts) const {
  // A web page is what a proxy shows for a service that is down, or for a login.
  const std::string start = to_lower(trim(without_bom(reply.body_start)).substr(0, KiB));
  const bool is_page =
      start.starts_with('<') && (start.contains("<html") || start.contains("<!doctype html"));
  const size_t limit = bulk_reply_limit(records);
  if (is_page || (!reply.is_whole && reply.body_start.size() < limit)) {
    return std::unexpected(Failure{
        Verdict::unavailable, "http_response",
        fmt::format("the reply {}: {}", is_page ? R"(is a web page (check "url"))" : "broke off",
                    excerpt(reply.body_start, secrets_))});
  }
  if (!reply.is_whole) return mismatch("is longer than " + format_size(limit), reply, records);
  Document document;
  const auto root = document.parse(reply.body_start);
  if (!root) return mismatch("is not JSON", reply, records);
  if (is_per_batch_) {
    auto verdict = judge_entry(document, *root, reply, verdicts);
    if (!verdict) return mismatch("has nothing at response.status", reply, records);
    // The word may be the service's for success, and splitting the batch would send it again.
    if (const std::string word = text_of(document, follow(status_, document, *root));
        !*verdict && verdict->error().type == "http_item" && to_lower(word) != "false") {
      return mismatch(fmt::format(R"(has the status "{}", which response.ok does not list)",
                                  printable(excerpt(word, secrets_), 100)),
                      reply, records);
    }
    if (!*verdict) return std::unexpected(std::move(verdict->error()));
    return Written{};
  }
  const NodeId items = follow(items_, document, *root);
  // A reply to one record need not be a list.
  const bool is_lone = records == 1 && items != no_node && !document.is(items, Kind::array);
  if (!is_lone && (!document.is(items, Kind::array) || document.members(items).size() != records)) {
    return mismatch(fmt::format("has no array of {} at response.items (for one verdict on the "
                                "whole request, set per: batch)",
                                count_of(records, "item")),
                    reply, records);
  }
  Written written;
  for (size_t i = 0; i < records; ++i) {
    auto verdict =
        judge_entry(document, is_lone ? items : document.members(items)[i].value, reply, verdicts);
    if (!verdict)
      return mismatch(fmt::format("has nothing at response.status in item {}", i + 1), reply,
                      records);
    if (!*verdict) written.failed.emplace_back(std::move(verdict->error())).item = i;
  }
  return written;
}

}  // namespace penstock::http
