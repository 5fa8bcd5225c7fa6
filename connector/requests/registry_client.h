#pragma once

#include "config/combinations.h"
#include "decode/framing.h"
#include "http_client/session.h"
#include "sink/failure.h"

// A schema registry, by Confluent's REST interface.
namespace penstock::http {

// The keys of a `registry` section.
struct RegistrySettings {
  void declare(config::Binder& bind);

  config::Setting<std::string> url;
  config::Setting<std::string> username;
  config::Setting<std::string> password;
  config::Section<OAuth2Settings> oauth2;
  config::Value headers;
  config::Section<config::TlsSettings> tls;
  config::Setting<Duration> timeout;
};

// Where a registry is, and how to sign in.
struct Registry {
  // `section` names the settings in messages, such as `source.registry`.
  Registry(const RegistrySettings& settings, std::string section, const Logger& log,
           config::Problems& problems);

  Access access;
  std::string base_url;
  std::string setting;
  Secrets secrets;
};

struct RegisteredSchema {
  // AVRO, PROTOBUF or JSON.
  std::string type;
  // As `compile_schema` takes them.
  std::vector<SchemaText> texts;
  // Only of a subject's version.
  std::optional<int64_t> id;
  size_t text_size = 0;
};

// `name` is that of the last of its texts.
[[nodiscard]] Failure unusable_schema(std::string_view name, std::string_view why);

// A number is asked for with the topic's subject, by which the registry finds its context.
[[nodiscard]] std::string schema_path(SchemaId id, std::string_view topic, Side side);
// `version` is a number or `latest`.
[[nodiscard]] std::string subject_path(std::string_view subject, std::string_view version);

// One connection. Blocking, and used by one thread.
class RegistryClient {
 public:
  explicit RegistryClient(Registry registry)
      : registry_(std::move(registry)), session_(registry_.access) {}

  // Fetches the schema and all that it refers to. If the registry says that it lacks one of them,
  // the verdict is `stale`, since a node may lag behind. A schema that is too large is `rejected`.
  SinkResult<RegisteredSchema> fetch(const std::string& path, Deadline deadline);
  // Whether a registry answers, and lets this client in.
  Result<> reach(Deadline deadline);

 private:
  Registry registry_;
  Session session_;
};

}  // namespace penstock::http
