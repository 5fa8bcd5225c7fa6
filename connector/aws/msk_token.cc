#include "aws/msk_token.h"

#include <algorithm>

#include "aws/signer.h"
#include "base/digest.h"
#include "base/text.h"

namespace penstock::aws {

MskToken make_msk_token(const Credentials& credentials, const std::string& region, UnixMillis now) {
  constexpr std::chrono::minutes life{15};
  const std::string host = fmt::format("kafka.{}.amazonaws.com", region);
  const std::string query = sign_query({"GET",
                                        "/",
                                        {{"Action", "kafka-cluster:Connect"}},
                                        {{"host", host}},
                                        hex(digest("sha256", ""))},
                                       {region, "kafka-cluster"}, credentials, now, life);
  std::string text = base64(fmt::format("https://{}/?{}&User-Agent=penstock", host, query));
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  std::erase(text, '=');
  return {text,
          std::min<UnixMillis>(now + life, credentials.expires_at.value_or(UnixMillis::max()))};
}

std::string region_of_brokers(std::string_view brokers) {
  const size_t end = brokers.find(".amazonaws.com");
  if (end == std::string_view::npos) return "";
  const auto labels = split(brokers.substr(0, end), '.');
  return labels.size() > 1 && labels[labels.size() - 2].starts_with("kafka")
             ? std::string{labels.back()}
             : "";
}

}  // namespace penstock::aws
