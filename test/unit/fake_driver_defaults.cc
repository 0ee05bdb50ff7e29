// Every function that fake_driver.cc does not define succeeds and does nothing.
#include "common/nvidia/driver.h"

#define DEFINE_DEFAULT(name, symbol, ...)                                                                              \
    extern "C" [[gnu::weak]] int symbol(__VA_ARGS__) { return 0; }

using namespace infini::cuda;

INFINI_CUDA_FUNCTIONS(DEFINE_DEFAULT)
