#include "pipeline/registry.h"

namespace penstock {
namespace {

SinkResult<CallResponse> fetch_compiled(http::RegistryClient& client, const std::string& path,
                                        Deadline deadline) {
  auto fetched = client.fetch(path, deadline);
  if (!fetched) return std::unexpected(std::move(fetched.error()));
  auto schema = compile_schema(fetched->type, fetched->texts);
  if (!schema)
    return std::unexpected(http::unusable_schema(fetched->texts.back().name, schema.error()));
  // Compiled, a schema takes a few times its text.
  return CallResponse{.schema = std::move(*schema), .schema_bytes = 4 * fetched->text_size};
}

}  // namespace

ServicePlan plan_registry(const http::RegistrySettings& settings, const RetryPolicy& retry,
                          const Logger& log, config::Problems& problems) {
  const http::Registry registry{settings, "source.registry", log, problems};
  return {
      .policy = {.name = "registry",
                 .kind = "registry",
                 .title = "the schema registry",
                 .concurrency = 2,
                 .timeout = *settings.timeout,
                 .retry = retry},
      .cache = {.ttl = forever, .entries = 10'000, .bytes = 64 * MiB},
      .make_caller = [registry]() -> Caller {
        return [client = std::make_shared<http::RegistryClient>(registry)](
                   const CallRequest& request, Deadline deadline) {
          return fetch_compiled(*client, request.url, deadline);
        };
      },
      .reach =
          [registry](Deadline deadline) { return http::RegistryClient{registry}.reach(deadline); }};
}

}  // namespace penstock
