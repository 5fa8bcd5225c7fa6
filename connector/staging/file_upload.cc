#include "staging/file_upload.h"

#include <algorithm>
#include <numeric>

#include "base/resources.h"

namespace penstock {

SinkResult<FileUpload::Sent> FileUpload::append(aws::Bucket& bucket, std::string_view bytes,
                                                Deadline deadline) {
  while (tail_.size() + bytes.size() - taken_ >= aws::Bucket::part_size) {
    const size_t count = aws::Bucket::part_size - tail_.size();
    if (auto sent = send_part(bucket, bytes.substr(taken_, count), deadline); sent != Sent::all)
      return sent;
    taken_ += count;
  }
  if (auto kept = tail_.append(bytes.substr(taken_)); !kept)
    return std::unexpected(std::move(kept.error()));
  taken_ = 0;
  return Sent::all;
}

SinkResult<FileUpload::Sent> FileUpload::send_last_part(aws::Bucket& bucket, Deadline deadline) {
  return tail_.size() == 0 ? Sent::all : send_part(bucket, "", deadline);
}

SinkResult<FileUpload::Sent> FileUpload::finish(aws::Bucket& bucket, Deadline deadline) {
  if (is_finished_) return Sent::all;
  if (upload_.id.empty()) {
    std::string content;
    if (auto read = tail_.read(0, tail_.size(), content); !read)
      return std::unexpected(std::move(read.error()));
    bucket.put(upload_.key, content, is_data_, deadline);
    tail_.clear();
  } else {
    if (auto sent = send_last_part(bucket, deadline); sent != Sent::all) return sent;
    if (!bucket.complete(upload_, deadline) && !bucket.exists(upload_.key, deadline))
      return Sent::was_aborted;
  }
  is_finished_ = true;
  return Sent::all;
}

SinkResult<FileUpload::Sent> FileUpload::send_part(aws::Bucket& bucket, std::string_view end,
                                                   Deadline deadline) {
  if (upload_.id.empty()) upload_ = bucket.begin_upload(upload_.key, is_data_, deadline);
  std::string part;
  part.reserve(tail_.size() + end.size());
  if (auto read = tail_.read(0, tail_.size(), part); !read)
    return std::unexpected(std::move(read.error()));
  if (!bucket.add_part(upload_, part.append(end), deadline)) return Sent::was_aborted;
  tail_.clear();
  return Sent::all;
}

SinkResult<> send_each(size_t count, const std::function<bool(size_t)>& is_small,
                       const std::function<SinkResult<>(size_t)>& send) {
  std::vector<size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  const size_t small = count - std::ranges::partition(order, is_small).size();
  std::vector<SinkResult<>> results(count);
  const auto send_one = [&](size_t i) { results[i] = send(order[i]); };
  run_side_by_side(small, parallel_requests, send_one);
  for (size_t i = small; i < count; ++i) send_one(i);
  const auto failed = std::ranges::find(results, false, &SinkResult<>::has_value);
  return failed == results.end() ? SinkResult<>{} : *failed;
}

}  // namespace penstock
