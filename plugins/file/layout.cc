#include "file/layout.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "config/scalars.h"
#include "config/templates.h"

namespace penstock::file {
namespace {

constexpr size_t longest_name = 255;
constexpr size_t longest_folder = 2048;
// Leaves room for the longest file name within S3's 1,024 bytes.
constexpr size_t longest_prefix = 700;

void append_escaped(std::string_view text, std::string& out) {
  const bool keeps_high_bytes = is_utf8(text);
  for (const char& c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool is_plain = byte > 0x7F ? keeps_high_bytes
                                      : byte >= ' ' && byte != 0x7F && c != '/' && c != '\\' &&
                                            c != '%' && (c != '.' || &c != text.data());
    if (is_plain) {
      out += c;
    } else {
      out += fmt::format("%{:02X}", byte);
    }
  }
}

std::string escaped(std::string_view text) {
  std::string out;
  append_escaped(text, out);
  return out;
}

size_t length_of_root(const config::Value& dir) {
  const std::string& start = dir.children.front().text;
  return is_fixed(dir) ? start.size() : start.rfind('/') + 1;
}

FilePath root_of(const config::Value& dir) {
  const std::string start = dir.children.front().text.substr(0, length_of_root(dir));
  if (aws::Location::is_url(start)) return aws::Location::parse(start).value().prefix;
  const FilePath pipeline_folder = std::filesystem::absolute(dir.where.file).parent_path();
  return (pipeline_folder / start / "").lexically_normal().parent_path();
}

Result<> check_bucket_template(const config::Value& dir) {
  const std::string sample = with_sample_data(dir);
  if (length_of_root(dir) == std::string_view{"s3://"}.size() && !is_fixed(dir))
    return fail("record data may not choose the bucket; put {{{{ }}}} after s3://BUCKET/");
  if (const auto location = aws::Location::parse(sample); !location)
    return std::unexpected(location.error());
  if (sample.find("//", length_of_root(dir)) != std::string::npos)
    return fail(R"("dir" has two slashes in a row; remove one)");
  if (sample.size() > longest_prefix || !is_utf8(sample))
    return fail(R"("dir" must be text of at most {} bytes, since a key has at most 1,024)",
                longest_prefix);
  return {};
}

}  // namespace

Layout Layout::read(const std::string& sink_name, const FileSettings& settings, LineFormat format) {
  constexpr std::array formats{".jsonl", ".txt", ".csv", ".parquet"};
  constexpr std::array compressions{"", ".gz", ".zst", ""};
  const bool is_parquet = *settings.format == Encoding::parquet;
  const size_t root_length = length_of_root(settings.dir);
  return {
      .root = root_of(settings.dir),
      .root_length = root_length,
      .sink_name = sink_name,
      .format = std::move(format),
      .compression =
          is_parquet && !settings.compression.given ? Compression::zstd : *settings.compression,
      .extension = std::string{formats.at(std::to_underlying(*settings.format))} +
                   (is_parquet ? "" : compressions.at(std::to_underlying(*settings.compression))),
      .roll_size = *settings.roll->size,
      .is_exactly_once = *settings.delivery == Guarantee::exactly_once};
}

std::string_view Layout::folder_of(const Item& item) const {
  return format.first_cell == 0 ? "" : item.cells.front().text().substr(root_length);
}

std::string Layout::file_name(std::string_view folder, const Message& first) const {
  // The topic's name is shortened, since it alone could fill a file name. It is escaped, since a
  // leading dot would hide the file.
  const std::string topic = escaped(first.partition->topic.substr(0, 200));
  return FilePath{folder} /
         fmt::format("{}-{}-{:020}{}", topic, first.partition->number, first.offset, extension);
}

FilePath Layout::state_folder(const Partition& partition) const {
  return root / hidden_folder / escaped(group) / escaped(sink_name) / to_string(partition);
}

std::string with_suffix(std::string name, std::string_view suffix) {
  return name.insert(name.find('.', name.rfind('-')), suffix);
}

Result<> check_folder_template(const config::Value& dir) {
  const std::string sample = with_sample_data(dir);
  if (trim(sample).empty()) return fail(R"("dir" is empty; name a folder)");
  if (aws::Location::is_url(sample)) return check_bucket_template(dir);
  if (auto local = config::check_not_url(sample); !local) return local;
  if (sample.starts_with("~/")) return fail("only a shell knows ~; write ${{HOME}}");
  for (const auto name : split(std::string_view{sample}.substr(length_of_root(dir)), '/')) {
    if (name == "..") return fail(R"("dir" may not go up with .. after an expression; remove it)");
  }
  return {};
}

RecordResult<> escape_for_folder(std::string_view text, std::string& out) {
  if (text.empty()) return refuse("invalid_path", "is empty, and cannot name a folder");
  if (text.size() > longest_name)
    return refuse("invalid_path",
                  fmt::format("is longer than the {} bytes of a folder's name", longest_name));
  append_escaped(text, out);
  return {};
}

RecordResult<> check_filled_folder(std::string_view folder) {
  if (folder.size() > longest_prefix && aws::Location::is_url(folder))
    return refuse("invalid_path",
                  fmt::format(R"("dir" would have more than {} bytes)", longest_prefix));
  const auto is_too_long = [](std::string_view name) { return name.size() > longest_name; };
  if (folder.size() <= longest_name ||
      (folder.size() <= longest_folder && std::ranges::none_of(split(folder, '/'), is_too_long)))
    return {};
  return refuse(
      "invalid_path",
      fmt::format(R"("dir" would have a name of more than {} bytes, or more than {} in all)",
                  longest_name, longest_folder));
}

}  // namespace penstock::file
