#include "requests/registry_client.h"

#include <set>

#include "base/units.h"
#include "requests/verdicts.h"

namespace penstock::http {
namespace {

using config::Type;
using config::Value;

constexpr std::string_view guids_path = "/schemas/guids/";
constexpr std::string_view subjects_path = "/subjects/";
constexpr size_t most_references = 200;
// Of a schema and all that it refers to.
constexpr size_t most_text = 8 * MiB;

std::unexpected<Failure> down(std::string message) {
  return std::unexpected(Failure::down("registry_unavailable", std::move(message)));
}

// A node that follows the leader says this for a moment after each new schema.
std::unexpected<Failure> not_yet(std::string type, std::string message) {
  return std::unexpected(Failure{Verdict::stale, std::move(type), std::move(message)});
}

// Whether the reply has the registry's own code for a missing subject, version or schema. Any
// other 404 comes from a wrong URL or a proxy.
bool says_missing(const Reply& reply) {
  if (reply.status != 404) return false;
  Document json;
  const auto code = json.field_text(json.parse(reply.body_start).value_or(no_node), "error_code");
  return code == "40401" || code == "40402" || code == "40403";
}

// ":.prod:" of ":.prod:orders-value". Empty for a subject that names no context.
std::string context_of(const std::string& subject) {
  return subject.starts_with(":.") ? subject.substr(0, subject.find(':', 1) + 1) : "";
}

// Any registry answers this, and only to those whom it lets in.
Result<> ask_for_types(Session& session, const Registry& registry, Deadline deadline) {
  const auto reply =
      session.send({.method = "GET", .url = registry.base_url + "/schemas/types"}, deadline);
  if (const auto judged = Verdicts{registry.secrets}.judge(reply, true); !judged)
    return fail("{}; check {}", judged.error().message, registry.setting);
  return {};
}

// Fetches one schema.
class Fetch {
 public:
  Fetch(Session& session, const Registry& registry, const std::string& path, Deadline deadline)
      : session_(session),
        registry_(registry),
        path_(path),
        bare_path_(path.substr(0, path.find('?'))),
        name_("schema " + (path.starts_with(subjects_path)
                               ? path.substr(1)
                               : bare_path_.substr(bare_path_.rfind('/') + 1))),
        deadline_(deadline) {}

  SinkResult<RegisteredSchema> run() {
    auto body = get(path_);
    // With a context in its URL, the registry looks under the given subject alone, and a producer
    // may name its subjects in another way.
    if (body && !*body && path_ != bare_path_) body = get(bare_path_);
    if (!body) return std::unexpected(body.error());
    if (!*body) {
      return not_yet("unknown_schema",
                     fmt::format("the registry has no {}; check that the producer uses the one at "
                                 "{}.url",
                                 name_, registry_.setting));
    }
    const auto type = add(**body, name_, std::nullopt);
    if (!type) return std::unexpected(type.error());
    Document json;
    const auto id = parse_integer(json.field_text(json.parse(**body).value_or(no_node), "id"));
    return RegisteredSchema{*type, std::move(texts_), id, text_size_};
  }

 private:
  [[nodiscard]] bool is_by_guid() const { return path_.starts_with(guids_path); }

  [[nodiscard]] std::unexpected<Failure> unusable(std::string_view why) const {
    return std::unexpected(unusable_schema(name_, why));
  }

  // Adds its references, and then the schema. Returns its type. `context` is a reference's own.
  SinkResult<std::string> add(const std::string& body, const std::string& name,
                              std::optional<std::string> context) {
    Document json;
    const auto text = [&](NodeId object, const char* key) {
      return std::string{json.field_text(object, key)};
    };
    const NodeId root = json.parse(body).value_or(no_node);
    if (text(root, "schema").empty())
      return down(fmt::format("its answer has no schema; check {}.url: {}", registry_.setting,
                              excerpt(body, registry_.secrets)));
    const std::string type = text(root, "schemaType");
    const NodeId references = type == "JSON" ? no_node : json.find(root, "references");
    for (const Member reference :
         json.is(references, Kind::array) ? json.members(references) : Members{}) {
      if (!context) {
        auto found = is_by_guid() ? context_of_guid() : context_of(text(root, "subject"));
        if (!found) return found;
        context = std::move(*found);
      }
      // A subject that names no context is in that of the schema which refers to it.
      std::string subject = text(reference.value, "subject");
      if (context_of(subject).empty()) subject.insert(0, *context);
      const auto added =
          add_reference(subject, text(reference.value, "version"), text(reference.value, "name"));
      if (!added) return std::unexpected(added.error());
    }
    texts_.push_back({name, text(root, "schema")});
    return type.empty() ? "AVRO" : type;
  }

  SinkResult<> add_reference(const std::string& subject, const std::string& version,
                             const std::string& name) {
    const std::string path = subject_path(subject, version);
    if (!fetched_.insert(path + ' ' + name).second) return {};
    if (fetched_.size() > most_references)
      return unusable(fmt::format("it has more than {} references", most_references));
    // Records outlive the version that they were written by.
    const auto body = get(path + "?deleted=true");
    if (!body) return std::unexpected(body.error());
    if (!*body) {
      const Failure failure = unusable("the registry lacks its reference " + name).error();
      return not_yet(failure.type, failure.message);
    }
    if (auto added = add(**body, name, context_of(subject)); !added)
      return std::unexpected(std::move(added.error()));
    return {};
  }

  // The answer for a GUID names no subject. The registry takes it from the first context it has.
  SinkResult<std::string> context_of_guid() {
    const auto body = get(path_ + "/ids");
    if (!body) return std::unexpected(body.error());
    if (!*body) return "";
    Document json;
    const NodeId ids = json.parse(**body).value_or(no_node);
    if (!json.is(ids, Kind::array) || json.members(ids).empty()) return "";
    const std::string_view context = json.field_text(json.members(ids).front().value, "context");
    return context.size() > 1 ? fmt::format(":{}:", context) : "";
  }

  // Empty if the registry says that it has no such thing. Any other refusal is about the registry
  // or the way to it, and is no record's fault.
  SinkResult<std::optional<std::string>> get(const std::string& path) {
    auto reply = session_.send(
        {.method = "GET", .url = registry_.base_url + path, .reply_limit = most_text - text_size_},
        deadline_);
    if (reply && says_missing(*reply)) return std::nullopt;
    if (reply && reply->status == 404) {
      // Older registries have no such path, and one stray record must not pass for an outage.
      if (path.starts_with(guids_path) && ask_for_types(session_, registry_, deadline_))
        return std::nullopt;
      return down(fmt::format("HTTP 404; check {}.url", registry_.setting));
    }
    if (auto judged = Verdicts{registry_.secrets}.judge(reply, true); !judged) {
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

  Session& session_;
  const Registry& registry_;
  const std::string& path_;
  const std::string bare_path_;
  const std::string name_;
  Deadline deadline_;
  std::vector<SchemaText> texts_;
  std::set<std::string> fetched_;
  size_t text_size_ = 0;
};

Result<> check_registry_url(const Value& url) {
  if (url.text.contains(",http")) return fail("give one URL, such as that of a load balancer");
  return check_url(url.text);
}

}  // namespace

void RegistrySettings::declare(config::Binder& bind) {
  bind(url, {.name = "url",
             .help = "The schema registry, for the format `registry`; see "
                     "[Formats](formats.md).",
             .required = true,
             .remember_secrets = config::remember_credentials,
             .check = check_registry_url});
  bind(username,
       {.name = "username", .help = "The user name or API key for Basic authentication."});
  bind(password,
       {.name = "password", .help = "The password for Basic authentication.", .secret = true});
  bind(oauth2,
       {.name = "oauth2", .help = "Signs in to the registry with OAuth 2 client credentials."});
  bind(headers,
       fixed_headers_option(
           "Headers for every request, such as those that Confluent Cloud needs with `oauth2`."));
  bind(tls, {.name = "tls"});
  bind(timeout, {.name = "timeout",
                 .type = Type::duration,
                 .help = "The timeout for fetching one schema and its references.",
                 .fallback = "30s",
                 .min = 1,
                 .max = 3'600'000});
}

Registry::Registry(const RegistrySettings& settings, std::string section, const Logger& log,
                   config::Problems& problems)
    : access{.tls = read_tls(settings.tls, problems)},
      base_url(*settings.url),
      setting(std::move(section)),
      secrets(log.secrets()) {
  config::forbid(problems, settings.oauth2, settings.username.given,
                 R"(does not go with "username"; remove one of the two)");
  if (settings.username.given) access.use_basic(*settings.username, *settings.password, secrets);
  if (settings.oauth2.given) access.tokens = read_tokens(*settings.oauth2, access.tls, log);
  for (const Value& header : settings.headers.children)
    access.headers.push_back(header_line(header.key, header.text));
  while (base_url.ends_with('/')) base_url.pop_back();
}

Failure unusable_schema(std::string_view name, std::string_view why) {
  return Failure::rejected(
      "invalid_schema",
      fmt::format("{} cannot be used: {}; correct it in the registry", name, why));
}

std::string schema_path(SchemaId id, std::string_view topic, Side side) {
  if (id.is_guid()) return fmt::format("{}{}", guids_path, id.text());
  std::string path = fmt::format("/schemas/ids/{}?subject=", id.text());
  append_percent_encoded(path, fmt::format("{}-{}", topic, name_of(side)));
  return path;
}

std::string subject_path(std::string_view subject, std::string_view version) {
  std::string path{subjects_path};
  append_percent_encoded(path, subject);
  append_percent_encoded(path += "/versions/", version);
  return path;
}

SinkResult<RegisteredSchema> RegistryClient::fetch(const std::string& path, Deadline deadline) {
  return Fetch{session_, registry_, path, deadline}.run();
}

Result<> RegistryClient::reach(Deadline deadline) {
  return ask_for_types(session_, registry_, deadline);
}

}  // namespace penstock::http
