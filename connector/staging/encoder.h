#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "sink/failure.h"
#include "sink/item.h"

namespace penstock {

// Turns the items of one file into its bytes, and is used by one thread at a time.
class Encoder {
 public:
  virtual ~Encoder() = default;

  // Whether the next item may be added. If not, it starts another file.
  [[nodiscard]] virtual bool takes_more() const { return true; }
  // It does no I/O.
  virtual void add(const Item& item) = 0;
  // Of all that was added, before compression. `roll.size` is compared with it.
  [[nodiscard]] virtual size_t size() const = 0;
  // The memory that take() would free.
  [[nodiscard]] virtual size_t buffered_bytes() const = 0;
  // The next bytes of the file. With `is_last` they end it, and nothing is added afterwards. It may
  // move what it holds to a `Spool` instead, and give none. An outage changes nothing.
  [[nodiscard]] virtual SinkResult<std::string> take(bool is_last) = 0;
};

// Says which file an item goes to, and how it is encoded there. Thread-safe.
class FileFormat {
 public:
  virtual ~FileFormat() = default;

  // Items of one partition with the same group share a file. On a disk, it is the file's folder.
  [[nodiscard]] virtual std::string_view group_of(const Item& item) const = 0;
  [[nodiscard]] virtual std::unique_ptr<Encoder> make_encoder() const = 0;
  // The fields that were left out since the last call; see `Written`.
  [[nodiscard]] virtual uint64_t take_ignored_fields() const { return 0; }
};

}  // namespace penstock
