#include "builtin_sinks.h"

#include "file/file_sink.h"
#include "http/http_sink.h"
#include "plugin/plugin_sink.h"
#include "postgres/postgres_sink.h"
#include "topic/topic_sink.h"

namespace penstock {

SinkTypes builtin_sinks() {
  return {postgres::sink_type(),    http::sink_type(),  file::sink_type(),
          file::stdout_sink_type(), topic::sink_type(), plugin::sink_type()};
}

}  // namespace penstock
