#include "support/forgetful_disk.h"

#include <algorithm>
#include <utility>

#include "support/scratch.h"
#include "support/test.h"

namespace penstock {

class ForgetfulDisk::OpenFile final : public File {
 public:
  OpenFile(ForgetfulDisk& disk, std::shared_ptr<Node> node) : disk_(disk), node_(std::move(node)) {}
  ~OpenFile() override { disk_.locks_ -= is_locked_ ? 1 : 0; }
  void append(std::string_view data) override {
    node_->data += data.substr(0, data.size() / 2);
    disk_.on_step();
    node_->data += data.substr(data.size() / 2);
  }
  void sync() override {
    disk_.on_step();
    node_->synced = node_->data;
  }
  bool try_lock() override {
    ++disk_.locks_;
    return is_locked_ = true;
  }

 private:
  ForgetfulDisk& disk_;
  std::shared_ptr<Node> node_;
  bool is_locked_ = false;
};

void ForgetfulDisk::change(Names names) {
  on_step();
  for (const auto& [path, node] : names) names_[path] = node;
  std::erase_if(names_, [](const auto& each) { return !each.second; });
  pending_.push_back(std::move(names));
}

// A change takes the earlier ones of the same names along.
void ForgetfulDisk::make_durable(const std::function<bool(const FilePath&)>& is_chosen) {
  std::set<FilePath> decided;
  for (size_t i = pending_.size(); i-- > 0;) {
    if (std::ranges::none_of(pending_[i], [&](const auto& each) {
          return decided.contains(each.first) || is_chosen(each.first);
        }))
      continue;
    for (const auto& [path, node] : std::exchange(pending_[i], {})) {
      if (decided.insert(path).second) durable_[path] = node;
    }
  }
  std::erase_if(pending_, [](const Names& each) { return each.empty(); });
}

bool ForgetfulDisk::run_until(int step, const std::function<void()>& interfere,
                              const std::function<void()>& work) {
  on_step = [&] {
    if (--step == 0) interfere();
  };
  try {
    work();
  } catch (const PowerCut&) {
    step = 0;
  }
  on_step = [] {};
  return step <= 0;
}

std::vector<std::string> ForgetfulDisk::visible_lines(const FilePath& root) const {
  Lines lines;
  for (const auto& [name, text] : visible_files(root)) {
    REQUIRE(text.ends_with('\n'));
    std::ranges::move(lines_of(text), std::back_inserter(lines));
  }
  std::ranges::sort(lines);
  return lines;
}

void ForgetfulDisk::cut_power(const std::function<bool()>& survives) {
  make_durable([&](const FilePath&) { return survives(); });
  pending_.clear();
  names_.clear();
  for (const auto& [path, node] : durable_) {
    if (!node || (path.parent_path() != "/" && !names_.contains(path.parent_path()))) continue;
    node->data = node->synced = survives() ? node->data : node->synced;
    names_[path] = node;
  }
  durable_ = names_;
}

std::map<std::string, std::string> ForgetfulDisk::visible_files(const FilePath& root) const {
  std::map<std::string, std::string> files;
  for (const auto& [path, node] : names_) {
    const std::string name = path.lexically_relative(root);
    if (!node->is_folder && !("/" + name).contains("/.")) files[name] = node->data;
  }
  return files;
}

std::unique_ptr<Disk::File> ForgetfulDisk::open(const FilePath& path, uint64_t keep) {
  if (keep > 0 && size(path) < keep) return nullptr;
  if (!names_.contains(path.parent_path())) throw DiskError{"no folder for " + path.string()};
  if (!names_.contains(path)) change({{path, std::make_shared<Node>()}});
  names_.at(path)->data.resize(keep);
  return std::make_unique<OpenFile>(*this, names_.at(path));
}

std::optional<std::string> ForgetfulDisk::read(const FilePath& path) {
  return names_.contains(path) ? std::optional{names_.at(path)->data} : std::nullopt;
}

std::optional<uint64_t> ForgetfulDisk::size(const FilePath& path) {
  return names_.contains(path) ? std::optional{names_.at(path)->data.size()} : std::nullopt;
}

std::vector<std::string> ForgetfulDisk::list(const FilePath& folder) {
  std::vector<std::string> names;
  for (const auto& [path, node] : names_) {
    if (path.parent_path() == folder) names.push_back(path.filename());
  }
  return names;
}

void ForgetfulDisk::make_folders(const FilePath& folder) {
  if (folder == "/" || names_.contains(folder)) return;
  make_folders(folder.parent_path());
  change({{folder, std::make_shared<Node>(Node{.is_folder = true})}});
}

void ForgetfulDisk::sync_folder(const FilePath& folder) {
  on_step();
  make_durable([&](const FilePath& path) { return path.parent_path() == folder; });
}

void ForgetfulDisk::replace(const FilePath& from, const FilePath& to) {
  change({{from, nullptr}, {to, names_.at(from)}});
}

bool ForgetfulDisk::move_if_free(const FilePath& from, const FilePath& to) {
  if (names_.contains(to)) return false;
  replace(from, to);
  return true;
}

void ForgetfulDisk::remove(const FilePath& path) { change({{path, nullptr}}); }

}  // namespace penstock
