#include <numeric>

#include "topic/writers.h"

namespace penstock::topic {
namespace {

class PlainWriter final : public Writer {
 public:
  PlainWriter(const Destination& destination, const Surroundings& around)
      : outbox_(destination, around) {}

  SinkResult<> prepare(Deadline deadline) override { return outbox_.prepare(deadline); }

  WriteResult write(Batch batch, Deadline deadline) override {
    const auto records = outbox_.address(batch, deadline);
    if (!records) return std::unexpected(records.error());
    Written written;
    for (size_t first = 0; first < records->size();) {
      std::vector<size_t> wave(wave_length(Records{*records}.subspan(first)));
      std::iota(wave.begin(), wave.end(), first);
      if (auto sent = send(*records, wave, written, deadline); !sent)
        return std::unexpected(sent.error());
      first += wave.size();
    }
    return written;
  }

 private:
  // Finds the refused records by halving, which unlike a failed write repeats none of the others.
  SinkResult<> send(Records all, std::span<const size_t> places, Written& written,
                    Deadline deadline) {
    std::vector<kafka::OutgoingRecord> records;
    records.reserve(places.size());
    for (const size_t place : places) records.push_back(all[place]);
    const auto results = outbox_.producer().send(records, deadline);

    std::vector<size_t> suspects;
    for (size_t i = 0; i < places.size(); ++i) {
      if (results[i]) continue;
      if (!blames_records(results[i].error()))
        return std::unexpected(outbox_.judge(results[i].error(), records[i].topic, places[i]));
      suspects.push_back(places[i]);
    }
    if (suspects.empty()) return {};
    if (places.size() == 1) {
      written.failed.push_back(
          outbox_.judge(results.front().error(), records.front().topic, places.front()));
      return {};
    }
    const size_t half = suspects.size() / 2;
    if (auto sent = send(all, std::span{suspects}.first(half), written, deadline); !sent)
      return sent;
    return send(all, std::span{suspects}.subspan(half), written, deadline);
  }

  Outbox outbox_;
};

}  // namespace

std::unique_ptr<Writer> make_writer(const Destination& destination, const Surroundings& around) {
  return std::make_unique<PlainWriter>(destination, around);
}

}  // namespace penstock::topic
