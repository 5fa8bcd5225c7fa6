#include "builtin_sinks.h"

#include "sink_headers.h"

namespace penstock {

SinkTypes builtin_sinks() {
  // The reference has this order, and the first is the default of `init`.
  return {
      postgres::sink_type(),  //
      http::sink_type(),        elasticsearch::sink_type(), file::sink_type(),
      file::stdout_sink_type(), iceberg::sink_type(),       topic::sink_type(),
      plugin::sink_type(),
  };
}

}  // namespace penstock
