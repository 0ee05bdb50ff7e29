#pragma once

#include "infiniop/devices/cpu/device.h"
#include "infiniop/elementwise/blas1/blas1.h"

namespace infini::blas1 {

struct CpuUpdate {
    void (*run)(const Args &dense, int64_t count);
    bool readsX, writesX;
};

CpuUpdate updateFor(cpu::Isa isa, const Update &update);

} // namespace infini::blas1
