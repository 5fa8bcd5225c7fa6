#include "aws/store_client.h"

#include <algorithm>

#include "aws/credential_sources.h"
#include "aws/xml.h"
#include "base/digest.h"
#include "base/text.h"

namespace penstock::aws {
namespace {

constexpr size_t largest_reply = 32 * MiB;

bool is_about_credentials(const std::string& code) {
  return code == "ExpiredToken" || code == "InvalidToken" || code == "TokenRefreshRequired" ||
         code == "InvalidAccessKeyId" || code == "SignatureDoesNotMatch";
}

}  // namespace

StoreClient::StoreClient(std::string bucket, StoreOptions options, const Logger& log)
    : bucket_(std::move(bucket)),
      options_(std::move(options)),
      secrets_(log.secrets()),
      credentials_(options_.account, log) {
  const size_t scheme_end = options_.endpoint.find("://");
  const bool is_aws = scheme_end == std::string::npos;
  scheme_ = is_aws ? "https" : options_.endpoint.substr(0, scheme_end);
  host_ =
      is_aws ? host_of("s3", options_.account.region) : options_.endpoint.substr(scheme_end + 3);
  // A dot in a bucket's name would not match the certificate's wildcard.
  const bool is_virtual = options_.addressing == StoreOptions::Addressing::automatic
                              ? is_aws && !bucket_.contains('.') && !bucket_.contains('_')
                              : options_.addressing == StoreOptions::Addressing::virtual_host;
  if (is_virtual) host_.insert(0, bucket_ + '.');
  root_ = is_virtual ? "/" : '/' + bucket_ + '/';
}

std::unique_ptr<http::Client> StoreClient::take_connection() {
  const std::scoped_lock lock{mutex_};
  if (idle_connections_.empty())
    return std::make_unique<http::Client>(http::Tls{.ca_file = options_.ca_file});
  auto connection = std::move(idle_connections_.back());
  idle_connections_.pop_back();
  return connection;
}

StoreClient::Response StoreClient::send(const Request& request, Deadline deadline) {
  const auto failure = [&](const std::string& cause, bool is_temporary, int status = 0) {
    return StoreError{fmt::format("cannot {} {}: {}", request.action, url_of(request.key), cause),
                      is_temporary, status};
  };
  if (Clock::now() >= deadline) throw failure(R"(the write has used up its "timeout")", true);
  const auto credentials = credentials_.get(deadline);
  if (!credentials) throw StoreError{credentials.error()};

  Unsigned plain{request.method, root_ + encode_path(request.key), request.query, request.headers,
                 hex(digest("sha256", request.body))};
  if (request.key.empty() && plain.path.size() > 1) plain.path.pop_back();
  plain.headers.insert({{"host", host_}, {"x-amz-content-sha256", plain.payload_hash}});
  const std::string url = fmt::format("{}://{}{}{}{}", scheme_, host_, plain.path,
                                      request.query.empty() ? "" : "?", to_query(request.query));
  // Without a type of its own, libcurl would call the body a form.
  std::vector<std::string> lines{"Content-Type: application/octet-stream"};
  for (const auto& [name, value] :
       sign_headers(std::move(plain), {options_.account.region, "s3"}, *credentials, wall_time()))
    lines.push_back(http::header_line(name, value));

  auto connection = take_connection();
  auto reply =
      connection->send({request.method, url, lines, request.body, largest_reply}, deadline);
  if (!reply) {
    std::string cause = reply.error().message;
    replace_all(cause, "tls.ca_file", "s3.ca_file");
    throw failure(cause, true);
  }
  Response response{.body = std::move(reply->body_start), .etag = connection->reply_header("ETag")};
  std::string region = connection->reply_header("x-amz-bucket-region");
  {
    const std::scoped_lock lock{mutex_};
    idle_connections_.push_back(std::move(connection));
  }
  const int status = reply->status;
  if (status < 300 && !reply->is_whole) throw failure("the store's answer broke off", true);
  if (status < 300 && request.result.empty()) return response;
  // S3 can send status 200 before it knows the outcome, and then an error as the body.
  const Xml xml{response.body};
  if (status < 300 && xml.root() == request.result) return response;

  response.error = xml.text("/Error/Code");
  if (response.error.empty() && status == 412) response.error = "PreconditionFailed";
  if (std::ranges::count(request.expected, response.error) > 0) return response;
  if (is_about_credentials(response.error)) credentials_.discard(*credentials);
  if (region.empty()) region = xml.text("/Error/Region");
  const std::string said = response.error.empty()
                               ? http::excerpt(response.body, secrets_)
                               : fmt::format("{}: {}", response.error, xml.text("/Error/Message"));
  throw failure(fmt::format("HTTP {} {}{}", status, printable(said, 400),
                            remedy_for(response.error, region, *credentials)),
                status >= 500 || status < 300 || status == 409 || status == 429 ||
                    response.error == "RequestTimeout" || response.error == "ExpiredToken",
                status);
}

std::string StoreClient::remedy_for(const std::string& code, const std::string& region,
                                    const Credentials& credentials) const {
  if (!region.empty() && region != options_.account.region)
    return fmt::format("; the bucket is in the region {0}, so set s3.region or AWS_REGION to {0}",
                       printable(region, 64));
  if (code == "RequestTimeTooSkewed")
    return fmt::format("; set this machine's clock, which says {}", format_time(wall_time()));
  if (code == "NoSuchBucket") return R"(; create the bucket, or correct its name)";
  if (is_about_credentials(code)) return "; check the credentials from " + credentials.origin;
  if (code == "AccessDenied")
    return fmt::format(
        "; give the credentials from {} the rights that the manual's page on S3 lists",
        credentials.origin);
  return code.empty() ? "; check that s3.endpoint or AWS_ENDPOINT_URL names an S3 store" : "";
}

}  // namespace penstock::aws
