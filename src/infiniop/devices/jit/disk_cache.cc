#include "infiniop/devices/jit/disk_cache.h"

#include "common/environment.h"
#include "common/log.h"
#include "infiniop/devices/jit/digest.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <random>
#include <sstream>

namespace infini::jit {
namespace {

namespace fs = std::filesystem;

// An entry is the digest of its remainder, a line with the format and the key, a line for each symbol, an empty line
// and the image.
constexpr std::string_view kFormat = " infiniop kernel 1 ";
constexpr std::string_view kExtension = ".kernel";

std::string headingOf(const std::string &key) { return fmt::format("{}{}\n", kFormat, key); }

std::string encode(const std::string &key, const Binary &binary) {
    std::string body = headingOf(key);
    for (const std::string &symbol : binary.symbols) body += symbol + '\n';
    body += '\n' + binary.image;
    return digest(body) + body;
}

std::optional<Binary> decode(const std::string &key, std::string_view entry) {
    std::string_view body = entry.substr(std::min(kDigestLength, entry.size()));
    const std::string heading = headingOf(key);
    if (!body.starts_with(heading) || !entry.starts_with(digest(body))) return std::nullopt;
    body.remove_prefix(heading.size());
    Binary binary;
    for (size_t end = 0; (end = body.find('\n')) != std::string_view::npos; body.remove_prefix(end + 1)) {
        if (end == 0) return Binary{std::string(body.substr(1)), std::move(binary.symbols)};
        binary.symbols.emplace_back(body.substr(0, end));
    }
    return std::nullopt;
}

// An entry, or a temporary file that a killed process left. The directory may hold other people's files too.
bool isOurs(const fs::path &path) {
    const std::string name = path.filename();
    return name.find_first_not_of("0123456789abcdef") == kDigestLength && name.find(kExtension) == kDigestLength;
}

fs::path defaultDirectory() {
    if (const fs::path base = environment("XDG_CACHE_HOME"); base.is_absolute()) return base / "infiniop";
    if (const fs::path home = environment("HOME"); home.is_absolute()) return home / ".cache/infiniop";
    return {};
}

} // namespace

DiskCache DiskCache::fromEnvironment() {
    constexpr int64_t kDefaultMebibytes = 256;
    constexpr int64_t kMostMebibytes = int64_t{1} << 40;
    const fs::path directory = environment("INFINI_CACHE_DIR");
    return {directory.empty() ? defaultDirectory() : directory,
            std::min(environmentCount("INFINI_CACHE_MAX_MB", kDefaultMebibytes), kMostMebibytes) << 20};
}

fs::path DiskCache::pathOf(const std::string &key) const { return directory_ / (key + std::string(kExtension)); }

std::optional<Binary> DiskCache::find(const std::string &key) const {
    const fs::path path = pathOf(key);
    std::error_code ignored;
    if (directory_.empty() || !fs::is_regular_file(path, ignored)) return std::nullopt;
    std::ostringstream entry;
    entry << std::ifstream(path, std::ios::binary).rdbuf();
    std::optional<Binary> binary = decode(key, entry.view());
    if (binary) utimensat(AT_FDCWD, path.c_str(), nullptr, 0); // Marks it as recently used, if we may.
    return binary;
}

void DiskCache::store(const std::string &key, const Binary &binary) const {
    const std::string entry = encode(key, binary);
    if (directory_.empty() || static_cast<int64_t>(entry.size()) > capacityBytes_) return;
    std::error_code error;
    fs::create_directories(directory_, error);

    // Readers see the old entry or the whole new one. Process ids repeat across containers, so the name is random.
    const fs::path path = pathOf(key);
    std::random_device random;
    const fs::path temporary = fmt::format("{}.{:08x}{:08x}", path.native(), random(), random());
    std::ofstream file(temporary, std::ios::binary);
    file << entry;
    file.close();
    if (file) fs::rename(temporary, path, error);
    if (!file || error) {
        log("cannot write {}; the kernel is kept in memory only", path.native());
        fs::remove(temporary, error);
    }
    evictLeastRecentlyUsed();
}

bool DiskCache::isNew() const {
    if (directory_.empty() || capacityBytes_ == 0) return false;
    std::error_code error;
    fs::create_directories(directory_, error);
    for (fs::directory_iterator entry(directory_, error); !error && entry != fs::end(entry); entry.increment(error)) {
        if (isOurs(entry->path())) return false;
    }
    return !error && access(directory_.c_str(), W_OK) == 0;
}

void DiskCache::evictLeastRecentlyUsed() const {
    struct File {
        std::pair<int64_t, int64_t> used;
        int64_t bytes;
        fs::path path;
    };
    std::vector<File> files;
    int64_t total = 0;
    std::error_code error;
    for (fs::directory_iterator entry(directory_, error); !error && entry != fs::end(entry); entry.increment(error)) {
        struct stat status {};
        if (!isOurs(entry->path()) || stat(entry->path().c_str(), &status) != 0) continue;
        files.push_back({{status.st_mtim.tv_sec, status.st_mtim.tv_nsec}, status.st_size, entry->path()});
        total += status.st_size;
    }
    if (total <= capacityBytes_) return;
    std::ranges::sort(files, {}, &File::used);
    for (const File &file : files) {
        if (total <= capacityBytes_) break;
        fs::remove(file.path, error);
        if (!error) total -= file.bytes;
    }
}

} // namespace infini::jit
