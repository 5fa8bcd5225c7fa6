#pragma once

#include "config/combinations.h"
#include "decode/framing.h"
#include "http_client/access.h"
#include "pipeline/service_plan.h"

// A schema registry, by Confluent's REST interface.
namespace penstock {

// The keys under `source.registry`.
struct RegistrySettings {
  void declare(config::Binder& bind);

  config::Setting<std::string> url;
  config::Setting<std::string> username;
  config::Setting<std::string> password;
  config::Section<http::OAuth2Settings> oauth2;
  config::Value headers;
  config::Section<config::TlsSettings> tls;
  config::Setting<Duration> timeout;
};

// Its callers answer with the compiled schema, having fetched all that it refers to.
[[nodiscard]] ServicePlan plan_registry(const RegistrySettings& settings, const RetryPolicy& retry,
                                        const Logger& log, config::Problems& problems);

// A number is asked for with the topic's subject, by which the registry finds its context.
[[nodiscard]] CallRequest schema_request(SchemaId id, std::string_view topic, Side side);

}  // namespace penstock
