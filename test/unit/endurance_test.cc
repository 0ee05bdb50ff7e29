// Many threads and many cycles, on the device that INFINI_TEST_DEVICE names by its number.
#include <gtest/gtest.h>
#include <infiniop.h>
#include <infinirt.h>
#include <malloc.h>

#include <atomic>
#include <chrono>
#include <cmath>
#include <memory>
#include <random>
#include <thread>
#include <vector>

namespace {

int setting(const char *name, int fallback) {
    const char *text = std::getenv(name);
    return text != nullptr ? std::stoi(text) : fallback;
}

infiniDevice_t testedDevice() { return static_cast<infiniDevice_t>(setting("INFINI_TEST_DEVICE", INFINI_DEVICE_CPU)); }

void check(infiniStatus_t status) {
    if (status != INFINI_STATUS_SUCCESS) throw std::runtime_error(infiniGetLastError());
}

template <class Object> using Owned = std::unique_ptr<Object, infiniStatus_t (*)(Object *)>;

template <class Object, class Create> Owned<Object> own(infiniStatus_t (*destroy)(Object *), const Create &create) {
    Object *object = nullptr;
    check(create(&object));
    return {object, destroy};
}

Owned<InfiniopHandle> openDevice() {
    check(infinirtSetDevice(testedDevice(), 0));
    return own(infiniopDestroyHandle, infiniopCreateHandle);
}

Owned<void> allocate(size_t bytes) {
    return own(infinirtFree, [&](void **memory) { return infinirtMalloc(memory, bytes); });
}

enum Kind { kAdd, kSoftmax, kSum, kGemm, kKinds };
constexpr size_t kLongestSide = 200;
constexpr size_t kWorkspaceBytes = 40 << 20;

// An operator on a square matrix, whose result is known when all its elements are equal.
class Square {
public:
    Square(infiniopHandle_t handle, Kind kind, size_t side) : kind_(kind), side_(side) {
        const auto layout = [&](size_t rank) {
            const size_t shape[] = {side, side};
            return own(infiniopDestroyTensorDescriptor, [&](InfiniopTensorDescriptor **tensor) {
                return infiniopCreateTensorDescriptor(tensor, rank, shape, nullptr, INFINI_DTYPE_F32);
            });
        };
        const auto row = layout(1), matrix = layout(2);
        InfiniopTensorDescriptor *const x = matrix.get();
        descriptor_ = own(infiniopDestroyAddDescriptor, [&](InfiniopDescriptor **made) {
            size_t axis = 0;
            if (kind == kAdd) return infiniopCreateAddDescriptor(handle, made, x, x, x);
            if (kind == kSoftmax) return infiniopCreateSoftmaxDescriptor(handle, made, x, x, 1);
            if (kind == kSum) return infiniopCreateSumDescriptor(handle, made, row.get(), x, &axis, 1, false);
            return infiniopCreateGemmDescriptor(handle, made, x, x, x);
        });
    }

    infiniStatus_t run(void *workspace, void *y, const void *x, infinirtStream_t stream) const {
        InfiniopDescriptor *const d = descriptor_.get();
        size_t axis = 0;
        if (kind_ == kAdd) return infiniopAdd(d, workspace, kWorkspaceBytes, y, x, x, stream);
        if (kind_ == kSoftmax) return infiniopSoftmax(d, workspace, kWorkspaceBytes, y, x, stream);
        if (kind_ == kSum) return infiniopSum(d, workspace, kWorkspaceBytes, y, x, &axis, 1, false, stream);
        return infiniopGemm(d, workspace, kWorkspaceBytes, y, x, x, 1, 0, stream);
    }

    size_t inputs() const { return side_ * side_; }
    size_t outputs() const { return kind_ == kSum ? side_ : inputs(); }
    float resultFor(float x) const {
        const auto n = static_cast<float>(side_);
        return std::array{2 * x, 1 / n, n * x, n * x * x}[kind_];
    }

private:
    Kind kind_;
    size_t side_;
    Owned<InfiniopDescriptor> descriptor_{nullptr, nullptr};
};

// One thread's stream and memory.
class Runner {
public:
    void start(const Square &square) const { check(square.run(workspace_.get(), y_.get(), x_.get(), stream_.get())); }

    void verify(const Square &square, float x) const {
        std::vector<float> values(square.inputs(), x);
        check(infinirtMemcpyAsync(x_.get(), values.data(), 4 * values.size(), INFINIRT_MEMCPY_H2D, stream_.get()));
        start(square);
        check(infinirtStreamSynchronize(stream_.get()));
        values.resize(square.outputs());
        check(infinirtMemcpyAsync(values.data(), y_.get(), 4 * values.size(), INFINIRT_MEMCPY_D2H, stream_.get()));
        check(infinirtStreamSynchronize(stream_.get()));
        const float want = square.resultFor(x);
        for (const float value : values) {
            if (!(std::abs(value - want) <= 1e-6F * want))
                throw std::runtime_error(std::to_string(value) + " instead of " + std::to_string(want));
        }
    }

private:
    Owned<void> stream_ = own(infinirtStreamDestroy, infinirtStreamCreate);
    Owned<void> workspace_ = allocate(kWorkspaceBytes);
    Owned<void> x_ = allocate(4 * kLongestSide * kLongestSide), y_ = allocate(4 * kLongestSide * kLongestSide);
};

template <class Body> void onSixteenThreads(const Body &body) {
    std::vector<std::jthread> threads(16);
    for (size_t i = 0; i < threads.size(); ++i) {
        threads[i] = std::jthread([&body, i] {
            try {
                body(i);
            } catch (const std::exception &error) {
                ADD_FAILURE() << error.what();
            }
        });
    }
}

TEST(Threads, ShareDescriptorsAndCreateNewOnes) {
    const auto handle = openDevice();
    std::vector<Square> shared;
    for (int kind = 0; kind < kKinds; ++kind) {
        for (const size_t side : {size_t{5}, kLongestSide}) shared.emplace_back(handle.get(), Kind(kind), side);
    }
    const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(setting("INFINI_TEST_SECONDS", 60));
    std::atomic<int> rounds = 0;
    onSixteenThreads([&](size_t thread) {
        const auto ownHandle = openDevice();
        const Runner runner;
        std::mt19937 random(thread);
        do {
            const auto x = static_cast<float>(1 + random() % 16);
            runner.verify(shared[random() % shared.size()], x);
            const auto kind = Kind(random() % kKinds);
            runner.verify({(thread % 2 == 0 ? handle : ownHandle).get(), kind, 1 + random() % kLongestSide}, x);
            rounds.fetch_add(1, std::memory_order_relaxed); // Stronger ordering would hide races from a sanitizer.
        } while (std::chrono::steady_clock::now() < end);
    });
    std::cout << rounds << " rounds\n";
}

// Creating on an offline handle takes the same path through the kernel cache, with or without a GPU.
TEST(Threads, ShareTheKernelCache) {
    infiniopHandle_t offline = nullptr;
    if (infiniopCreateOfflineHandle(&offline, INFINI_DEVICE_NVIDIA, "sm_90") != INFINI_STATUS_SUCCESS)
        GTEST_SKIP() << infiniGetLastError();
    onSixteenThreads([&](size_t thread) {
        for (size_t i = 0; i < 100; ++i) const Square square(offline, Kind((thread + i) % kGemm), 8 << i % 2);
    });
    infiniopDestroyHandle(offline);
}

TEST(Cycles, LeaveMemoryFlat) {
    const auto handle = openDevice();
    const Runner runner;
    const auto cycle = [&](int count) {
        for (int i = 0; i < count; ++i) runner.start({handle.get(), Kind(i % kKinds), size_t{1} + i % 31});
        runner.verify({handle.get(), kAdd, 4}, 1);
        size_t free = 0, total = 0;
        if (testedDevice() != INFINI_DEVICE_CPU) check(infinirtGetMemInfo(testedDevice(), 0, &free, &total));
        const struct mallinfo2 heap = mallinfo2();
        return std::pair(heap.uordblks + heap.hblkhd, total - free);
    };
    const auto [host, device] = cycle(50'000);
    const auto [laterHost, laterDevice] = cycle(1'000'000);
    std::cout << "host " << host << " to " << laterHost << " bytes; device " << device << " to " << laterDevice << '\n';
    EXPECT_LE(laterHost, host + (64 << 10));
    EXPECT_LE(laterDevice, device);
}

} // namespace
