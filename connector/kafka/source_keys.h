#pragma once

#include "aws/settings.h"
#include "config/combinations.h"
#include "kafka/settings.h"

// The keys of a pipeline file that concern Kafka, and how they become settings.
namespace penstock::kafka {

struct SaslKeys {
  void declare(config::Binder& bind);

  config::Setting<std::string> mechanism;
  config::Setting<std::string> username;
  config::Setting<std::string> password;
  config::Setting<std::string> token_url;
  config::Setting<std::string> client_id;
  config::Setting<std::string> client_secret;
  config::Setting<std::string> scope;
  config::Section<aws::AccountSettings> aws;
};

// How to reach a cluster. The source's client connects only once, so changing these keys under
// `source` needs a restart.
struct ConnectionKeys {
  enum class Owner : uint8_t { source, sink };

  // Declared in two parts, so that the owner's most used keys can stand between them in the
  // reference.
  void declare_brokers(config::Binder& bind, Owner owner);
  void declare_security(config::Binder& bind, Owner owner);

  [[nodiscard]] Properties read(config::Problems& problems) const;

  config::Setting<std::vector<std::string>> brokers;
  config::Section<config::TlsSettings> tls;
  config::Section<SaslKeys> sasl;
  config::Value properties;
};

inline constexpr const char* usual_classic_assignor = "cooperative-sticky";

struct SourceKeys {
  enum class Protocol : uint8_t { classic, consumer };

  // The first declares the required keys, and the second the optional ones.
  void declare_subscription(config::Binder& bind);
  void declare_membership(config::Binder& bind);

  [[nodiscard]] SourceSettings read(const std::string& pipeline_name, const Logger& log,
                                    config::Problems& problems) const;

  ConnectionKeys connection;
  config::Setting<std::vector<std::string>> topics;
  config::Setting<std::string> group;
  config::Setting<std::string> start_from;
  config::Setting<Reset> out_of_range;
  config::Setting<Protocol> protocol;
  config::Setting<std::string> assignor;
  config::Setting<std::string> instance_id;
};

}  // namespace penstock::kafka
