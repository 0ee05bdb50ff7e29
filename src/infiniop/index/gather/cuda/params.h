#pragma once

#include "common/indices-device.h"
#include "infiniop/devices/nvidia/cuda/divisor.h"
#include "infiniop/index/gather/index_maps-device.h"

namespace infini::gathering {

inline constexpr int kThreads = 128;

// Index maps cost more than the loads that they lead to, so a thread applies its own to this many planes.
inline constexpr int kPlanesOfPacks = 4;
inline constexpr int kPlanesOfElements = 8;

// Planes lie along a dimension that is not mapped. A thread's are `apart` planes from each other.
struct Planes {
    long long count, apart;
    long long yJump, xJump; // Elements from one of those to the next.
};

// The kernel's loop has the operands of a Walk, and then the thread's first plane.
struct MapParams {
    void *y;
    const void *x;
    Axis axes[4];
    Divisor denominators[4];
    Planes planes;
};

// Slots that cover the rows of y.
struct RowParams {
    long long width, yStride, step;
    Divisor slotsPerRow;
    long long slots;
};

struct CubicParams {
    CubicArgs args;
    long long points, outputs, stride;
    Planes planes;
};

inline constexpr int kTakenPerThread = 4;

struct TakeParams {
    void *y;
    const void *x, *indices;
    IndexType indexType;
    long long points, elements;
    IndexRange range;
};

struct GridParams {
    void *grid;
    const void *theta;
    long long thetaStrides[3];
    Side height, width;
    Divisor rowsPerImage;
};

} // namespace infini::gathering
