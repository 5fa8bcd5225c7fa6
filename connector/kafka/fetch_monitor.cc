#include "kafka/fetch_monitor.h"

#include "base/units.h"

namespace penstock::kafka {
namespace {

using namespace std::chrono_literals;

constexpr const char* interceptor_name = "penstock";
constexpr int16_t fetch_api_key = 1;

// The longest time between two fetch responses that is not an interruption. `fetch.wait.max.ms` is
// added, because a broker answers a waiting fetch at once when its topic is deleted. A local broker
// can delete, create and fill a topic in under 100 ms, so the rest must be well below that.
Duration longest_break(const Properties& properties) {
  return 25ms + Duration{parse_integer(properties.at("fetch.wait.max.ms")).value_or(0)};
}

}  // namespace

FetchMonitor::FetchMonitor(const Properties& properties)
    : longest_break_(longest_break(properties)) {}

void FetchMonitor::install(rd_kafka_conf_t* conf) {
  static constexpr auto on_response = [](rd_kafka_t*, int, const char*, int32_t broker,
                                         int16_t api_key, int16_t, int32_t, size_t size, int64_t,
                                         rd_kafka_resp_err_t error, void* self) {
    if (api_key == fetch_api_key && error == RD_KAFKA_RESP_ERR_NO_ERROR)
      static_cast<FetchMonitor*>(self)->on_fetched(broker, size);
    return RD_KAFKA_RESP_ERR_NO_ERROR;
  };
  const auto on_new = [](rd_kafka_t* client, const rd_kafka_conf_t*, void* self, char*, size_t) {
    return rd_kafka_interceptor_add_on_response_received(client, interceptor_name, on_response,
                                                         self);
  };
  rd_kafka_conf_interceptor_add_on_new(conf, interceptor_name, on_new, this);
}

void FetchMonitor::on_log(std::string_view facility, std::string_view line) {
  // As in `orders [3]: offset reset (at offset 64, broker 1) to END: ...`.
  if (const size_t end = line.find("]: offset reset");
      facility == "OFFSET" && end != std::string_view::npos) {
    const size_t start = line.find(" [");
    const auto number = parse_integer(line.substr(start + 2, end - start - 2));
    const std::scoped_lock lock{mutex_};
    resets_.insert({std::string{line.substr(0, start)}, static_cast<int32_t>(number.value_or(0))});
  }
  if (facility == "BROKERUA" || facility == "BRKDELGT" ||
      (facility == "OFFSET" && line.contains("offset reset")))
    ++interruptions_;
  if (facility == "BROKER" && line.contains("ignoring outdated metadata")) ++ignored_leaders_;
}

std::set<Partition> FetchMonitor::take_resets() {
  const std::scoped_lock lock{mutex_};
  return std::exchange(resets_, {});
}

void FetchMonitor::on_fetched(int32_t broker, size_t size) {
  end_round();
  const TimePoint now = Clock::now();
  const std::scoped_lock lock{mutex_};
  const auto [found, is_first] = brokers_.try_emplace(broker);
  // Any time may have passed between a partition's check and the first fetch from its leader.
  if (is_first || now - found->second.answered_at > longest_break_) ++interruptions_;
  found->second = {now, size};
}

void FetchMonitor::end_round() {
  const std::scoped_lock lock{mutex_};
  Unpacking round{.unpacked = unpacked_.exchange(0)};
  if (round.unpacked <= largest_.unpacked) return;
  for (const auto& [id, broker] : brokers_) round.fetched += broker.last_size;
  largest_ = round;
}

Unpacking FetchMonitor::largest_round() const {
  const std::scoped_lock lock{mutex_};
  return largest_;
}

}  // namespace penstock::kafka
