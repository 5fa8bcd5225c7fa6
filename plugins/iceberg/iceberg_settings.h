#pragma once

#include "iceberg/target.h"
#include "sink/sink_type.h"

namespace penstock::iceberg {

struct SigningSettings {
  void declare(config::Binder& bind);

  config::Setting<std::string> service;
  aws::AccountSettings account;
};

struct CatalogSettings {
  void declare(config::Binder& bind);

  config::Setting<std::string> url;
  config::Setting<std::string> warehouse;
  config::Setting<std::string> prefix;
  config::Setting<std::string> token;
  config::Section<http::OAuth2Settings> oauth2;
  config::Section<SigningSettings> sigv4;
  config::Value headers;
  config::Section<config::TlsSettings> tls;
};

struct IcebergSettings {
  void declare(config::Binder& bind);

  config::Section<CatalogSettings> catalog;
  config::Value table;
  config::Value body;
  config::Value columns;
  config::Setting<bool> create;
  config::Value schema;
  config::Setting<std::vector<std::string>> partition_by;
  config::Value properties;
  config::Setting<std::string> location;
  config::Setting<parquet::UnknownFields> unknown_fields;
  config::Setting<Duration> commit_every;
  config::Setting<Duration> expire_snapshots;
  config::Setting<Compression> compression;
  config::Setting<Guarantee> delivery;
  config::Section<aws::StoreSettings> s3;
};

// Also reports the keys that do not go together.
[[nodiscard]] Target read_target(const SinkEntry& entry, const IcebergSettings& settings,
                                 config::Problems& problems);

// For record data in `table`.
RecordResult<> escape_for_table(std::string_view text, std::string& out);
RecordResult<> check_filled_table(std::string_view table);

}  // namespace penstock::iceberg
