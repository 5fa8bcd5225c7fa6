#include <atomic>

#include "support/live.h"
#include "support/receiver.h"
#include "support/test.h"

namespace penstock {
namespace {

using Request = Receiver::Request;
using Response = Receiver::Response;

std::string asking(const Receiver& service, const std::string& keys = "") {
  return fmt::format("transforms: [http: {{url: '{}/{{{{ value }}}}', into: value, {}}}]\n{}",
                     service.url(), keys, file_sink);
}

Response echo(const Request& request) { return {.body = request.target.substr(1)}; }

}  // namespace

TEST_CASE("a look-up keeps its concurrency in flight for one partition, and the order",
          "[look-ups]") {
  const Live live;
  Receiver service{echo};
  service.hold(true);
  live.produce(numbers(0, 3000));
  const auto program = live.start(asking(service, "concurrency: 12"));
  REQUIRE(eventually([&] { return service.arrived() >= 12; }));
  REQUIRE(eventually([&] { return live.committed() == 0; }));
  CHECK(service.arrived() == 12);
  service.hold(false);
  REQUIRE(eventually([&] { return live.committed() == 3000; }));
  CHECK(live.output() == numbers(0, 3000));
  CHECK(service.requests().front().method == "GET");
  CHECK(service.arrived() == 3000);
}

TEST_CASE("a cached look-up asks once for each different request", "[look-ups]") {
  const Live live{3};
  const Receiver service{[](const Request& request) { return Response{.body = request.body}; }};
  live.produce(numbers(0, 1000));
  CHECK(live
            .finish(fmt::format(
                "transforms: [http: {{url: '{}', body: value % 5, into: value, cache: {{ttl: 1h}}, "
                "basic_auth: {{username: u}}, headers: {{X-Odd: '{{{{ value % 2 }}}}'}}}}]\n{}",
                service.url(), file_sink))
            ->wait() == 0);
  CHECK(service.arrived() == 10);
  CHECK(service.requests().front().method == "POST");
  CHECK(service.requests().front().headers.at("authorization") == "Basic dTo=");
  CHECK(std::ranges::count(live.output(), "3") == 200);
}

TEST_CASE("each kind of reply has its verdict", "[look-ups]") {
  const Live live;
  std::atomic<int> flaky = 0;
  const Receiver service{[&](const Request& request) -> Response {
    const int number = std::stoi(request.target.substr(1));
    if (number == 1) return {.body = "no such thing"};
    if (number == 2) return {.body = std::string(2 * MiB, '1')};
    if (number == 3) return {++flaky < 3 ? 500 : 200, {}, "33"};
    return {number, {}, number == 204 ? "" : "\xEF\xBB\xBF{}\r\n"};
  }};
  live.produce({"200", "1", "2", "3", "204", "404", "410", "500"});
  CHECK(live.finish(asking(service, "status: {ok: [410]}, retry: {attempts: 3, backoff: 1ms}"))
            ->wait() == 0);
  CHECK(live.output() == Lines{"{}", "33", "204", "410"});
  Lines letters;
  for (const TestRecord& letter : live.letters()) {
    letters.push_back(fmt::format("{} {} {} {}", *letter.value, letter.header("dlq.component"),
                                  letter.header("dlq.error.type"), letter.header("dlq.attempts")));
  }
  CHECK(letters == Lines{"1 http-1 invalid_reply 3", "2 http-1 invalid_reply 1",
                         "404 http-1 http_404 1", "500 http-1 http_500 3"});
}

TEST_CASE("while a look-up's service is down, the member stays, stops cleanly and loses nothing",
          "[look-ups]") {
  Live live{2};
  live.properties =
      "session.timeout.ms: 3000, heartbeat.interval.ms: 200, max.poll.interval.ms: 3000";
  std::atomic<bool> is_down = true;
  const Receiver service{
      [&](const Request& request) { return is_down ? Response{503} : echo(request); }};
  live.produce(numbers(0, 500));
  const auto impatient = live.finish(asking(service, "retry: {outage: 200ms}"));
  CHECK(impatient->wait() == 1);
  CHECK_CONTAINS(impatient->log(),
                 R"(the service of step "http-1" has been unavailable for 200ms)");

  const std::string patient = asking(service, "retry: {backoff: 1s, max_backoff: 1s}");
  const auto stopped = live.start(patient);
  REQUIRE(stopped->logs("is unavailable: HTTP 503"));
  CHECK(stopped->stop() == 0);

  const auto program = live.start(patient);
  REQUIRE(eventually([&] { return count_in(program->log(), "still unavailable") >= 5; }));
  CHECK(live.committed() == 0);
  is_down = false;
  REQUIRE(eventually([&] { return live.committed() == 500; }));
  CHECK(count_in(program->log(), "assigned") == 1);
  CHECK(sorted(live.output()) == numbers(0, 500));
  CHECK(live.letters().empty());
}

}  // namespace penstock
