#pragma once

#include <memory>
#include <optional>
#include <string>

#include "requests/endpoint.h"
#include "sink/sink.h"

namespace penstock::elasticsearch {

// How items become the actions of a bulk request. An item's cells are those of the endpoint's
// address, then those named here, and last the document, which is absent for a delete.
struct Actions {
  [[nodiscard]] std::string_view index_of(const Item& item) const {
    return index_cell ? item.cells[*index_cell].text() : fixed_index;
  }

  std::string fixed_index;
  std::optional<size_t> index_cell;
  // Without it, the id is the record's.
  std::optional<size_t> id_cell;
  // Without it, an item with an `id_cell` gets its version from its partition and offset.
  std::optional<size_t> version_cell;
  // Documents are only created, and never replaced.
  bool is_data_stream = false;
  // The ingest pipeline, or empty.
  std::string pipeline;
};

// What the endpoint's URL must have after the cluster's address.
inline constexpr std::string_view bulk_path = "/_bulk?filter_path=items.*.status,items.*.error";

[[nodiscard]] std::unique_ptr<Writer> make_writer(http::Endpoint endpoint, Actions actions,
                                                  const Logger& log,
                                                  std::shared_ptr<LogThrottle> skips,
                                                  const std::string& sink_name);

}  // namespace penstock::elasticsearch
