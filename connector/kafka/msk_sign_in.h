#pragma once

#include <memory>

#include "aws/settings.h"
#include "kafka/handles.h"
#include "kafka/settings.h"

namespace penstock::kafka {

// Puts the `sasl.aws` section among the properties, under names that librdkafka never sees. So it
// reaches every client that is made from them. Requires that the brokers are there already.
void add_msk_properties(const config::Section<aws::AccountSettings>& account,
                        Properties& properties, config::Problems& problems);

// Gives one client its tokens for Amazon MSK's IAM access control.
class MskSignIn {
 public:
  // Removes those properties. Null if there are none.
  [[nodiscard]] static std::unique_ptr<MskSignIn> take_from(Properties& properties,
                                                            const Logger& log);

  MskSignIn(const aws::CredentialSource& source, const Logger& log)
      : region_(source.region), credentials_(source, log) {}

  // For the library's refresh callback. Tells the library the new token, or why there is none.
  void refresh(rd_kafka_t* client);

 private:
  std::string region_;
  aws::CredentialCache credentials_;
};

}  // namespace penstock::kafka
