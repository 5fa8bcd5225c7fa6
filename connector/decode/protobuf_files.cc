#include "decode/protobuf_files.h"

#include <google/protobuf/compiler/parser.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "decode/protobuf_imports.h"

namespace penstock::protobuf {
namespace {

namespace pb = google::protobuf;

#if GOOGLE_PROTOBUF_VERSION >= 4022000
using Text = absl::string_view;
#define ON_ERROR RecordError
#else
using Text = const std::string&;
#define ON_ERROR AddError
#endif

// Keeps the first error, of the parser or of the pool.
struct Errors final : pb::io::ErrorCollector, pb::DescriptorPool::ErrorCollector {
  void ON_ERROR(int line, int /*column*/, Text message) override {
    if (first.empty()) first = fmt::format("line {}: {}", line + 1, std::string{message});
  }
  void ON_ERROR(Text /*file*/, Text element, const pb::Message* /*descriptor*/,
                ErrorLocation /*location*/, Text message) override {
    if (first.empty()) first = fmt::format("{}: {}", std::string{element}, std::string{message});
  }

  std::string first;
};

// The registry prints a map as a list of a message with `option map_entry = true`, which current
// parsers refuse. So that option's name is replaced with this one before parsing.
constexpr const char* printed_entry_option = "printed_map_entry";

// The text as every version of the parser takes it, with each token on the line that it was on.
Result<std::string> prepare(const std::string& text) {
  // Older parsers recurse without a limit.
  constexpr int deepest = 30;
  Errors errors;
  pb::io::ArrayInputStream input{text.data(), static_cast<int>(text.size())};
  pb::io::Tokenizer tokens{&input, &errors};
  std::string prepared;
  for (int depth = 0, line = 0; tokens.Next();) {
    const std::string& token = tokens.current().text;
    if (token == "}" || token == ">") depth = std::max(depth - 1, 0);
    if ((token == "{" || token == "<") && ++depth > deepest)
      return fail("its definitions are nested too deeply");
    // The registry leaves this out, and the parser would then write a warning to standard error.
    if (prepared.empty() && token != "syntax" && token != "edition")
      prepared = R"(syntax = "proto2"; )";
    for (; line < tokens.current().line; ++line) prepared += '\n';
    const bool is_entry_option = token == "map_entry" && tokens.previous().text == "option";
    prepared.append(is_entry_option ? printed_entry_option : token).append(" ");
  }
  if (!errors.first.empty()) return std::unexpected(errors.first);
  return prepared.empty() ? R"(syntax = "proto2";)" : prepared;
}

void restore_map_entry(pb::DescriptorProto& message) {
  if (!message.has_options()) return;
  auto& options = *message.mutable_options()->mutable_uninterpreted_option();
  const auto found = std::find_if(options.begin(), options.end(), [](const auto& option) {
    return option.name(0).name_part() == printed_entry_option;
  });
  if (found == options.end()) return;
  message.mutable_options()->set_map_entry(found->identifier_value() == "true");
  options.erase(found);
}

// Message indexes count the messages that stand in the text. The parser adds one for each `map<>`
// and each group, and those go last here.
void arrange_nested(pb::DescriptorProto& message) {
  const auto is_in_text = [&](const pb::DescriptorProto* nested) {
    return !nested->options().map_entry() &&
           std::none_of(message.field().begin(), message.field().end(), [&](const auto& field) {
             return field.type() == pb::FieldDescriptorProto::TYPE_GROUP &&
                    field.type_name() == nested->name();
           });
  };
  auto& all = *message.mutable_nested_type();
  std::stable_partition(all.pointer_begin(), all.pointer_end(), is_in_text);
  for (pb::DescriptorProto& nested : all) {
    restore_map_entry(nested);
    arrange_nested(nested);
  }
}

Result<pb::FileDescriptorProto> parse(const std::string& name, const std::string& source) {
  const auto text = prepare(source);
  if (!text) return std::unexpected(text.error());
  Errors errors;
  pb::io::ArrayInputStream input{text->data(), static_cast<int>(text->size())};
  pb::io::Tokenizer tokens{&input, &errors};
  pb::compiler::Parser parser;
  parser.RecordErrorsTo(&errors);
  pb::FileDescriptorProto file;
  file.set_name(name);
  if (!parser.Parse(&tokens, &file)) return std::unexpected(errors.first);
  for (pb::DescriptorProto& message : *file.mutable_message_type()) arrange_nested(message);
  return file;
}

// Builds each file after those that it imports.
class FileBuilder {
 public:
  // Gives an imported file, if there is one of that name. It is asked once for each name.
  using Finder = std::function<std::optional<Result<pb::FileDescriptorProto>>(const std::string&)>;

  FileBuilder(Finder find, pb::DescriptorPool& pool) : pool_(pool), find_(std::move(find)) {
    pool.AllowUnknownDependencies();
  }

  Result<const pb::FileDescriptor*> build(const Result<pb::FileDescriptorProto>& file) {
    if (!file) return std::unexpected(file.error());
    for (const std::string& name : file->dependency()) {
      if (const auto added = add_import(name); !added)
        return fail("in {}, {}", name, added.error());
    }
    Errors errors;
    const pb::FileDescriptor* built = pool_.BuildFileCollectingErrors(*file, &errors);
    if (built == nullptr) return std::unexpected(errors.first);
    return built;
  }

  Result<> add_import(const std::string& name) {
    constexpr size_t most_files = 1000;
    if (unfinished_.contains(name)) return fail("the file imports itself");
    if (pool_.FindFileByName(name) != nullptr || !asked_.insert(name).second) return {};
    if (asked_.size() > most_files) return fail("there are more than {} files", most_files);
    // The library's own comes first, since it may be unable to parse a later release's.
    if (const auto* known = pb::DescriptorPool::generated_pool()->FindFileByName(name)) {
      pb::FileDescriptorProto copy;
      known->CopyTo(&copy);
      std::ignore = build(copy);
    } else if (const auto found = find_(name)) {
      unfinished_.insert(name);
      const auto built = build(*found);
      unfinished_.erase(name);
      if (!built) return std::unexpected(built.error());
    } else if (const auto text = built_in_import(name)) {
      std::ignore = build(parse(name, *text));
    }
    return {};
  }

 private:
  pb::DescriptorPool& pool_;
  Finder find_;
  std::set<std::string> asked_;
  std::set<std::string> unfinished_;
};

using Files = std::vector<const pb::FileDescriptor*>;

Result<Files> build_source(const SchemaText& file, const ImportReader& read_import,
                           pb::DescriptorPool& pool) {
  const auto find = [&](const std::string& name) -> std::optional<Result<pb::FileDescriptorProto>> {
    const auto text = read_import(name);
    if (!text) return std::nullopt;
    return parse(name, *text);
  };
  const auto built = FileBuilder{find, pool}.build(parse(file.name, file.text));
  if (!built) return std::unexpected(built.error());
  return Files{*built};
}

Result<Files> build_set(const std::string& bytes, pb::DescriptorPool& pool) {
  pb::FileDescriptorSet set;
  if (!set.ParseFromString(bytes) || set.file().empty())
    return fail("it is no descriptor set, and its name does not end in .proto");
  FileBuilder builder{
      [&](const std::string& name) -> std::optional<Result<pb::FileDescriptorProto>> {
        const auto found = std::find_if(set.file().begin(), set.file().end(),
                                        [&](const auto& each) { return each.name() == name; });
        if (found == set.file().end()) return std::nullopt;
        return *found;
      },
      pool};
  Files files;
  for (const pb::FileDescriptorProto& file : set.file()) {
    if (const auto added = builder.add_import(file.name()); !added)
      return fail("in {}, {}", file.name(), added.error());
    const pb::FileDescriptor* built = pool.FindFileByName(file.name());
    if (built != nullptr && !file.name().starts_with("google/")) files.push_back(built);
  }
  return files;
}

void add_messages(const pb::Descriptor& type, std::vector<const pb::Descriptor*>& all) {
  if (!type.options().map_entry()) all.push_back(&type);
  for (int i = 0; i < type.nested_type_count(); ++i) add_messages(*type.nested_type(i), all);
}

Result<const pb::Descriptor*> choose_message(const Files& files, const std::string& wanted) {
  constexpr size_t most_listed = 20;
  std::vector<const pb::Descriptor*> all;
  for (const pb::FileDescriptor* file : files) {
    for (int i = 0; i < file->message_type_count(); ++i) add_messages(*file->message_type(i), all);
  }
  std::vector<const pb::Descriptor*> matching;
  std::vector<std::string> names;
  for (const pb::Descriptor* type : all) {
    const std::string name{type->full_name()};
    if (name == wanted) return type;
    if (names.size() < most_listed) names.push_back(name);
    if (wanted.empty() ? type->containing_type() == nullptr : name.ends_with('.' + wanted))
      matching.push_back(type);
  }
  if (matching.size() == 1) return matching.front();
  if (all.empty()) return fail("it defines no message");
  return fail("{}; name one of {}",
              wanted.empty() ? "it defines several messages"
                             : fmt::format(R"(it has {} message "{}")",
                                           matching.empty() ? "no" : "more than one", wanted),
              join(names, ", "));
}

Result<> check_types_are_known(const pb::Descriptor& root) {
  std::set<const pb::Descriptor*> seen{&root};
  for (std::vector pending{&root}; !pending.empty();) {
    const pb::Descriptor& type = *pending.back();
    pending.pop_back();
    for (int i = 0; i < type.field_count(); ++i) {
      const pb::Descriptor* inner = type.field(i)->message_type();
      if (inner != nullptr && inner->file()->is_placeholder()) {
        return fail("the type {} of {} is not defined; supply the imported file that has it",
                    std::string{inner->full_name()}, std::string{type.field(i)->full_name()});
      }
      if (inner != nullptr && seen.insert(inner).second) pending.push_back(inner);
    }
  }
  return {};
}

}  // namespace

Result<const pb::Descriptor*> build_message(const SchemaText& file, const std::string& message,
                                            const ImportReader& read_import,
                                            pb::DescriptorPool& pool) {
  const auto files = file.name.ends_with(".proto") ? build_source(file, read_import, pool)
                                                   : build_set(file.text, pool);
  if (!files) return std::unexpected(files.error());
  auto chosen = choose_message(*files, message);
  if (auto known = chosen ? check_types_are_known(**chosen) : Result<>{}; !known)
    return std::unexpected(std::move(known.error()));
  return chosen;
}

Result<const pb::FileDescriptor*> build_files(std::span<const SchemaText> texts,
                                              pb::DescriptorPool& pool) {
  const auto references = texts.first(texts.size() - 1);
  const auto find = [&](const std::string& name) -> std::optional<Result<pb::FileDescriptorProto>> {
    const auto found = std::ranges::find(references, name, &SchemaText::name);
    if (found == references.end()) return std::nullopt;
    return parse(name, found->text);
  };
  auto file = FileBuilder{find, pool}.build(parse(texts.back().name, texts.back().text));
  while (file && (*file)->message_type_count() == 0 && (*file)->public_dependency_count() > 0)
    file = (*file)->public_dependency(0);
  return file;
}

}  // namespace penstock::protobuf
