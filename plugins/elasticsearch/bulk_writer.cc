#include "elasticsearch/bulk_writer.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"

namespace penstock::elasticsearch {
namespace {

// Offsets of two partitions cannot be compared, so a version also says which partition it is from.
constexpr int64_t partitions_in_version = 65'536;

int64_t version_of(const Message& message) {
  // Documents store this hash, so it must never change.
  uint16_t origin = 0;
  for (const char c : message.partition->topic)
    origin = static_cast<uint16_t>((origin + static_cast<uint8_t>(c)) * 40'503U);
  origin = static_cast<uint16_t>(origin + message.partition->number);
  return static_cast<int64_t>(static_cast<uint64_t>(message.offset) * partitions_in_version) +
         origin;
}

constexpr std::string_view needs_create =
    "only write ops with an op_type of create are allowed in data streams";

// The server has status 400 for these too, although no document is at fault. The rest of a reason
// may quote the document.
bool is_state_of_server(std::string_view type, std::string_view reason) {
  constexpr auto types = std::to_array<std::string_view>(
      {"index_closed_exception", "routing_missing_exception", "validation_exception"});
  constexpr auto reasons = std::to_array<std::string_view>(
      {needs_create, "no write index is defined for alias [", "pipeline with id ["});
  return std::ranges::count(types, type) > 0 ||
         (type == "illegal_argument_exception" &&
          std::ranges::any_of(reasons,
                              [&](std::string_view each) { return reason.starts_with(each); }));
}

// One entry of a bulk reply.
struct Outcome {
  int status = 0;
  std::string_view error_type;
  std::string reason;
};

Outcome outcome_of(Document& reply, NodeId item) {
  if (!reply.is(item, Kind::object) || reply.members(item).empty()) return {};
  const NodeId entry = reply.members(item).front().value;
  if (!reply.is(entry, Kind::object)) return {};
  const NodeId error = reply.find(entry, "error");
  Outcome outcome{static_cast<int>(parse_integer(reply.field_text(entry, "status")).value_or(0)),
                  reply.field_text(error, "type"), std::string{reply.field_text(error, "reason")}};
  if (const auto cause = reply.is(error, Kind::object)
                             ? reply.field_text(reply.find(error, "caused_by"), "reason")
                             : "";
      !cause.empty())
    outcome.reason += fmt::format(" ({})", cause);
  return outcome;
}

class BulkWriter final : public Writer {
 public:
  BulkWriter(http::Endpoint endpoint, Actions actions, const Logger& log,
             std::shared_ptr<LogThrottle> skips, std::string sink_name)
      : client_(std::move(endpoint)),
        actions_(std::move(actions)),
        secrets_(log.secrets()),
        skips_(std::move(skips)),
        sink_name_(std::move(sink_name)) {}

  WriteResult write(Batch batch, Deadline deadline) override {
    body_.clear();
    for (const Item* item : batch) append_action(*item);
    // An error can quote its document several times, with more escapes.
    const size_t reply_limit = http::bulk_reply_limit(batch.size()) + 8 * body_.size();
    auto reply =
        client_.send({.body = body_, .reply_limit = reply_limit}, batch.front()->cells, deadline);
    if (reply) return judge(*reply, batch);
    // The server judges documents one by one, so a 400 for the whole request is about the request.
    if (reply.error().type == "http_400") reply.error().verdict = Verdict::unavailable;
    return std::unexpected(std::move(reply.error()));
  }

 private:
  static bool deletes(const Item& item) { return item.cells.back().kind() == Cell::Kind::absent; }

  [[nodiscard]] std::string version_text(const Item& item) const {
    return actions_.version_cell ? std::string{item.cells[*actions_.version_cell].text()}
                                 : fmt::to_string(version_of(*item.message));
  }

  // A retry would replace a later item of the same version that the server has taken. That item has
  // overwritten this one anyway, so this one is done.
  void drop_overwritten(Batch batch, std::vector<Failure>& failed) const {
    if (failed.empty() || !actions_.id_cell || actions_.is_data_stream) return;
    std::set<std::tuple<std::string_view, std::string_view, std::string>> taken;
    std::vector<Failure> kept;
    for (size_t i = batch.size(); i-- > 0 && !failed.empty();) {
      std::tuple document{actions_.index_of(*batch[i]), batch[i]->cells[*actions_.id_cell].text(),
                          version_text(*batch[i])};
      if (failed.back().item != i) {
        taken.insert(std::move(document));
        continue;
      }
      if (failed.back().verdict == Verdict::rejected || !taken.contains(document))
        kept.push_back(std::move(failed.back()));
      failed.pop_back();
    }
    failed.assign(kept.rbegin(), kept.rend());
  }

  void append_action(const Item& item) {
    body_ += deletes(item)             ? R"({"delete":)"
             : actions_.is_data_stream ? R"({"create":)"
                                       : R"({"index":)";
    append_json_string(body_ += R"({"_index":)", actions_.index_of(item));
    body_ += R"(,"_id":)";
    if (actions_.id_cell) {
      append_json_string(body_, item.cells[*actions_.id_cell].text());
    } else {
      append_json_string(body_, record_id(*item.message, item.part));
    }
    if (actions_.id_cell && !actions_.is_data_stream) {
      // The parts of one record have the same version, and a later one must replace an earlier one.
      body_.append(R"(,"version_type":"external_gte","version":)").append(version_text(item));
    }
    if (!actions_.pipeline.empty() && !deletes(item))
      append_json_string(body_ += R"(,"pipeline":)", actions_.pipeline);
    body_ += "}}\n";
    if (!deletes(item)) body_.append(item.cells.back().text()) += '\n';
  }

  WriteResult judge(const http::Reply& reply, Batch batch) {
    reply_.clear();
    const NodeId root = reply_.parse(reply.body_start).value_or(no_node);
    const NodeId items = reply_.is(root, Kind::object) ? reply_.find(root, "items") : no_node;
    if (!reply_.is(items, Kind::array) || reply_.members(items).size() != batch.size())
      return unreadable(reply);
    Written written;
    for (size_t i = 0; i < batch.size(); ++i) {
      const Outcome outcome = outcome_of(reply_, reply_.members(items)[i].value);
      if (outcome.status < 200) return unreadable(reply);
      if (auto judged = judge(outcome, *batch[i]); !judged)
        written.failed.emplace_back(std::move(judged.error())).item = i;
    }
    drop_overwritten(batch, written.failed);
    return written;
  }

  // Sending the batch again does no harm, since each document has its id.
  [[nodiscard]] std::unexpected<Failure> unreadable(const http::Reply& reply) const {
    return std::unexpected(
        Failure{Verdict::unavailable, "http_response",
                R"(the reply is not a whole one of the bulk API (check "url"): )" +
                    http::excerpt(reply.body_start, secrets_)});
  }

  SinkResult<> judge(const Outcome& outcome, const Item& item) {
    if (outcome.status < 300 || (outcome.status == 404 && deletes(item))) return {};
    if (outcome.error_type == "version_conflict_engine_exception")
      return judge_conflict(outcome, item);
    auto judged = client_.endpoint().verdicts.judge(outcome.status, "", true);
    if (judged) return judged;
    Failure& failure = judged.error();
    if (!outcome.error_type.empty())
      failure.type = "elasticsearch_" + printable(outcome.error_type, 100);
    failure.message =
        fmt::format(R"(index "{}": {}: {})", actions_.index_of(item),
                    printable(outcome.error_type, 100), http::excerpt(outcome.reason, secrets_));
    if (outcome.reason.starts_with(needs_create)) failure.message += "; set data_stream: true";
    if (is_state_of_server(outcome.error_type, outcome.reason))
      failure.verdict = Verdict::unavailable;
    // Other records get through while one shard is down, or while the server forbids one index.
    // That must not count against these.
    if (failure.verdict == Verdict::unavailable && (outcome.status != 404 || !actions_.index_cell))
      failure.blameless = true;
    return judged;
  }

  // The index has this document already, or a newer one.
  SinkResult<> judge_conflict(const Outcome& outcome, const Item& item) {
    if (!actions_.id_cell) return {};
    constexpr std::string_view label = "current version [";
    const std::string_view reason = outcome.reason;
    if (const size_t at = reason.rfind(label);
        !actions_.is_data_stream && !actions_.version_cell && at != std::string_view::npos) {
      const std::string_view rest = reason.substr(at + label.size());
      const int64_t stored = parse_integer(rest.substr(0, rest.find(']'))).value_or(-1);
      if ((stored - version_of(*item.message)) % partitions_in_version != 0) {
        return std::unexpected(Failure::rejected(
            "version_conflict",
            fmt::format(
                R"(the document in index "{}" was written from another partition or by another program, so offsets cannot tell which is newer; set "version", or use a new index)",
                actions_.index_of(item))));
      }
    }
    skips_->write(
        LogLevel::info,
        fmt::format(R"(sink "{}" skips record {}, since index "{}" has {} with its id)", sink_name_,
                    record_id(*item.message, item.part), actions_.index_of(item),
                    actions_.is_data_stream ? "a document" : "a newer document"));
    return {};
  }

  http::EndpointClient client_;
  Actions actions_;
  Secrets secrets_;
  std::shared_ptr<LogThrottle> skips_;
  std::string sink_name_;
  std::string body_;
  Document reply_;
};

}  // namespace

std::unique_ptr<Writer> make_writer(http::Endpoint endpoint, Actions actions, const Logger& log,
                                    std::shared_ptr<LogThrottle> skips,
                                    const std::string& sink_name) {
  return std::make_unique<BulkWriter>(std::move(endpoint), std::move(actions), log,
                                      std::move(skips), sink_name);
}

}  // namespace penstock::elasticsearch
