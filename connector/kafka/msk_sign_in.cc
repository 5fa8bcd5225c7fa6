#include "kafka/msk_sign_in.h"

#include "aws/msk_token.h"

namespace penstock::kafka {

void add_msk_properties(const config::Section<aws::AccountSettings>& account,
                        Properties& properties, config::Problems& problems) {
  aws::CredentialSource source = account->read(problems);
  const auto brokers = properties.find("bootstrap.servers");
  const std::string named =
      brokers == properties.end() ? "" : aws::region_of_brokers(brokers->second);
  if (!account->region.given && !named.empty()) source.region = named;
  properties.insert({{"aws.region", source.region},
                     {"aws.credentials", source.is_instance ? "instance" : ""},
                     {"aws.profile", source.profile},
                     {"aws.access_key_id", source.given.access_key_id},
                     {"aws.secret_access_key", source.given.secret_access_key},
                     {"aws.session_token", source.given.session_token}});
}

std::unique_ptr<MskSignIn> MskSignIn::take_from(Properties& properties, const Logger& log) {
  if (!properties.contains("aws.region")) return nullptr;
  const auto take = [&](const char* name) { return std::move(properties.extract(name).mapped()); };
  return std::make_unique<MskSignIn>(
      aws::CredentialSource{.given = {take("aws.access_key_id"),
                                      take("aws.secret_access_key"),
                                      take("aws.session_token"),
                                      {},
                                      "the pipeline file"},
                            .profile = take("aws.profile"),
                            .is_instance = take("aws.credentials") == "instance",
                            .region = take("aws.region")},
      log);
}

void MskSignIn::refresh(rd_kafka_t* client) {
  const auto credentials =
      region_.empty()
          ? fail("the brokers' names do not show their region; set sasl.aws.region or AWS_REGION")
          : credentials_.get(Clock::now() + std::chrono::seconds{5});
  ErrorText error{};
  if (credentials) {
    const aws::MskToken token = aws::make_msk_token(*credentials, region_, wall_time());
    if (rd_kafka_oauthbearer_set_token(
            client, token.text.c_str(), token.expires_at.time_since_epoch().count(), "penstock",
            nullptr, 0, error.data(), error.size()) == RD_KAFKA_RESP_ERR_NO_ERROR)
      return;
  }
  rd_kafka_oauthbearer_set_token_failure(client,
                                         credentials ? error.data() : credentials.error().c_str());
}

}  // namespace penstock::kafka
