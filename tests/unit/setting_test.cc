#include "config/setting.h"

#include "base/text.h"
#include "support/offline.h"
#include "support/test.h"

namespace penstock {
namespace {

struct MistypedSettings {
  void declare(config::Binder& bind) { bind(wait, {.name = "wait", .type = config::Type::size}); }

  config::Setting<Duration> wait;
};

std::string restart_causes(const std::string& before, const std::string& after) {
  const std::string sinks = "\nsinks: {o: {type: stdout}}";
  Offline running{before + sinks};
  Offline next{after + sinks};
  return join(changes_that_need_restart(running.plan(), next.plan()), " ");
}

std::string plain_source(const std::string& keys) {
  return "source: {brokers: b, topics: t, group: g, " + keys + "}";
}

}  // namespace

TEST_CASE("an option cannot be bound to a field of another type", "[settings]") {
  CHECK_THROWS_AS(config::options_of<MistypedSettings>(), std::logic_error);
}

TEST_CASE("a reload names each changed setting that needs a restart", "[settings]") {
  const auto [after, causes] = GENERATE(table<std::string, std::string>({
      {"name: other", "name"},
      {"limits: {memory: 8MiB, shutdown: 1s}", "limits.memory limits.shutdown"},
      {"dead_letter: {topic: other}", "dead_letter.topic"},
      {"admin: {listen: '127.0.0.1:9464'}", "admin.listen"},
      {"source: {brokers: b, topics: t, group: h}", "source.group"},
      {"source: {brokers: [b, c], topics: [t, u], group: g}", "source.brokers source.topics"},
      {plain_source("commit_interval: 2s"), "source.commit_interval"},
      {plain_source("start_from: latest"), "source.start_from"},
      {plain_source("out_of_range: earliest"), "source.out_of_range"},
      {plain_source("assignor: range"), "source.assignor"},
      {plain_source("instance_id: one"), "source.instance_id"},
      {plain_source("tls: true"), "source.tls"},
      {plain_source("properties: {client.id: x}"), "source.properties"},
      {plain_source("sasl: {mechanism: PLAIN, username: u, password: p}"),
       "source.sasl.mechanism source.sasl.password source.sasl.username"},
  }));
  CHECK(restart_causes(plain_source(""),
                       after.starts_with("source") ? after : plain_source("") + '\n' + after) ==
        causes);
}

TEST_CASE("another spelling of a setting needs no restart, and neither do the other settings",
          "[settings]") {
  CHECK(restart_causes(plain_source("properties: {client.id: x, client.rack: y}"),
                       "source: {brokers: [b], topics: [t], group: g, commit_interval: 1000ms, "
                       "assignor: cooperative-sticky, tls: false, format: text, properties: "
                       "{client.rack: y, client.id: x}}\n"
                       "name: p\ndead_letter: {topic: g.dlq, stop_after: 5}\nworkers: 3\n"
                       "limits: {memory: 65536KiB, script_time: 2s}\nlog: {level: debug}")
            .empty());
}

}  // namespace penstock
