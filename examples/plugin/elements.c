#include "example.h"

#include <math.h>
#include <string.h>

int sizeOf(infiniDtype_t dtype) {
    switch (dtype) {
    case INFINI_DTYPE_I64:
    case INFINI_DTYPE_U64:
    case INFINI_DTYPE_F64: return 8;
    case INFINI_DTYPE_I32:
    case INFINI_DTYPE_U32:
    case INFINI_DTYPE_F32: return 4;
    case INFINI_DTYPE_I16:
    case INFINI_DTYPE_U16:
    case INFINI_DTYPE_F16:
    case INFINI_DTYPE_BF16: return 2;
    default: return 1;
    }
}

int isFloat(infiniDtype_t dtype) {
    return dtype == INFINI_DTYPE_F32 || dtype == INFINI_DTYPE_F64 || dtype == INFINI_DTYPE_F16 ||
           dtype == INFINI_DTYPE_BF16;
}

double roundTo(infiniDtype_t dtype, double x) {
    if (dtype == INFINI_DTYPE_F32) return (float)x;
    if (dtype == INFINI_DTYPE_F64 || !isfinite(x) || x == 0) return x;
    const int isHalf = dtype == INFINI_DTYPE_F16;
    const int leastExponent = isHalf ? -14 : -126;
    const double unit = ldexp(1, (ilogb(x) > leastExponent ? ilogb(x) : leastExponent) - (isHalf ? 10 : 7));
    const double rounded = rint(x / unit) * unit;
    return fabs(rounded) < (isHalf ? 0x1p16 : 0x1p128) ? rounded : copysign(INFINITY, x);
}

typedef union {
    uint64_t bits;
    double f64;
    float f32;
} Word;

/* Scaled by 2^-112, the bits of an F32 end in those of the F16, subnormal or not. */
static double fromF16(uint64_t bits) {
    const Word word = {(bits & 0x8000) << 16 | (bits & 0x7FFF) << 13 | ((bits & 0x7C00) == 0x7C00 ? 0x7F800000 : 0)};
    return word.f32 * 0x1p112;
}

static uint64_t toF16(double x) {
    Word word = {0};
    word.f32 = (float)(roundTo(INFINI_DTYPE_F16, x) * 0x1p-112);
    return (word.bits >> 16 & 0x8000) | (word.bits >> 13 & 0x7FFF);
}

infiniopValue_t load(const Tensor *tensor, const void *data, int64_t offset) {
    Word word = {0};
    memcpy(&word, hostAddressOf(data) + offset * tensor->bytes, (size_t)tensor->bytes);
    switch (tensor->dtype) {
    case INFINI_DTYPE_BF16: return (infiniopValue_t){.real = (Word){word.bits << 16}.f32};
    case INFINI_DTYPE_F16: return (infiniopValue_t){.real = fromF16(word.bits)};
    case INFINI_DTYPE_F32: return (infiniopValue_t){.real = word.f32};
    case INFINI_DTYPE_BOOL: return (infiniopValue_t){.integer = word.bits != 0};
    case INFINI_DTYPE_I8:
        return (infiniopValue_t){.integer = (int8_t)word.bits}; /* NOLINT(bugprone-signed-char-misuse) */
    case INFINI_DTYPE_I16: return (infiniopValue_t){.integer = (int16_t)word.bits};
    case INFINI_DTYPE_I32: return (infiniopValue_t){.integer = (int32_t)word.bits};
    default: return (infiniopValue_t){.integer = (int64_t)word.bits};
    }
}

void store(const Tensor *tensor, void *data, int64_t offset, infiniopValue_t value) {
    Word word = {(uint64_t)value.integer};
    if (tensor->dtype == INFINI_DTYPE_F16) word.bits = toF16(value.real);
    if (tensor->dtype == INFINI_DTYPE_F32 || tensor->dtype == INFINI_DTYPE_BF16)
        word.f32 = (float)roundTo(tensor->dtype, value.real);
    if (tensor->dtype == INFINI_DTYPE_BF16) word.bits >>= 16;
    memcpy(hostAddressOf(data) + offset * tensor->bytes, &word, (size_t)tensor->bytes);
}

int64_t countOf(const Tensor *tensor, int first, int end) {
    int64_t count = 1;
    for (int d = first; d < end; ++d) count *= tensor->shape[d];
    return count;
}

int64_t offsetOf(const Tensor *tensor, int first, int end, int64_t number) {
    int64_t offset = 0;
    for (int d = end - 1; d >= first && number > 0; number /= tensor->shape[d--])
        offset += number % tensor->shape[d] * tensor->strides[d];
    return offset;
}
