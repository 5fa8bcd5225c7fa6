#include <array>
#include <atomic>
#include <ctime>
#include <set>

#include "base/text.h"
#include "support/live.h"
#include "support/receiver.h"
#include "support/test.h"

namespace penstock {
namespace {

using Request = Receiver::Request;
using Response = Receiver::Response;

std::string http_sink(const Receiver& receiver, const std::string& keys = "",
                      const std::string& path = "/in") {
  return fmt::format(
      "retry: {{backoff: 10ms, max_backoff: 100ms}}\nsinks: {{api: {{type: http, url: '{}{}', "
      "{}}}}}\n",
      receiver.url(), path, keys);
}

WriteResult write_once(const std::string& yaml, const std::vector<TestRecord>& records,
                       Duration timeout = 20s) {
  Offline pipeline{yaml};
  return pipeline.writer()->write(batch_of(*pipeline.process(records)), Clock::now() + timeout);
}

}  // namespace

TEST_CASE("each format has its body and its content type", "[http]") {
  const auto [format, type, body] = GENERATE(table<std::string, std::string, std::string>({
      {"ndjson", "application/x-ndjson", "\"a\"\n{\"b\":1.0}\n"},
      {"json_array", "application/json", "[\"a\",{\"b\":1.0}]"},
      {"lines", "text/plain; charset=utf-8", "a\n{\"b\":1.0}\n"},
  }));
  const Receiver receiver;
  for (int round = 0; round < 2; ++round)
    REQUIRE(write_once(http_sink(receiver, "format: " + format), {{"\"a\""}, {"{\"b\":1.0}"}}));
  const auto requests = receiver.requests();
  CHECK(requests.at(0).body == body);
  CHECK(requests.at(0).headers.at("content-type") == type);
  CHECK(requests.at(0).headers.at("idempotency-key") ==
        requests.at(1).headers.at("idempotency-key"));
}

TEST_CASE("a status decides the verdict", "[http]") {
  const Receiver receiver{[](const Request& request) {
    return Response{std::stoi(request.body), {{"Location", "/elsewhere"}}};
  }};
  const auto verdicts = [&](const std::vector<int>& statuses, const std::string& path) {
    std::set<Verdict> found;
    for (const int status : statuses)
      found.insert(
          write_once(http_sink(receiver, "", path), {{std::to_string(status)}}).error().verdict);
    return found;
  };
  CHECK(verdicts({400, 409, 413, 422}, "/") == std::set{Verdict::rejected});
  CHECK(verdicts({423, 424, 500}, "/") == std::set{Verdict::transient});
  CHECK(verdicts({301, 307, 401, 403, 404, 405, 410, 414, 429, 451, 502, 503, 504}, "/") ==
        std::set{Verdict::unavailable});
  CHECK(verdicts({404, 410, 414, 451}, "/{{ value }}") == std::set{Verdict::rejected});
  CHECK(verdicts({402, 405, 406, 408, 411, 415, 417, 421, 425, 426, 428, 501, 505, 522},
                 "/{{ value }}") == std::set{Verdict::unavailable});
  CHECK(receiver.requests().size() == 38);
}

TEST_CASE("a receiver that hangs is a timeout, and one that is gone an outage", "[http]") {
  std::string yaml;
  {
    Receiver receiver;
    receiver.hold(true);
    yaml = http_sink(receiver);
    const Failure failure = write_once(yaml, {{"1"}}, 1s).error();
    CHECK((failure.type == "http_timeout" && failure.verdict == Verdict::unavailable));
    CHECK_FALSE(failure.blameless);
  }
  CHECK(write_once(yaml, {{"1"}}).error().blameless);
}

TEST_CASE("a request a record goes over one connection, with its templates and its id", "[http]") {
  const Live live;
  const Receiver receiver;
  live.produce({R"({"id":"a b/c?d#e+&"})", R"({"id":".."})", "{}", R"({"id":9007199254740993})"});
  CHECK(live
            .finish(http_sink(
                receiver,
                "method: PUT, concurrency: 1, headers: {X-Offset: 'at {{ offset }}', X-Empty: ''}",
                "/items/{{ value.id }}"))
            ->wait() == 0);
  const auto requests = receiver.requests();
  REQUIRE(requests.size() == 2);
  CHECK(requests[0].target == "/items/a%20b%2Fc%3Fd%23e%2B%26");
  CHECK(requests[1].target == "/items/9007199254740993");
  CHECK(requests[1].method == "PUT");
  CHECK(requests[1].body == R"({"id":9007199254740993})");
  CHECK(requests[1].headers.at("x-offset") == "at 3");
  CHECK(requests[1].headers.at("idempotency-key") == live.topic + "-0-3");
  CHECK(requests[0].client_port == requests[1].client_port);
  CHECK(live.letters().size() == 2);
}

TEST_CASE("a batch holds records for one URL only", "[http]") {
  const Live live;
  const Receiver receiver;
  live.produce(numbers(0, 30));
  CHECK(live.finish(http_sink(receiver, "format: ndjson", "/{{ value // 10 }}"))->wait() == 0);
  CHECK(receiver.accepted() == numbers(0, 30));
  for (const Request& request : receiver.requests()) {
    for (const std::string& line : lines_of(request.body))
      CHECK(request.target == fmt::format("/{}", std::stoi(line) / 10));
  }
}

TEST_CASE("Retry-After is heeded, in seconds or as a date, and never counts against a record",
          "[http]") {
  const bool is_date = GENERATE(false, true);
  const Live live;
  std::atomic<int> refusals = 0;
  std::atomic<bool> is_open = false;
  const Receiver receiver{[&](const Request& request) -> Response {
    if (request.body != "0" || is_open) return {};
    std::array<char, 64> date{};
    const time_t then = time(nullptr) + 2;
    strftime(date.data(), date.size(), "%a, %d %b %Y %H:%M:%S GMT", gmtime(&then));
    ++refusals;
    return {429, {{"Retry-After", is_date ? date.data() : "1"}}};
  }};
  live.produce({"0", "1"});
  const auto program =
      live.start(http_sink(receiver, "order: none, retry: {attempts: 1}"), {"--until-end"});
  REQUIRE(eventually([&] { return refusals >= 2 && !receiver.accepted().empty(); }));
  CHECK(live.committed() == 0);
  is_open = true;
  CHECK(program->wait() == 0);
  auto tries = receiver.requests();
  std::erase_if(tries, [](const Request& request) { return request.body != "0"; });
  for (size_t i = 1; i < tries.size(); ++i) CHECK(tries[i].at - tries[i - 1].at >= 1s);
  CHECK(receiver.accepted() == Lines{"1", "0"});
  CHECK(live.letters().empty());
}

TEST_CASE("413 halves a batch until the large record stands alone", "[http]") {
  const Live live;
  const Receiver receiver{
      [](const Request& request) { return Response{request.body.size() > 1000 ? 413 : 200}; }};
  Lines values = numbers(0, 10);
  values.insert(values.begin() + 4, '"' + std::string(2000, 'x') + '"');
  live.produce(values);
  CHECK(live.finish(http_sink(receiver, "format: ndjson, batch: {wait: 200ms}"))->wait() == 0);
  CHECK(receiver.accepted() == numbers(0, 10));
  CHECK(live.letters().at(0).header("dlq.error.type") == "http_413");
}

TEST_CASE("a redirect, a refusal or a missing page on a fixed URL is an outage", "[http]") {
  const Live live{2};
  const std::array statuses{301, 401, 404};
  std::atomic<size_t> count = 0;
  const Receiver receiver{[&](const Request&) {
    const size_t phase = count++ / 10;
    return Response{phase < statuses.size() ? statuses.at(phase) : 200, {{"Location", "/moved"}}};
  }};
  live.produce(numbers(0, 20));
  CHECK(live.finish(http_sink(receiver))->wait() == 0);
  CHECK(sorted(receiver.accepted()) == numbers(0, 20));
  CHECK(std::ranges::count(receiver.requests(), "/moved", &Request::target) == 0);
  CHECK(live.letters().empty());
}

TEST_CASE("a huge reply costs no memory, and an error keeps its first KiB and no secret",
          "[http]") {
  const Live live;
  const Receiver receiver{[](const Request& request) {
    return Response{std::stoi(request.body),
                    {},
                    request.headers.at("authorization") + std::string(100 * MiB, 'x')};
  }};
  const auto program =
      live.start(http_sink(receiver, "concurrency: 1, headers: {Authorization: Bearer swordfish}"));
  REQUIRE(program->logs("assigned"));
  const size_t before = program->peak_memory();
  live.produce({"200", "400"});
  REQUIRE(eventually([&] { return live.committed() == 2; }));
  CHECK(program->peak_memory() < before + 50 * MiB);
  const auto letters = live.letters();
  REQUIRE(letters.size() == 1);
  CHECK(letters[0].header("dlq.error.message") == "HTTP 400: ***" + std::string(KiB - 3, 'x'));
  CHECK_FALSE(program->log().contains("swordfish"));
}

TEST_CASE(
    "by key, more calls are in flight than there are partitions, and each key keeps its order",
    "[http]") {
  const Live live;
  std::atomic<int> count = 0;
  Receiver receiver{[&](const Request&) { return Response{++count % 50 == 0 ? 500 : 200}; }};
  std::vector<TestRecord> records;
  for (const std::string& number : numbers(0, 2000))
    records.push_back({number, std::to_string(std::stoi(number) % 40)});
  broker::produce(live.topic, records);
  receiver.hold(true);
  const auto program =
      live.start(http_sink(receiver, "order: key, concurrency: 32"), {"--until-end"});
  REQUIRE(eventually([&] { return receiver.arrived() == 32; }));
  receiver.hold(false);
  REQUIRE(program->wait() == 0);
  std::map<int, int> last;
  for (const std::string& line : receiver.accepted()) {
    const int number = std::stoi(line);
    REQUIRE(number >= std::exchange(last[number % 40], number));
  }
  CHECK(sorted(receiver.accepted()) == numbers(0, 2000));
}

}  // namespace penstock
