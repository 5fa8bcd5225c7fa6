#include "cli/commands.h"
#include "http_client/http_client.h"
#include "kafka/library.h"
#include "postgres/postgres_sink.h"
#include "transform/sandbox.h"

namespace penstock::cli {

std::string version_text() {
  return fmt::format("penstock {}\nlibrdkafka {}, {}, libcurl {}, libpq {}", PENSTOCK_VERSION,
                     kafka::library_version(), lua_release(), http::library_version(),
                     postgres::library_version());
}

}  // namespace penstock::cli
