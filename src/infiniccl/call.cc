#include "infiniccl/call.h"

#include "common/arithmetic.h"

namespace infini::ccl {
namespace {

struct Buffer {
    const char *name;
    const void *data;
    int64_t bytes;

    uintptr_t begin() const { return reinterpret_cast<uintptr_t>(data); }
    bool overlaps(const Buffer &other) const {
        return bytes > 0 && other.bytes > 0 && begin() < other.begin() + other.bytes && other.begin() < begin() + bytes;
    }
};

} // namespace

void appendPart(Call &call, size_t count) {
    constexpr size_t kMostElements = size_t{1} << 59;
    if (call.starts.empty()) call.starts = {0};
    REQUIRE(count <= kMostElements - call.elements(), kBadParam, "a count is {}; the limit of their sum is 2^59",
            count);
    call.starts.push_back(call.elements() + static_cast<int64_t>(count));
}

void validate(const Call &call, int rank, int ranks) {
    constexpr DtypeSet kDtypes = kFloatsUpTo32 | kIndexTypes | DtypeSet{INFINI_DTYPE_U32, INFINI_DTYPE_U64};
    REQUIRE(static_cast<unsigned>(call.dtype) < kDtypeCount, kBadDtype, "{} is not a dtype",
            static_cast<int>(call.dtype));
    REQUIRE(kDtypes.has(call.dtype), kBadDtype, "datatype is {}; need {}", call.dtype, kDtypes);
    REQUIRE(static_cast<unsigned>(call.reduction) <= INFINICCL_AVG, kBadParam, "op is {}, which is not a reduction",
            static_cast<int>(call.reduction));
    REQUIRE(call.peer >= 0 && call.peer < ranks, kBadParam, "{} is {}, but there are {} ranks",
            call.isTransfer() ? "peer" : "root", call.peer, ranks);
    REQUIRE(call.elements() > 0 || (call.kind != Call::kBroadcast && !call.isTransfer()), kBadParam, "count is 0");

    const int64_t all = call.bytesOf(call.elements());
    const int64_t own = call.hasParts() ? call.bytesOf(call.countOf(rank)) : 0;
    const bool sendsAll = call.kind != Call::kAllGather && call.kind != Call::kReceive;
    const bool receivesAll = call.kind != Call::kReduceScatter && call.kind != Call::kSend;
    const Buffer source{"sendbuf", call.source, sendsAll ? all : own};
    const Buffer target{"recvbuf", call.target, receivesAll ? all : own};
    for (const Buffer &buffer : {source, target}) {
        if (buffer.bytes == 0) continue;
        REQUIRE(buffer.data != nullptr, kNullPointer, "{} is NULL", buffer.name);
        REQUIRE(isAligned(buffer.data, sizeOf(call.dtype)), kBadParam,
                "{} is at {}, which is not a multiple of {} bytes", buffer.name, buffer.data, sizeOf(call.dtype));
    }
    const int64_t toOwnPart = call.hasParts() ? call.bytesOf(call.starts[rank]) : 0;
    const bool inPlace =
        sendsAll ? target.begin() == source.begin() + toOwnPart : source.begin() == target.begin() + toOwnPart;
    const bool ignoresSource = call.kind == Call::kBroadcast && call.peer != rank;
    REQUIRE(inPlace || ignoresSource || !source.overlaps(target), kBadParam,
            "sendbuf and recvbuf overlap; in place, the smaller is this rank's part of the larger");
}

} // namespace infini::ccl
