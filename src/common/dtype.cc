#include "common/dtype.h"

#include <algorithm>
#include <array>
#include <vector>

namespace infini {
namespace {

struct Facts {
    const char *name;
    int bytes;
};

// In the order of infiniDtype_t.
constexpr std::array<Facts, kDtypeCount> kFacts{{
    {"INVALID", 0}, {"BYTE", 1}, {"BOOL", 1}, {"I8", 1},  {"I16", 2},   {"I32", 4},  {"I64", 8},
    {"U8", 1},      {"U16", 2},  {"U32", 4},  {"U64", 8}, {"F8", 1},    {"F16", 2},  {"F32", 4},
    {"F64", 8},     {"C16", 2},  {"C32", 4},  {"C64", 8}, {"C128", 16}, {"BF16", 2},
}};

} // namespace

int sizeOf(Dtype dtype) { return kFacts.at(dtype).bytes; }

int alignmentOf(Dtype dtype) { return std::clamp(sizeOf(dtype), 1, 8); } // C128 is a pair of F64.

const char *toString(Dtype dtype) { return kFacts.at(dtype).name; }

Dtype wordOfSize(int bytes) {
    switch (bytes) {
    case 1: return INFINI_DTYPE_U8;
    case 2: return INFINI_DTYPE_U16;
    case 4: return INFINI_DTYPE_U32;
    case 8: return INFINI_DTYPE_U64;
    default: fail(kInternal, "no integer has {} bytes", bytes);
    }
}

std::string toString(DtypeSet set) {
    std::vector<const char *> names;
    for (int dtype = 0; dtype < kDtypeCount; ++dtype) {
        if (set.has(static_cast<Dtype>(dtype))) names.push_back(kFacts[dtype].name);
    }
    std::string text;
    for (size_t i = 0; i < names.size(); ++i) {
        if (i > 0) text += i + 1 < names.size() ? ", " : " or ";
        text += names[i];
    }
    return text;
}

} // namespace infini
