#pragma once

#include <string>
#include <vector>

#include "decode/decoder.h"
#include "record/document.h"
#include "record/message.h"

namespace penstock {

// Turns lines that `body: record` has written back into messages. Not thread-safe.
class ArchivedRecord {
 public:
  // `formats` are those of the pipeline that wrote the archive. Neither may be given as JSON.
  explicit ArchivedRecord(Formats formats) : formats_(formats) { document_.allow_written_depth(); }

  // The error completes "the line ...". `line` must stay alive until the next call.
  [[nodiscard]] Result<> parse(std::string_view line);

  // Valid until the next call.
  [[nodiscard]] const Message& message() const { return message_; }
  [[nodiscard]] std::string_view id() const { return id_; }

 private:
  Result<NullableBytes> read_value(NodeId node);
  Result<NullableBytes> read_key(NodeId node);
  // A string, or `{"base64": ...}`.
  Result<NullableBytes> read_labelled(NodeId node, const char* what);
  Result<NullableBytes> read_base64(NodeId node, const char* what);
  Result<NullableBytes> read_json(NodeId node);

  Formats formats_;
  Document document_;
  Partition partition_;
  std::vector<Header> headers_;
  std::string_view id_;
  Message message_;
};

}  // namespace penstock
