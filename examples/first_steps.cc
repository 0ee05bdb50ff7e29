#include <infiniop/kernel.hpp>

#include <cstdio>
#include <vector>

int main() try {
    infiniopHandle_t handle = nullptr;
    if (infiniopCreateHandle(&handle) != INFINI_STATUS_SUCCESS) return 1;
    std::vector<float> x{0, 1};

    const infiniop::Tensor row(nullptr, INFINI_DTYPE_F32, {2});
    const infiniop::Expression softmax(handle, "e = exp(x - max(x)); y = e / sum(e)", {{"y", row}}, {{"x", row}}, {});
    std::vector<char> workspace(softmax.workspaceSize());
    softmax({x.data()}, {x.data()}, {}, workspace.data());
    std::printf("%.3f %.3f\n", x[0], x[1]);
    return infiniopDestroyHandle(handle);
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
