#include "infiniop/devices/jit/disk_cache.h"

#include "infiniop/devices/jit/build.h"
#include "infiniop/devices/jit/digest.h"
#include "infiniop/devices/jit/sources.h"
#include "scratch_folder.h"

#include <set>

namespace infini::jit {
namespace {

namespace fs = std::filesystem;

class DiskCacheTest : public ScratchFolder {
protected:
    static std::string key(int index) { return digest(std::to_string(index)); }
    std::string entry(int index) const {
        std::ifstream file(folder / (key(index) + ".kernel"), std::ios::binary);
        return {std::istreambuf_iterator<char>(file), {}};
    }

    const Binary binary{std::string("\n\n\0cubin\n", 9) + std::string(900, 'x'), {"_Z5first", "second"}};
    const DiskCache cache{folder, 10'000};
};

TEST_F(DiskCacheTest, ReturnsWhatWasStored) {
    EXPECT_FALSE(cache.find(key(0)));
    cache.store(key(0), binary);
    EXPECT_EQ(cache.find(key(0)), binary);
}

TEST_F(DiskCacheTest, AnyDamageIsAMiss) {
    cache.store(key(0), binary);
    const std::string good = entry(0);
    for (size_t at = 0; at < good.size(); ++at) {
        std::string flipped = good;
        flipped[at] ^= 1;
        for (const std::string &damaged : {flipped, good.substr(0, at)}) {
            write(key(0) + ".kernel", damaged);
            ASSERT_FALSE(cache.find(key(0))) << at;
        }
    }
    cache.store(key(0), binary);
    EXPECT_EQ(cache.find(key(0)), binary);
}

TEST_F(DiskCacheTest, AnotherKeyOrVersionIsAMiss) {
    cache.store(key(0), binary);
    write(key(1) + ".kernel", entry(0));
    EXPECT_FALSE(cache.find(key(1)));

    std::string body = entry(0).substr(kDigestLength);
    body.replace(body.find("kernel 1"), 8, "kernel 2");
    write(key(0) + ".kernel", digest(body) + body);
    EXPECT_FALSE(cache.find(key(0)));
}

TEST_F(DiskCacheTest, AnEntryThatCannotBeReadOrReplacedIsAMiss) {
    write(key(0) + ".kernel/occupied", "");
    cache.store(key(0), binary);
    EXPECT_FALSE(cache.find(key(0)));
    EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 1);
}

TEST_F(DiskCacheTest, EvictsTheLeastRecentlyUsedAndOnlyItsOwn) {
    write("notes.txt", std::string(50'000, 'x'));
    write(key(-1) + ".kernel.0123456789abcdef", "left by a killed process");
    for (int index = 0; index < 100; ++index) {
        for (const auto &file : fs::directory_iterator(folder)) {
            fs::last_write_time(file, file.last_write_time() - std::chrono::seconds(1));
        }
        EXPECT_EQ(cache.find(key(0)).has_value(), index > 0);
        cache.store(key(index), binary);
    }
    uintmax_t bytes = 0;
    for (const auto &file : fs::directory_iterator(folder)) bytes += file.file_size();
    EXPECT_LE(bytes, 60'000);
    EXPECT_TRUE(cache.find(key(99)));
    EXPECT_FALSE(cache.find(key(50)));
    EXPECT_TRUE(fs::exists(folder / "notes.txt"));
    EXPECT_FALSE(fs::exists(folder / (key(-1) + ".kernel.0123456789abcdef")));
}

TEST(CacheKey, DependsOnEveryInput) {
    const Program program{{"a.cu", "source"}, {{"a.h", "header"}}, {"-DA", "-DB"}, {"kernel"}, 90};
    std::vector<Program> changed(7, program);
    changed[0].source.text = "other";
    changed[1].headers[0].text = "other";
    changed[2].headers[0].name = "b.h";
    changed[3].options = {"-DA-DB"};
    changed[4].kernels = {"other"};
    changed[5].architecture = 80;
    std::set<std::string> keys{cacheKey(program, "13.0"), cacheKey(program, "13.1")};
    for (const Program &other : changed) keys.insert(cacheKey(other, "13.0"));
    EXPECT_EQ(keys.size(), 8); // The last one is unchanged.
}

TEST(EmbeddedSources, IncludesAreFollowedAndNothingElse) {
    std::set<std::string_view> names;
    for (const SourceFile &file : embeddedIncludesOf("#include \"infiniop/reduce/norm/cuda/rows.cuh\""))
        names.insert(file.name);
    EXPECT_TRUE(names.contains("infiniop/devices/polynomial-device.h"));
    EXPECT_FALSE(names.contains("infiniop/reduce/norm/cuda/columns.cuh"));
}

} // namespace
} // namespace infini::jit
