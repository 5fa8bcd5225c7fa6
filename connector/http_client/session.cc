#include "http_client/session.h"

#include "base/text.h"

namespace penstock::http {

Exchange Session::send(Request request, Deadline deadline) {
  headers_.assign(request.headers.begin(), request.headers.end());
  headers_.insert(headers_.end(), access_.headers.begin(), access_.headers.end());
  if (!access_.authorization.empty()) headers_.push_back(access_.authorization);
  if (access_.signer) access_.signer->sign(request, wall_time(), headers_);
  request.headers = headers_;
  if (!access_.tokens) return client_.send(request, deadline);

  for (bool is_second_try = false;; is_second_try = true) {
    const auto token = access_.tokens->get(deadline);
    if (!token)
      return std::unexpected(TransportError{TransportError::Kind::no_token, token.error()});
    Exchange exchange = send_with_token(request, token->text, deadline);
    if (!exchange || exchange->status != 401) return exchange;
    access_.tokens->discard(token->text);
    if (token->is_fresh || is_second_try) return exchange;
  }
}

// Tokens keep changing, so the token is masked in the reply here, and is not added to the
// pipeline's secrets.
Exchange Session::send_with_token(Request request, const std::string& token, Deadline deadline) {
  headers_.push_back(header_line("Authorization", "Bearer " + token));
  request.headers = headers_;
  request.reply_limit += token.size();
  Exchange exchange = client_.send(request, deadline);
  headers_.pop_back();
  if (exchange) replace_all(exchange->body_start, token, "***");
  return exchange;
}

Result<> reach(const Access& access, const std::string& url, Deadline deadline) {
  if (auto reached = Client{access.tls}.reach(url, deadline); !reached || !access.tokens)
    return reached;
  if (const auto token = access.tokens->get(deadline); !token)
    return std::unexpected(token.error());
  return {};
}

}  // namespace penstock::http
