#include "base/machine.h"
#include "base/network.h"
#include "base/text.h"
#include "cli/loading.h"
#include "http_client/http_client.h"

namespace penstock::cli {

int health(std::string address, bool wants_ready) {
  if (address.empty()) address = environment(admin_variable);
  if (address.empty()) address = "127.0.0.1:9464";
  if (const auto valid = network::check_address(address); !valid)
    return report(valid.error(), wrong_usage);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is no other thread.
  setenv("no_proxy", "*", 1);
  const std::string url = fmt::format("http://{}{}/{}", address.starts_with(':') ? "127.0.0.1" : "",
                                      address, wants_ready ? "readyz" : "healthz");
  const auto reply =
      http::Client{{}}.send({.method = "GET", .url = url}, Clock::now() + std::chrono::seconds{4});
  if (!reply)
    return report(
        fmt::format("{}; is a pipeline running, with that admin.listen?", reply.error().message));
  fmt::print("{}\n", printable(trim(reply->body_start), KiB));
  return reply->status == 200 ? done : failed_while_running;
}

}  // namespace penstock::cli
