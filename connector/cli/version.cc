#include "builtin_sinks.h"
#include "cli/commands.h"
#include "http_client/http_client.h"
#include "kafka/library.h"
#include "transform/sandbox.h"

namespace penstock::cli {

std::string version_text() {
  const auto mark = [](bool has) { return has ? '+' : '-'; };
  std::string sink_libraries;
  for (const SinkType& type : builtin_sinks()) {
    if (!type.library.empty()) sink_libraries += type.library + ", ";
  }
  return fmt::format(
      "penstock {}\nlibrdkafka {}, {}, libcurl {}, {}{}\nfeatures: {}kip-848 "
      "{}scram-with-kafka-4 {}oauthbearer {}tls {}gzip {}snappy {}lz4 {}zstd",
      PENSTOCK_VERSION, kafka::library_version(), lua_release(), http::library_version(),
      sink_libraries, PENSTOCK_LIBRARIES, mark(kafka::library_is_at_least(2, 12)),
      mark(kafka::library_is_at_least(2, 6, 1)), mark(kafka::library_has("oidc")),
      mark(kafka::library_has("ssl")), mark(kafka::library_has("gzip")),
      mark(kafka::library_has("snappy")), mark(kafka::library_has("lz4")),
      mark(kafka::library_has("zstd")));
}

}  // namespace penstock::cli
