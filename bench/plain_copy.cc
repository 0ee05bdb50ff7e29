// The C library's memcpy and memset on every core. They are usually faster than Tensor.copy_ and Tensor.fill_.
#include <omp.h>

#include <cstring>

namespace {

template <class Work> void inShares(size_t bytes, const Work &work) {
#pragma omp parallel
    {
        const auto start = [&](size_t thread) { return bytes * thread / omp_get_num_threads(); };
        const size_t thread = omp_get_thread_num();
        work(start(thread), start(thread + 1) - start(thread));
    }
}

} // namespace

extern "C" __attribute__((visibility("default"))) void plainCopy(char *dst, const char *src, size_t bytes) {
    inShares(bytes, [&](size_t at, size_t count) { std::memcpy(dst + at, src + at, count); });
}

extern "C" __attribute__((visibility("default"))) void plainFill(char *dst, int value, size_t bytes) {
    inShares(bytes, [&](size_t at, size_t count) { std::memset(dst + at, value, count); });
}
