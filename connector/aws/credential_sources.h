#pragma once

#include <string>

#include "aws/credentials.h"

namespace penstock::aws {

// Looks in this order: the pipeline file's keys or profile, `AWS_ACCESS_KEY_ID`, a web identity
// token, the default profile or `AWS_PROFILE`, and a container's endpoint. The instance's metadata
// service is asked only if `source` says so. Blocking.
[[nodiscard]] Result<Credentials> find_credentials(const CredentialSource& source,
                                                   Deadline deadline);

// `AWS_REGION`, `AWS_DEFAULT_REGION` or the profile's. Empty if none is set. An empty `profile`
// stands for the usual one.
[[nodiscard]] std::string region_of_environment(const std::string& profile);

// `AWS_ENDPOINT_URL_<service>` or `AWS_ENDPOINT_URL`. Empty if neither is set.
[[nodiscard]] std::string endpoint_of_environment(const std::string& service);

// `s3.eu-west-1.amazonaws.com`.
[[nodiscard]] std::string host_of(std::string_view service, std::string_view region);

}  // namespace penstock::aws
