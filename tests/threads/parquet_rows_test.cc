#include "base/resources.h"
#include "parquet/row_encoder.h"
#include "support/scratch.h"
#include "support/test.h"

namespace penstock {

TEST_CASE("lanes share a spool, and encode rows while others widen the schema", "[staging]") {
  constexpr size_t lanes = 4;
  constexpr size_t rows = 300;
  const Scratch folder;
  const auto tracker = std::make_shared<parquet::SchemaTracker>(
      std::nullopt, parquet::UnknownFields::add_columns, nullptr);
  const parquet::EncoderOptions options{.row_group_memory = KiB,
                                        .spool = std::make_shared<Spool>(folder.path(""), "")};
  std::atomic<size_t> whole_files = 0;
  std::atomic<size_t> files = 0;
  run_side_by_side(lanes, lanes, [&](size_t lane) {
    auto encoder = parquet::make_encoder(options, tracker);
    std::string file;
    const auto finish = [&] {
      file += encoder->take(true).value();
      ++files;
      if (file.starts_with("PAR1") && file.ends_with("PAR1")) ++whole_files;
      file.clear();
      encoder = parquet::make_encoder(options, tracker);
    };
    for (size_t row = 0; row < rows; ++row) {
      const std::string json = fmt::format(R"({{"n":{},"f{}_{}":[1.5]}})", row, lane, row / 100);
      Document document;
      tracker->admit(document, document.parse(json).value()).value();
      if (!encoder->takes_more()) finish();
      const Cell cell{Cell::Kind::json, json};
      encoder->add({.cells = {&cell, 1}});
      file += encoder->take(false).value();
    }
    finish();
  });
  CHECK(tracker->schema()->leaves() == 1 + lanes * rows / 100);
  CHECK(files > lanes);
  CHECK(whole_files == files);
  CHECK(options.spool->size() == 0);
}

}  // namespace penstock
