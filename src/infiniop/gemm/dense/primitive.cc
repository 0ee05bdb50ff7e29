// The Gemm primitive, on the devices that have a back end for gemm::Problem. On others that decomposes into it.
#include "infiniop/core/primitives.h"
#include "infiniop/devices/cpu/device.h"
#include "infiniop/devices/nvidia/device.h"
#include "infiniop/gemm/dense/gemm.h"

namespace infini::gemm {
namespace {

using GemmPrimitive = primitives::Gemm;

PlanFor<GemmPrimitive> planGemmPrimitive(const Device &device, const GemmPrimitive &p) {
    return plan(device, p.c, p.a, p.b);
}

} // namespace
} // namespace infini::gemm

BACKEND(gemm, GemmPrimitive, cpu, planGemmPrimitive)
BACKEND(gemm, GemmPrimitive, nvidia, planGemmPrimitive)
