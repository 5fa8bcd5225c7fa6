#include "http/http_writer.h"

#include <array>
#include <numeric>

#include "base/digest.h"
#include "http_client/session.h"
#include "requests/verdicts.h"

namespace penstock::http {
namespace {

void write_body(BodyFormat format, Batch batch, std::string& body) {
  const bool is_array = format == BodyFormat::json_array;
  body.assign(is_array ? "[" : "");
  // A buffer that grew step by step would leave each lane with up to twice the memory it needs.
  body.reserve(
      std::transform_reduce(batch.begin(), batch.end(), batch.size() + 1, std::plus{},
                            [](const Item* item) { return item->cells.back().text().size(); }));
  for (const Item* item : batch) {
    body += item->cells.back().text();
    if (format != BodyFormat::json) body += is_array ? ',' : '\n';
  }
  if (is_array) body.back() = ']';
}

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
  explicit HttpWriter(Endpoint endpoint)
      : endpoint_(std::move(endpoint)), session_(endpoint_.access) {}

  WriteResult write(Batch batch, Deadline deadline) override {
    const auto cells = batch.front()->cells;
    Request request{.method = endpoint_.method, .url = endpoint_.address.url(cells)};
    endpoint_.address.set_headers(cells, headers_);
    if (!endpoint_.idempotency_header.empty()) {
      headers_.push_back(
          header_line(endpoint_.idempotency_header, idempotency_key(batch, buffer_)));
    }
    write_body(endpoint_.format, batch, buffer_);
    request.headers = headers_;
    request.body = buffer_;
    if (endpoint_.compression != Compression::none) {
      compressed_.clear();
      append_compressed(compressed_, buffer_, endpoint_.compression);
      request.body = compressed_;
    }
    if (endpoint_.bulk_reply) request.reply_limit = BulkReply::limit(batch.size());
    const Exchange exchange = session_.send(request, deadline);
    if (auto judged = endpoint_.verdicts.judge(exchange, endpoint_.address.is_url_fixed());
        !judged) {
      // After a gateway's 502 or 504, the service behind it may still have taken the request.
      const bool lacks_answer = !exchange || exchange->status == 502 || exchange->status == 504;
      Failure& failure = judged.error();
      failure.is_in_doubt =
          lacks_answer && !failure.blameless && !endpoint_.idempotency_header.empty();
      return std::unexpected(std::move(failure));
    }
    if (!endpoint_.bulk_reply || exchange->status >= 300) return Written{};
    return endpoint_.bulk_reply->judge(*exchange, batch.size(), endpoint_.verdicts);
  }

 private:
  Endpoint endpoint_;
  Session session_;
  std::vector<std::string> headers_;
  std::string buffer_;
  std::string compressed_;
};

}  // namespace

std::unique_ptr<Writer> make_writer(Endpoint endpoint) {
  return std::make_unique<HttpWriter>(std::move(endpoint));
}

}  // namespace penstock::http
