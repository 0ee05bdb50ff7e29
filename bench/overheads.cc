// Host-side costs that Python would drown: prints JSON of microseconds.
//   overheads cpu|nvidia         runs on 16 elements, and creates whose kernels are loaded
//   overheads nvidia first       the first create of each kind in a process
#include "common/nvidia/context.h"
#include "examples/support/tensor.h"

#include <infiniop/kernel.hpp>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <chrono>
#include <functional>
#include <iostream>

using namespace example;

namespace {

using Figures = nlohmann::ordered_json;

double microsecondsOf(const std::function<void()> &work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

// The median over batches, each short enough not to fill the GPU's queue.
template <class Call> double microsecondsPerCall(const Call &call, int batches = 101, int calls = 200) {
    std::vector<double> times;
    for (int batch = 0; batch < batches; ++batch) {
        times.push_back(microsecondsOf([&] {
                            for (int i = 0; i < calls; ++i) call();
                        }) /
                        calls);
        check(infinirtDeviceSynchronize());
    }
    std::ranges::sort(times);
    return times[times.size() / 2];
}

// An empty kernel, launched with nothing but the driver.
double bareLaunch(infinirtStream_t stream) {
    using namespace infini::cuda;
    const char *ptx = ".version 7.0\n.target sm_80\n.address_size 64\n.visible .entry empty(.param .u64 p) { ret; }";
    Module module = nullptr;
    Function function = nullptr;
    check(driver().moduleLoadData(&module, ptx), "load the empty kernel");
    check(driver().moduleGetFunction(&function, module, "empty"), "find the empty kernel");
    const LaunchConfig config{.grid = {1, 1, 1}, .block = {32, 1, 1}, .stream = static_cast<Stream>(stream)};
    void *argument = nullptr;
    void *parameters[] = {&argument};
    const auto launch = driver().launchKernelEx;
    return microsecondsPerCall([&] { launch(&config, function, parameters, nullptr); });
}

// The operators that are measured, each on tensors of [rows, width].
class Subjects {
public:
    Subjects(const Device &device, size_t rows, size_t width)
        : device_(device), y_(INFINI_DTYPE_F32, {rows, width}), x_(INFINI_DTYPE_F32, {rows, width}),
          w_(INFINI_DTYPE_F32, {width}), square_(INFINI_DTYPE_F32, {width, width}),
          scratch_(INFINI_DTYPE_U8, {64 << 20}) {
        for (const Tensor *tensor : {&x_, &w_, &square_}) check(infinirtMemset(tensor->data(), 0x3C, tensor->bytes()));
    }

    // Calls visit(name, create, run, destroy) for each.
    template <class Visit> void forEach(const Visit &visit) const {
        const Layout y(y_), x(x_), w(w_), square(square_), transposed(square_.permuted({1, 0}));
        infiniopHandle_t handle = device_.handle();
        void *const stream = device_.stream();
        void *const scratch = scratch_.data();
        const size_t size = scratch_.bytes();
        void *const out = y_.data();
        const void *const in = x_.data();
        const void *const weight = w_.data();
        visit(
            "Add", [&](auto *d) { return infiniopCreateAddDescriptor(handle, d, y, x, x); },
            [&](auto d) { return infiniopAdd(d, scratch, size, out, in, in, stream); }, infiniopDestroyAddDescriptor);
        visit(
            "Gelu", [&](auto *d) { return infiniopCreateGeluDescriptor(handle, d, y, x); },
            [&](auto d) { return infiniopGelu(d, scratch, size, out, in, stream); }, infiniopDestroyGeluDescriptor);
        visit(
            "RMSNorm", [&](auto *d) { return infiniopCreateRMSNormDescriptor(handle, d, y, x, w, 1e-5F); },
            [&](auto d) { return infiniopRMSNorm(d, scratch, size, out, in, weight, stream); },
            infiniopDestroyRMSNormDescriptor);
        visit(
            "LayerNorm",
            [&](auto *d) { return infiniopCreateLayerNormDescriptor(handle, d, y, nullptr, nullptr, x, w, w, 1e-5F); },
            [&](auto d) {
                return infiniopLayerNorm(d, scratch, size, out, nullptr, nullptr, in, weight, weight, stream);
            },
            infiniopDestroyLayerNormDescriptor);
        visit(
            "Softmax", [&](auto *d) { return infiniopCreateSoftmaxDescriptor(handle, d, y, x, -1); },
            [&](auto d) { return infiniopSoftmax(d, scratch, size, out, in, stream); },
            infiniopDestroySoftmaxDescriptor);
        visit(
            "Rearrange", [&](auto *d) { return infiniopCreateRearrangeDescriptor(handle, d, y, x); },
            [&](auto d) { return infiniopRearrange(d, out, in, stream); }, infiniopDestroyRearrangeDescriptor);
        visit(
            "Gemm", [&](auto *d) { return infiniopCreateGemmDescriptor(handle, d, y, x, transposed); },
            [&](auto d) { return infiniopGemm(d, scratch, size, out, in, square_.data(), 1, 0, stream); },
            infiniopDestroyGemmDescriptor);
    }

private:
    const Device &device_;
    Tensor y_, x_, w_, square_, scratch_;
};

// A batch size that the process has not seen yet cannot come from any cache of plans.
double createGemmOfNewShapes(const Device &device) {
    const Tensor weight(INFINI_DTYPE_BF16, {4096, 4096});
    const Layout b(weight.permuted({1, 0}));
    size_t rows = 16;
    return microsecondsPerCall(
        [&] {
            const Layout tokens(weight.sliced(0, 0, ++rows));
            infiniopGemmDescriptor_t gemm = nullptr;
            check(infiniopCreateGemmDescriptor(device.handle(), &gemm, tokens, tokens, b));
            infiniopDestroyGemmDescriptor(gemm);
        },
        41, 10);
}

infiniop::Kernel rawKernel(const Device &device) {
    const char *source =
        "extern \"C\" __global__ void scale(float *y, const float *x, float a, int n) { if (threadIdx.x < n) y[threadIdx.x] = a * x[threadIdx.x]; }";
    return infiniop::Module::fromSource(device.handle(), {source}).kernel("scale");
}

double rawLaunch(const Device &device) {
    const Tensor memory(INFINI_DTYPE_F32, {16});
    const infiniop::Tensor tensor(memory.data(), INFINI_DTYPE_F32, {16});
    const infiniop::Kernel scale = rawKernel(device);
    return microsecondsPerCall([&] {
        scale({1, 32, 0, device.stream()}, infiniop::out(tensor), infiniop::in(tensor), 1.0F, 16);
    });
}

void addFirstCostsOfUsersCode(const Device &device, Figures &figures) {
    figures["First create of a raw kernel"] = microsecondsOf([&] { rawKernel(device); });
    const infiniop::Tensor matrix(nullptr, INFINI_DTYPE_BF16, {16384, 4096}), row(nullptr, INFINI_DTYPE_BF16, {4096});
    figures["First create of the five operations"] = microsecondsOf([&] {
        infiniop::Expression(device.handle(), "t = a * x + b; y = t * sigmoid(t) + x", {{"y", matrix}}, {{"x", matrix}},
                             {"a", "b"})
            .workspaceSize();
    });
    figures["First create of the fused norm"] = microsecondsOf([&] {
        infiniop::Expression(device.handle(), "y = x * rsqrt(mean(x * x) + eps) * (1 + w)", {{"y", matrix}},
                             {{"x", matrix}, {"w", row}}, {"eps"})
            .workspaceSize();
    });
}

Figures steadyCosts(const Device &device, bool isGpu) {
    Figures figures;
    if (isGpu) {
        figures["Bare launch"] = bareLaunch(device.stream());
        figures["Checked raw launch, with two tensors"] = rawLaunch(device);
    }
    Subjects(device, 1, 16).forEach([&](const std::string &name, auto create, auto run, auto destroy) {
        InfiniopDescriptor *descriptor = nullptr;
        check(create(&descriptor));
        check(run(descriptor));
        figures["Run " + name + " on 16 elements"] = microsecondsPerCall([&] { run(descriptor); });
        destroy(descriptor);
    });
    Subjects(device, 64, 4096).forEach([&](const std::string &name, auto create, auto /*run*/, auto destroy) {
        figures["Create and destroy " + name] = microsecondsPerCall([&] {
            InfiniopDescriptor *descriptor = nullptr;
            check(create(&descriptor));
            destroy(descriptor);
        });
    });
    figures["Create and destroy Gemm, a new shape each time"] = createGemmOfNewShapes(device);
    return figures;
}

Figures firstCosts(const Device &device) {
    Figures figures;
    Subjects(device, 64, 4096).forEach([&](const std::string &name, auto create, auto /*run*/, auto destroy) {
        InfiniopDescriptor *descriptor = nullptr;
        figures["First create of " + name] = microsecondsOf([&] { check(create(&descriptor)); });
        destroy(descriptor);
    });
    addFirstCostsOfUsersCode(device, figures);
    return figures;
}

} // namespace

int main(int argc, char **argv) try {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    const infiniDevice_t type = deviceNamed(arguments.at(0));
    const Device device(type);
    std::cout << (arguments.size() > 1 ? firstCosts(device) : steadyCosts(device, type != INFINI_DEVICE_CPU)) << '\n';
    return 0;
} catch (const std::exception &error) {
    std::cerr << "overheads: " << error.what() << '\n';
    return 1;
}
