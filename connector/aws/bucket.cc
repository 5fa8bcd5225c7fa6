#include "aws/bucket.h"

#include "aws/xml.h"
#include "base/digest.h"
#include "base/text.h"

namespace penstock::aws {
namespace {

// A bucket with Object Lock refuses a write without it.
std::pair<const std::string, std::string> content_md5(std::string_view content) {
  return {"content-md5", base64(digest("md5", content))};
}

}  // namespace

std::optional<Bucket::Object> Bucket::get(const std::string& key, Deadline deadline) {
  auto response = client_.send({.action = "read", .key = key, .expected = {"NoSuchKey"}}, deadline);
  if (!response.error.empty()) return std::nullopt;
  return Object{std::move(response.body), std::move(response.etag)};
}

std::string Bucket::read(const std::string& key, uint64_t position, size_t count,
                         Deadline deadline) {
  auto response = client_.send(
      {.action = "read",
       .key = key,
       .headers = {{"range", fmt::format("bytes={}-{}", position, position + count - 1)}}},
      deadline);
  if (response.body.size() != count)
    throw StoreError{
        fmt::format("{} has changed while it was read, or the store ignores ranges", url_of(key))};
  return std::move(response.body);
}

bool Bucket::exists(const std::string& key, Deadline deadline) {
  // Unlike a read, a listing works for an object that is archived or that this user cannot decrypt.
  const auto found = list(key, "", deadline);
  return !found.empty() && found.front().key == key;
}

std::vector<Bucket::Entry> Bucket::list(const std::string& prefix, const std::string& start_after,
                                        Deadline deadline) {
  Fields query{{"list-type", "2"}, {"prefix", prefix}};
  if (!start_after.empty()) query["start-after"] = start_after;
  std::vector<Entry> entries;
  // A page may be empty although more follow, as among many deleted versions.
  do {
    const Xml xml{
        client_.send({.action = "list", .query = query, .result = "ListBucketResult"}, deadline)
            .body};
    for (auto& [key, size] : xml.pairs("/*/Contents", "Key", "Size"))
      entries.push_back({std::move(key), static_cast<uint64_t>(parse_integer(size).value_or(0))});
    query["continuation-token"] = xml.text("/*[IsTruncated='true']/NextContinuationToken");
  } while (entries.empty() && !query["continuation-token"].empty());
  if (!entries.empty() && entries.back().key == start_after)
    throw StoreError{fmt::format("cannot list {}: the store repeats a page", url_of(prefix))};
  return entries;
}

Fields Bucket::headers_of_new_object(bool is_data) const {
  const StoreOptions& options = client_.options();
  Fields headers;
  if (!options.encryption.empty()) headers["x-amz-server-side-encryption"] = options.encryption;
  if (!options.kms_key_id.empty())
    headers["x-amz-server-side-encryption-aws-kms-key-id"] = options.kms_key_id;
  if (is_data && !options.storage_class.empty())
    headers["x-amz-storage-class"] = options.storage_class;
  return headers;
}

StoreClient::Request Bucket::put_request(const std::string& key, std::string_view content,
                                         bool is_data) const {
  StoreClient::Request request{"write", "PUT", key, {}, headers_of_new_object(is_data), content};
  request.headers.insert(content_md5(content));
  return request;
}

void Bucket::put(const std::string& key, std::string_view content, bool is_data,
                 Deadline deadline) {
  client_.send(put_request(key, content, is_data), deadline);
}

std::optional<std::string> Bucket::put_if(const std::string& key, std::string_view content,
                                          const std::string& etag, Deadline deadline) {
  StoreClient::Request request = put_request(key, content, false);
  request.headers[etag.empty() ? "if-none-match" : "if-match"] = etag.empty() ? "*" : etag;
  request.expected = {"PreconditionFailed", "NoSuchKey"};
  auto response = client_.send(request, deadline);
  if (!response.error.empty()) {
    auto found = get(key, deadline);
    if (!found || found->content != content) return std::nullopt;
    response.etag = std::move(found->etag);
  }
  if (response.etag.empty())
    throw StoreError{
        fmt::format("the store gives no ETag for {}; check that it is an S3 store", url_of(key))};
  return std::move(response.etag);
}

void Bucket::remove(const std::string& key, Deadline deadline) {
  client_.send({.action = "delete", .method = "DELETE", .key = key, .expected = {"NoSuchKey"}},
               deadline);
}

Upload Bucket::begin_upload(std::string key, bool is_data, Deadline deadline) {
  const Xml xml{client_
                    .send({"start the upload of",
                           "POST",
                           key,
                           {{"uploads", ""}},
                           headers_of_new_object(is_data),
                           "",
                           {},
                           "InitiateMultipartUploadResult"},
                          deadline)
                    .body};
  return {std::move(key), xml.text("/*/UploadId")};
}

bool Bucket::add_part(Upload& upload, std::string_view bytes, Deadline deadline) {
  auto response = client_.send(
      {"upload a part of",
       "PUT",
       upload.key,
       {{"partNumber", std::to_string(upload.parts.size() + 1)}, {"uploadId", upload.id}},
       {content_md5(bytes)},
       bytes,
       {"NoSuchUpload"}},
      deadline);
  if (response.error.empty()) upload.parts.push_back(std::move(response.etag));
  return response.error.empty();
}

bool Bucket::complete(const Upload& upload, Deadline deadline) {
  const auto complete_with = [&](const std::vector<std::string>& parts,
                                 std::vector<std::string_view> expected) {
    std::string body =
        R"(<CompleteMultipartUpload xmlns="http://s3.amazonaws.com/doc/2006-03-01/">)";
    for (size_t i = 0; i < parts.size(); ++i)
      body +=
          fmt::format("<Part><PartNumber>{}</PartNumber><ETag>{}</ETag></Part>", i + 1, parts[i]);
    body += "</CompleteMultipartUpload>";
    // A retry or the next owner can arrive just after the first request. Without the condition,
    // SeaweedFS then deletes the object's data along with the parts (seaweedfs#10386).
    StoreClient::Request request{
        "complete the upload of", "POST", upload.key,          {{"uploadId", upload.id}},
        {{"if-none-match", "*"}}, body,   std::move(expected), "CompleteMultipartUploadResult"};
    request.expected.insert(request.expected.end(),
                            {"NoSuchUpload", "PreconditionFailed", "NotImplemented"});
    if (auto error = client_.send(request, deadline).error; error != "NotImplemented") return error;
    request.headers.clear();
    request.expected.pop_back();
    return client_.send(request, deadline).error;
  };
  const std::string error = complete_with(upload.parts, {"InvalidPart"});
  if (error != "InvalidPart") return error.empty();
  // A part that timed out may have arrived after its retry. It has the same bytes, but under KMS
  // another ETag.
  const auto parts = list_parts(upload, deadline);
  return parts && parts->size() == upload.parts.size() && complete_with(*parts, {}).empty();
}

std::optional<std::vector<std::string>> Bucket::list_parts(const Upload& upload,
                                                           Deadline deadline) {
  std::vector<std::string> parts;
  for (Fields query{{"uploadId", upload.id}};;) {
    const auto response = client_.send({"list the parts of",
                                        "GET",
                                        upload.key,
                                        query,
                                        {},
                                        "",
                                        {"NoSuchUpload"},
                                        "ListPartsResult"},
                                       deadline);
    if (!response.error.empty()) return std::nullopt;
    const Xml xml{response.body};
    for (auto& [number, etag] : xml.pairs("/*/Part", "PartNumber", "ETag"))
      parts.push_back(std::move(etag));
    if (xml.text("/*/IsTruncated") != "true") return parts;
    query["part-number-marker"] = xml.text("/*/NextPartNumberMarker");
  }
}

void Bucket::abort(const Upload& upload, Deadline deadline) {
  // SeaweedFS can go on listing an upload that it has completed, and an abort then deletes the
  // object's data. Any other upload for that key is one whose id was lost, so it has no parts.
  if (exists(upload.key, deadline)) {
    const auto parts = list_parts(upload, deadline);
    if (!parts || !parts->empty()) return;
  }
  client_.send({"abort the upload of",
                "DELETE",
                upload.key,
                {{"uploadId", upload.id}},
                {},
                "",
                {"NoSuchUpload"}},
               deadline);
}

std::vector<Upload> Bucket::list_uploads(const std::string& prefix,
                                         const std::function<bool(std::string_view)>& is_wanted,
                                         Deadline deadline) {
  std::vector<Upload> uploads;
  for (Fields query{{"uploads", ""}, {"prefix", prefix}};;) {
    const Xml xml{client_
                      .send({.action = "list the uploads in",
                             .query = query,
                             .result = "ListMultipartUploadsResult"},
                            deadline)
                      .body};
    for (auto& [key, id] : xml.pairs("/*/Upload", "Key", "UploadId")) {
      if (is_wanted(key)) uploads.push_back({std::move(key), std::move(id)});
    }
    if (xml.text("/*/IsTruncated") != "true") return uploads;
    query["key-marker"] = xml.text("/*/NextKeyMarker");
    query["upload-id-marker"] = xml.text("/*/NextUploadIdMarker");
  }
}

}  // namespace penstock::aws
