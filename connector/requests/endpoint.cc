#include "requests/endpoint.h"

#include <algorithm>

#include "record/document.h"
#include "sink/sink_settings.h"

namespace penstock::http {

void EndpointSettings::declare(config::Binder& bind) {
  bind(compression, compression_option("How each request's body is compressed."));
  bind(rate_limit, rate_limit_option());
  bind(status, {.name = "status"});
  access.declare(bind);
}

Endpoint::Endpoint(const config::Value& url, const config::Value& headers,
                   const EndpointSettings& settings, const Logger& log, config::Problems& problems)
    : address(url, headers, settings.access.tls, problems),
      compression(*settings.compression),
      access(read_access(settings.access, headers, log, problems)),
      verdicts(*settings.status, log.secrets(), problems) {
  if (compression == Compression::none) return;
  address.add_header("Content-Encoding", settings.compression.text);
  config::forbid(
      problems, settings.compression,
      *settings.access.sign->scheme == SignSettings::Scheme::standard_webhooks,
      "does not go with scheme: standard_webhooks, whose verifiers read text; remove it");
}

SinkResult<Reply> EndpointClient::send(Request request, std::span<const Cell> cells,
                                       Deadline deadline) {
  const bool has_id_header = !endpoint_.id_header.empty();
  endpoint_.address.set_headers(cells, headers_);
  if (has_id_header) headers_.push_back(header_line(endpoint_.id_header, request.id));
  request.method = endpoint_.method;
  request.url = endpoint_.address.url(cells);
  request.headers = headers_;
  if (endpoint_.compression != Compression::none) {
    compressed_.clear();
    append_compressed(compressed_, request.body, endpoint_.compression);
    request.body = compressed_;
  }
  Exchange exchange = session_.send(std::move(request), deadline);
  auto judged = endpoint_.verdicts.judge(exchange, endpoint_.address.is_url_fixed());
  if (judged) return std::move(*exchange);
  // After a gateway's 502 or 504, the service behind it may still have taken the request.
  const bool lacks_answer = !exchange || exchange->status == 502 || exchange->status == 504;
  judged.error().is_in_doubt =
      lacks_answer && !judged.error().blameless &&
      (has_id_header || (endpoint_.access.signer && endpoint_.access.signer->sends_id()));
  return std::unexpected(std::move(judged.error()));
}

size_t bulk_reply_limit(size_t records) {
  return std::clamp(records * 4 * KiB, MiB, max_value_size);
}

}  // namespace penstock::http
