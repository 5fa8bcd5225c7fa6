#include "base/text.h"
#include "kafka/library.h"
#include "kafka/subscription.h"
#include "support/offline.h"
#include "support/test.h"

namespace penstock {
namespace {

std::string source_with(const std::string& keys) {
  return "source: {brokers: b, topics: t, group: g, " + keys + "}";
}

}  // namespace

TEST_CASE("all errors are reported at once, with line, column and a suggestion", "[file]") {
  const Offline pipeline{R"(source:
  brokers: b
  topics: [t]
  group: g
  group: h
transforms:
  - filter: status ~= "test"
  - filter:
  - script: |
      return function(r)
        r.value = = 1
      end
sinks:
  reporting:
    type: postgres
    url: postgresql://db
    tabel: orders
    mode: upsrt
    timeout: 30
memory: 1MiB)"};
  CHECK(
      lines_of(pipeline.problems() + "\n") ==
      Lines{
          R"(p.yaml:5:3: repeated key "group"; it is also on line 4, so remove one)",
          R"(p.yaml:7:5: unknown name "status"; did you mean value.status, or the text '"status"'?)",
          R"(p.yaml:8:5: "filter" is empty; write Lua, in quotes if it starts with #, or json.null for null)",
          R"(p.yaml:9:5: p.yaml:11: unexpected symbol near '=')",
          R"(p.yaml:17:5: unknown key "tabel" in sink "reporting"; did you mean "table"?)",
          R"(p.yaml:18:5: "mode" must be one of insert, upsert, insert_ignore, not "upsrt"; did you mean "upsert"?)",
          R"(p.yaml:19:5: "timeout" must be a duration with a unit, such as 500ms, 30s, 5m, 2h or 7d, not "30")",
          R"(p.yaml:20:1: unknown key "memory" in the pipeline; it belongs under "limits")"});
}

TEST_CASE("a faulty file gets its cause and its remedy", "[file]") {
  const auto [yaml, message] = GENERATE(table<std::string, std::string>({
      {"source: {brokers: b, topics: t}", R"("source" needs "group")"},
      {"source: {brokers: b, topics: [], group: g}", "needs at least one topic"},
      {"source: {brokers: b, topics: 'a,b', group: g}", "write several as a list"},
      {"source: {brokers: b, topics: ['^a('], group: g}", "not a POSIX extended pattern"},
      {"source: {brokers: b, topics: g.dlq, group: g}", "is this pipeline's dead-letter topic"},
      {"source: {brokers: b, topics: t, group: my group}", "set dead_letter.topic"},
      {"source: {brokers: ${B}, topics: t, group: g}", "put quotes around a value"},
      {"source: {brokers: '${NO_SUCH_VARIABLE}', topics: t, group: g}",
       "NO_SUCH_VARIABLE is not set"},
      {"source: {brokers: '${B', topics: t, group: g}", "is not closed"},
      {source_with("start_from: 01/02/2024"), "a time such as 2026-03-15T08:00:00Z"},
      {source_with("assignor: uniform"), R"(protocol classic has no assignor "uniform")"},
      {source_with("protocol: consumer, assignor: roundrobin"),
       R"(protocol consumer has no assignor "roundrobin")"},
      {source_with("protocol: consumer, properties: {session.timeout.ms: 9000}"),
       "the broker sets this"},
      {source_with("tls: {cert_file: c.pem}"), R"(needs both "cert_file" and "key_file")"},
      {source_with("sasl: {mechanism: PLAIN, username: u, scope: s}"), R"(PLAIN needs "password")"},
      {source_with("properties: {max.poll.records: 5}"), "use a sink's batch.records"},
      {source_with("properties: {sasl.jaas.config: x}"), "use source.sasl"},
      {source_with("properties: {enable.auto.commit: true}"), "break the promise"},
      {source_with("properties: {topic.acks: 1}"), "break the promise"},
      {source_with("properties: {fetch.min.byte: 1}"), R"(did you mean "fetch.min.bytes"?)"},
      {source_with("properties: {fetch.min.bytes: many}"), "Invalid value"},
      {"sinks: {}", "needs at least one sink"},
      {"sinks: [{type: stdout}]", "without dashes"},
      {"sinks: {a: {type: postgress}}", R"(did you mean "postgres"?)"},
      {"sinks: {a: {path: x}}", R"(sink "a" needs a "type")"},
      {"sinks: {a: {type: stdout, delivery: exactly_once}}", R"(unknown key "delivery")"},
      {"sinks: {a: {type: file, path: x, tombstones: delete}}", "one of skip, write, dead_letter"},
      {"sinks: {a: {type: file, path: x}, b: {type: file, path: y, batch: {records: 0}}}",
       "must be from 1 to"},
      {"sinks: {a: {type: postgres, url: 'jdbc:postgresql://db', table: t}}", "leave out jdbc:"},
      {"sinks: {a: {type: http, url: 'ftp://x'}}", "must start with http://"},
      {"sinks: {a: {type: http, url: 'http://api.{{ value.x }}/a'}}", "may not choose the host"},
      {"sinks: {a: {type: http, url: 'http://a/{{ value.x'}}", "is not closed"},
      {"sinks: {a: {type: http, url: 'http://a/{{ }}'}}", "the expression is empty"},
      {"sinks: {a: {type: http, url: 'http://a/{{ \"${HOME}\" }}'}}", "is not replaced inside Lua"},
      {"transforms: [filter: 'value.a == \"${HOME}\"']", R"(put it under "params")"},
      {"transforms: [filter: valu.a]", R"(did you mean "value"?)"},
      {"transforms: [filter: value.a != 1]", "Lua writes != as ~="},
      {"transforms:\n  - filter: ! value.test", "or in Lua write not"},
      {"transforms:\n  - filter: value.a and #value.b > 0", "YAML takes the rest for a comment"},
      {"transforms: [{filter: value.a == params.contry, params: {country: DE}}]",
       R"("params" has no "contry"; did you mean "country"?)"},
      {"transforms: [filter: value.order-id]", R"(write ["order-id"])"},
      {"transforms: [filter: 'value.items[0]']", "arrays count from 1"},
      {"transforms: [set: {value.day: '2024-01-02'}]", R"(write '"2024-01-02"')"},
      {"transforms: [script: record.value = 1]", "a script must return its function"},
      {"sinks: {a: {type: stdout, body: '{{ value.id }}'}}", "leave out {{ }}"},
      {"sinks: {a: {type: stdout, batch.records: 1}}", "nest it"},
      {"sinks: {a: {type: file, path: ~/a}}", "write ${HOME}"},
      {"sinks: {a: {type: file, dir: 'gs://bucket/events'}}", R"("gs://" starts a URL)"},
      {"sinks: {a: {type: file, dir: 'gs://b/{{ key }}'}}", R"("gs://" starts a URL)"},
      {"sinks: {a: {type: file, path: 'file:///tmp/a'}}", R"("file://" starts a URL)"},
      {"sinks: {a: {type: file, path: 'HTTPS://host/a'}}", R"("HTTPS://" starts a URL)"},
      {"sinks: {a: {type: http, url: 'http://a/{value.id}'}}", "double braces"},
      {"sinks: {a: {type: postgres, table: t, url: 'postgresql://app:s3/cret@db/shop'}}",
       "percent escapes"},
      {"sinks: {a: {type: postgres, table: t, url: 'postgresql://app:s3@cret@db/shop'}}",
       "percent escapes"},
      {"transforms: [filtr: value.a]", R"(did you mean "filter"?)"},
      {"transforms: [{filter: value.a, remove: value.b}]", "has filter and remove"},
      {"transforms: [set: {status: 1}]", R"("status" is not a path)"},
      {"transforms: [remove: offset]", "is read-only"},
      {"transforms: [lua: missing.lua]", "cannot read missing.lua"},
      {"transforms: [script: 'local a = 1']", "a script must return its function"},
      {"transforms: [script: 'while true do end']\nlimits: {script_time: 20ms}",
       "it ran longer than 20ms"},
      {"dead_letter: {enabled: no}", "must be true or false"},
      {"name: a\n---\nname: b", "a second YAML document"},
      {"limits:\n\tmemory: 1MiB", "indent with spaces"},
      {"name: caf\xE9", "save the file as UTF-8"},
      {"name: &a [*a]", "nested too deeply"},
  }));
  INFO(yaml);
  Offline pipeline{yaml};
  CHECK_CONTAINS(pipeline.problems(), message);
  CHECK_THROWS(pipeline.plan());
}

TEST_CASE("aliases cannot make a small file enormous", "[file]") {
  std::string yaml = "a0: &a0 [x, x]\n";
  for (int i = 1; i < 40; ++i) yaml += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
  CHECK_CONTAINS(Offline{yaml}.problems(), "its aliases expand too far");
}

TEST_CASE("an expression's own names are no unknown names", "[file]") {
  CHECK(Offline{"sinks: {o: {type: stdout, body: '{total = (function(n) return n * 2 end)(value), "
                "s = (\"status\"):len()} -- a note'}}"}("4") == R"({"s":6,"total":8})");
}

TEST_CASE("what only looks like a slip is none", "[file]") {
  CHECK(
      Offline{
          R"(sinks: {o: {type: stdout, body: '{value.a-value.params.b, value.a-1, "params.x a.b-c [0]"}'}})"}(
          R"({"a":3,"params":{"b":2}})") == R"([1,2,"params.x a.b-c [0]"])");
}

TEST_CASE("a variable is used byte for byte, and never expanded again", "[file]") {
  const std::string password = R"(x$y$$z${Q}\k" #:)";
  Offline pipeline{
      "name: $5 $${A} ${UNSET_HERE:-${EMPTY:-b}}\n" +
          source_with("sasl: {mechanism: PLAIN, username: '${file:user}', password: '${PW}'}") +
          "\nsinks: {o: {type: http, url: 'http://a', headers: {X: '${BRACES} {{ value }}'}}}",
      {{"user", "app\r\n"}},
      {.variables = {.extra = {{"PW", password}, {"EMPTY", ""}, {"BRACES", "{{ topic }}"}}}}};
  CHECK(pipeline.plan().source.connection.at("sasl.password") == password);
  CHECK(pipeline.plan().source.connection.at("sasl.username") == "app");
  CHECK(pipeline.plan().name == "$5 ${A} b");
  CHECK(pipeline("1") == "{{ topic }} 1|1");
}

TEST_CASE("offline, an unset variable is only a warning", "[file]") {
  Offline pipeline{
      "sinks: {db: {type: postgres, url: '${NO_SUCH_URL}', table: t, timeout: '${NO_SUCH_TIME}'}}",
      {},
      {.offline = true}};
  CHECK_CONTAINS(pipeline.problems(), "p.yaml:1:30: warning: the variable NO_SUCH_URL is not set");
  CHECK_NOTHROW(pipeline.plan());
}

TEST_CASE("names are taken as they are written", "[file]") {
  Offline pipeline{"source: {brokers: ['a:1,b:2', 'c:3'], topics: [no, on, 1.10], group: 0755}"};
  CHECK(pipeline.plan().source.topics == Lines{"no", "on", "1.10"});
  CHECK(pipeline.plan().source.group == "0755");
  CHECK(pipeline.plan().source.connection.at("bootstrap.servers") == "a:1,b:2,c:3");
  CHECK(pipeline.plan().dead_letter_topic.name == "0755.dlq");
  CHECK(pipeline.plan().name == "p");
}

TEST_CASE("CRLF and a byte order mark change nothing, not even line numbers", "[file]") {
  std::string yaml =
      script_pipeline("\nif value == 1 then error('one') end\nrecord.value = [[a\nb]]");
  if (GENERATE(false, true)) {
    replace_all(yaml, "\n", "\r\n");
    yaml.insert(0, "\xEF\xBB\xBF");
  }
  Offline pipeline{yaml};
  CHECK(pipeline("1") == "script_error: p.yaml:4: one");
  CHECK(pipeline("2") == R"("a\nb")");
}

TEST_CASE("a merge works, and its override is no repeated key", "[file]") {
  Offline pipeline{
      "retry: {attempts: 7, outage: forever}\nsinks:\n  a: &base {type: file, path: a.jsonl, "
      "retry: {attempts: 2}}\n  b: {<<: *base, path: b.jsonl}"};
  CHECK(pipeline.plan().sinks.at(1).settings["path"].text == pipeline.scratch.path("b.jsonl"));
  CHECK(pipeline.plan().delivery.sinks.at(1).retry.attempts == 2);
  CHECK(pipeline.plan().delivery.sinks.at(1).retry.outage == forever);
}

TEST_CASE("a pattern leaves out the pipeline's own dead letters", "[file]") {
  Offline pipeline{"source: {brokers: b, topics: ['^orders.*', refunds], group: orders}"};
  kafka::Subscription subscription{pipeline.plan().source.topics,
                                   pipeline.plan().source.excluded_topic};
  subscription.update({{"orders.placed", 1}, {"orders.dlq", 1}, {"old.orders", 1}});
  CHECK(subscription.topics() == std::set<std::string>{"orders.placed"});
  CHECK(subscription.unmatched() == Lines{"refunds"});
}

TEST_CASE("an older librdkafka refuses by name what it cannot do", "[file]") {
  const std::string protocol = Offline{source_with("protocol: consumer")}.problems();
  CHECK(protocol.contains("protocol: consumer (KIP-848) needs a newer librdkafka") !=
        kafka::library_is_at_least(2, 12));
  const std::string oidc =
      Offline{source_with(
                  "sasl: {mechanism: OAUTHBEARER, token_url: u, client_id: i, client_secret: s}")}
          .problems();
  CHECK(oidc.contains("OAUTHBEARER (OIDC) needs a newer librdkafka") != kafka::library_has("oidc"));
}

}  // namespace penstock
