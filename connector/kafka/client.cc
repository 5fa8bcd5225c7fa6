#include "kafka/client.h"

#include <syslog.h>

#include "base/units.h"
#include "kafka/destroy.h"
#include "kafka/library.h"

namespace penstock::kafka {
namespace {

std::string remedy_for(std::string_view failure) {
  if (failure.contains("SCRAM") && !library_is_at_least(2, 6, 1)) {
    return "check source.sasl; and if that is right, " +
           needs_newer_library("SCRAM against Kafka 4");
  }
  if (failure.contains("certificate verify failed")) {
    return "set source.tls.ca_file to the authority that signed the broker's certificate, and "
           "use a host name that the certificate holds";
  }
  if (failure.contains("Invalid response size"))
    return "what answers there is not Kafka, or wants TLS: check source.brokers and source.tls";
  if (failure.contains("alert"))
    return "the broker may want a client certificate: check source.tls.cert_file";
  if (failure.contains("SASL") && !failure.contains("might")) return "check source.sasl";
  if (failure.contains("SSL") || failure.contains("Disconnected")) {
    return "check that source.tls and source.sasl match what this port of the broker expects";
  }
  // The library drops the bootstrap addresses after the first answer, even one that came too late.
  // So a failure at another address need not mean that advertised.listeners is wrong.
  return fmt::format("check that Kafka is running, and can be reached at that address from here{}",
                     failure.contains("/bootstrap")
                         ? ""
                         : "; if the address is wrong, correct the brokers' advertised.listeners");
}

}  // namespace

Result<std::unique_ptr<Client>> Client::create(rd_kafka_type_t type, Properties properties,
                                               const Logger& log, Hooks hooks) {
  std::unique_ptr<Client> client{new Client{log, std::move(hooks)}};
  Conf conf{rd_kafka_conf_new()};
  client->msk_ = MskSignIn::take_from(properties, log);
  if (client->msk_) {
    // On the library's own thread, since some clients are never polled.
    rd_kafka_conf_enable_sasl_queue(conf.get(), 1);
    rd_kafka_conf_set_oauthbearer_token_refresh_cb(
        conf.get(), [](rd_kafka_t* handle, const char*, void* opaque) {
          static_cast<Client*>(opaque)->msk_->refresh(handle);
        });
  }
  for (const auto& [name, value] : properties) {
    if (auto set = set_property(conf.get(), name, value); !set) return std::unexpected(set.error());
    if (name == "bootstrap.servers") client->brokers_ = value;
  }
  rd_kafka_conf_set_opaque(conf.get(), client.get());
  rd_kafka_conf_set_log_cb(conf.get(), on_log);
  rd_kafka_conf_set_error_cb(conf.get(), on_error);
  if (client->hooks_.configure) client->hooks_.configure(conf.get());
  ErrorText error{};
  client->handle_ = rd_kafka_new(type, conf.get(), error.data(), error.size());
  if (client->handle_ == nullptr) {
    return fail("Kafka's client refuses the settings under source: {}", error.data());
  }
  std::ignore = conf.release();
  if (const KafkaError failure{
          client->msk_ ? rd_kafka_sasl_background_callbacks_enable(client->handle_) : nullptr})
    return fail("Kafka's client cannot sign in to MSK: {}", rd_kafka_error_string(failure.get()));
  return client;
}

Client::~Client() {
  if (handle_ != nullptr) destroy_client(handle_);
}

void Client::on_log(const rd_kafka_t* handle, int level, const char* facility, const char* line) {
  Client& client = *static_cast<Client*>(rd_kafka_opaque(handle));
  const std::string_view kind = facility;
  std::string_view text = line;
  if (text.starts_with("[thrd:")) text.remove_prefix(std::min(text.find("]: ") + 3, text.size()));
  if (client.hooks_.on_log && client.hooks_.on_log(level, kind, text)) return;
  // The consumer and the producer share the user's properties, and each would warn about those that
  // only the other uses.
  if (kind == "CONFWARN") return;
  if (kind == "FAIL" && level < LOG_DEBUG) {
    const std::scoped_lock lock{client.mutex_};
    if (!client.is_refused_) client.last_failure_ = text;
  }
  const bool is_loud = level <= LOG_WARNING && client.logs_failures_;
  client.throttle_.write(is_loud ? LogLevel::warn : LogLevel::debug,
                         fmt::format("kafka: {}", text));
}

void Client::on_error(rd_kafka_t* /*handle*/, int error, const char* reason, void* opaque) {
  Client& client = *static_cast<Client*>(opaque);
  if (error != RD_KAFKA_RESP_ERR__AUTHENTICATION && error != RD_KAFKA_RESP_ERR__SSL) return;
  if (client.logs_failures_) {
    // The broker's refusals are in the log already, but a failure to get an OAuth token is not.
    if (std::string_view{reason}.contains("token"))
      client.throttle_.write(LogLevel::warn, fmt::format("kafka: {}", reason));
    return;
  }
  const std::scoped_lock lock{client.mutex_};
  client.last_failure_ = reason;
  client.is_refused_ = true;
}

std::string Client::explain(rd_kafka_resp_err_t error) {
  const std::scoped_lock lock{mutex_};
  const bool is_local = error < RD_KAFKA_RESP_ERR__END;
  if (!is_local || last_failure_.empty()) return rd_kafka_err2str(error);
  return fmt::format("{}; {}", last_failure_, remedy_for(last_failure_));
}

std::string Client::fatal_error() const {
  ErrorText reason{};
  const auto error = rd_kafka_fatal_error(handle_, reason.data(), reason.size());
  if (error == RD_KAFKA_RESP_ERR_NO_ERROR) return "";
  if (error == RD_KAFKA_RESP_ERR_FENCED_INSTANCE_ID ||
      std::string_view{rd_kafka_err2name(error)} == "UNRELEASED_INSTANCE_ID") {
    return "this member is fenced, because another one has the same source.instance_id; give each "
           "its own";
  }
  return fmt::format("Kafka's client has failed for good: {}", reason.data());
}

Result<Cluster> Client::describe(bool all_topics, Deadline deadline) {
  const rd_kafka_metadata_t* answer = nullptr;
  const auto error = rd_kafka_metadata(handle_, all_topics ? 1 : 0, nullptr, &answer,
                                       milliseconds_until(deadline));
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR)
    return fail("cannot reach Kafka at {}: {}", brokers_, explain(error));
  const Handle<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata{answer};
  Cluster cluster;
  for (const auto& broker : std::span{answer->brokers, static_cast<size_t>(answer->broker_cnt)}) {
    cluster.brokers[broker.id] = fmt::format("{}:{}", broker.host, broker.port);
  }
  for (const auto& topic : std::span{answer->topics, static_cast<size_t>(answer->topic_cnt)}) {
    if (topic.partition_cnt > 0) cluster.topics[topic.topic] = topic.partition_cnt;
  }
  return cluster;
}

Result<Cluster> Client::connect(Deadline deadline) {
  for (Duration patience{500};; patience *= 2) {
    auto cluster = describe_cluster(std::min(deadline, Clock::now() + patience));
    if (cluster) return cluster;
    // Errors reach their callback only through a poll.
    rd_kafka_poll(handle_, 0);
    std::unique_lock lock{mutex_};
    if (!is_refused_ && Clock::now() < deadline) continue;
    lock.unlock();
    auto failure =
        fail("cannot reach Kafka at {}: {}", brokers_, explain(RD_KAFKA_RESP_ERR__TRANSPORT));
    lock.lock();
    is_refused_ = false;
    return failure;
  }
}

// Setting the credentials to what they are is the one public call that wakes the library, and it
// does nothing else.
void wake_fetching(rd_kafka_t* client) {
  const auto current = [client](const char* name) {
    std::array<char, 4 * KiB> value{};
    size_t size = value.size();
    rd_kafka_conf_get(rd_kafka_conf(client), name, value.data(), &size);
    return std::string{value.data()};
  };
  const KafkaError ignored{rd_kafka_sasl_set_credentials(client, current("sasl.username").c_str(),
                                                         current("sasl.password").c_str())};
}

}  // namespace penstock::kafka
