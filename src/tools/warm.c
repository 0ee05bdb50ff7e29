/* infiniop-warm [ARCHITECTURE]: fills the kernel cache for the GPUs that are present, or for one such as sm_90. */
#include <infiniop/warm.h>
#include <infinirt.h>

#include <stdio.h>
#include <stdlib.h>

static void check(infiniStatus_t status) {
    if (status == INFINI_STATUS_SUCCESS) return;
    fprintf(stderr, "infiniop-warm: %s\n", infiniGetLastError());
    exit(1);
}

static void warm(infiniopHandle_t handle) {
    const char *description = NULL;
    check(infiniopGetHandleDescription(handle, &description));
    printf("Compiling the usual kernels for %s\n", description);
    fflush(stdout);
    check(infiniopWarmKernelCache(handle, INFINI_DTYPE_BF16));
    check(infiniopWarmKernelCache(handle, INFINI_DTYPE_F16));
    check(infiniopDestroyHandle(handle));
}

int main(int argc, char **argv) {
    infiniopHandle_t handle = NULL;
    for (int i = 1; i < argc; ++i) {
        check(infiniopCreateOfflineHandle(&handle, INFINI_DEVICE_NVIDIA, argv[i]));
        warm(handle);
    }
    if (argc > 1) return 0;
    int gpus = 0;
    check(infinirtGetDeviceCount(INFINI_DEVICE_NVIDIA, &gpus));
    if (gpus == 0) puts("There is no GPU to compile for; name an architecture such as sm_90.");
    for (int gpu = 0; gpu < gpus; ++gpu) {
        check(infinirtSetDevice(INFINI_DEVICE_NVIDIA, gpu));
        check(infiniopCreateHandle(&handle));
        warm(handle);
    }
    return 0;
}
