#pragma once

#include <string>

#include "aws/credentials.h"

namespace penstock::aws {

// What a Kafka client shows to Amazon MSK under SASL's OAUTHBEARER.
struct MskToken {
  std::string text;
  UnixMillis expires_at;
};

[[nodiscard]] MskToken make_msk_token(const Credentials& credentials, const std::string& region,
                                      UnixMillis now);

// From a name such as `b-1.shop.abc123.c2.kafka.eu-west-1.amazonaws.com`. Empty for any other.
[[nodiscard]] std::string region_of_brokers(std::string_view brokers);

}  // namespace penstock::aws
