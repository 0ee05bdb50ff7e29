// A stand-in for libcuda with two GPUs, which runs nothing but checks how it is used.
#pragma once

#include <vector>

struct CUctx_st {
    int device;
};

struct FakeLaunch {
    int device;
    unsigned sharedBytes;
    unsigned cluster;
};

// Stands for a green context's stream, or one that is being captured.
struct CUstream_st {
    unsigned largestCluster;
    bool isCapturing = false;
};

extern int fakeDriverVersion;
extern bool fakeIsHopper; // Or else an A100.
extern std::vector<FakeLaunch> fakeLaunches;
extern int fakeUnloads;
// Releases the user objects of all that was captured.
void destroyFakeGraph();
// The calling thread's device, or -1.
int fakeCurrentDevice();
