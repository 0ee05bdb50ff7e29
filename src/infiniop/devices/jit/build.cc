#include "infiniop/devices/jit/build.h"

#include "common/log.h"
#include "infiniop/devices/jit/digest.h"
#include "infiniop/devices/jit/disk_cache.h"

namespace infini::jit {

std::string cacheKey(const Program &program, std::string_view compilerIdentity) {
    std::string all;
    const auto add = [&](char role, std::string_view text) { all += fmt::format("{}{}:{}", role, text.size(), text); };
    add('c', compilerIdentity);
    add('a', std::to_string(program.architecture));
    add('n', program.source.name);
    add('s', program.source.text);
    for (const SourceFile &header : program.headers) {
        add('n', header.name);
        add('h', header.text);
    }
    for (const std::string &option : program.options) add('o', option);
    for (const std::string &kernel : program.kernels) add('k', kernel);
    return digest(all);
}

Binary build(const Program &program, const Compiler &compiler) {
    const DiskCache cache = DiskCache::fromEnvironment();
    const std::string key = cacheKey(program, compiler.identity);
    if (std::optional<Binary> cached = cache.find(key)) {
        log("found {} in the cache", program.title());
        return *std::move(cached);
    }
    Binary binary = compiler.compile(program);
    cache.store(key, binary);
    return binary;
}

} // namespace infini::jit
