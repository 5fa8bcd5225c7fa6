#include "iceberg/iceberg_settings.h"

#include "base/text.h"
#include "config/templates.h"
#include "iceberg/schema.h"
#include "iceberg/table.h"
#include "parquet/row_settings.h"

namespace penstock::iceberg {
namespace {

using config::Value;
using OptionType = config::Type;

constexpr size_t longest_table_name = 255;

Result<> check_catalog_url(const Value& url) {
  if (url.text.find_first_of("?#@") != std::string::npos)
    return fail(
        R"(the catalog's URL takes no query and no credentials; use "warehouse", "token" or "headers")");
  if (url.text.ends_with("/v1") || url.text.ends_with("/v1/"))
    return fail("Penstock adds /v1 to the catalog's URL; remove it");
  return http::check_url(url.text);
}

Result<> check_prefix(const Value& prefix) {
  const auto is_legal = [](char c) { return c > ' ' && c < 0x7F && c != '?' && c != '#'; };
  if (std::ranges::all_of(prefix.text, is_legal)) return {};
  return fail(R"("prefix" is part of a URL, so percent-encode its special characters)");
}

Result<> check_token(const Value& token) {
  if (http::fits_in_header(token.text)) return {};
  return fail(R"("token" has a line break or control character; remove it)");
}

Result<> check_table(const Value& table) {
  const std::string sample = with_sample_data(table);
  const auto levels = split(sample, '.');
  if (levels.size() < 2 || std::ranges::any_of(levels, &std::string_view::empty) ||
      sample.ends_with('.'))
    return fail(R"("table" needs a namespace and a name, such as shop.orders)");
  if (sample.rfind('.') >= table.children.front().text.size())
    return fail("record data may not choose the namespace; put {{{{ }}}} after the last dot");
  return {};
}

Result<> check_term(const Value& term) {
  if (const auto parsed = PartitionTerm::parse(term.text); !parsed)
    return std::unexpected(parsed.error());
  return {};
}

Result<> check_location(const Value& location) {
  if (Storage::supports(location.text)) return {};
  return fail(R"("location" must start with s3:// or file:///)");
}

bool has_nanoseconds(const Column& column) {
  return column.type == Type::timestamp_ns || column.type == Type::local_timestamp_ns ||
         std::ranges::any_of(column.children, has_nanoseconds);
}

Result<> check_declared(const Value& schema) {
  const auto columns = parquet::parse_schema(schema.text);
  if (!columns) return std::unexpected(columns.error());
  if (has_nanoseconds(*columns))
    return fail(
        "Iceberg's format version 2 has no nanoseconds; use timestamp, or string to keep them");
  if (const auto named = check_new_columns(*columns, {}); !named)
    return fail(R"(in "schema", {})",
                named.error().message.substr(0, named.error().message.find(';')));
  return {};
}

CatalogOptions read_catalog(const CatalogSettings& settings, const aws::StoreOptions& store,
                            const Logger& log, config::Problems& problems) {
  constexpr auto only_one =
      R"(does not go with another way to sign in; keep one of "token", "oauth2" and "sigv4")";
  config::forbid(problems, settings.oauth2, settings.token.given, only_one);
  config::forbid(problems, settings.sigv4, settings.token.given || settings.oauth2.given, only_one);
  CatalogOptions options{*settings.url,
                         *settings.warehouse,
                         *settings.prefix,
                         {.tls = http::read_tls(settings.tls, problems)}};
  while (options.url.ends_with('/')) options.url.pop_back();
  if (settings.token.given)
    options.access.authorization = http::header_line("Authorization", "Bearer " + *settings.token);
  if (settings.oauth2.given)
    options.access.tokens = http::read_tokens(*settings.oauth2, options.access.tls, log);
  for (const Value& header : settings.headers.children)
    options.access.headers.push_back(http::header_line(header.key, header.text));
  if (!settings.sigv4.given) return options;
  const aws::AccountSettings& account = settings.sigv4->account;
  const aws::CredentialSource own = account.read(problems);
  options.signing_service = *settings.sigv4->service;
  options.account = account.is_given() ? own : store.account;
  options.account.region = account.region.given ? own.region : store.account.region;
  return options;
}

}  // namespace

void SigningSettings::declare(config::Binder& bind) {
  bind(service, {.name = "service",
                 .help = "The service to sign for, such as `glue` or `s3tables`. Without keys of "
                         "its own, this section uses those of `s3`.",
                 .required = true,
                 .check = check_prefix});
  account.declare(bind);
}

void CatalogSettings::declare(config::Binder& bind) {
  bind(url, {.name = "url",
             .help = "The REST catalog, without `/v1`.",
             .required = true,
             .remember_secrets = config::remember_credentials,
             .check = check_catalog_url});
  bind(warehouse, {.name = "warehouse", .help = "The warehouse, if the catalog has several."});
  bind(prefix,
       {.name = "prefix",
        .help = "What stands after `/v1/` in the catalog's paths, if the catalog does not say.",
        .check = check_prefix});
  bind(token, {.name = "token", .help = "A bearer token.", .secret = true, .check = check_token});
  bind(oauth2, {.name = "oauth2", .help = "Signs in with OAuth 2 client credentials."});
  bind(sigv4, {.name = "sigv4", .help = "Signs each request with AWS credentials."});
  bind(headers, http::fixed_headers_option("Headers for every request to the catalog."));
  bind(tls, {.name = "tls"});
}

void IcebergSettings::declare(config::Binder& bind) {
  bind(catalog, {.name = "catalog", .required = true});
  bind(table, {.name = "table",
               .type = OptionType::text_template,
               .help = "The table with its namespace, such as `shop.orders`.",
               .required = true,
               .check = check_table});
  bind(body, body_option());
  bind(columns,
       {.name = "columns",
        .type = OptionType::map,
        .help =
            R"(The columns and their values. Add `"*": value` to also write each field by name.)",
        .children = {{.name = "column", .type = OptionType::expression}}});
  bind(create, {.name = "create",
                .type = OptionType::boolean,
                .help = "Creates the table and its namespace if they are missing.",
                .fallback = "false"});
  bind(schema, {.name = "schema",
                .type = OptionType::data,
                .help = "The types of the columns that Penstock creates or adds; see "
                        "[Parquet](sinks/parquet.md).",
                .computed_default = "taken from the records",
                .check = check_declared});
  bind(
      partition_by,
      {.name = "partition_by",
       .type = OptionType::list,
       .help =
           "How a new table is partitioned, such as `day(placed_at)` or `bucket(16, customer_id)`.",
       .children = {{.name = "term", .check = check_term}}});
  bind(properties, {.name = "properties",
                    .type = OptionType::map,
                    .help = "The properties of a new table.",
                    .children = {{.name = "property"}}});
  bind(location, {.name = "location",
                  .help = "Where a new table lies.",
                  .computed_default = "the catalog's choice",
                  .check = check_location});
  bind(unknown_fields,
       {.name = "unknown_fields",
        .type = OptionType::choice,
        .help =
            "What to do with a field that the table lacks. `ignore` counts such fields and logs "
            "each once. "
            "`reject` dead-letters the record as `unknown_field`. `add_columns` widens the table.",
        .computed_default =
            "`add_columns` if Penstock has created the table from records, else `ignore`",
        .words = {"ignore", "reject", "add_columns"}});
  bind(commit_every, {.name = "commit_every",
                      .type = OptionType::duration,
                      .help = "How long records are collected for one commit.",
                      .fallback = "1m",
                      .min = 1});
  bind(expire_snapshots, {.name = "expire_snapshots",
                          .type = OptionType::duration,
                          .help = "Each commit removes the snapshots that are older than this.",
                          .computed_default = "none is removed",
                          .min = 1});
  config::Option codec = compression_option("How the data files are compressed.");
  codec.words.emplace_back("snappy");
  codec.fallback.clear();
  codec.computed_default = "the table's `write.parquet.compression-codec`, or `zstd`";
  bind(compression, std::move(codec));
  config::Option guarantee = delivery_option(
      "`exactly_once` skips the records below the offsets in the table's properties.");
  guarantee.fallback = "exactly_once";
  bind(delivery, std::move(guarantee));
  bind(s3,
       {.name = "s3",
        .help =
            "How to reach the table's bucket. These keys go before what the catalog hands out."});
}

Target read_target(const SinkEntry& entry, const IcebergSettings& settings,
                   config::Problems& problems) {
  const auto forbid = std::bind_front(config::forbid, std::ref(problems));
  Target target{.sink_name = entry.name(),
                .store = settings.s3->read(problems),
                .has_own_credentials = settings.s3->account.is_given(),
                .has_own_endpoint = settings.s3->endpoint.given,
                .has_own_region = settings.s3->account.region.given,
                .creates = *settings.create,
                .location = *settings.location,
                .is_exactly_once = *settings.delivery == Guarantee::exactly_once};
  target.catalog = read_catalog(*settings.catalog, target.store, entry.log, problems);
  if (settings.table) {
    target.is_template = !is_fixed(settings.table);
    target.table = settings.table.children.front().text;
    const Value& last = settings.table.children.back();
    if (target.is_template && last.key == config::literal_piece) target.table_end = last.text;
  }
  if (settings.schema) target.declared = parquet::parse_schema(settings.schema.text).value();
  for (const Value& term : settings.partition_by.children) {
    if (term) target.partition_by.push_back(PartitionTerm::parse(term.text).value());
  }
  for (const Value& property : settings.properties.children)
    target.properties[property.key] = property.text;
  if (settings.unknown_fields) target.unknown_fields = *settings.unknown_fields;
  if (settings.compression) target.compression = *settings.compression;
  if (settings.expire_snapshots)
    target.snapshot_age = std::min(*settings.expire_snapshots, forever);

  for (const Value* of_new_table : std::array<const Value*, 3>{
           &settings.partition_by, &settings.properties, &settings.location})
    forbid(*of_new_table, settings.create && !target.creates,
           "is for a new table, so it needs create: true");
  forbid(settings.location, target.is_template,
         R"(names one folder, so it does not go with a template in "table")");
  forbid(settings.body, settings.columns.given,
         R"(does not go with "columns"; write it there, as "*")");
  if (target.declared) {
    if (const auto request = creation_request(target, *target.declared); !request)
      problems.error(settings.partition_by.where, "{}", request.error());
  }
  check_checkpoint_settings(entry, "an Iceberg sink", problems);
  return target;
}

RecordResult<> escape_for_table(std::string_view text, std::string& out) {
  if (text.empty() ||
      !std::ranges::all_of(text, [](char c) { return is_name_char(c) || c == '-'; })) {
    return refuse(
        "invalid_table",
        fmt::format(
            R"(is "{}", but a table's name takes only letters, digits, _ and -; replace the others with gsub)",
            printable(text, 100)));
  }
  out += text;
  return {};
}

RecordResult<> check_filled_table(std::string_view table) {
  if (table.size() - table.rfind('.') <= longest_table_name + 1) return {};
  return refuse("invalid_table", fmt::format(R"("table" would have a name of more than {} bytes)",
                                             longest_table_name));
}

}  // namespace penstock::iceberg
