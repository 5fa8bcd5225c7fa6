#pragma once

#include <atomic>
#include <compare>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "decode/schema.h"
#include "delivery/policy.h"
#include "sink/failure.h"

// What a record may have to wait for before it can go on: a look-up's response, or its schema.
namespace penstock {

// Equal requests have equal responses, for a while.
struct CallRequest {
  std::string url;
  // Whole lines.
  std::vector<std::string> headers;
  std::string body;

  std::strong_ordering operator<=>(const CallRequest&) const = default;
  [[nodiscard]] size_t bytes() const {
    size_t sum = sizeof(CallRequest) + url.size() + body.size();
    for (const std::string& line : headers) sum += sizeof(std::string) + line.size();
    return sum;
  }
};

struct CallResponse {
  // A look-up's. Empty if the service has nothing to say.
  std::string body;
  std::shared_ptr<const Schema> schema;
  // About what the schema takes.
  size_t schema_bytes = 0;

  [[nodiscard]] size_t bytes() const { return sizeof(CallResponse) + body.size() + schema_bytes; }
};

// A request on its way. Once nobody holds it, it is not asked again.
struct Call {
  // The rest may be read, from any thread, once this is set.
  std::atomic<bool> is_done = false;
  RecordResult<std::shared_ptr<const CallResponse>> result;
  int attempts = 0;
  MemoryCharge charge;
};

// Asks one request, by the deadline. Blocking, and used by one thread.
using Caller = std::function<SinkResult<CallResponse>(const CallRequest&, Deadline)>;

struct CachePolicy {
  // 0 for no cache.
  Duration ttl{0};
  size_t entries = 0;
  size_t bytes = 0;
};

// Called once a call is done, from any thread.
using Wake = std::function<void()>;

// The services of a pipeline, by their numbers in its plan. Thread-safe.
class Services {
 public:
  virtual ~Services() = default;

  // Does not wait. `wake` is called later, unless the call is done already. `record` is for
  // messages.
  virtual std::shared_ptr<const Call> ask(size_t service, CallRequest request, std::string record,
                                          const Wake& wake) = 0;
  // Whether more requests would be asked soon, and there is memory for their records to wait in.
  [[nodiscard]] virtual bool has_room() = 0;
};

}  // namespace penstock
