// The C library's memcpy on every core. It writes around the cache, so it is usually faster than Tensor.copy_.
#include <omp.h>

#include <cstring>

extern "C" __attribute__((visibility("default"))) void plainCopy(char *dst, const char *src, size_t bytes) {
#pragma omp parallel
    {
        const auto start = [&](size_t thread) { return bytes * thread / omp_get_num_threads(); };
        const size_t thread = omp_get_thread_num();
        std::memcpy(dst + start(thread), src + start(thread), start(thread + 1) - start(thread));
    }
}
