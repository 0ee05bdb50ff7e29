#ifndef INFINICCL_H
#define INFINICCL_H

#include "infinirt.h"

/*
 * Collectives among ranks, which may be threads, processes or hosts: on NCCL for NVIDIA and on Gloo for the CPU.
 *
 * Buffers are in the device's memory, and counts are in elements of F16, BF16, F32, I32, I64, U32 or U64. On a GPU the
 * work is queued on `stream`, which may be capturing; on the CPU it is complete on return. The ranks must make matching
 * calls in the same order, empty ones included; on the CPU others time out. A call's two buffers must not overlap,
 * except in the way that it names as in place.
 *
 * A rank that waits for another for longer than INFINI_CCL_TIMEOUT_MS gives up. Its communicator has then failed: that
 * call's result is undefined, and later calls return INTERNAL_ERROR.
 */

#define INFINICCL_UNIQUE_ID_BYTES 128

/** Says where the ranks meet, and holds the secret that admits them. Send it as raw bytes. It serves once. */
typedef struct {
    char internal[INFINICCL_UNIQUE_ID_BYTES];
} infinicclUniqueId_t;

/** AVG is the sum divided by the number of ranks, towards zero for integers. */
typedef enum {
    INFINICCL_SUM = 0,
    INFINICCL_PROD = 1,
    INFINICCL_MAX = 2,
    INFINICCL_MIN = 3,
    INFINICCL_AVG = 4,
} infinicclReduceOp_t;

typedef struct InfinicclComm *infinicclComm_t;

/** Makes all ranks in this process: comms[i] has rank i, on device device_ids[i]. A GPU can hold only one of them. */
__INFINI_C __export infiniStatus_t infinicclCommInitAll(infiniDevice_t device_type, infinicclComm_t *comms, int ndevice,
                                                        const int *device_ids);

/**
 * For ranks on the current kind of device. The process then listens for them, on loopback unless INFINI_CCL_INTERFACE
 * names an interface, and must live until all have joined. The id expires if no rank uses it within
 * INFINI_CCL_TIMEOUT_MS.
 */
__INFINI_C __export infiniStatus_t infinicclGetUniqueId(infinicclUniqueId_t *unique_id);

/** Joins on the calling thread's current device, and waits until all ranks have. */
__INFINI_C __export infiniStatus_t infinicclCommInitRank(infinicclComm_t *comm, int nranks, infinicclUniqueId_t comm_id,
                                                         int rank);

/** On a GPU, waits for the device. Destroy the graphs that use the communicator first. */
__INFINI_C __export infiniStatus_t infinicclCommDestroy(infinicclComm_t comm);

/**
 * Fails if the communicator has. On a GPU, work that times out is aborted, and the device's next synchronisation in
 * infinirt fails; after synchronising by other means, call this. It is an addition to InfiniCore's interface.
 */
__INFINI_C __export infiniStatus_t infinicclCommCheck(infinicclComm_t comm);

/**
 * The calling thread's calls between these two, on any communicator, are issued together by the outermost end, so
 * sends and receives in any order cannot block each other. Groups nest.
 */
__INFINI_C __export infiniStatus_t infinicclGroupStart(infinicclComm_t comm);
__INFINI_C __export infiniStatus_t infinicclGroupEnd(infinicclComm_t comm);

/** Every rank receives the reduction of all ranks' elements. In place: the buffers are the same. */
__INFINI_C __export infiniStatus_t infinicclAllReduce(void *sendbuf, void *recvbuf, size_t count,
                                                      infiniDtype_t datatype, infinicclReduceOp_t op,
                                                      infinicclComm_t comm, infinirtStream_t stream);

/** Every rank receives the root's elements. `count` is not 0, and no buffer is NULL. In place: they are the same. */
__INFINI_C __export infiniStatus_t infinicclBroadcast(const void *sendbuf, void *recvbuf, size_t count,
                                                      infiniDtype_t datatype, int root, infinicclComm_t comm,
                                                      infinirtStream_t stream);

/** A matched transfer, which waits for the peer. `count` is not 0. A rank may be its own peer within a group. */
__INFINI_C __export infiniStatus_t infinicclSend(const void *sendbuf, size_t count, infiniDtype_t datatype, int peer,
                                                 infinicclComm_t comm, infinirtStream_t stream);
__INFINI_C __export infiniStatus_t infinicclRecv(void *recvbuf, size_t count, infiniDtype_t datatype, int peer,
                                                 infinicclComm_t comm, infinirtStream_t stream);

/** recvbuf receives each rank's elements, in rank order. In place: sendbuf is this rank's part of recvbuf. */
__INFINI_C __export infiniStatus_t infinicclAllGather(void *sendbuf, void *recvbuf, size_t send_count,
                                                      infiniDtype_t datatype, infinicclComm_t comm,
                                                      infinirtStream_t stream);

/** The same with recv_counts[r] elements from rank r. The counts are in host memory, and the same on all ranks. */
__INFINI_C __export infiniStatus_t infinicclAllGatherV(void *sendbuf, void *recvbuf, const size_t *recv_counts,
                                                       int nranks, infiniDtype_t datatype, infinicclComm_t comm,
                                                       infinirtStream_t stream);

/** sendbuf has a part for each rank, which receives its reduction. In place: recvbuf is this rank's part of sendbuf. */
__INFINI_C __export infiniStatus_t infinicclReduceScatter(void *sendbuf, void *recvbuf, size_t recv_count,
                                                          infiniDtype_t datatype, infinicclReduceOp_t op,
                                                          infinicclComm_t comm, infinirtStream_t stream);

/** The same with send_counts[r] elements for rank r. The counts are in host memory, and the same on all ranks. */
__INFINI_C __export infiniStatus_t infinicclReduceScatterV(void *sendbuf, void *recvbuf, const size_t *send_counts,
                                                           int nranks, infiniDtype_t datatype, infinicclReduceOp_t op,
                                                           infinicclComm_t comm, infinirtStream_t stream);

#endif
