/* Registers its handler before the first call, so that it runs after any that the libraries or the driver register. */
#include <infiniop.h>
#include <infinirt.h>

#include <stdio.h>
#include <stdlib.h>

static infiniDevice_t device;
static infiniopHandle_t handle;
static infiniopTensorDescriptor_t tensor;
static infiniopGemmDescriptor_t gemm;
static infinirtStream_t stream;
static void *memory;

static void cleanUp(void) {
    const int failed = infinirtSetDevice(device, 0) || infinirtFree(memory) || infinirtStreamDestroy(stream) ||
                       infiniopDestroyHandle(handle) || infiniopDestroyGemmDescriptor(gemm) ||
                       infiniopDestroyTensorDescriptor(tensor);
    puts(failed ? infiniGetLastError() : "cleaned up");
}

int main(int argc, char **argv) {
    const size_t shape[] = {512, 512};
    if (argc != 2 || atexit(cleanUp) != 0) return 2;
    device = (infiniDevice_t)strtol(argv[1], NULL, 10);
    return infinirtSetDevice(device, 0) || infinirtMalloc(&memory, 64) || infinirtStreamCreate(&stream) ||
           infiniopCreateHandle(&handle) || infiniopCreateTensorDescriptor(&tensor, 2, shape, NULL, INFINI_DTYPE_F32) ||
           infiniopCreateGemmDescriptor(handle, &gemm, tensor, tensor, tensor);
}
