#include "iceberg/catalog.h"

#include "base/digest.h"
#include "base/text.h"
#include "iceberg/errors.h"

namespace penstock::iceberg {
namespace {

constexpr size_t largest_answer = 64 * MiB;
constexpr size_t most_listed_tables = 100'000;

std::string_view short_name(std::string_view table) { return table.substr(table.rfind('.') + 1); }

std::vector<std::string> namespace_of(std::string_view table) {
  const auto levels = split(table.substr(0, table.rfind('.')), '.');
  return {levels.begin(), levels.end()};
}

std::string path_segment(std::string_view text) {
  std::string segment = "/";
  http::append_percent_encoded(segment, text);
  return segment;
}

std::string namespace_segment(std::span<const std::string> levels) {
  return path_segment(join(levels, "\x1F"));
}

// Empty if the object has no such text.
std::string text_in(const Json& object, const char* section, const char* name) {
  const bool has_it = object.contains(section) && object.at(section).contains(name) &&
                      object.at(section).at(name).is_string();
  return has_it ? object.at(section).at(name).get<std::string>() : "";
}

const char* remedy_for(int status, bool is_from_catalog) {
  if (status == 401 || status == 419)
    return "; check catalog.token, catalog.oauth2 or catalog.sigv4";
  if (status == 403) return "; check the credentials for the catalog, and their rights";
  if (status == 404 || (status < 500 && status != 429 && !is_from_catalog))
    return "; check catalog.url, catalog.warehouse and catalog.prefix";
  return "";
}

}  // namespace

Catalog::Catalog(CatalogOptions options, const Logger& log)
    : options_(std::move(options)),
      secrets_(log.secrets()),
      session_(options_.access),
      credentials_(options_.account, log) {}

std::vector<std::string> Catalog::headers_for(const Request& request, Deadline deadline) {
  std::vector<std::string> lines{"Content-Type: application/json",
                                 "X-Iceberg-Access-Delegation: vended-credentials"};
  if (options_.signing_service.empty()) return lines;
  const auto credentials = credentials_.get(deadline);
  if (!credentials) throw_outage("{}", credentials.error());
  const std::string address =
      options_.url.substr(options_.url.find("://") + 3) + "/v1/" + request.path;
  const std::string path = address.substr(address.find('/'));
  // All services but S3 sign a path that is encoded twice.
  aws::Unsigned plain{request.body.empty() ? "GET" : "POST",
                      options_.signing_service == "s3" ? path : aws::encode_path(path),
                      request.query,
                      {{"host", address.substr(0, address.find('/'))}},
                      hex(digest("sha256", request.body))};
  plain.headers["x-amz-content-sha256"] = plain.payload_hash;
  for (const auto& [name, value] :
       sign_headers(std::move(plain), {options_.account.region, options_.signing_service},
                    *credentials, wall_time()))
    lines.push_back(http::header_line(name, value));
  return lines;
}

std::optional<std::string> Catalog::send(const Request& request, Deadline deadline) {
  if (Clock::now() >= deadline)
    throw_outage(R"(cannot {}: the write has used up its "timeout")", request.action);
  const std::string url =
      fmt::format("{}/v1/{}{}{}", options_.url, request.path, request.query.empty() ? "" : "?",
                  aws::to_query(request.query));
  const std::vector<std::string> headers = headers_for(request, deadline);
  auto reply = session_.send(
      {request.body.empty() ? "GET" : "POST", url, headers, request.body, largest_answer},
      deadline);
  if (!reply) throw_outage("cannot {}: {}", request.action, reply.error().message);
  const int status = reply->status;
  if (status < 300 && reply->is_whole) return std::move(reply->body_start);
  if (status < 300) {
    throw_outage("cannot {}: the catalog's answer {}", request.action,
                 reply->body_start.size() < largest_answer
                     ? "broke off"
                     : "has more than 64MiB; expire the table's snapshots");
  }
  const Json answer = Json::parse(reply->body_start, nullptr, false);
  const std::string type = text_in(answer, "error", "type");
  // A proxy in front of the catalog may answer 404 too.
  if (status == 404 && request.may_be_missing && type.contains("NoSuch") &&
      !type.contains("Warehouse"))
    return std::nullopt;
  if (status == 409 && request.may_conflict) return std::nullopt;
  const std::string said =
      type.empty() ? reply->body_start : type + ": " + text_in(answer, "error", "message");
  Failure failure =
      Failure::down("iceberg_error", fmt::format("cannot {}: HTTP {} {}{}", request.action, status,
                                                 printable(http::excerpt(said, secrets_), 400),
                                                 remedy_for(status, !type.empty())));
  if (reply->retry_after > Duration{0}) failure.wait = reply->retry_after;
  throw TableError{std::move(failure), status == 400 && !type.empty() && !request.body.empty()};
}

const std::string& Catalog::namespaces_path(Deadline deadline) {
  if (!namespaces_path_.empty()) return namespaces_path_;
  Request request{"read the catalog's settings", "config"};
  if (!options_.warehouse.empty()) request.query["warehouse"] = options_.warehouse;
  const Json settings = Json::parse(send(request, deadline).value_or(""), nullptr, false);
  if (!settings.contains("overrides") && !settings.contains("defaults"))
    throw_outage("catalog.url does not name an Iceberg REST catalog; give the URL before /v1");
  for (const std::string& prefix : {text_in(settings, "overrides", "prefix"), options_.prefix,
                                    text_in(settings, "defaults", "prefix")}) {
    if (!prefix.empty()) return namespaces_path_ = prefix + "/namespaces";
  }
  return namespaces_path_ = "namespaces";
}

std::string Catalog::tables_path(std::string_view table, Deadline deadline) {
  return namespaces_path(deadline) + namespace_segment(namespace_of(table)) + "/tables";
}

std::optional<Metadata> Catalog::load(std::string_view table, Deadline deadline) {
  return send({.action = fmt::format("load table {}", table),
               .path = tables_path(table, deadline) + path_segment(short_name(table)),
               .may_be_missing = true},
              deadline)
      .transform(Metadata::parse);
}

void Catalog::create(std::string_view table, Json request, Deadline deadline) {
  const std::string action = fmt::format("create table {}", table);
  std::vector<std::string> levels;
  for (const std::string& level : namespace_of(table)) {
    levels.push_back(level);
    if (send({.action = action,
              .path = namespaces_path(deadline) + namespace_segment(levels),
              .may_be_missing = true},
             deadline))
      continue;
    send({.action = action,
          .path = namespaces_path(deadline),
          .body = Json{{"namespace", levels}, {"properties", Json::object()}}.dump(),
          .may_conflict = true},
         deadline);
  }
  request["name"] = short_name(table);
  send({.action = action,
        .path = tables_path(table, deadline),
        .body = to_json_text(request),
        .may_conflict = true},
       deadline);
}

std::optional<Metadata> Catalog::update(std::string_view table, Json requirements, Json updates,
                                        Deadline deadline) {
  const Json request{
      {"identifier", {{"namespace", namespace_of(table)}, {"name", short_name(table)}}},
      {"requirements", std::move(requirements)},
      {"updates", std::move(updates)}};
  return send({.action = fmt::format("commit to table {}", table),
               .path = tables_path(table, deadline) + path_segment(short_name(table)),
               .body = to_json_text(request),
               .may_be_missing = true,
               .may_conflict = true},
              deadline)
      .transform(Metadata::parse);
}

std::vector<std::string> Catalog::tables_beside(std::string_view table, Deadline deadline) {
  const std::string_view start = table.substr(0, table.rfind('.') + 1);
  Request request{.action = fmt::format("list the tables {}*", start),
                  .path = tables_path(table, deadline),
                  .may_be_missing = true};
  std::vector<std::string> tables;
  while (const auto answer = send(request, deadline)) {
    Json page = Json::parse(*answer);
    for (const Json& each : page["identifiers"])
      tables.push_back(std::string{start} + each.at("name").get<std::string>());
    if (tables.size() > most_listed_tables)
      throw_outage("cannot {}: there are more than {}", request.action, most_listed_tables);
    const Json& token = page["next-page-token"];
    if (!token.is_string() || token == "") break;
    request.query["pageToken"] = token;
  }
  return tables;
}

}  // namespace penstock::iceberg
