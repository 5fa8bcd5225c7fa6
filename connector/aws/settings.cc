#include "aws/settings.h"

#include <algorithm>

#include "aws/credential_sources.h"
#include "base/machine.h"
#include "base/text.h"
#include "http_client/access.h"

namespace penstock::aws {
namespace {

using config::Type;
using config::Value;

Result<> check_region(const Value& region) {
  if (std::ranges::all_of(region.text, [](char c) { return is_name_char(c) || c == '-'; }))
    return {};
  return fail(R"("{}" is not a region; write one such as eu-west-1)", region.text);
}

Result<> check_endpoint(const Value& endpoint) {
  if (endpoint.text.empty()) return {};
  if (auto valid = http::check_url(endpoint.text); !valid) return valid;
  const std::string_view rest =
      std::string_view{endpoint.text}.substr(endpoint.text.find("://") + 3);
  if (rest.find_first_of("/?#@") >= rest.size() - (rest.ends_with('/') ? 1 : 0)) return {};
  return fail(R"(an endpoint has only a host and a port, such as https://s3.example.com:9000; )"
              R"(the bucket goes in "dir", or comes from the catalog)");
}

Result<> check_header_value(const Value& setting) {
  if (http::fits_in_header(setting.text)) return {};
  return fail(R"("{}" has a line break or control character; remove it)", setting.key);
}

}  // namespace

void AccountSettings::declare(config::Binder& bind) {
  bind(region, {.name = "region",
                .help = "The AWS region.",
                .computed_default = "`AWS_REGION`, or the profile's",
                .check = check_region});
  bind(credentials, {.name = "credentials",
                     .type = Type::choice,
                     .help = "`environment` looks in the [usual places](sinks/s3.md#credentials). "
                             "`instance` uses the role of the EC2 instance.",
                     .fallback = "environment",
                     .words = {"environment", "instance"}});
  bind(profile, {.name = "profile", .help = "The profile in `~/.aws` to use."});
  bind(access_key_id,
       {.name = "access_key_id", .help = "A key to use in place of any other credentials."});
  bind(secret_access_key,
       {.name = "secret_access_key", .help = "That key's secret.", .secret = true});
  bind(session_token,
       {.name = "session_token", .help = "That key's token, if it is temporary.", .secret = true});
}

CredentialSource AccountSettings::read(config::Problems& problems) const {
  const bool is_instance = *credentials == Source::instance;
  config::forbid(problems, access_key_id, !secret_access_key.given, R"(needs "secret_access_key")");
  config::forbid(problems, secret_access_key, !access_key_id.given, R"(needs "access_key_id")");
  config::forbid(problems, session_token, !access_key_id.given, R"(needs "access_key_id")");
  config::forbid(problems, profile, access_key_id.given,
                 R"(does not go with "access_key_id"; remove one of the two)");
  config::forbid(problems, credentials, is_instance && (profile.given || access_key_id.given),
                 R"(is instance, which does not go with "profile" or "access_key_id"; keep one)");
  return {.given = {*access_key_id, *secret_access_key, *session_token, {}, "the pipeline file"},
          .profile = *profile,
          .is_instance = is_instance,
          .region = region.text.empty() ? region_of_environment(*profile) : *region};
}

void StoreSettings::declare(config::Binder& bind) {
  bind(endpoint, {.name = "endpoint",
                  .help = "The URL of a store that is not AWS.",
                  .computed_default = "`AWS_ENDPOINT_URL`, or AWS",
                  .remember_secrets = config::remember_credentials,
                  .check = check_endpoint});
  account.declare(bind);
  bind(addressing,
       {.name = "addressing",
        .type = Type::choice,
        .help = "Whether the bucket is named in the URL's `path` or in a `virtual` host. "
                "`auto` uses the path with an `endpoint`, or if the bucket's name has a dot.",
        .fallback = "auto",
        .words = {"auto", "path", "virtual"}});
  bind(ca_file, {.name = "ca_file",
                 .type = Type::path,
                 .help = "The CA certificate of a store with a private authority.",
                 .computed_default = "`AWS_CA_BUNDLE`, or the system's"});
  bind(storage_class, {.name = "storage_class",
                       .help = "The storage class of the files, such as `STANDARD_IA`.",
                       .check = check_header_value});
  bind(encryption, {.name = "encryption",
                    .type = Type::choice,
                    .help = "The server-side encryption to ask for.",
                    .computed_default = "the bucket's",
                    .words = {"AES256", "aws:kms", "aws:kms:dsse"}});
  bind(kms_key_id, {.name = "kms_key_id",
                    .help = "The KMS key for `encryption: aws:kms`.",
                    .check = check_header_value});
}

StoreOptions StoreSettings::read(config::Problems& problems) const {
  config::forbid(problems, kms_key_id, !encryption.text.starts_with("aws:kms"),
                 "needs encryption: aws:kms");
  StoreOptions options{
      .account = account.read(problems),
      .endpoint = endpoint.text.empty() ? endpoint_of_environment("S3") : *endpoint,
      .addressing = *addressing,
      .ca_file = ca_file.given ? *ca_file : environment("AWS_CA_BUNDLE"),
      .storage_class = *storage_class,
      .encryption = *encryption,
      .kms_key_id = *kms_key_id};
  if (options.account.region.empty()) options.account.region = "us-east-1";
  if (const auto valid = check_endpoint({.text = options.endpoint});
      !valid && endpoint.text.empty())
    problems.error(endpoint.where, "in AWS_ENDPOINT_URL, {}", valid.error());
  while (options.endpoint.ends_with('/')) options.endpoint.pop_back();
  return options;
}

Result<Location> Location::parse(std::string_view url) {
  constexpr size_t longest_bucket = 255;
  const auto names = split(url.substr(std::string_view{"s3://"}.size()), '/');
  Location location{.bucket = std::string{names.empty() ? "" : names.front()}};
  const auto is_legal = [](char c) { return is_name_char(c) || c == '-' || c == '.'; };
  if (location.bucket.empty() || location.bucket.size() > longest_bucket ||
      location.bucket.starts_with('.') || !std::ranges::all_of(location.bucket, is_legal))
    return fail(R"("{}" is not the name of a bucket; write s3://BUCKET/FOLDER)", location.bucket);
  for (const std::string_view name : std::span{names}.subspan(1)) {
    if (name == "." || name == "..")
      return fail("a folder in a bucket cannot be called {}; remove it", name);
    if (!name.empty()) location.prefix.append(location.prefix.empty() ? "" : "/").append(name);
  }
  return location;
}

}  // namespace penstock::aws
