/* Memory, streams and events, and the plug-in's table. All work is done by the time that its call returns. */
#define _POSIX_C_SOURCE 200809L
#include "example.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define OK INFINI_STATUS_SUCCESS
#pragma GCC diagnostic ignored "-Wunused-parameter" /* There is one device, and streams order nothing. */
/* NOLINTBEGIN(misc-unused-parameters) */

const infiniopPluginHost_t *host;

static int countDevices(void) { return 1; }

static infiniStatus_t openDevice(int device, const char **description) {
    *description = "The example device, emulated on the host";
    return OK;
}

static infiniStatus_t memoryInfo(int device, size_t *freeBytes, size_t *totalBytes) {
    *freeBytes = (size_t)(sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE));
    *totalBytes = (size_t)(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    return OK;
}

static infiniStatus_t synchronize(int device) { return OK; }
static infiniStatus_t createStream(int device, infinirtStream_t *stream) { return *stream = (void *)&host, OK; }
static infiniStatus_t finishStream(int device, infinirtStream_t stream) { return OK; }
static infiniStatus_t waitForEvent(int device, infinirtStream_t stream, infinirtEvent_t event) { return OK; }

static infiniStatus_t createEvent(int device, infinirtEvent_t *event) {
    *event = calloc(1, sizeof(struct timespec));
    return *event != NULL ? OK : host->set_error(INFINI_STATUS_INTERNAL_ERROR, "there is no memory for an event");
}

static infiniStatus_t destroyEvent(infinirtEvent_t event) { return free(event), OK; }
static infiniStatus_t recordEvent(infinirtEvent_t event, infinirtStream_t stream) {
    return clock_gettime(CLOCK_MONOTONIC, event), OK;
}
static infiniStatus_t queryEvent(infinirtEvent_t event, infinirtEventStatus_t *status) {
    return *status = INFINIRT_EVENT_COMPLETE, OK;
}
static infiniStatus_t synchronizeEvent(infinirtEvent_t event) { return OK; }

static infiniStatus_t elapsedTime(float *milliseconds, infinirtEvent_t start, infinirtEvent_t end) {
    const struct timespec *a = start, *b = end;
    *milliseconds = (float)((double)(b->tv_sec - a->tv_sec) * 1e3 + (double)(b->tv_nsec - a->tv_nsec) * 1e-6);
    return OK;
}

static infiniStatus_t allocate(int device, void **memory, size_t bytes) {
    if (posix_memalign(memory, 256, bytes) != 0)
        return host->set_error(INFINI_STATUS_INTERNAL_ERROR, "the host has no more memory");
    *memory = (void *)((uintptr_t)*memory + ADDRESS_SPACE); /* NOLINT(performance-no-int-to-ptr) */
    return OK;
}

static infiniStatus_t release(int device, void *memory, infinirtStream_t stream) {
    return free(hostAddressOf(memory)), OK;
}
static int owns(const void *address) { return (uintptr_t)address / ADDRESS_SPACE == 1; }

static infiniStatus_t copy(int device, void *dst, const void *src, size_t bytes, infinirtMemcpyKind_t kind,
                           infinirtStream_t stream) {
    memmove(kind == INFINIRT_MEMCPY_D2H ? dst : hostAddressOf(dst),
            kind == INFINIRT_MEMCPY_H2D ? src : hostAddressOf(src), bytes);
    return OK;
}

static infiniStatus_t fill(int device, void *memory, unsigned char value, size_t bytes, infinirtStream_t stream) {
    return memset(hostAddressOf(memory), value, bytes), OK;
}

/* NOLINTEND(misc-unused-parameters) */

const infiniopPlugin_t *infiniopPluginInit(const infiniopPluginHost_t *given) {
    static const char *const kOperators[] = {"RMSNorm", NULL};
    static const infiniopPlugin_t kTable = {
        .version = INFINIOP_PLUGIN_VERSION,
        .type = (infiniDevice_t)EXAMPLE_TYPE,
        .name = "EXAMPLE",
        .count_devices = countDevices,
        .open_device = openDevice,
        .memory_info = memoryInfo,
        .synchronize = synchronize,
        .create_stream = createStream,
        .destroy_stream = finishStream,
        .synchronize_stream = finishStream,
        .wait_for_event = waitForEvent,
        .create_event = createEvent,
        .destroy_event = destroyEvent,
        .record_event = recordEvent,
        .query_event = queryEvent,
        .synchronize_event = synchronizeEvent,
        .elapsed_time = elapsedTime,
        .allocate = allocate,
        .release = release,
        .owns = owns,
        .copy = copy,
        .fill = fill,
        .create_kernel = createKernel,
        .run_kernel = runKernel,
        .destroy_kernel = free,
        .operators = kOperators,
    };
    host = given;
    return &kTable;
}
