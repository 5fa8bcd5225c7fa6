#include <numeric>

#include "topic/writers.h"

namespace penstock::topic {
namespace {

class PlainWriter final : public Writer {
 public:
  PlainWriter(const TopicSettings& destination, const SinkContext& context)
      : item_producer_(destination, context) {}

  SinkResult<> prepare(Deadline deadline) override { return item_producer_.prepare(deadline); }

  WriteResult write(Batch batch, Deadline deadline) override {
    const auto records = item_producer_.address(batch, deadline);
    if (!records) return std::unexpected(records.error());
    Written written{.ignored_fields = item_producer_.ignored_fields()};
    for (size_t first = 0; first < records->size();) {
      std::vector<size_t> sent_together(records_per_send(Records{*records}.subspan(first)));
      std::iota(sent_together.begin(), sent_together.end(), first);
      if (auto sent = send(*records, sent_together, written, deadline); !sent)
        return std::unexpected(sent.error());
      first += sent_together.size();
    }
    return written;
  }

 private:
  // Finds the refused records by halving. Failing the whole write instead would send the accepted
  // records twice.
  SinkResult<> send(Records all, std::span<const size_t> places, Written& written,
                    Deadline deadline) {
    std::vector<kafka::OutgoingRecord> records;
    records.reserve(places.size());
    for (const size_t place : places) records.push_back(all[place]);
    const auto results = item_producer_.producer().send(records, deadline);

    std::vector<size_t> suspects;
    for (size_t i = 0; i < places.size(); ++i) {
      if (results[i]) continue;
      if (!blames_records(results[i].error()))
        return std::unexpected(
            item_producer_.judge(results[i].error(), records[i].topic, places[i]));
      suspects.push_back(places[i]);
    }
    if (suspects.empty()) return {};
    if (places.size() == 1) {
      written.failed.push_back(
          item_producer_.judge(results.front().error(), records.front().topic, places.front()));
      return {};
    }
    const size_t half = suspects.size() / 2;
    if (auto sent = send(all, std::span{suspects}.first(half), written, deadline); !sent)
      return sent;
    return send(all, std::span{suspects}.subspan(half), written, deadline);
  }

  ItemProducer item_producer_;
};

}  // namespace

std::unique_ptr<Writer> make_writer(const TopicSettings& destination, const SinkContext& context) {
  return std::make_unique<PlainWriter>(destination, context);
}

}  // namespace penstock::topic
