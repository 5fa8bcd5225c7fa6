#include <sys/socket.h>

#include "base/text.h"
#include "support/live.h"
#include "support/receiver.h"
#include "support/socket_server.h"
#include "support/test.h"

namespace penstock {
namespace {

using Request = Receiver::Request;
using Response = Receiver::Response;

std::string http_sink(const std::string& url, const std::string& keys) {
  return fmt::format(
      "retry: {{backoff: 10ms, max_backoff: 100ms}}\nsinks: {{api: {{type: http, url: '{}', "
      "{}}}}}\n",
      url, keys);
}

struct Api {
  Api(const std::string& url, const std::string& keys) : pipeline{http_sink(url, keys)} {}
  WriteResult write(const Lines& values = {"1"}, Duration timeout = 20s) {
    return writer->write(batch_of(*pipeline.process(records_of(values))), Clock::now() + timeout);
  }
  Offline pipeline;
  std::unique_ptr<Writer> writer = pipeline.writer();
};

// Its tokens are t1, t2 and so on.
struct Issuer {
  explicit Issuer(int seconds)
      : receiver{[this, seconds](const Request&) {
          return Response{
              status,
              {},
              fmt::format(R"({{"access_token":"t{}","expires_in":{}}})", ++issued, seconds)};
        }} {}
  [[nodiscard]] std::string keys() const {
    return "oauth2: {client_id: me, client_secret: 'p&ss word', scope: a b, token_url: '" +
           receiver.url() + "'}";
  }
  std::atomic<int> issued = 0;
  std::atomic<int> status = 200;
  Receiver receiver;
};

}  // namespace

TEST_CASE("a token is kept, and replaced after a 401", "[http]") {
  Issuer issuer{3600};
  std::atomic<bool> is_revoked = false;
  const Receiver receiver{[&](const Request& request) {
    return Response{is_revoked && request.headers.at("authorization") == "Bearer t1" ? 401 : 200};
  }};
  Api api{receiver.url(), issuer.keys()};
  CHECK((api.write() && api.write()));
  CHECK(issuer.issued == 1);
  is_revoked = true;
  CHECK(api.write());
  CHECK(receiver.requests().back().headers.at("authorization") == "Bearer t2");
  const Request asked = issuer.receiver.requests().at(0);
  CHECK(asked.body == "grant_type=client_credentials&scope=a%20b");
  CHECK(asked.headers.at("authorization") == "Basic " + base64("me:p%26ss%20word"));
}

TEST_CASE("a token is renewed before it ends, and an issuer that refuses is an outage", "[http]") {
  Issuer issuer{2};
  const Receiver receiver;
  Api api{receiver.url(), issuer.keys()};
  REQUIRE(eventually([&] { return !api.write() || issuer.issued == 2; }));
  // Nothing refused the first.
  CHECK(receiver.requests().back().headers.at("authorization") == "Bearer t2");
  issuer.status = 400;
  const Failure failure = Api{receiver.url(), issuer.keys()}.write().error();
  CHECK(failure.type == "http_token");
  CHECK(failure.blameless);
}

TEST_CASE("a request carries Basic credentials and an HMAC of its body", "[http]") {
  const Receiver receiver;
  REQUIRE(
      Api{receiver.url(), "basic_auth: {username: me, password: 'a:b'}, sign: {secret: hush-hush}"}
          .write({R"({"a":1})"}));
  const Request request = receiver.requests().at(0);
  CHECK(request.headers.at("authorization") == "Basic bWU6YTpi");
  const Scratch scratch;
  const std::string expected = output_of({"openssl", "dgst", "-sha256", "-hmac", "hush-hush", "-r",
                                          scratch.write("body", request.body)});
  CHECK(request.headers.at("x-signature") == "sha256=" + expected.substr(0, 64));
}

TEST_CASE("a compressed body unpacks with the usual tool", "[http]") {
  const std::string tool = GENERATE("gzip", "zstd");
  const Scratch scratch;
  const SocketServer server{[&](int socket) {
    std::string request = receive_some(socket);
    if (request.ends_with("\r\n\r\n")) request += receive_some(socket);
    scratch.write("head", request.substr(0, request.find("\r\n\r\n")));
    scratch.write("body", request.substr(request.find("\r\n\r\n") + 4));
    send_all(socket, "HTTP/1.1 204 No Content\r\n\r\n");
  }};
  REQUIRE(Api{fmt::format("http://127.0.0.1:{}/", server.port()),
              "format: ndjson, compression: " + tool}
              .write({"1", "2"}));
  CHECK_CONTAINS(scratch.read("head"), "Content-Encoding: " + tool);
  CHECK(output_of({tool, "-dc", scratch.path("body")}) == "1\n2\n");
}

TEST_CASE("TLS takes a private authority and a client certificate, and no other", "[http]") {
  const std::string folder = service("CERTIFICATES");
  const Program server{{"python3", source_file("tests/services/https.py"), folder}};
  REQUIRE(eventually([&] { return server.out().contains('\n'); }));
  const std::string url = "https://127.0.0.1:" + lines_of(server.out()).front();
  const std::string client =
      fmt::format("cert_file: {0}/client.pem, key_file: {0}/client.key", folder);
  CHECK(Api{url, "tls: {" + client + "}"}.write().error().blameless);
  CHECK(Api{url, "tls: {ca_file: " + folder + "/ca.pem}"}.write().error().verdict ==
        Verdict::unavailable);
  CHECK(Api{url, "tls: {ca_file: " + folder + "/ca.pem, " + client + "}"}.write({"7"}));
  CHECK(lines_of(server.out()).size() == 2);
}

TEST_CASE("status moves a code to another verdict", "[http]") {
  const Receiver receiver{[](const Request& request) { return Response{std::stoi(request.body)}; }};
  Api api{receiver.url(), "status: {ok: [409], rejected: [500], unavailable: [202]}"};
  CHECK(api.write({"409"}));
  CHECK(api.write({"500"}).error().verdict == Verdict::rejected);
  CHECK(api.write({"202"}).error().verdict == Verdict::unavailable);
}

TEST_CASE("a bulk reply gives each record its own verdict", "[http]") {
  const Live live;
  std::atomic<bool> is_busy = true;
  const Receiver receiver{[&](const Request& request) {
    Lines items;
    for (const std::string& line : lines_of(request.body)) {
      const int status = line == "2" ? 400 : line == "3" && is_busy.exchange(false) ? 429 : 201;
      items.push_back(
          fmt::format(R"({{"index":{{"status":{},"error":{{"reason":"no {}"}}}}}})", status, line));
    }
    return Response{200, {}, R"({"items":[)" + join(items, ",") + "]}"};
  }};
  live.produce(numbers(1, 5));
  CHECK(live.finish(http_sink(receiver.url(),
                              "format: ndjson, response: {items: items, status: index.status, "
                              "message: index.error.reason}"))
            ->wait() == 0);
  CHECK(sorted(receiver.accepted()) == Lines{"1", "2", "3", "3", "4"});
  REQUIRE(live.letters().size() == 1);
  CHECK(live.letters()[0].header("dlq.error.message") == "HTTP 400: no 2");
}

TEST_CASE("a reply that does not match the settings makes dead letters, and no second request",
          "[http]") {
  const std::string body = GENERATE(
      "", "ok", "<?xml version='1.0'?><ok/>", R"({"status":"accepted"})", R"({"text":"Success"})",
      R"({"items":[{"status":200}]})", R"({"items":[{"status":200},{}]})");
  const std::string response = GENERATE("{items: items}", "{per: batch}");
  const Receiver receiver{[&](const Request&) { return Response{200, {}, body}; }};
  const Live live;
  live.produce({"1", "2"});
  CHECK(
      live.finish(http_sink(receiver.url(),
                            "format: ndjson, batch: {records: 2, wait: 5s}, response: " + response))
          ->wait() == 0);
  CHECK(receiver.requests().size() == 1);
  const auto letters = live.letters();
  REQUIRE(letters.size() == 2);
  CHECK(letters[1].header("dlq.error.type") == "http_response");
  CHECK_CONTAINS(letters[1].header("dlq.error.message"),
                 R"(Correct "response" to match this reply)");
}

TEST_CASE("a web page in place of a bulk reply is an outage", "[http]") {
  const Receiver receiver{[&](const Request&) { return Response{200, {}, "<html>"}; }};
  CHECK(Api{receiver.url(), "format: ndjson, response: {items: items}"}
            .write({"1", "2"})
            .error()
            .verdict == Verdict::unavailable);
}

TEST_CASE("one verdict for a request finds the record that is refused", "[http]") {
  const Receiver receiver{[&](const Request& request) {
    return Response{
        200, {}, request.body.contains('3') ? R"({"ok":false,"why":"no 3"})" : R"({"ok":true})"};
  }};
  const Live live;
  live.produce(numbers(0, 8));
  CHECK(
      live
          .finish(http_sink(
              receiver.url(),
              R"(format: json_array, envelope: '{"a": {"batch": {{records}}}}', response: {per: batch, status: ok, message: why})"))
          ->wait() == 0);
  std::string taken;
  for (const Request& request : receiver.requests()) {
    CHECK((request.body.starts_with(R"({"a": {"batch": [)") && request.body.ends_with("]}}")));
    if (!request.body.contains('3'))
      std::ranges::copy_if(request.body, std::back_inserter(taken), is_digit);
  }
  CHECK(taken == "0124567");
  REQUIRE(live.letters().size() == 1);
  CHECK(live.letters()[0].header("dlq.error.message") == "status false: no 3");
}

TEST_CASE("a form has each field once, or once for each element, and stays text", "[http]") {
  const Receiver receiver;
  Api api{receiver.url(), "format: form"};
  REQUIRE(api.write(
      {R"({"a":0,"a&b=":"x y&z=é+","a":1.50,"n":null,"t":[true,"",null,[1]],"o":{"k":1}})"}));
  const Request sent = receiver.requests().at(0);
  CHECK(sent.body ==
        "a%26b%3D=x%20y%26z%3D%C3%A9%2B&a=1.50&t=true&t=&t=%5B1%5D&o=%7B%22k%22%3A1%7D");
  CHECK(sent.headers.at("content-type") == "application/x-www-form-urlencoded");
  CHECK_CONTAINS(api.pipeline("[1]"),
                 "not_an_object: value is an array, but format: form needs an object");
}

TEST_CASE("a raw body is the string or the bytes", "[http]") {
  const Receiver receiver;
  Live live;
  live.source = "format: bytes";
  const Lines values{"\xFF\0\r\n"s, ""};
  live.produce(values);
  REQUIRE(live.finish(http_sink(receiver.url(), "format: raw"))->wait() == 0);
  const auto requests = receiver.requests();
  CHECK(Lines{requests.at(0).body, requests.at(1).body} == values);
  CHECK(requests[0].headers.at("content-type") == "application/octet-stream");
  Api api{receiver.url(), "format: raw"};
  CHECK(api.pipeline(R"("<a>\n</a>")") == "<a>\n</a>");
  CHECK_CONTAINS(api.pipeline("{}"),
                 "not_text: value is an object, but format: raw needs a string or bytes");
}

TEST_CASE("a record has the same idempotency key in another run", "[http]") {
  Live live;
  const Receiver receiver;
  live.produce({"[1,2]"});
  for (int run = 0; run < 2; ++run) {
    live.group = unique_name();
    REQUIRE(
        live.finish(splits_arrays + http_sink(receiver.url(), "idempotency_key: X-Id"))->wait() ==
        0);
  }
  Lines keys;
  for (const Request& request : receiver.requests()) keys.push_back(request.headers.at("x-id"));
  const std::string id = live.topic + "-0-0-";
  CHECK(keys == Lines{id + "1", id + "2", id + "1", id + "2"});
}

TEST_CASE("a batch keeps its idempotency key when its answer is lost", "[http]") {
  const Live live;
  std::atomic<int> seen = 0;
  const Receiver receiver{[&](const Request&) { return Response{++seen == 1 ? 504 : 200}; }};
  live.produce(numbers(0, 4));
  REQUIRE(live.finish(http_sink(receiver.url(), "format: ndjson, batch: {records: 4, wait: 5s}"))
              ->wait() == 0);
  const auto requests = receiver.requests();
  REQUIRE(requests.size() == 2);
  CHECK(requests[1].body == requests[0].body);
  CHECK(requests[1].headers.at("idempotency-key") == requests[0].headers.at("idempotency-key"));
}

TEST_CASE("a reply that echoes the credentials does not give them away", "[http]") {
  const Issuer issuer{3600};
  const int status = GENERATE(200, 400);
  const Receiver receiver{[status](const Request& request) {
    const std::string& sent = request.headers.at("authorization");
    return Response{status, {}, sent + std::string(990 - sent.size(), '.') + sent};
  }};
  const std::string secret = "Bearer unguessable-" + std::string(100, 'u');
  Api api{receiver.url(),
          "format: ndjson, response: {items: items}, " +
              (GENERATE(true, false) ? issuer.keys() : "headers: {Authorization: " + secret + "}")};
  const WriteResult result = api.write();
  const std::string message = (result ? result->failed.at(0) : result.error()).message;
  CHECK_CONTAINS(message, "***");
  CHECK_FALSE(message.contains("t1"));
  CHECK_FALSE(message.contains("unguess"));
}

TEST_CASE("a receiver that trickles, floods, resets or talks nonsense costs one timeout at most",
          "[http]") {
  const std::string manner =
      GENERATE("trickles", "floods", "resets", "nonsense", "breaks off", "endless body");
  CAPTURE(manner);
  const SocketServer server{[&](int socket) {
    receive_some(socket);
    if (manner == "nonsense") send_all(socket, "\x16\x03 220 ready\r\n\r\n");
    if (manner == "breaks off") send_all(socket, "HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n[");
    if (manner == "resets") {
      const sockaddr nowhere{.sa_family = AF_UNSPEC};
      std::ignore = connect(socket, &nowhere, sizeof nowhere);
    }
    if (manner != "trickles" && manner != "floods" && manner != "endless body") return;
    send_all(socket, manner == "endless body" ? "HTTP/1.1 200 OK\r\n\r\n" : "HTTP/1.1 200 OK\r\n");
    while (send_all(socket, manner == "trickles" ? "x" : "X: " + std::string(9000, 'x') + "\r\n"))
      std::this_thread::sleep_for(manner == "trickles" ? 20ms : 0ms);
  }};
  const WriteResult result =
      Api{fmt::format("http://127.0.0.1:{}/", server.port()), "response: {status: ok}"}.write({"1"},
                                                                                              1s);
  const Failure failure = result ? result->failed.at(0) : result.error();
  // A success whose body is too long is never sent again.
  CHECK(failure.verdict == (manner == "endless body" ? Verdict::rejected : Verdict::unavailable));
  CHECK(failure.message.size() < 1500);
}

}  // namespace penstock
