#include "http/http_writer.h"

#include "base/digest.h"

namespace penstock::http {
namespace {

// A lone record's id, or a digest of the ids of several.
std::string idempotency_key(Batch batch, std::string& ids) {
  if (batch.size() == 1) return record_id(*batch.front()->message, batch.front()->part);
  ids.clear();
  const Partition* last = nullptr;
  for (const Item* item : batch) {
    const Partition* partition = item->message->partition;
    if (last == nullptr || (last != partition && *last != *partition))
      ids += '/' + to_string(*partition);
    last = partition;
    ids.append(" ")
        .append(fmt::format_int{item->message->offset}.c_str())
        .append("-")
        .append(item->part);
  }
  return hex(digest("sha256", ids).substr(0, 16));
}

class HttpWriter final : public Writer {
 public:
  HttpWriter(Endpoint endpoint, BodyLayout layout, std::optional<BulkReply> bulk_reply)
      : client_(std::move(endpoint)),
        layout_(std::move(layout)),
        bulk_reply_(std::move(bulk_reply)) {}

  WriteResult write(Batch batch, Deadline deadline) override {
    const Endpoint& endpoint = client_.endpoint();
    const bool needs_id = !endpoint.id_header.empty() || endpoint.access.signer;
    const std::string id = needs_id ? idempotency_key(batch, buffer_) : "";
    layout_.write(batch, buffer_);
    Request request{.body = buffer_, .id = id};
    if (bulk_reply_) request.reply_limit = bulk_reply_limit(batch.size());
    const auto reply = client_.send(std::move(request), batch.front()->cells, deadline);
    if (!reply) return std::unexpected(reply.error());
    if (!bulk_reply_ || reply->status >= 300) return Written{};
    return bulk_reply_->judge(*reply, batch.size(), endpoint.verdicts);
  }

 private:
  EndpointClient client_;
  BodyLayout layout_;
  std::optional<BulkReply> bulk_reply_;
  std::string buffer_;
};

}  // namespace

std::unique_ptr<Writer> make_writer(Endpoint endpoint, BodyLayout layout,
                                    std::optional<BulkReply> bulk_reply) {
  return std::make_unique<HttpWriter>(std::move(endpoint), std::move(layout),
                                      std::move(bulk_reply));
}

}  // namespace penstock::http
