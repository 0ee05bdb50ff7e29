#include "infiniop/gemm/dense/nvidia/plans.h"

namespace infini::gemm {
namespace {

Plan<Args> planNvidiaGemm(const nvidia::Device &device, const Product &product) {
    if (product.dtype == kF64) return planCublasLt(device, product);
    if (product.k == 0) return planGemv(device, product); // cuBLASLt refuses it.
    if (suitsGemvMma(product)) return planGemvMma(device, product);
    // cuBLASLt reads one large row-major b as fast as we do, and faster if its rows are misaligned.
    constexpr int64_t kLargeB = 1 << 20;
    const bool ours =
        product.m == 1 && !(product.b.rowMajor && product.batches == 1 && product.k * product.n >= kLargeB);
    return ours ? planGemv(device, product) : planCublasLt(device, product);
}

} // namespace
} // namespace infini::gemm

BACKEND(gemm, Product, nvidia, planNvidiaGemm)
