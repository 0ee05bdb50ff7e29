#ifndef INFINIRT_H
#define INFINIRT_H

#include "infinicore.h"

#include <stdint.h>

/*
 * Devices, streams, events, memory and graphs. A call without a device argument acts on the calling thread's current
 * device. On NVIDIA it behaves as its CUDA runtime namesake in the device's primary context, and streams, events and
 * graphs are the raw CUDA handles. On the CPU all work is complete when a call returns.
 */

typedef void *infinirtStream_t;
typedef void *infinirtEvent_t;
typedef void *infinirtGraph_t;
typedef void *infinirtGraphNode_t;
typedef void *infinirtGraphExec_t;

/* Devices */

/** Bits that name the groups of fields in a snapshot. */
typedef enum {
    INFINIRT_RESOURCE_FIELD_NONE = 0,
    INFINIRT_RESOURCE_FIELD_MEMORY_CAPACITY = 1,
    INFINIRT_RESOURCE_FIELD_COMPUTE_UTILIZATION = 2,
    INFINIRT_RESOURCE_FIELD_MEMORY_BANDWIDTH_UTILIZATION = 4,
    INFINIRT_RESOURCE_FIELD_KERNEL_TIME_RATIO = 8,
    INFINIRT_RESOURCE_FIELD_COMMUNICATION = 16,
} infinirtResourceField_t;

/** A device's load. Only the groups in `valid_fields` are filled; the rest is 0. Ratios run from 0 to 1. */
typedef struct {
    infiniDevice_t device_type;
    int device_id;
    uint64_t valid_fields;
    uint64_t estimated_fields;
    size_t free_bytes;
    size_t total_bytes;
    size_t used_bytes;
    size_t reserved_bytes;
    float compute_utilization;
    float memory_bandwidth_utilization;
    float kernel_time_ratio;
    float communication_time_ratio;
    uint64_t communication_bytes;
} infinirtDeviceResourceSnapshot_t;

/** Does nothing: every call initialises what it needs. */
__INFINI_C __export infiniStatus_t infinirtInit(void);

/** Fills INFINI_DEVICE_TYPE_COUNT counts, indexed by kind. A missing driver counts as 0 devices. */
__INFINI_C __export infiniStatus_t infinirtGetAllDeviceCount(int *count_array);
__INFINI_C __export infiniStatus_t infinirtGetDeviceCount(infiniDevice_t device, int *count);

typedef struct {
    infiniDevice_t type;
    const char *name; /**< Such as "NVIDIA". */
} infinirtDeviceTypeInfo_t;

/** The kinds that are built in or have a plug-in, in ascending order, whether or not they have devices. The list lasts.
 */
__INFINI_C __export infiniStatus_t infinirtListDeviceTypes(const infinirtDeviceTypeInfo_t **types, size_t *count);

/**
 * Sets the calling thread's current device, which starts as CPU 0. For NVIDIA the CUDA device follows.
 * The pair is recorded even if the call fails, so that later calls fail too rather than run on another device.
 */
__INFINI_C __export infiniStatus_t infinirtSetDevice(infiniDevice_t device, int device_id);

/** Either pointer may be NULL, but not both. */
__INFINI_C __export infiniStatus_t infinirtGetDevice(infiniDevice_t *device_ptr, int *device_id_ptr);

/** Free and total memory of a device; for the CPU, of the system. The current device stays as it is. */
__INFINI_C __export infiniStatus_t infinirtGetMemInfo(infiniDevice_t device, int device_id, size_t *free_bytes,
                                                      size_t *total_bytes);

/** Fills the memory group of a snapshot. The current device stays as it is. */
__INFINI_C __export infiniStatus_t infinirtGetDeviceResourceSnapshot(infiniDevice_t device, int device_id,
                                                                     infinirtDeviceResourceSnapshot_t *snapshot);

__INFINI_C __export infiniStatus_t infinirtDeviceSynchronize(void);

/**
 * An operator on a GPU finds an index out of range after its run has returned. The first such fault is returned once,
 * as BAD_PARAM with the operator and the value in its message, by the next of these on that device, from any thread:
 *   - a synchronisation of the device, a stream or an event, or infinirtMemcpy, each after it has done its work;
 *   - an operator's run or infinirtGraphLuanch, which then launches nothing;
 *   - this function, which does not wait, and is for programs that synchronise by other means.
 * The device stays usable.
 */
__INFINI_C __export infiniStatus_t infinirtPollAsyncError(void);

/* Streams */

/** A blocking stream: it is ordered with the NULL stream, which is CUDA's legacy default one. NULL on the CPU. */
__INFINI_C __export infiniStatus_t infinirtStreamCreate(infinirtStream_t *stream_ptr);
__INFINI_C __export infiniStatus_t infinirtStreamDestroy(infinirtStream_t stream);
__INFINI_C __export infiniStatus_t infinirtStreamSynchronize(infinirtStream_t stream);
__INFINI_C __export infiniStatus_t infinirtStreamWaitEvent(infinirtStream_t stream, infinirtEvent_t event);

/* Events */

typedef enum {
    INFINIRT_EVENT_COMPLETE = 0,
    INFINIRT_EVENT_NOT_READY = 1,
} infinirtEventStatus_t;

typedef enum {
    INFINIRT_EVENT_DEFAULT = 0,
    INFINIRT_EVENT_DISABLE_TIMING = 1,
    INFINIRT_EVENT_BLOCKING_SYNC = 2,
} infinirtEventFlags_t;

__INFINI_C __export infiniStatus_t infinirtEventCreate(infinirtEvent_t *event_ptr);
__INFINI_C __export infiniStatus_t infinirtEventCreateWithFlags(infinirtEvent_t *event_ptr, uint32_t flags);
__INFINI_C __export infiniStatus_t infinirtEventRecord(infinirtEvent_t event, infinirtStream_t stream);

/** Succeeds whether or not the event is complete. */
__INFINI_C __export infiniStatus_t infinirtEventQuery(infinirtEvent_t event, infinirtEventStatus_t *status_ptr);
__INFINI_C __export infiniStatus_t infinirtEventSynchronize(infinirtEvent_t event);
__INFINI_C __export infiniStatus_t infinirtEventDestroy(infinirtEvent_t event);

/** The time from `start` to `end` in milliseconds. */
__INFINI_C __export infiniStatus_t infinirtEventElapsedTime(float *ms_ptr, infinirtEvent_t start, infinirtEvent_t end);

/* Memory. Sizes are in bytes. Size 0 and freeing NULL succeed. */

typedef enum {
    INFINIRT_MEMCPY_H2H = 0,
    INFINIRT_MEMCPY_H2D = 1,
    INFINIRT_MEMCPY_D2H = 2,
    INFINIRT_MEMCPY_D2D = 3,
} infinirtMemcpyKind_t;

__INFINI_C __export infiniStatus_t infinirtMalloc(void **p_ptr, size_t size);

/** Host memory, page-locked on NVIDIA. */
__INFINI_C __export infiniStatus_t infinirtMallocHost(void **p_ptr, size_t size);
__INFINI_C __export infiniStatus_t infinirtFree(void *ptr);
__INFINI_C __export infiniStatus_t infinirtFreeHost(void *ptr);
__INFINI_C __export infiniStatus_t infinirtMemcpy(void *dst, const void *src, size_t size, infinirtMemcpyKind_t kind);
__INFINI_C __export infiniStatus_t infinirtMemcpyAsync(void *dst, const void *src, size_t size,
                                                       infinirtMemcpyKind_t kind, infinirtStream_t stream);
__INFINI_C __export infiniStatus_t infinirtMallocAsync(void **p_ptr, size_t size, infinirtStream_t stream);
__INFINI_C __export infiniStatus_t infinirtFreeAsync(void *ptr, infinirtStream_t stream);

/** Fills with the low byte of `value`. */
__INFINI_C __export infiniStatus_t infinirtMemset(void *ptr, int value, size_t count);
__INFINI_C __export infiniStatus_t infinirtMemsetAsync(void *ptr, int value, size_t count, infinirtStream_t stream);

/* Graphs. On the CPU each call gives INFINI_STATUS_DEVICE_TYPE_NOT_SUPPORTED. */

typedef enum {
    INFINIRT_STREAM_CAPTURE_MODE_GLOBAL = 0,
    INFINIRT_STREAM_CAPTURE_MODE_THREAD_LOCAL = 1,
    INFINIRT_STREAM_CAPTURE_MODE_RELAXED = 2,
} infinirtStreamCaptureMode_t;

__INFINI_C __export infiniStatus_t infinirtStreamBeginCapture(infinirtStream_t stream,
                                                              infinirtStreamCaptureMode_t mode);
__INFINI_C __export infiniStatus_t infinirtStreamEndCapture(infinirtStream_t stream, infinirtGraph_t *graph_ptr);
__INFINI_C __export infiniStatus_t infinirtGraphDestroy(infinirtGraph_t graph);

/** `node_ptr` and `log_buffer` are left untouched and may be NULL; infiniGetLastError() explains a failure. */
__INFINI_C __export infiniStatus_t infinirtGraphInstantiate(infinirtGraphExec_t *graph_exec_ptr, infinirtGraph_t graph,
                                                            infinirtGraphNode_t *node_ptr, char *log_buffer,
                                                            size_t buffer_size);
__INFINI_C __export infiniStatus_t infinirtGraphExecDestroy(infinirtGraphExec_t graph_exec);

/** Launches a graph. The spelling is part of the ABI. */
__INFINI_C __export infiniStatus_t infinirtGraphLuanch(infinirtGraphExec_t graph_exec, infinirtStream_t stream);

#endif
