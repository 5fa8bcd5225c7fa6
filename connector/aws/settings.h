#pragma once

#include "aws/credentials.h"
#include "config/combinations.h"

namespace penstock::aws {

// The keys that say how to sign in to AWS.
struct AccountSettings {
  enum class Source : uint8_t { environment, instance };

  void declare(config::Binder& bind);
  // Whether the file says which credentials to use.
  [[nodiscard]] bool is_given() const {
    return credentials.given || profile.given || access_key_id.given;
  }
  // The region is empty if neither the file nor the environment has one.
  [[nodiscard]] CredentialSource read(config::Problems& problems) const;

  config::Setting<std::string> region;
  config::Setting<Source> credentials;
  config::Setting<std::string> profile;
  config::Setting<std::string> access_key_id;
  config::Setting<std::string> secret_access_key;
  config::Setting<std::string> session_token;
};

// How to reach a store, and what it is told about new objects.
struct StoreOptions {
  enum class Addressing : uint8_t { automatic, path, virtual_host };

  CredentialSource account;
  // Empty for AWS.
  std::string endpoint;
  Addressing addressing = Addressing::automatic;
  std::string ca_file;
  // Each may be empty, for the bucket's default.
  std::string storage_class;
  std::string encryption;
  std::string kms_key_id;
};

// The `s3` section.
struct StoreSettings {
  void declare(config::Binder& bind);
  // Takes from the environment what the file leaves out.
  [[nodiscard]] StoreOptions read(config::Problems& problems) const;

  config::Setting<std::string> endpoint;
  AccountSettings account;
  config::Setting<StoreOptions::Addressing> addressing;
  config::Setting<std::string> ca_file;
  config::Setting<std::string> storage_class;
  config::Setting<std::string> encryption;
  config::Setting<std::string> kms_key_id;
};

// `s3://bucket/some/prefix`.
struct Location {
  [[nodiscard]] static bool is_url(std::string_view text) { return text.starts_with("s3://"); }
  // Requires such a URL.
  [[nodiscard]] static Result<Location> parse(std::string_view url);

  std::string bucket;
  // With no slash at either end. It may be empty.
  std::string prefix;
};

}  // namespace penstock::aws
