#pragma once

#include "aws/settings.h"
#include "base/compression.h"
#include "http_client/access.h"
#include "iceberg/metadata.h"
#include "iceberg/partitioning.h"
#include "parquet/schema_tracker.h"
#include "sink/item.h"

namespace penstock::iceberg {

struct CatalogOptions {
  // With no slash at the end.
  std::string url;
  std::string warehouse;
  // Empty to take the catalog's.
  std::string prefix;
  http::Access access;
  // Empty unless requests are signed with SigV4.
  std::string signing_service;
  aws::CredentialSource account;
};

// What an Iceberg sink's settings say.
struct Target {
  // With its namespace.
  [[nodiscard]] std::string_view table_of(const Item& item) const {
    return is_template ? item.cells.front().text() : table;
  }
  [[nodiscard]] static const Cell& row_of(const Item& item) { return item.cells.back(); }

  std::string sink_name;
  CatalogOptions catalog;
  aws::StoreOptions store;
  // What the file says goes before what the catalog hands out, and that before the environment.
  bool has_own_credentials = false;
  bool has_own_endpoint = false;
  bool has_own_region = false;

  // `shop.orders`. For a template, the text before its first expression, and after its last.
  std::string table;
  std::string table_end;
  bool is_template = false;

  bool creates = false;
  std::optional<Column> declared;
  std::vector<PartitionTerm> partition_by;
  Properties properties;
  std::string location;

  // If these two are empty, each table decides.
  std::optional<parquet::UnknownFields> unknown_fields;
  std::optional<Compression> compression;
  std::optional<Duration> snapshot_age;
  bool is_exactly_once = true;
};

}  // namespace penstock::iceberg
