#include "aws/credential_sources.h"

#include <filesystem>
#include <map>

#include "aws/signer.h"
#include "aws/xml.h"
#include "base/files.h"
#include "base/machine.h"
#include "base/text.h"
#include "http_client/access.h"
#include "record/document.h"

namespace penstock::aws {
namespace {

using Profile = std::map<std::string, std::string>;

std::string environment_or(const char* name, const std::string& fallback) {
  const std::string value = environment(name);
  return value.empty() ? fallback : value;
}

// Keeps the keys that `profile` has already.
void add_section(const std::string& file, const std::string& section, Profile& profile) {
  const std::string text = read_file(file, MiB).value_or("");
  bool is_inside = false;
  for (const std::string_view whole_line : split(without_bom(text), '\n')) {
    const std::string_view line = trim(whole_line);
    const size_t equals = line.find('=');
    if (line.starts_with('[')) {
      is_inside = trim(line.substr(1, line.find(']') - 1)) == section;
    } else if (is_inside && equals != std::string_view::npos) {
      profile.emplace(to_lower(trim(line.substr(0, equals))), trim(line.substr(equals + 1)));
    }
  }
}

std::string profile_name(const std::string& given) {
  return given.empty() ? environment_or("AWS_PROFILE", "default") : given;
}

Profile read_profile(const std::string& name) {
  const std::string folder = environment("HOME") + "/.aws/";
  const std::string config = environment_or("AWS_CONFIG_FILE", folder + "config");
  Profile profile;
  add_section(environment_or("AWS_SHARED_CREDENTIALS_FILE", folder + "credentials"), name, profile);
  add_section(config, "profile " + name, profile);
  if (name == "default") add_section(config, name, profile);
  return profile;
}

Result<Credentials> checked(Credentials credentials, std::string_view expiration) {
  if (credentials.access_key_id.empty() || credentials.secret_access_key.empty())
    return fail("{} gives no access key id, or no secret access key", credentials.origin);
  if (!http::fits_in_header(credentials.access_key_id + credentials.session_token))
    return fail("the credentials from {} have a line break or control character",
                credentials.origin);
  if (const auto time = parse_time(expiration))
    credentials.expires_at = std::chrono::floor<Duration>(*time);
  return credentials;
}

Result<std::string> read_token(const std::string& file) {
  const auto text = read_file(file, 64 * KiB);
  if (!text) return text;
  return std::string{trim(*text)};
}

Result<Credentials> from_web_identity(const std::string& role, const std::string& token_file,
                                      const std::string& region, Deadline deadline) {
  const auto token = read_token(token_file);
  if (!token) return std::unexpected(token.error());
  const std::string endpoint = endpoint_of_environment("STS");
  const std::string form =
      to_query({{"Action", "AssumeRoleWithWebIdentity"},
                {"Version", "2011-06-15"},
                {"RoleArn", role},
                {"RoleSessionName", environment_or("AWS_ROLE_SESSION_NAME", "penstock")},
                {"WebIdentityToken", *token}});
  const auto reply = http::Client{{.ca_file = environment("AWS_CA_BUNDLE")}}.send(
      {"POST",
       endpoint.empty() ? "https://" + host_of("sts", region) : endpoint,
       {},
       form,
       64 * KiB},
      deadline);
  if (!reply) return fail("cannot reach STS: {}", reply.error().message);
  const Xml xml{reply->body_start};
  if (reply->status != 200) {
    std::string message = xml.text("//Message");
    replace_all(message, *token, "***");
    return fail("STS refuses the token in {} for {} with HTTP {} {}: {}", token_file, role,
                reply->status, xml.text("//Code"), printable(message, 300));
  }
  return checked({.access_key_id = xml.text("//AccessKeyId"),
                  .secret_access_key = xml.text("//SecretAccessKey"),
                  .session_token = xml.text("//SessionToken"),
                  .origin = "the role " + role},
                 xml.text("//Expiration"));
}

Result<Credentials> from_profile(const std::string& name, Profile profile,
                                 const std::string& region, Deadline deadline) {
  if (profile.contains("web_identity_token_file"))
    return from_web_identity(profile["role_arn"], profile["web_identity_token_file"], region,
                             deadline);
  for (const char* key : {"role_arn", "sso_session", "sso_start_url", "credential_process"}) {
    if (!profile.contains(key)) continue;
    return fail(R"(the profile "{0}" has {1}, which Penstock cannot use. Set the variables that )"
                R"("aws configure export-credentials --format env --profile {0}" prints)",
                name, key);
  }
  if (profile.empty())
    return fail(R"(there is no profile "{}" in ~/.aws/credentials or ~/.aws/config)", name);
  return checked({.access_key_id = profile["aws_access_key_id"],
                  .secret_access_key = profile["aws_secret_access_key"],
                  .session_token = profile["aws_session_token"],
                  .origin = fmt::format(R"(the profile "{}")", name)},
                 "");
}

// These services are on the machine itself, so no proxy may see the request.
Result<std::string> ask_locally(const std::string& origin, const char* method,
                                const std::string& url, const std::string& header,
                                Deadline deadline) {
  if (!http::fits_in_header(header)) return fail("the token for {} has a line break", origin);
  http::Client client{{}};
  client.bypass_proxies();
  auto reply =
      client.send({method, url, {&header, header.empty() ? 0U : 1U}, "", 64 * KiB}, deadline);
  if (!reply) return fail("cannot reach {}: {}", origin, reply.error().message);
  if (reply->status != 200) return fail("{} answers with HTTP {}", origin, reply->status);
  return std::move(reply->body_start);
}

Result<Credentials> from_json(const std::string& origin, const Result<std::string>& text) {
  if (!text) return std::unexpected(text.error());
  Document json;
  const NodeId root = json.parse(*text).value_or(no_node);
  const auto field = [&](const char* name) { return std::string{json.field_text(root, name)}; };
  return checked({field("AccessKeyId"), field("SecretAccessKey"), field("Token"), {}, origin},
                 field("Expiration"));
}

Result<Credentials> from_container(const std::string& url, Deadline deadline) {
  const std::string origin = "the container's credentials endpoint";
  const std::string file = environment("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
  const auto token =
      file.empty() ? environment("AWS_CONTAINER_AUTHORIZATION_TOKEN") : read_token(file);
  if (!token) return std::unexpected(token.error());
  return from_json(origin, ask_locally(origin, "GET", url,
                                       token->empty() ? "" : "Authorization: " + *token, deadline));
}

Result<Credentials> from_instance(Deadline deadline) {
  const std::string origin = "the instance's metadata service";
  if (to_lower(environment("AWS_EC2_METADATA_DISABLED")) == "true")
    return fail("AWS_EC2_METADATA_DISABLED forbids credentials: instance; remove one of the two");
  std::string base = environment_or("AWS_EC2_METADATA_SERVICE_ENDPOINT", "http://169.254.169.254");
  while (base.ends_with('/')) base.pop_back();
  const auto token = ask_locally(origin, "PUT", base + "/latest/api/token",
                                 "X-aws-ec2-metadata-token-ttl-seconds: 60", deadline);
  if (!token)
    return fail("{}; in a container, the instance's hop limit must be at least 2", token.error());
  const std::string header = "X-aws-ec2-metadata-token: " + *token;
  std::string url = base + "/latest/meta-data/iam/security-credentials/";
  const auto role = ask_locally(origin, "GET", url, header, deadline);
  if (!role) return fail("{}; check that the instance has a role", role.error());
  http::append_percent_encoded(url, trim(*role));
  return from_json(origin, ask_locally(origin, "GET", url, header, deadline));
}

}  // namespace

Result<Credentials> find_credentials(const CredentialSource& source, Deadline deadline) {
  if (!source.given.access_key_id.empty()) return checked(source.given, "");
  if (source.is_instance) return from_instance(deadline);
  const std::string name = profile_name(source.profile);
  if (!source.profile.empty())
    return from_profile(name, read_profile(name), source.region, deadline);
  if (const std::string key = environment("AWS_ACCESS_KEY_ID"); !key.empty()) {
    return checked({key,
                    environment("AWS_SECRET_ACCESS_KEY"),
                    environment("AWS_SESSION_TOKEN"),
                    {},
                    "the environment"},
                   "");
  }
  if (const std::string file = environment("AWS_WEB_IDENTITY_TOKEN_FILE"); !file.empty())
    return from_web_identity(environment("AWS_ROLE_ARN"), file, source.region, deadline);
  Profile profile = read_profile(name);
  const auto is_about_credentials = [](const auto& entry) {
    return entry.first.starts_with("aws_") || entry.first.starts_with("sso_") ||
           entry.first == "role_arn" || entry.first == "credential_process";
  };
  if (std::ranges::any_of(profile, is_about_credentials) || (profile.empty() && name != "default"))
    return from_profile(name, std::move(profile), source.region, deadline);
  const std::string path = environment("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
  if (const std::string url = path.empty() ? environment("AWS_CONTAINER_CREDENTIALS_FULL_URI")
                                           : "http://169.254.170.2" + path;
      !url.empty())
    return from_container(url, deadline);
  return fail(
      "there are none. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE. "
      "For the role of an EC2 instance, set credentials: instance");
}

std::string region_of_environment(const std::string& profile) {
  const std::string region = environment_or("AWS_REGION", environment("AWS_DEFAULT_REGION"));
  return region.empty() ? read_profile(profile_name(profile))["region"] : region;
}

std::string endpoint_of_environment(const std::string& service) {
  return environment_or(("AWS_ENDPOINT_URL_" + service).c_str(), environment("AWS_ENDPOINT_URL"));
}

std::string host_of(std::string_view service, std::string_view region) {
  return fmt::format("{}.{}.amazonaws.com{}", service, region,
                     region.starts_with("cn-") ? ".cn" : "");
}

}  // namespace penstock::aws
