#include "aws/credentials.h"

#include <algorithm>

#include "aws/credential_sources.h"

namespace penstock::aws {

Result<Credentials> CredentialCache::get(Deadline deadline) {
  using namespace std::chrono_literals;
  // Whoever holds it lets go by a deadline that is about as near as this one.
  const std::scoped_lock lock{mutex_};
  const UnixMillis now = wall_time();
  if (current_ && now < renew_at_) return *current_;
  const bool is_early = current_ && now < current_->expires_at.value_or(UnixMillis::max());
  auto found =
      find_credentials(source_, is_early ? Clock::now() + (deadline - Clock::now()) / 4 : deadline);
  if (!found && !is_early) return fail("cannot get AWS credentials: {}", found.error());
  if (found) {
    // Keys without an expiry are looked up again too, since a tool may rewrite their file.
    const Duration life = found->expires_at ? *found->expires_at - now : 10min;
    renew_at_ = now + std::max<Duration>(life / 2, life - 15min);
    current_ = std::move(*found);
  } else {
    log_.warn("cannot renew the AWS credentials, so the old ones are used while they last: {}",
              found.error());
    renew_at_ = std::min(wall_time() + 10s, current_->expires_at.value_or(UnixMillis::max()));
  }
  return *current_;
}

void CredentialCache::discard(const Credentials& refused) {
  const std::scoped_lock lock{mutex_};
  if (current_ && current_->access_key_id == refused.access_key_id) current_.reset();
}

}  // namespace penstock::aws
