// Integers in device memory, whose dtype is a run-time value so that it multiplies no kernels. Also read by NVRTC.
#pragma once

namespace infini {

struct IndexType {
    int bytes; // 0 for an absent tensor.
    bool isSigned;
};

// A U64 of 2^63 or more reads as negative, which is out of every range too.
inline long long readIndex(const void *data, long long offset, IndexType type) {
    unsigned long long bits = 0;
    if (type.bytes == 8) bits = static_cast<const unsigned long long *>(data)[offset];
    if (type.bytes == 4) bits = static_cast<const unsigned *>(data)[offset];
    if (type.bytes == 2) bits = static_cast<const unsigned short *>(data)[offset];
    if (type.bytes == 1) bits = static_cast<const unsigned char *>(data)[offset];
    const unsigned long long sign = type.isSigned ? 1ULL << (8 * type.bytes - 1) : 0;
    return static_cast<long long>((bits ^ sign) - sign);
}

// For an index that the type can hold.
inline void writeIndex(void *data, long long offset, IndexType type, long long index) {
    switch (type.bytes) {
    case 1: static_cast<unsigned char *>(data)[offset] = static_cast<unsigned char>(index); break;
    case 2: static_cast<unsigned short *>(data)[offset] = static_cast<unsigned short>(index); break;
    case 4: static_cast<unsigned *>(data)[offset] = static_cast<unsigned>(index); break;
    default: static_cast<long long *>(data)[offset] = index;
    }
}

} // namespace infini
