// What takes a second GPU, a smaller one or an older driver to see, against a fake driver.
#include "fake_driver.h"

#include <gtest/gtest.h>
#include <infiniop.h>
#include <infiniop/kernel.hpp>
#include <infinirt.h>

#include <cstring>
#include <thread>
#include <vector>

namespace {

// Null if that fails.
infiniopSoftmaxDescriptor_t softmaxOn(int device, size_t width) {
    infiniopHandle_t handle = nullptr;
    infiniopTensorDescriptor_t row = nullptr;
    infiniopSoftmaxDescriptor_t softmax = nullptr;
    infinirtSetDevice(INFINI_DEVICE_NVIDIA, device);
    infiniopCreateTensorDescriptor(&row, 1, &width, nullptr, INFINI_DTYPE_F32);
    if (infiniopCreateHandle(&handle) == INFINI_STATUS_SUCCESS)
        infiniopCreateSoftmaxDescriptor(handle, &softmax, row, row, 0);
    infiniopDestroyTensorDescriptor(row);
    infiniopDestroyHandle(handle);
    return softmax;
}

infiniStatus_t run(infiniopSoftmaxDescriptor_t softmax, void *stream = nullptr) {
    float neverTouched = 0;
    size_t size = 0;
    infiniopGetSoftmaxWorkspaceSize(softmax, &size);
    std::vector<char> workspace(size);
    return infiniopSoftmax(softmax, workspace.data(), size, &neverTouched, &neverTouched, stream);
}

// Runs first, in a child, because the driver's version is read once.
TEST(OlderDriverDeathTest, NeverUsesANewerCompiler) {
    const auto attempt = [] {
        fakeDriverVersion = 12040;
        // Either a CUDA 12 copy of NVRTC is installed and serves, or the message names both versions.
        const bool served = softmaxOn(0, 100) != nullptr;
        const bool explained =
            std::strstr(infiniGetLastError(), "CUDA 12.4, so it cannot use a CUDA 13 copy") != nullptr;
        std::_Exit(served != explained ? 0 : 1);
    };
    EXPECT_EXIT(attempt(), testing::ExitedWithCode(0), "");
}

TEST(TwoGpus, ARunUsesItsOwnDeviceAndRestoresTheCallers) {
    for (const int device : {0, 1}) {
        const auto large = softmaxOn(device, 17'000);
        const auto small = softmaxOn(device, 10'000);
        infinirtSetDevice(INFINI_DEVICE_NVIDIA, 1 - device);
        EXPECT_EQ(run(small), INFINI_STATUS_SUCCESS) << infiniGetLastError();
        EXPECT_EQ(fakeCurrentDevice(), 1 - device);
        std::thread([&] {
            EXPECT_EQ(run(large), INFINI_STATUS_SUCCESS) << infiniGetLastError();
            EXPECT_EQ(fakeCurrentDevice(), -1);
        }).join();
        ASSERT_EQ(fakeLaunches.size(), 2 * (device + 1));
        EXPECT_EQ(fakeLaunches.back().device, device);
        EXPECT_GT(fakeLaunches.back().sharedBytes, 48 << 10);
        infiniopDestroySoftmaxDescriptor(large);
        infiniopDestroySoftmaxDescriptor(small);
    }
}

TEST(TwoGpus, ARawKernelRefusesATensorOnTheOtherOne) {
    float element = 0;
    const infiniop::Tensor tensor(&element, INFINI_DTYPE_F32, {1});
    const auto launchOn = [&](int device) {
        infinirtSetDevice(INFINI_DEVICE_NVIDIA, device);
        infiniop::Module::fromPtx(infiniop::Handle(), ".version 7.0").kernel("any")({1, 1}, infiniop::in(tensor));
    };
    EXPECT_NO_THROW(launchOn(1));
    EXPECT_THROW(launchOn(0), infiniop::Error);
    EXPECT_STREQ(infiniGetLastError(), "any: argument 0 is a tensor on GPU 1, but the kernel is on GPU 0");
}

TEST(RawKernels, AModuleIsUnloadedOnlyAfterTheGraphThatCapturedIt) {
    infinirtSetDevice(INFINI_DEVICE_NVIDIA, 1);
    const auto launchOn = [](void *stream) {
        infiniop::Module::fromPtx(infiniop::Handle(), ".version 7.0").kernel("any")({1, 1, 0, stream}, stream);
    };
    fakeUnloads = 0;
    CUstream_st captured{1, true};
    launchOn(&captured);
    launchOn(nullptr);
    EXPECT_EQ(fakeUnloads, 1);
    destroyFakeGraph();
    EXPECT_EQ(fakeUnloads, 1); // The driver may not be called from there.
    launchOn(nullptr);
    EXPECT_EQ(fakeUnloads, 3);
}

TEST(RawKernels, ArgumentsAreHeldAgainstTheDeclaredTypes) {
    infinirtSetDevice(INFINI_DEVICE_NVIDIA, 1);
    const char *source = R"(
        #include <infiniop/device.cuh>
        extern "C" { __global__ void __launch_bounds__(32) indices(const volatile int *__restrict__) {} }
        extern "C" __global__ void real(double) {}
        template <class T> __global__ void any(T) {})";
    const std::string halves = "any<infiniop::f16 *>", bits = "any<uint16_t *>", whole = "any<int64_t>",
                      quads = "any<float4 *>";
    const auto module = infiniop::Module::fromSource(infiniop::Handle(), {source, {halves, bits, whole, quads}});
    const auto refusal = [&](const std::string &name, const auto &argument) -> std::string {
        try {
            module.kernel(name)({1, 1}, argument);
            return "";
        } catch (const infiniop::Error &error) {
            return error.what();
        }
    };
    double element = 0;
    const auto refusalOfTensor = [&](const std::string &name, infiniDtype_t dtype) {
        return refusal(name, infiniop::in({&element, dtype, {1}}));
    };
    EXPECT_EQ(refusalOfTensor("indices", INFINI_DTYPE_I64), "indices: argument 0 is I64, but the parameter takes I32");
    EXPECT_EQ(refusalOfTensor("indices", INFINI_DTYPE_F32), "indices: argument 0 is F32, but the parameter takes I32");
    EXPECT_EQ(refusalOfTensor(halves, INFINI_DTYPE_BF16), halves + ": argument 0 is BF16, but the parameter takes F16");
    EXPECT_EQ(refusal("real", int64_t{1}), "real: argument 0 is an integer, but the parameter is F64");
    EXPECT_EQ(refusal(whole, 1.0),
              whole + ": argument 0 is floating-point, but the parameter is an integer or a pointer");
    for (const auto &[name, dtype] : {std::pair(halves, INFINI_DTYPE_F16),
                                      {bits, INFINI_DTYPE_BF16},
                                      {quads, INFINI_DTYPE_F32},
                                      {"indices", INFINI_DTYPE_U32},
                                      {"indices", INFINI_DTYPE_U8}})
        EXPECT_EQ(refusalOfTensor(name, dtype), "");
    EXPECT_EQ(refusal("real", 1.0) + refusal(whole, size_t{1}), "");
}

TEST(TwoGpus, QueriesAndTheCpuLeaveTheCudaDeviceAlone) {
    size_t free = 0;
    size_t total = 0;
    infinirtSetDevice(INFINI_DEVICE_NVIDIA, 1);
    EXPECT_EQ(infinirtGetMemInfo(INFINI_DEVICE_NVIDIA, 0, &free, &total), INFINI_STATUS_SUCCESS);
    infinirtSetDevice(INFINI_DEVICE_CPU, 0);
    EXPECT_EQ(fakeCurrentDevice(), 1);
}

class Hopper : public testing::Test {
protected:
    void SetUp() override {
        fakeIsHopper = true;
        infinirtSetDevice(INFINI_DEVICE_NVIDIA, 1);
    }
    void TearDown() override {
        fakeIsHopper = false;
        unsetenv("INFINI_NVIDIA_FEATURES");
    }

    static infiniop::Kernel rawKernel() {
        return infiniop::Module::fromPtx(infiniop::Handle(), ".version 7.0").kernel("any");
    }
};

TEST_F(Hopper, ARowIsSplitAmongKernelsWhereItsClusterDoesNotFit) {
    const auto softmax = softmaxOn(1, 152'000);
    for (const unsigned largest : {16, 14, 2}) {
        CUstream_st stream{largest};
        fakeLaunches.clear();
        ASSERT_EQ(run(softmax, &stream), INFINI_STATUS_SUCCESS) << infiniGetLastError();
        EXPECT_EQ(fakeLaunches.size(), largest == 16 ? 1 : 3);
        EXPECT_EQ(fakeLaunches[0].cluster, largest == 16 ? 16 : 1);
    }
    infiniopDestroySoftmaxDescriptor(softmax);
}

TEST_F(Hopper, ARawKernelTakesTheClustersThatItsStreamAllows) {
    const infiniop::Kernel kernel = rawKernel();
    const auto launchOn = [&](void *stream) { kernel({16, 1, 0, stream, 16}, size_t{0}); };
    CUstream_st part{4};
    EXPECT_NO_THROW(launchOn(nullptr));
    EXPECT_THROW(launchOn(&part), infiniop::Error);
    EXPECT_STREQ(infiniGetLastError(), "any: the cluster has 16 blocks; the device takes at most 4");
}

TEST_F(Hopper, TakesOnTheLimitsOfAnotherArchitecture) {
    struct Limits {
        const char *architecture;
        size_t kibibytes;
        bool hasClusters;
    };
    for (const Limits &limits : {Limits{"90", 227, true}, {"80", 163, false}, {"86", 99, false}, {"120", 99, true}}) {
        SCOPED_TRACE(limits.architecture);
        setenv("INFINI_NVIDIA_FEATURES", limits.architecture, 1);
        EXPECT_EQ(rawKernel().attribute(INFINIOP_KERNEL_MAX_DYNAMIC_SHARED_BYTES), limits.kibibytes << 10);
        const auto softmax = softmaxOn(1, 40'000);
        ASSERT_EQ(run(softmax), INFINI_STATUS_SUCCESS) << infiniGetLastError();
        EXPECT_EQ(fakeLaunches.back().cluster > 1, limits.hasClusters);
        infiniopDestroySoftmaxDescriptor(softmax);
    }
}

} // namespace
