#include "support/table.h"

namespace penstock {

Table::Table(const std::string& schema, const std::string& keys)
    : pipeline{fmt::format("sinks: {{db: {{type: postgres, url: '{}', {}}}}}", sql.url(), keys)} {
  sql(schema);
}

WriteResult Table::try_write(const Values& values, Duration timeout) {
  return writer->write(batch_of(*pipeline.process(records_of(values))), Clock::now() + timeout);
}

Table::Values Table::write(const Values& values, size_t batch_size) {
  return write_records(records_of(values), batch_size);
}

Table::Values Table::write_records(std::span<const TestRecord> records, size_t batch_size) {
  Values rejections;
  for (size_t first = 0; first < records.size(); first += batch_size) {
    const auto batch = records.subspan(first, std::min(batch_size, records.size() - first));
    const WriteResult result = writer->write(
        batch_of(*pipeline.process({batch.begin(), batch.end()}, static_cast<Offset>(40 + first))),
        Clock::now() + std::chrono::seconds{20});
    if (!result && result.error().verdict != Verdict::rejected)
      throw std::runtime_error{result.error().message};
    if (!result && batch.size() > 1) {
      std::ranges::move(write_records(batch, batch.size() / 2), std::back_inserter(rejections));
      continue;
    }
    for (const Failure& failure : result ? result->failed : std::vector{result.error()})
      rejections.push_back(failure.type + ": " + failure.message);
  }
  return rejections;
}

}  // namespace penstock
