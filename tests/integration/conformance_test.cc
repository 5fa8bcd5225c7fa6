// What every sink must do, shown by the real program on its real destination.
#include "aws/bucket.h"
#include "base/digest.h"
#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "http_client/http_client.h"
#include "support/database.h"
#include "support/live.h"
#include "support/plugin.h"
#include "support/receiver.h"
#include "support/test.h"
#include "support/test_log.h"

namespace penstock {
namespace {

// Each destination refuses it in its own way.
std::string unacceptable() { return "x\n" + std::string(20'000, 'x'); }

// Takes numbers as text. It is down until it is opened.
class Destination {
 public:
  virtual ~Destination() = default;
  [[nodiscard]] virtual std::string keys() const = 0;
  virtual void open() = 0;
  // In their order of arrival.
  [[nodiscard]] virtual Lines received() const = 0;

  [[nodiscard]] std::string yaml() const {
    return fmt::format(
        "retry: {{backoff: 10ms, max_backoff: 100ms}}\nsinks: {{o: {{batch: {{records: 10}}, {}, "
        "{}}}}}",
        keys(), more_keys);
  }
  std::unique_ptr<Program> start() { return live.start(yaml()); }
  void finish() {
    const auto program = live.finish(yaml());
    INFO(program->log());
    CHECK(program->wait() == 0);
    note_end(*program);
  }
  virtual void note_end(const Program& /*program*/) {}

  Live live;
  std::string more_keys;
};

class PostgresTable final : public Destination {
  [[nodiscard]] std::string keys() const override {
    return "type: postgres, url: '" + sql_.url() + "'";
  }
  void open() override { sql_("CREATE TABLE t (n int, arrival serial)"); }
  [[nodiscard]] Lines received() const override { return sql_("SELECT n FROM t ORDER BY arrival"); }
  Database sql_;
};

class HttpService final : public Destination {
  [[nodiscard]] std::string keys() const override {
    return "type: http, body: tonumber(value) or value, url: '" + receiver_.url() + "'";
  }
  void open() override { is_open_ = true; }
  [[nodiscard]] Lines received() const override { return receiver_.accepted(); }
  std::atomic<bool> is_open_ = false;
  Receiver receiver_{[this](const Receiver::Request& request) {
    return Receiver::Response{!is_open_ ? 503 : request.body.contains('x') ? 422 : 200};
  }};
};

class Files : public Destination {
 public:
  Files() { live.scratch.write("out", "a file stands in the folder's way"); }

 protected:
  [[nodiscard]] std::string keys() const override { return "type: file, format: lines"; }
  void open() override {
    std::filesystem::remove(live.scratch.path("out"));
    std::filesystem::create_directory(live.scratch.path("out"));
  }
  [[nodiscard]] Lines received() const override {
    std::string text;
    for (const std::string& file : live.scratch.files("out")) text += live.scratch.read(file);
    return lines_of(text);
  }
};

class Journal final : public Files {
 public:
  Journal() { build_plugin(live.scratch, "journal", journal_source()); }

 private:
  [[nodiscard]] std::string keys() const override { return "type: plugin, library: journal.so"; }
  [[nodiscard]] Lines received() const override {
    Lines lines = Files::received();
    for (std::string& line : lines) line.erase(0, line.find(' ') + 1);
    return lines;
  }
};

// It is down until its credentials are there.
class Objects final : public Destination {
 public:
  Objects() {
    aws::StoreClient{"lake", store(), test_log()}.send(
        {.method = "PUT", .expected = {"BucketAlreadyExists", "BucketAlreadyOwnedByYou"}}, soon());
    // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread reads the environment yet.
    setenv("AWS_SHARED_CREDENTIALS_FILE", live.scratch.path("credentials").c_str(), 1);
  }

 private:
  static Deadline soon() { return Clock::now() + std::chrono::seconds{60}; }
  static aws::StoreOptions store() {
    return {.account = {.given = {service("S3_KEY"), service("S3_SECRET")}, .region = "us-east-1"},
            .endpoint = service("S3")};
  }

  [[nodiscard]] std::string keys() const override {
    return fmt::format(
        "type: file, format: lines, dir: 's3://lake/{}', s3: {{endpoint: '{}', profile: test}}",
        prefix_, service("S3"));
  }
  void open() override {
    live.scratch.write("credentials",
                       fmt::format("[test]\naws_access_key_id={}\naws_secret_access_key={}",
                                   service("S3_KEY"), service("S3_SECRET")));
  }
  [[nodiscard]] Lines received() const override {
    aws::Bucket bucket{"lake", store(), test_log()};
    std::string text;
    for (const auto& [key, size] : bucket.list(prefix_ + '/', "", soon())) {
      if (!key.contains("/.")) text += bucket.read(key, 0, size, soon());
    }
    return lines_of(text);
  }
  std::string prefix_ = unique_name();
};

// It is down until its table is there.
class IcebergTable final : public Destination {
  [[nodiscard]] std::string keys() const override {
    return fmt::format(
        "type: iceberg, table: {}.t, columns: {{n: value, text: value}}, compression: none, "
        "commit_every: 50ms, catalog: {{url: '{}', prefix: conformance, sigv4: {{service: s3}}}}, "
        "s3: {{endpoint: '{}', access_key_id: {}, secret_access_key: {}}}",
        namespace_, service("S3_CATALOG"), service("S3"), service("S3_KEY"), service("S3_SECRET"));
  }
  void open() override { std::ignore = run_tool("create"); }
  [[nodiscard]] Lines received() const override { return lines_of(run_tool("print")); }

  [[nodiscard]] std::string run_tool(const char* action) const {
    Program tool{
        {source_file("packaging/python.sh"), "-m", "tests.services.table_tool", action, namespace_},
        {{"PYTHONPATH", PENSTOCK_SOURCE_DIR}}};
    const int status = tool.wait();
    INFO(tool.log());
    REQUIRE(status == 0);
    return tool.out();
  }
  std::string namespace_ = "n" + random_hex(6);
};

// It is down until its index is there.
class SearchIndex final : public Destination {
  [[nodiscard]] std::string keys() const override {
    return fmt::format("type: elasticsearch, url: '{}', index: {}, body: '{{n = value}}'",
                       service("OPENSEARCH"), index_);
  }
  void open() override {
    std::ignore = ask("PUT", "", R"({"mappings": {"properties": {"n": {"type": "long"}}}})");
  }
  [[nodiscard]] Lines received() const override {
    std::ignore = ask("POST", "/_refresh", "");
    const std::string reply = ask("POST", "/_search?filter_path=hits.hits._source",
                                  R"({"size": 1000, "sort": "_seq_no"})");
    Document json;
    const NodeId hits = json.find(json.find(json.parse(reply).value(), "hits"), "hits");
    Lines values;
    for (const Member hit : json.members(hits))
      values.emplace_back(json.field_text(json.find(hit.value, "_source"), "n"));
    return values;
  }

  [[nodiscard]] std::string ask(const char* method, const char* path, std::string_view body) const {
    const Lines headers{"Content-Type: application/json"};
    const auto reply =
        http::Client{{}}
            .send({method, service("OPENSEARCH") + '/' + index_ + path, headers, body, MiB},
                  Clock::now() + 60s)
            .value();
    INFO(reply.body_start);
    REQUIRE(reply.status == 200);
    return reply.body_start;
  }
  std::string index_ = "manual" + random_hex(6);
};

class Topic final : public Destination {
  [[nodiscard]] std::string keys() const override { return "type: kafka, topic: " + name_; }
  void open() override { broker::create_topic(name_, 1, {{"max.message.bytes", "10000"}}); }
  [[nodiscard]] Lines received() const override {
    Lines values;
    for (const TestRecord& record : broker::consume(name_)) values.push_back(record.value.value());
    return values;
  }
  std::string name_ = unique_name();
};

class StandardOutput final : public Destination {
  [[nodiscard]] std::string keys() const override { return "type: stdout"; }
  void open() override {}
  void note_end(const Program& program) override {
    std::ranges::move(lines_of(program.out()), std::back_inserter(lines_));
  }
  [[nodiscard]] Lines received() const override { return lines_; }
  Lines lines_;
};

template <class Kind>
std::unique_ptr<Destination> make() {
  return std::make_unique<Kind>();
}

// Standard output cannot be down.
std::unique_ptr<Destination> each_destination(bool with_stdout) {
  const std::vector<std::pair<std::unique_ptr<Destination> (*)(), const char*>> all{
      {make<StandardOutput>, "format: lines"},
      {make<PostgresTable>, "table: t, columns: {n: value}"},
      {make<PostgresTable>, "table: t, columns: {n: value}, delivery: exactly_once"},
      {make<PostgresTable>,
       "sql: 'INSERT INTO t VALUES ($1)', args: [value], delivery: exactly_once"},
      {make<HttpService>, "format: json"},
      {make<HttpService>, "format: ndjson"},
      {make<HttpService>, "format: ndjson, concurrency: auto"},
      {make<SearchIndex>, "data_stream: false"},
      {make<SearchIndex>, "id: offset"},
      {make<Files>, "path: out/all.txt"},
      {make<Files>, "dir: out, roll: {size: 100B, age: 50ms}"},
      {make<Files>, "dir: out, roll: {size: 100B, age: 50ms}, delivery: exactly_once"},
      {make<Objects>, "roll: {size: 100B, age: 50ms}"},
      {make<Objects>, "roll: {size: 100B, age: 50ms}, delivery: exactly_once"},
      {make<IcebergTable>, "delivery: at_least_once"},
      {make<IcebergTable>, "delivery: exactly_once"},
      {make<Topic>, "delivery: at_least_once"},
      {make<Topic>, "delivery: exactly_once"},
      {make<Journal>, "options: {file: out/journal}"}};
  const auto& [maker, keys] = all[GENERATE_COPY(range<size_t>(with_stdout ? 0 : 1, all.size()))];
  auto destination = maker();
  destination->more_keys = keys;
  destination->live.source = "format: text, instance_id: a";
  return destination;
}

}  // namespace

TEST_CASE("every sink delivers in order and once, and sets only a bad record aside",
          "[conformance]") {
  const auto sink = each_destination(true);
  INFO(sink->yaml());
  sink->open();
  Lines values = numbers(0, 50);
  values.insert(values.begin() + 13, unacceptable());
  sink->live.produce(values);
  sink->finish();
  sink->live.produce(numbers(50, 60));
  sink->finish();

  CHECK(sink->received() == numbers(0, 60));
  CHECK(sink->live.committed() == 61);
  const auto letters = sink->live.letters();
  REQUIRE(letters.size() == 1);
  CHECK(letters[0].value == unacceptable());
  CHECK(letters[0].header("dlq.component") == "o");
}

TEST_CASE("every sink waits out an outage, with no commit and no dead letter", "[conformance]") {
  const auto sink = each_destination(false);
  INFO(sink->yaml());
  sink->live.produce(numbers(0, 50));
  const auto program = sink->start();
  REQUIRE(program->logs("is unavailable"));
  CHECK(sink->live.committed() <= 0);
  sink->open();
  REQUIRE(eventually([&] { return sink->live.committed() == 50; }));
  CHECK(sink->received() == numbers(0, 50));
  CHECK(sink->live.letters().empty());
}

TEST_CASE("every sink loses nothing in a crash, and with exactly_once repeats nothing",
          "[conformance]") {
  const auto sink = each_destination(true);
  const bool is_halfway = GENERATE(true, false);
  INFO(sink->yaml());
  CAPTURE(is_halfway);
  sink->open();
  // Nothing but this record's own write has these digits, which TLS would hide.
  const std::string fatal = "1928374655";
  const Scratch& folder = sink->live.scratch;
  build_plugin(folder, "kill",
               read_file(source_file("tests/support/kill_in_write.c"), MiB).value());
  Environment trap{{"LD_PRELOAD", folder.path("kill.so")},
                   {"ASAN_OPTIONS", "verify_asan_link_order=0"},
                   {"PGSSLMODE", "disable"},
                   {"KILL_AT", fatal}};
  if (is_halfway) trap["KILL_HALFWAY"] = "1";

  sink->live.produce(numbers(0, 10));
  Program program{{PENSTOCK_PROGRAM, "run", sink->live.write(sink->yaml())}, trap};
  REQUIRE(eventually([&] { return sink->live.committed() == 10; }));
  Lines values = numbers(10, 200);
  values.insert(values.begin() + 95, fatal);
  sink->live.produce(values);
  REQUIRE(program.wait(std::chrono::seconds{30}) == 128 + SIGKILL);
  CHECK_CONTAINS(program.log(), "killed inside a write");
  sink->note_end(program);
  sink->finish();

  Lines received = sorted(sink->received());
  if (!sink->more_keys.contains("exactly_once"))
    received.erase(std::ranges::unique(received).begin(), received.end());
  Lines expected = numbers(0, 200);
  expected.push_back(fatal);
  CHECK(received == expected);
  CHECK(sink->live.committed() == 201);
  CHECK(sink->live.letters().empty());
}

}  // namespace penstock
