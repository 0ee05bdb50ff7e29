// A norm that the library lacks, from one line of text: fused_expression [cpu|nvidia]
#include "examples/support/tensor.h"

#include <infiniop/kernel.hpp>

#include <iostream>

int main(int argc, char **argv) try {
    const example::Device device(example::deviceNamed(argc > 1 ? argv[1] : "cpu"));
    const auto x = example::Tensor::fromFloats(INFINI_DTYPE_F32, {2, 2}, std::vector<float>{1, 7, -4, 4});
    const auto w = example::Tensor::fromFloats(INFINI_DTYPE_BF16, {2}, std::vector<float>{0, 1});

    const infiniop::Tensor rows(nullptr, INFINI_DTYPE_F32, {2, 2});
    const infiniop::Tensor weights(nullptr, INFINI_DTYPE_BF16, {2});
    const infiniop::Expression norm(device.handle(), "y = x * rsqrt(mean(x * x) + eps) * (1 + w)", {{"y", rows}},
                                    {{"x", rows}, {"w", weights}}, {"eps"});
    const example::Tensor workspace(INFINI_DTYPE_U8, {norm.workspaceSize()});
    norm({x.data()}, {x.data(), w.data()}, {1e-9}, workspace.data());

    for (const float value : x.toFloats()) std::cout << value << ' ';
    std::cout << '\n';
    return 0;
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
