#include "pipeline/registry.h"

#include <set>

#include "base/secrets.h"
#include "http_client/session.h"
#include "requests/verdicts.h"

namespace penstock {
namespace {

using config::Type;
using config::Value;

constexpr size_t most_references = 200;
// Of a schema and all that it refers to.
constexpr size_t most_text = 8 * MiB;

std::unexpected<Failure> down(std::string message) {
  return std::unexpected(Failure::down("registry_unavailable", std::move(message)));
}

// Fetches and compiles one schema.
class Fetch {
 public:
  Fetch(http::Session& session, const std::string& base, const std::string& id, Deadline deadline)
      : session_(session), base_(base), id_(id), deadline_(deadline) {}

  SinkResult<Answer> run() {
    const auto type = add("/schemas/ids/" + id_, "schema " + id_);
    if (!type) return std::unexpected(type.error());
    auto schema = compile_schema(*type, texts_);
    if (!schema) return unusable(schema.error());
    // Compiled, a schema takes a few times its text.
    return Answer{.schema = std::move(*schema), .schema_bytes = 4 * text_size_};
  }

 private:
  [[nodiscard]] std::unexpected<Failure> unusable(std::string_view why) const {
    return std::unexpected(Failure::rejected(
        "invalid_schema",
        fmt::format("schema {} cannot be used: {}; correct it in the registry", id_, why)));
  }

  // Adds its references, and then the schema. Returns its type.
  SinkResult<std::string> add(const std::string& path, const std::string& name) {
    const auto body = get(path, name);
    if (!body) return std::unexpected(body.error());
    Document json;
    const auto text = [&](NodeId object, const char* key) {
      return std::string{json.field_text(object, key)};
    };
    const NodeId root = json.parse(*body).value_or(no_node);
    if (text(root, "schema").empty())
      return down("its answer has no schema; check source.registry.url: " + http::excerpt(*body));
    const std::string type = text(root, "schemaType");
    const NodeId references = type == "JSON" ? no_node : json.find(root, "references");
    for (size_t i = 0; json.is(references, Kind::array) && i < json.members(references).size();
         ++i) {
      const NodeId reference = json.members(references)[i].value;
      const std::string place = path_of(text(reference, "subject"), text(reference, "version"));
      if (!fetched_.insert(place + text(reference, "name")).second) continue;
      if (fetched_.size() > most_references)
        return unusable(fmt::format("it has more than {} references", most_references));
      if (auto added = add(place, text(reference, "name")); !added) return added;
    }
    texts_.push_back({name, text(root, "schema")});
    return type.empty() ? "AVRO" : type;
  }

  static std::string path_of(const std::string& subject, const std::string& version) {
    std::string path = "/subjects/";
    http::append_percent_encoded(path, subject);
    http::append_percent_encoded(path += "/versions/", version);
    // Records outlive the version that they were written by.
    return path + "?deleted=true";
  }

  SinkResult<std::string> get(const std::string& path, const std::string& name) {
    auto reply = session_.send(
        {.method = "GET", .url = base_ + path, .reply_limit = most_text - text_size_}, deadline_);
    // The registry's own codes for a missing subject, version and schema. Any other 404 comes from
    // a wrong URL, and is no record's fault.
    const auto says = [&](const char* code) { return reply->body_start.contains(code); };
    if (reply && reply->status == 404 && (says("40401") || says("40402") || says("40403"))) {
      if (!fetched_.empty()) return unusable("the registry lacks its reference " + name);
      return std::unexpected(Failure::rejected(
          "unknown_schema",
          fmt::format("the registry has no {}; check that the producer uses the one at "
                      "source.registry.url",
                      name)));
    }
    if (reply && reply->status == 404) return down("HTTP 404; check source.registry.url");
    if (auto judged = http::Verdicts{}.judge(reply, true); !judged) {
      auto failure = down(judged.error().message);
      failure.error().wait = judged.error().wait;
      return failure;
    }
    text_size_ += reply->body_start.size();
    if (text_size_ >= most_text)
      return unusable(fmt::format("with its references it has over {}", format_size(most_text)));
    if (!reply->is_whole) return down("its answer broke off");
    return std::move(reply->body_start);
  }

  http::Session& session_;
  const std::string& base_;
  const std::string& id_;
  Deadline deadline_;
  std::vector<SchemaText> texts_;
  std::set<std::string> fetched_;
  size_t text_size_ = 0;
};

// Any registry answers this, and only to those whom it lets in.
Result<> ask_for_types(const http::Access& access, const std::string& base, Deadline deadline) {
  const auto reply =
      http::Session{access}.send({.method = "GET", .url = base + "/schemas/types"}, deadline);
  if (const auto judged = http::Verdicts{}.judge(reply, true); !judged)
    return fail("{}; check source.registry", judged.error().message);
  return {};
}

Result<> check_registry_url(const Value& url) {
  secrets::remember_credentials_in(url.text);
  if (url.text.contains(",http")) return fail("give one URL, such as that of a load balancer");
  return http::check_url(url.text);
}

}  // namespace

config::Option registry_option() {
  return {.name = "registry",
          .type = Type::section,
          .children = {{.name = "url",
                        .help = "The schema registry, for the format `registry`; see "
                                "[Formats](formats.md).",
                        .required = true,
                        .check = check_registry_url},
                       {.name = "username", .help = "For Basic authentication; an API key."},
                       {.name = "password", .help = "Likewise.", .secret = true},
                       http::tls_option(),
                       {.name = "timeout",
                        .type = Type::duration,
                        .help = "For one schema and its references.",
                        .fallback = "30s",
                        .min = 1,
                        .max = 3'600'000}}};
}

ServicePlan plan_registry(const Value& settings, const RetryPolicy& retry,
                          config::Problems& problems) {
  http::Access access = http::read_access(settings, problems);
  if (settings["username"].given) access.use_basic(settings);
  std::string base = settings["url"].text;
  while (base.ends_with('/')) base.pop_back();
  return {.policy = {.name = "registry",
                     .kind = "registry",
                     .title = "the schema registry",
                     .concurrency = 2,
                     .timeout = settings["timeout"].duration(),
                     .retry = retry},
          .cache = {.ttl = forever, .entries = 10'000, .bytes = 64 * MiB},
          .make_caller = [access, base]() -> Caller {
            return [session = std::make_shared<http::Session>(access), base](
                       const Question& question, Deadline deadline) {
              return Fetch{*session, base, question.url, deadline}.run();
            };
          },
          .reach = std::bind_front(ask_for_types, access, base)};
}

Question schema_question(uint32_t id) { return {.url = std::to_string(id)}; }

}  // namespace penstock
