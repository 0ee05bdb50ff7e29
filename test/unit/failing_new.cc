// Preloaded in place of operator new, to make one of the calling thread's allocations fail.
#include <cstdlib>
#include <new>

namespace {
thread_local long countdown = 0;
} // namespace

// Fails the nth allocation from now, counting from 1; or none, for 0. Returns whether the last such failure is to come.
extern "C" bool failAllocation(long nth) {
    const bool pending = countdown > 0;
    countdown = nth;
    return pending;
}

void *operator new(size_t bytes) {
    void *memory = countdown > 0 && --countdown == 0 ? nullptr : std::malloc(bytes > 0 ? bytes : 1);
    if (memory == nullptr) throw std::bad_alloc();
    return memory;
}

void operator delete(void *memory) noexcept { std::free(memory); }
void operator delete(void *memory, size_t /*bytes*/) noexcept { std::free(memory); }
