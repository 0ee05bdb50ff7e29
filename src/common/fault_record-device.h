// How a kernel tells the host of an index out of range, with no synchronisation. Read by the host and by NVRTC.
#pragma once

namespace infini {

// The names are the host's string literals, which a kernel only passes on.
struct IndexFault {
    const char *operatorName, *tensorName;
    long long index, least, most;
};

// One for each GPU, in page-locked host memory. It keeps the first fault until the host takes it.
struct FaultRecord {
    enum State : unsigned { kClear, kBusy, kReady };

    unsigned state;
    IndexFault fault;
};

} // namespace infini
