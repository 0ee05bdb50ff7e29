// What takes a second GPU or an older driver to see, against a fake driver.
#include "fake_driver.h"

#include <gtest/gtest.h>
#include <infiniop.h>
#include <infiniop/kernel.hpp>
#include <infinirt.h>

#include <cstring>
#include <thread>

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

infiniStatus_t run(infiniopSoftmaxDescriptor_t softmax) {
    float neverTouched = 0;
    return infiniopSoftmax(softmax, nullptr, 0, &neverTouched, &neverTouched, nullptr);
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

TEST(TwoGpus, QueriesAndTheCpuLeaveTheCudaDeviceAlone) {
    size_t free = 0;
    size_t total = 0;
    infinirtSetDevice(INFINI_DEVICE_NVIDIA, 1);
    EXPECT_EQ(infinirtGetMemInfo(INFINI_DEVICE_NVIDIA, 0, &free, &total), INFINI_STATUS_SUCCESS);
    infinirtSetDevice(INFINI_DEVICE_CPU, 0);
    EXPECT_EQ(fakeCurrentDevice(), 1);
}

} // namespace
