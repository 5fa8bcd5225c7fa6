#pragma once

#include <memory>
#include <string>

#include "base/units.h"
#include "staging/encoder.h"

namespace penstock {

// A buffer of this size is spilled even if there is memory to spare.
inline constexpr size_t buffer_per_file = 2 * MiB;

// A file between its encoder and its publisher. Not thread-safe.
struct StagedFile {
  [[nodiscard]] bool is_spill_due(size_t spill_size) const {
    return !unsent.empty() || encoder->buffered_bytes() >= spill_size;
  }

  // Gives the encoder's next bytes to `append`, which returns a `SinkResult<>`. After a failure,
  // the next call gives it the same bytes first.
  template <class Append>
  [[nodiscard]] SinkResult<> spill(bool is_last, const Append& append) {
    if (!unsent.empty()) {
      if (auto sent = send(append); !sent || !is_last) return sent;
    }
    if (!encoder) return {};
    auto taken = encoder->take(is_last);
    if (!taken) return std::unexpected(std::move(taken.error()));
    unsent = std::move(*taken);
    if (is_last) encoder.reset();
    return unsent.empty() ? SinkResult<>{} : send(append);
  }

  uint64_t id = 0;
  // Null once it has given its last bytes.
  std::unique_ptr<Encoder> encoder;
  // Taken from the encoder, and kept until the publisher has them.
  std::string unsent;

 private:
  template <class Append>
  SinkResult<> send(const Append& append) {
    auto sent = append(id, std::string_view{unsent});
    if (sent) std::string{}.swap(unsent);
    return sent;
  }
};

}  // namespace penstock
