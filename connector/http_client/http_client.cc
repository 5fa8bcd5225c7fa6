#include "http_client/http_client.h"

#include <curl/curl.h>

#include <algorithm>
#include <array>

#include "base/files.h"
#include "base/handle.h"
#include "base/machine.h"
#include "base/secrets.h"
#include "base/text.h"
#include "base/units.h"

namespace penstock::http {
namespace {

using HeaderList = Handle<curl_slist, curl_slist_free_all>;

struct Received {
  size_t limit = 0;
  std::string start;
  size_t size = 0;
  size_t header_size = 0;
};

size_t on_body(char* data, size_t /*one*/, size_t size, void* target) {
  // Past this, a new connection is cheaper than reading on.
  constexpr size_t longest_read = MiB;
  auto& received = *static_cast<Received*>(target);
  received.start.append(data, std::min(size, received.limit - received.start.size()));
  received.size += size;
  return received.size > std::max(received.limit, longest_read) ? 0 : size;
}

// Limits the total size of the headers, because libcurl keeps them all in memory.
size_t on_header(char* /*data*/, size_t /*one*/, size_t size, void* target) {
  auto& received = *static_cast<Received*>(target);
  received.header_size += size;
  return received.header_size > 256 * KiB ? 0 : size;
}

const char* remedy_for(CURLcode code) {
  switch (code) {
    case CURLE_PEER_FAILED_VERIFICATION:
      return "; check the host's name, or give its authority's CA certificate in tls.ca_file";
    case CURLE_SSL_CACERT_BADFILE:
      return "; check tls.ca_file";
    case CURLE_SSL_CERTPROBLEM:
      return "; check tls.cert_file and tls.key_file";
    default:
      return "";
  }
}

std::optional<Duration> retry_after(CURL* curl) {
  constexpr curl_off_t longest_seconds = 86'400;
  curl_header* header = nullptr;
  if (curl_easy_header(curl, "Retry-After", 0, CURLH_HEADER, -1, &header) != CURLHE_OK)
    return std::nullopt;
  curl_off_t seconds = 0;
  curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &seconds);
  return std::chrono::seconds{std::clamp<curl_off_t>(seconds, 0, longest_seconds)};
}

// If a file cannot be read, libcurl goes by `ca_file` alone, and reports its fault.
void trust_system_too(CURL* curl, const std::string& ca_file) {
  constexpr size_t largest_bundle = 16 * MiB;
  const auto own = read_file(ca_file, largest_bundle);
  const auto system = read_file(system_ca_file(), largest_bundle);
  if (!own || !system) return;
  std::string both = *own + '\n' + *system;
  curl_blob blob{both.data(), both.size(), CURL_BLOB_COPY};
  curl_easy_setopt(curl, CURLOPT_CAINFO_BLOB, &blob);
}

}  // namespace

std::string excerpt(std::string_view text, const Secrets& secrets) {
  return secrets.redact(std::string{trim(text)}).substr(0, KiB);
}

struct Client::Connection {
  Handle<CURL, curl_easy_cleanup> curl{curl_easy_init()};
  std::array<char, CURL_ERROR_SIZE> error{};

  [[nodiscard]] std::string explain(CURLcode code) const {
    return fmt::format("{}{}", error.front() != '\0' ? error.data() : curl_easy_strerror(code),
                       remedy_for(code));
  }
};

Client::Client(const Tls& tls) {
  [[maybe_unused]] static const CURLcode initialised = curl_global_init(CURL_GLOBAL_DEFAULT);
  connection_ = std::make_unique<Connection>();
  CURL* curl = connection_->curl.get();
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
  curl_easy_setopt(curl, CURLOPT_MAXCONNECTS, 1L);
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "penstock/" PENSTOCK_VERSION);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
  curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
  if (!tls.ca_file.empty()) {
    curl_easy_setopt(curl, CURLOPT_CAINFO, tls.ca_file.c_str());
    curl_easy_setopt(curl, CURLOPT_CAPATH, nullptr);
  } else if (static const std::string bundle = system_ca_file(); !bundle.empty()) {
    curl_easy_setopt(curl, CURLOPT_CAINFO, bundle.c_str());
  }
  if (tls.also_trusts_system && !tls.ca_file.empty()) trust_system_too(curl, tls.ca_file);
  if (!tls.cert_file.empty()) {
    curl_easy_setopt(curl, CURLOPT_SSLCERT, tls.cert_file.c_str());
    curl_easy_setopt(curl, CURLOPT_SSLKEY, tls.key_file.c_str());
  }
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, connection_->error.data());
}

Client::~Client() = default;

void Client::bypass_proxies() { curl_easy_setopt(connection_->curl.get(), CURLOPT_NOPROXY, "*"); }

std::string Client::reply_header(const char* name) const {
  curl_header* header = nullptr;
  return curl_easy_header(connection_->curl.get(), name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK
             ? header->value
             : "";
}

Exchange Client::send(const Request& request, Deadline deadline) {
  CURL* curl = connection_->curl.get();
  // Without the empty Expect, a large body waits a second for a reply that few servers send.
  const HeaderList headers{curl_slist_append(nullptr, "Expect:")};
  for (const std::string& line : request.headers) curl_slist_append(headers.get(), line.c_str());
  Received received{.limit = request.reply_limit};
  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
  curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.empty() ? "" : &request.body.front());
  if (request.method == "GET") curl_easy_setopt(curl, CURLOPT_HTTPGET, 1L);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &received);
  curl_easy_setopt(curl, CURLOPT_HEADERDATA, &received);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, static_cast<long>(milliseconds_until(deadline)));
  const CURLcode code = curl_easy_perform(curl);

  // The status counts even if the reply's body then breaks off. But a success does not count if the
  // server sent it before it had the whole request.
  long status = 0;
  curl_off_t sent = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  curl_easy_getinfo(curl, CURLINFO_SIZE_UPLOAD_T, &sent);
  const bool is_whole = code == CURLE_OK || sent >= std::ssize(request.body);
  if (status >= 300 || (status >= 200 && is_whole)) {
    return Reply{static_cast<int>(status), std::move(received.start),
                 code == CURLE_OK && received.size <= received.limit, retry_after(curl)};
  }

  long request_size = 0;
  curl_easy_getinfo(curl, CURLINFO_REQUEST_SIZE, &request_size);
  using Kind = TransportError::Kind;
  const bool never_connected = request_size == 0 || code == CURLE_COULDNT_CONNECT;

  return std::unexpected(TransportError{never_connected                    ? Kind::no_connection
                                        : code == CURLE_OPERATION_TIMEDOUT ? Kind::timeout
                                                                           : Kind::broken,
                                        connection_->explain(code)});
}

Result<> Client::reach(const std::string& url, Deadline deadline) && {
  CURL* curl = connection_->curl.get();
  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl, CURLOPT_CONNECT_ONLY, 1L);
  // Behind a proxy, the tunnel makes the proxy connect to the host, so that this is tested too.
  curl_easy_setopt(curl, CURLOPT_HTTPPROXYTUNNEL, to_lower(url).starts_with("https") ? 1L : 0L);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, static_cast<long>(milliseconds_until(deadline)));
  Received received;
  curl_easy_setopt(curl, CURLOPT_HEADERDATA, &received);
  const CURLcode code = curl_easy_perform(curl);
  if (code == CURLE_OK) return {};
  return std::unexpected(connection_->explain(code));
}

std::string header_line(std::string_view name, std::string_view value) {
  // To libcurl, "Name:" means to leave the header out.
  return trim(value).empty() ? fmt::format("{};", name) : fmt::format("{}: {}", name, value);
}

Result<> check_url(const std::string& url) {
  const std::string lower = to_lower(url);
  if (!lower.starts_with("http://") && !lower.starts_with("https://")) {
    return fail("the URL must start with http:// or https://");
  }
  const Handle<CURLU, curl_url_cleanup> parsed{curl_url()};
  const CURLUcode code = curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0);
  if (code == CURLUE_OK) return {};
  return fail("not a valid URL: {}{}", curl_url_strerror(code),
              url.contains(' ') ? "; write a space as %20" : "");
}

void append_percent_encoded(std::string& out, std::string_view text) {
  if (text.empty()) return;
  const Handle<char, curl_free> encoded{
      curl_easy_escape(nullptr, &text.front(), static_cast<int>(text.size()))};
  out += encoded.get();
}

std::string library_version() { return curl_version_info(CURLVERSION_NOW)->version; }

}  // namespace penstock::http
