// A stand-in for libcuda with two GPUs, which runs nothing but checks how it is used.
#pragma once

#include <vector>

struct CUctx_st {
    int device;
};

struct FakeLaunch {
    int device;
    unsigned sharedBytes;
};

extern int fakeDriverVersion;
extern std::vector<FakeLaunch> fakeLaunches;
// The calling thread's device, or -1.
int fakeCurrentDevice();
