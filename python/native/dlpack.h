// The parts of DLPack 1.x that we read, declared here because distributions ship headers that predate them.
#pragma once

#include <cstdint>

namespace infini::dlpack {

inline constexpr int32_t kCpu = 1, kCuda = 2, kCudaHost = 3, kExtension = 12, kCudaManaged = 13;
inline constexpr uint8_t kComplex = 5;
inline constexpr uint64_t kReadOnly = 1, kCopied = 2;

struct Version {
    uint32_t major, minor;
};

struct Type {
    uint8_t code, bits;
    uint16_t lanes;

    bool operator==(const Type &) const = default;
};

struct Tensor {
    void *data;
    int32_t deviceType, deviceId;
    int32_t rank;
    Type type;
    const int64_t *shape;
    const int64_t *strides; // Null if dense.
    uint64_t byteOffset;
};

struct Managed {
    Tensor tensor;
    void *context;
    void (*deleter)(Managed *);
};

struct ManagedVersioned {
    Version version;
    void *context;
    void (*deleter)(ManagedVersioned *);
    uint64_t flags;
    Tensor tensor;
};

// What a type may offer as __dlpack_c_exchange_api__. The functions return 0, or else set a Python exception.
struct Exchange {
    Version version;
    const Exchange *previous;
    void *allocate, *exportManaged, *importManaged;
    int (*borrow)(void *object, Tensor *tensor); // Optional.
    int (*currentStream)(int32_t deviceType, int32_t deviceId, void **stream);
};

} // namespace infini::dlpack
