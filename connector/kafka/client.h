#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "base/clock.h"
#include "base/log.h"
#include "kafka/cluster.h"
#include "kafka/handles.h"
#include "kafka/msk_sign_in.h"
#include "kafka/settings.h"

namespace penstock::kafka {

// A librdkafka handle whose log goes to ours, and which can say why the brokers do not answer.
// Only kafka/ includes this.
class Client {
 public:
  struct Hooks {
    // May set callbacks. Their opaque pointer is the client.
    std::function<void(rd_kafka_conf_t*)> configure;
    // Called from librdkafka's threads. Returns true if it has handled the line, which the client
    // then ignores.
    std::function<bool(int level, std::string_view facility, std::string_view line)> on_log;
    void* owner = nullptr;
  };

  static Result<std::unique_ptr<Client>> create(rd_kafka_type_t type, Properties properties,
                                                const Logger& log, Hooks hooks);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  [[nodiscard]] rd_kafka_t* get() const { return handle_; }
  [[nodiscard]] const Logger& log() const { return log_; }
  template <class Owner>
  static Owner& owner_of(void* opaque) {
    return *static_cast<Owner*>(static_cast<Client*>(opaque)->hooks_.owner);
  }

  Result<Cluster> describe_cluster(Deadline deadline) { return describe(true, deadline); }
  // Lists only the topics for which this client holds a topic handle. The client must hold at least
  // one, or the library would ask the brokers to create the missing topics that it has heard of.
  Result<Cluster> describe_own_topics(Deadline deadline) { return describe(false, deadline); }
  // Describes the cluster, but gives up at once if the brokers refuse the credentials or the
  // handshake.
  Result<Cluster> connect(Deadline deadline);

  // The text of a broker's error. For a local error such as a timeout, the latest connection
  // failure, if any, with the likely remedy.
  [[nodiscard]] std::string explain(rd_kafka_resp_err_t error);
  // Empty while the client is usable.
  [[nodiscard]] std::string fatal_error() const;

  // Until this is called, connection failures are kept for explain() and not logged.
  void log_failures() { logs_failures_ = true; }

 private:
  Client(const Logger& log, Hooks hooks) : hooks_(std::move(hooks)), log_(log) {}
  Result<Cluster> describe(bool all_topics, Deadline deadline);
  static void on_log(const rd_kafka_t* handle, int level, const char* facility, const char* line);
  static void on_error(rd_kafka_t* handle, int error, const char* reason, void* opaque);

  Hooks hooks_;
  std::string brokers_;
  // Null unless the mechanism is AWS_MSK_IAM.
  std::unique_ptr<MskSignIn> msk_;
  rd_kafka_t* handle_ = nullptr;
  Logger log_;
  LogThrottle throttle_{log_};
  std::atomic<bool> logs_failures_ = false;
  std::mutex mutex_;
  std::string last_failure_;
  bool is_refused_ = false;
};

// Wakes librdkafka's fetching. With nothing to fetch, the library sleeps for a second. Resuming a
// partition does not wake it, and before 2.2 neither does free room in its queue.
void wake_fetching(rd_kafka_t* client);

}  // namespace penstock::kafka
