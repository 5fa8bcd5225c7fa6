#pragma once

#include <cstdint>
#include <string>

#include "sink/slot.h"

// The body of an HTTP sink's request.
namespace penstock::http {

enum class BodyFormat : uint8_t { json, ndjson, json_array, lines, form, raw };

[[nodiscard]] Result<> check_envelope(const config::Value& envelope);

class BodyLayout {
 public:
  // `envelope` may be missing or unusable.
  BodyLayout(BodyFormat format, const config::Value& envelope);

  [[nodiscard]] const char* content_type() const;
  [[nodiscard]] bool has_one_record() const;
  // It must be the sink's last.
  [[nodiscard]] Slot slot(const config::Value& body) const;
  // Replaces `body`.
  void write(Batch batch, std::string& body) const;

 private:
  BodyFormat format_;
  // Around the records of an array.
  std::string before_;
  std::string after_;
};

}  // namespace penstock::http
