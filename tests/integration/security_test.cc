#include <atomic>

#include "base/text.h"
#include "kafka/library.h"
#include "support/live.h"
#include "support/receiver.h"
#include "support/test.h"

namespace penstock {
namespace {

std::string tls(const std::string& authority = "ca", bool has_certificate = false) {
  return fmt::format(
      fmt::runtime(
          has_certificate
              ? "tls: {{ca_file: {0}/{1}.pem, cert_file: {0}/client.pem, key_file: {0}/client.key}}"
              : "tls: {{ca_file: {0}/{1}.pem}}"),
      service("CERTIFICATES"), authority);
}

std::string sasl(const std::string& mechanism, const std::string& password = "app-secret") {
  return fmt::format("{}, sasl: {{mechanism: {}, username: app, password: {}}}", tls(), mechanism,
                     password);
}

std::string base64_url(const std::string& text) {
  std::string encoded = base64(text);
  for (const auto& [from, to] : {std::pair{"+", "-"}, {"/", "_"}, {"=", ""}})
    replace_all(encoded, from, to);
  return encoded;
}

}  // namespace

TEST_CASE("the consumer and the dead-letter producer sign in by TLS and SASL", "[security]") {
  const auto [listener, keys] =
      GENERATE(table<std::string, std::string>({{"TLS", tls()},
                                                {"MTLS", tls("ca", true)},
                                                {"SASL", sasl("PLAIN")},
                                                {"SASL", sasl("SCRAM-SHA-256")},
                                                {"SASL", sasl("SCRAM-SHA-512")}}));
  INFO(keys);
  Live live;
  live.brokers = service("BROKERS_" + listener);
  live.source = keys;
  live.produce({"1", "bad"});
  const auto program = live.finish(file_sink);
  if (keys.contains("SCRAM") && !kafka::library_is_at_least(2, 6, 1)) {
    CHECK_CONTAINS(program->log(), "SCRAM against Kafka 4 needs a newer librdkafka");
    return;
  }
  CHECK(program->wait() == 0);
  CHECK(live.output() == Lines{"1"});
  CHECK(live.letters().size() == 1);
}

TEST_CASE("OAUTHBEARER goes on through a token's expiry", "[security]") {
  std::atomic<int64_t> first_expiry = 0;
  const Receiver issuer{[&](const Receiver::Request& request) -> Receiver::Response {
    if (request.headers.at("authorization") != "Basic " + base64("app:app-secret")) return {401};
    if (!request.body.contains("scope=orders")) return {400};
    const int64_t now = time(nullptr);
    if (first_expiry == 0) first_expiry = now + 6;
    const auto token = fmt::format(
        "{}.{}.", base64_url(R"({"alg":"none"})"),
        base64_url(fmt::format(R"({{"sub":"app","iat":{},"exp":{}}})", now - 1, now + 6)));
    return {200,
            {{"Content-Type", "application/json"}},
            fmt::format(R"({{"access_token":"{}","expires_in":6}})", token)};
  }};
  Live live;
  live.brokers = service("BROKERS_SASL");
  live.source = fmt::format(
      "{}, sasl: {{mechanism: OAUTHBEARER, token_url: '{}', client_id: app, client_secret: "
      "app-secret, scope: orders}}",
      tls(), issuer.url());
  const auto program = live.start(file_sink);
  if (!kafka::library_has("oidc")) {
    CHECK(program->wait() == 2);
    return;
  }
  live.produce({"1", "bad"});
  REQUIRE(eventually([&] { return live.committed() == 2; }));
  REQUIRE(eventually([&] { return time(nullptr) > first_expiry + 1; }));
  live.produce({"2", "bad"});
  CHECK(eventually([&] { return live.committed() == 4; }));
  CHECK(program->stop() == 0);
  CHECK(live.output() == Lines{"1", "2"});
  CHECK(live.letters().size() == 2);
}

TEST_CASE("a broker that cannot be used ends in one message that names the cause", "[security]") {
  const auto [listener, keys, cause] = GENERATE(table<std::string, std::string, std::string>({
      {"SASL", sasl("PLAIN", "wrong-secret"), "Invalid username or password"},
      {"TLS", tls("other-ca"), "set source.tls.ca_file"},
      {"MTLS", tls(), "source.tls"},
      {"TLS", "", "source.tls"},
      {"ASTRAY", "", "advertised.listeners"},
  }));
  Live live;
  live.brokers = service("BROKERS_" + listener);
  live.source = keys;
  const auto program = live.start(file_sink);
  CHECK(program->wait(60s) == 1);
  const Lines log = lines_of(program->log());
  REQUIRE(log.size() == 2);
  CHECK_CONTAINS(log[1], cause);
  CHECK_FALSE(log[1].contains("-secret"));
}

}  // namespace penstock
