// Compiles a templated kernel at run time, and launches it on a transposed BF16 tensor.
#include "examples/support/tensor.h"

#include <infiniop/kernel.hpp>

#include <iostream>

int main() try {
    const example::Device device(INFINI_DEVICE_NVIDIA);
    const auto input = example::Tensor::fromFloats(INFINI_DTYPE_BF16, {2, 3}, std::vector<float>{1, 2, 3, 4, 5, 6});
    const example::Tensor output(INFINI_DTYPE_F32, {3, 2});

    const char *source = R"(
        #include <infiniop/device.cuh>
        template <class T> __global__ void scale(float *y, infiniop::TensorView<const T, 2> x, float factor) {
            const long long i = blockIdx.x * 1LL * blockDim.x + threadIdx.x;
            if (i < x.size()) y[i] = factor * x[i];
        })";
    const auto module = infiniop::Module::fromSource(device.handle(), {source, {"scale<infiniop::bf16>"}});
    const infiniop::Kernel scale = module.kernel("scale<infiniop::bf16>");

    const infiniop::Tensor y(output.data(), INFINI_DTYPE_F32, {3, 2});
    const infiniop::Tensor transposed(input.data(), INFINI_DTYPE_BF16, {3, 2}, {1, 3});
    scale({/*grid*/ 1, /*block*/ 128}, infiniop::out(y), infiniop::inView(transposed), 10.0F);

    for (const float value : output.toFloats()) std::cout << value << ' ';
    std::cout << '\n';
    return 0;
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
