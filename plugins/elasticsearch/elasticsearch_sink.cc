#include "elasticsearch/elasticsearch_sink.h"

#include <map>

#include "base/text.h"
#include "config/templates.h"
#include "elasticsearch/bulk_writer.h"
#include "elasticsearch/documents.h"

namespace penstock::elasticsearch {
namespace {

using config::Problems;
using config::Type;
using config::Value;

Result<> check_cluster_url(const Value& url) {
  if (url.text.contains("{{")) return fail(R"("url" takes no record data; put that in "index")");
  if (url.text.contains(",http")) return fail("give one URL, such as that of a load balancer");
  if (url.text.contains("/_bulk") || url.text.find_first_of("?#") != std::string::npos)
    return fail(R"("url" is the cluster's address alone, such as http://localhost:9200)");
  return http::check_url(url.text);
}

Result<> check_index_template(const Value& index) {
  if (const auto checked = check_index(with_sample_data(index)); !checked)
    return fail("{}", checked.error().message);
  return {};
}

struct ElasticsearchSettings {
  void declare(config::Binder& bind) {
    bind(url, {.name = "url",
               .help = "The cluster's address, such as `https://localhost:9200`.",
               .required = true,
               .remember_secrets = config::remember_credentials,
               .check = check_cluster_url});
    bind(index, {.name = "index",
                 .type = Type::text_template,
                 .help = "The index, alias or data stream to write to.",
                 .required = true,
                 .check = check_index_template});
    bind(id, {.name = "id",
              .type = Type::expression,
              .help = "Each document's id. A newer record with the same id replaces the document.",
              .computed_default = "the record's `id`"});
    bind(version,
         {.name = "version",
          .type = Type::expression,
          .help = "With `id`: a whole number or a time that tells which of two records is newer.",
          .computed_default = "the record's offset"});
    bind(body, body_option());
    bind(data_stream,
         {.name = "data_stream",
          .type = Type::boolean,
          .help = "Whether `index` is a data stream, whose documents are never replaced.",
          .fallback = "false"});
    bind(pipeline, {.name = "pipeline",
                    .help = "The ingest pipeline that the server runs on each document."});
    bind(api_key,
         {.name = "api_key",
          .help = "An Elasticsearch API key, in its encoded form.",
          .secret = true,
          .check = [](const Value& key) { return http::check_header("Authorization", key.text); }});
    bind(headers, http::Address::headers_option());
    endpoint.declare(bind);
  }

  [[nodiscard]] std::string base_url() const {
    return url.text.substr(0, url.text.find_last_not_of('/') + 1);
  }

  config::Setting<std::string> url;
  Value index;
  Value id;
  Value version;
  Value body;
  config::Setting<bool> data_stream;
  config::Setting<std::string> pipeline;
  config::Setting<std::string> api_key;
  Value headers;
  http::EndpointSettings endpoint;
};

void check_combination(const SinkEntry& entry, const ElasticsearchSettings& settings,
                       const http::Endpoint& endpoint, Problems& problems) {
  const auto forbid = std::bind_front(config::forbid, std::ref(problems));
  const bool deletes = *entry.common.tombstones == Tombstones::delete_row;
  constexpr auto never_replaced =
      "does not go with data_stream: true, whose documents never change";
  forbid(entry.common.tombstones, deletes && *settings.data_stream, never_replaced);
  forbid(settings.version, *settings.data_stream, never_replaced);
  forbid(entry.common.tombstones, deletes && !settings.id.given,
         R"(is delete, which needs "id", such as id: key)");
  forbid(settings.version, !settings.id.given, R"(needs "id", such as id: key)");
  const auto changes_with_time = [](const Value& piece) {
    return piece.key == config::expression_piece &&
           (piece.text.contains("timestamp") || piece.text.contains("value"));
  };
  if (deletes && std::ranges::any_of(settings.index.children, changes_with_time)) {
    problems.warning(settings.index.where,
                     "a tombstone has no value and its own timestamp, so it may not find its "
                     "document's index; choose the index by the key or the topic");
  }
  if (deletes && settings.version.text.contains("value"))
    problems.warning(settings.version.where,
                     "a tombstone has no value to take its version from, and is then a dead "
                     "letter; use timestamp");
  const http::AccessSettings& access = settings.endpoint.access;
  forbid(settings.api_key,
         access.basic_auth.given || access.oauth2.given ||
             endpoint.address.has_header("Authorization"),
         "and another key both set the Authorization header; keep one");
  forbid(settings.endpoint.compression, *settings.endpoint.compression == Compression::zstd,
         "is zstd, which the server does not take; use gzip");
}

class DocumentIdentifier final : public RowIdentifier {
 public:
  explicit DocumentIdentifier(Actions actions) : actions_(std::move(actions)) {}

  SinkResult<std::optional<RowChange>> identify(const Item& item, Deadline /*deadline*/) override {
    return RowChange{.table = std::string{actions_.index_of(item)},
                     .key = std::string{item.cells[actions_.id_cell.value()].text()},
                     .version_cell = actions_.version_cell};
  }

 private:
  Actions actions_;
};

class ElasticsearchSink final : public DirectSink {
 public:
  ElasticsearchSink(const SinkEntry& entry, Problems& problems)
      : name_(entry.name()),
        settings_(entry.own_settings<ElasticsearchSettings>()),
        endpoint_(bulk_url(), settings_.headers, settings_.endpoint, entry.log, problems),
        actions_{.is_data_stream = *settings_.data_stream, .pipeline = *settings_.pipeline},
        slots_(endpoint_.address.slots()),
        skips_(std::make_shared<LogThrottle>(entry.log)) {
    check_combination(entry, settings_, endpoint_, problems);
    endpoint_.address.add_header("Content-Type", "application/x-ndjson");
    if (settings_.api_key.given)
      endpoint_.access.authorization =
          http::header_line("Authorization", "ApiKey " + *settings_.api_key);
    if (is_fixed(settings_.index)) {
      actions_.fixed_index = with_sample_data(settings_.index);
    } else {
      actions_.index_cell =
          add_slot({Slot::Form::text, settings_.index, escape_for_index, check_index});
    }
    if (settings_.id.given)
      actions_.id_cell = add_slot({.form = Slot::Form::encoded,
                                   .source = settings_.id,
                                   .is_data = false,
                                   .encode = encode_id});
    if (settings_.version.given)
      actions_.version_cell = add_slot({.form = Slot::Form::encoded,
                                        .source = settings_.version,
                                        .is_data = false,
                                        .encode = encode_version});
    add_slot({.form = Slot::Form::encoded,
              .source = settings_.body,
              .use = Slot::Use::to_write,
              .encode = actions_.is_data_stream ? encode_event : encode_document});
  }

  [[nodiscard]] std::vector<Slot> slots() const override { return slots_; }

  [[nodiscard]] WriteLimits write_limits() const override {
    return {.write_interval = http::read_rate_limit(*settings_.endpoint.rate_limit)};
  }

  // The server forgets the version of a deleted document after a minute.
  [[nodiscard]] std::unique_ptr<RowIdentifier> make_row_identifier() const override {
    return replaces_documents() ? std::make_unique<DocumentIdentifier>(actions_) : nullptr;
  }

  void inspect(const SinkContext& /*context*/, Batch sample, Findings& findings,
               Deadline deadline) const override {
    inspect_server(sample, findings, deadline);
    if (!replaces_documents() || actions_.version_cell) return;
    std::map<std::pair<std::string_view, std::string_view>, const Partition*> homes;
    for (const Item* item : sample) {
      const Partition* own = item->message->partition;
      const std::pair document{actions_.index_of(*item),
                               item->cells[actions_.id_cell.value()].text()};
      if (*homes.try_emplace(document, own).first->second != *own)
        return findings.warn(
            R"(records of two partitions have the same "id", so offsets cannot tell which is newer; set "version")");
    }
  }

 private:
  [[nodiscard]] Value bulk_url() const {
    Value url = static_cast<const Value&>(settings_.url);
    url.children = {{.key = std::string{config::literal_piece},
                     .text = settings_.base_url().append(bulk_path)}};
    return url;
  }

  size_t add_slot(Slot slot) {
    slots_.push_back(std::move(slot));
    return slots_.size() - 1;
  }

  [[nodiscard]] bool replaces_documents() const {
    return actions_.id_cell && !actions_.is_data_stream;
  }

  void inspect_server(Batch sample, Findings& findings, Deadline deadline) const {
    std::vector<std::string> headers;
    if (!sample.empty() || endpoint_.address.slots().empty())
      endpoint_.address.set_headers(
          sample.empty() ? std::span<const Cell>{} : sample.front()->cells, headers);
    http::Session session{endpoint_.access};
    const auto reply = session.send({"GET", settings_.base_url() + '/', headers}, deadline);
    if (reply && reply->status == 403)
      return findings.warn(
          "it takes the credentials, but this user may not ask for its version; no document was "
          "sent");
    if (const auto judged = endpoint_.verdicts.judge(reply, true); !judged)
      return findings.fail(R"({}; check "url", and that the cluster runs)", judged.error().message);
    Document json;
    const NodeId root = json.parse(reply->body_start).value_or(no_node);
    const NodeId version = json.is(root, Kind::object) ? json.find(root, "version") : no_node;
    const std::string number = printable(json.field_text(version, "number"), 40);
    if (number.empty())
      return findings.fail(R"(the server is neither Elasticsearch nor OpenSearch; check "url")");
    findings.ok(
        "{} {} answers; no document was sent",
        json.field_text(version, "distribution") == "opensearch" ? "OpenSearch" : "Elasticsearch",
        number);
    if (!actions_.is_data_stream || actions_.index_cell) return;
    std::string url = settings_.base_url() + "/_data_stream/";
    http::append_percent_encoded(url, actions_.fixed_index);
    if (const auto stream = session.send({"GET", url, headers}, deadline);
        stream && stream->status == 404) {
      findings.warn(
          R"("{}" is not a data stream yet; unless an index template says that it is one, the server makes a plain index)",
          actions_.fixed_index);
    }
  }

  [[nodiscard]] std::unique_ptr<Writer> make_writer(const SinkContext& context) const override {
    return elasticsearch::make_writer(endpoint_, actions_, context.log, skips_, name_);
  }

  std::string name_;
  ElasticsearchSettings settings_;
  http::Endpoint endpoint_;
  Actions actions_;
  std::vector<Slot> slots_;
  std::shared_ptr<LogThrottle> skips_;
};

std::unique_ptr<Sink> make_sink(const SinkEntry& entry, Problems& problems) {
  return std::make_unique<ElasticsearchSink>(entry, problems);
}

}  // namespace

SinkType sink_type() {
  return {.name = "elasticsearch",
          .title = "Elasticsearch",
          .help =
              "Writes documents to Elasticsearch or OpenSearch; see "
              "[Elasticsearch](sinks/elasticsearch.md).",
          .options = config::options_of<ElasticsearchSettings>(),
          .default_concurrency = 4,
          .max_concurrency = 256,
          .has_auto_concurrency = true,
          .default_batch_bytes = 4 * MiB,
          .destination_keys = {"url", "index"},
          .can_delete = true,
          .make = make_sink};
}

}  // namespace penstock::elasticsearch
