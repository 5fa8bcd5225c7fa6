#include "restore/restore.h"

#include <algorithm>
#include <random>

#include "base/text.h"
#include "repair/replay_targets.h"
#include "runtime/dead_letter_topic.h"

namespace penstock {
namespace {

constexpr size_t restored_chunk_size = 256 * KiB;

// An archive has binary records as the JSON that they were decoded to, unless it has bytes.
Formats formats_of_archive(const Plan& plan, const RestoreRequest& request) {
  const auto archived = [](Format format) {
    return is_given_as_json(format) ? Format::json : format;
  };
  const Format value = archived(request.format.value_or(plan.formats.value));
  const bool is_raw = value == Format::bytes && plan.formats.value != Format::bytes;
  return {value, request.key_format.value_or(is_raw ? Format::bytes : archived(plan.formats.key))};
}

std::shared_ptr<const Plan> plan_for_restore(Plan plan, Formats archived) {
  adapt_to_replay(plan);
  if (is_given_as_json(plan.formats.value) && archived.value != Format::bytes)
    plan.formats.value = Format::json;
  if (is_given_as_json(plan.formats.key) && archived.key != Format::bytes)
    plan.formats.key = Format::json;
  return std::make_shared<const Plan>(std::move(plan));
}

}  // namespace

std::string RestoreRequest::selection() const {
  std::string flags = "--from " + printable(from, 4 * KiB);
  if (times.since) flags += " --since " + format_time(*times.since);
  if (times.until) flags += " --until " + format_time(*times.until);
  for (const std::string& topic : topics) flags += " --topic " + printable(topic, KiB);
  for (const int32_t partition : partitions) flags += fmt::format(" --partition {}", partition);
  return flags;
}

Restore::Restore(Plan plan, RestoreRequest request, const std::atomic<bool>& stops)
    : request_(std::move(request)),
      formats_(formats_of_archive(plan, request_)),
      plan_(plan_for_restore(std::move(plan), formats_)),
      stops_(stops) {
  if ((plan_->registry || plan_->value_schema.schema) && !is_given_as_json(plan_->formats.value) &&
      formats_.value == Format::json)
    warnings_.emplace_back(
        "The archive has JSON, so the values lack the types of their schemas, and bytes stay "
        "base64.");
}

Result<> Restore::scan() {
  auto earlier = RestoreProgress::load(request_.progress_file);
  if (!earlier) return std::unexpected(earlier.error());
  progress_ = earlier->value_or(
      RestoreProgress{.run = std::random_device{}() | 1U, .selection = request_.selection()});
  if (progress_.selection != request_.selection())
    return fail(
        "{} has the progress of another restore. To finish that one, run the command with {}. To "
        "give it up, delete the file",
        request_.progress_file.string(), progress_.selection);
  auto archive = Archive::open(request_.from, plan_->log, stops_);
  if (!archive) return std::unexpected(archive.error());
  archive_ = std::move(*archive);
  auto listing = archive_->list();
  if (!listing) return std::unexpected(listing.error());
  listing_ = std::move(*listing);
  const std::string others =
      listing_.other_files == 0
          ? ""
          : fmt::format("{}, such as {}", count_of(listing_.other_files, "other file"),
                        listing_.other_file);
  if (listing_.partitions.empty())
    return fail(R"({} has no JSON Lines files from a file sink with "dir"{})", request_.from,
                others.empty() ? "" : ", only " + others);
  if (!others.empty()) warnings_.push_back("It leaves out " + others + '.');
  const auto allows = [](const auto& wanted, const auto& value) {
    return wanted.empty() || std::ranges::count(wanted, value) > 0;
  };
  std::erase_if(listing_.partitions, [&](const auto& each) {
    return !allows(request_.topics, each.first.topic) ||
           !allows(request_.partitions, each.first.number);
  });
  if (listing_.partitions.empty())
    return fail("no file of {} is from the partitions that --topic and --partition name",
                request_.from);
  return check_first_value();
}

Result<> Restore::check_first_value() {
  constexpr int most_tombstones = 100'000;
  PartitionReader reader{*archive_, listing_.partitions.begin()->second, formats_, request_.times};
  auto first = reader.next();
  for (int i = 0; i < most_tombstones && first && *first != nullptr && !(*first)->value; ++i)
    first = reader.next();
  if (!first) return std::unexpected(first.error());
  const std::string_view value = *first != nullptr ? (*first)->value.value_or("") : "";
  if (!request_.format && formats_.value == Format::json && value.starts_with('"'))
    return fail(
        "the first record's value is a string, so the archive may have been written with "
        "source.format bytes or text. "
        "Say which with --format, or give --format json");
  return {};
}

std::optional<Offset> Restore::resumes_at(const Partition& partition) const {
  const auto found = progress_.next.find(to_string(partition));
  return found == progress_.next.end() ? std::nullopt : std::optional{found->second};
}

Result<> Restore::execute(const OnProgress& on_progress) {
  // The run's number must outlive a kill before any sink has stored it.
  if (auto stored = progress_.store(request_.progress_file); !stored) return stored;
  auto letters = open_dead_letter_topic(*plan_);
  if (!letters) return std::unexpected(letters.error());
  target_.emplace(plan_, std::move(*letters), stops_);
  on_progress_ = on_progress;
  for (const auto& [partition, files] : listing_.partitions) bytes_in_all_ += size_of_files(files);
  for (const auto& [partition, files] : listing_.partitions) {
    if (resumes_at(partition) == RestoreProgress::finished) {
      bytes_done_ += size_of_files(files);
    } else if (auto restored = restore_partition(partition, files); !restored) {
      return restored;
    }
  }
  std::error_code error;
  std::filesystem::remove(request_.progress_file, error);
  return error ? fail("cannot remove {}: {}", request_.progress_file.string(), error.message())
               : Result<>{};
}

Result<> Restore::restore_partition(const Partition& partition,
                                    std::span<const ArchiveFile> files) {
  const Offset start = resumes_at(partition).value_or(0);
  const size_t chunks_per_round =
      std::max<size_t>(plan_->memory_limit / 4 / restored_chunk_size, 1);
  PartitionReader reader{*archive_, files, formats_, request_.times};
  size_t round_bytes = 0;
  for (;;) {
    if (stops_) return fail("interrupted");
    const auto message = reader.next();
    if (!message) return std::unexpected(message.error());
    if (const uint64_t read = reader.take_bytes_read(); read > 0)
      on_progress_(bytes_done_ += read, bytes_in_all_);
    if (*message == nullptr) break;
    if ((*message)->offset < start || !reader.is_in_range(**message)) continue;
    add_to_round(**message);
    if (round_.back()->bytes() >= restored_chunk_size) round_bytes += round_.back()->bytes();
    if (round_bytes < chunks_per_round * restored_chunk_size) continue;
    if (auto delivered = deliver_round(partition); !delivered) return delivered;
    round_bytes = 0;
  }
  if (auto delivered = deliver_round(partition); !delivered) return delivered;
  progress_.next[to_string(partition)] = RestoreProgress::finished;
  return progress_.store(request_.progress_file);
}

void Restore::add_to_round(Message message) {
  if (round_.empty() || round_.back()->bytes() >= restored_chunk_size)
    round_.push_back(std::make_shared<Chunk>(*message.partition,
                                             round_.empty() ? message.offset : round_.back()->end));
  message.restore = progress_.run;
  round_.back()->append(message);
}

Result<> Restore::deliver_round(const Partition& partition) {
  if (round_.empty() || !target_) return {};
  progress_.next[to_string(partition)] = target_->deliver(std::exchange(round_, {}));
  const auto stored = progress_.store(request_.progress_file);
  return stored ? target_->status() : stored;
}

}  // namespace penstock
