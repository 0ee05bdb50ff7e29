#include "infiniccl/group.h"

#include <algorithm>
#include <mutex>
#include <thread>

using namespace infini;
using namespace infini::ccl;

struct InfinicclComm {
    std::shared_ptr<Communicator> communicator; // An open group may hold it too.
};

namespace {

struct CurrentDevice {
    CurrentDevice() {
        infinirtGetDevice(&type, &id);
        Backend::of(type).requireDevice(id);
    }
    Interface interface() const { return Interface::configured(type == INFINI_DEVICE_NVIDIA); }

    infiniDevice_t type{};
    int id = 0;
};

void requireRankCount(const char *name, int ranks) {
    REQUIRE(ranks > 0 && ranks <= kMostRanks, kBadParam, "{} is {}; need 1 to {}", name, ranks, kMostRanks);
}

// With `count` elements, in each rank's part if there are parts.
infiniStatus_t submitEven(const char *function, infinicclComm_t comm, Call call, size_t count) {
    return guard(function, [&] {
        REQUIRE_NOT_NULL(comm);
        for (int part = 0; part < (call.hasParts() ? comm->communicator->ranks : 1); ++part) appendPart(call, count);
        submit(comm->communicator, std::move(call));
    });
}

infiniStatus_t submitUneven(const char *function, infinicclComm_t comm, Call call, const size_t *counts, int nranks) {
    return guard(function, [&] {
        REQUIRE_NOT_NULL(comm);
        REQUIRE(counts != nullptr, kNullPointer, "the array of counts is NULL");
        REQUIRE(nranks == comm->communicator->ranks, kBadParam, "nranks is {}, but there are {} ranks", nranks,
                comm->communicator->ranks);
        for (const size_t count : std::span(counts, nranks)) appendPart(call, count);
        submit(comm->communicator, std::move(call));
    });
}

} // namespace

infiniStatus_t infinicclCommInitAll(infiniDevice_t device_type, infinicclComm_t *comms, int ndevice,
                                    const int *device_ids) {
    return guard(__func__, [&] {
        REQUIRE_NOT_NULL(comms);
        REQUIRE_NOT_NULL(device_ids);
        requireRankCount("ndevice", ndevice);
        const Backend &backend = Backend::of(device_type);
        for (int rank = 0; rank < ndevice; ++rank) {
            backend.requireDevice(device_ids[rank]);
            REQUIRE(device_type == INFINI_DEVICE_CPU ||
                        std::count(device_ids, device_ids + rank, device_ids[rank]) == 0,
                    kBadParam, "device_ids has GPU {} twice", device_ids[rank]);
        }
        // The ranks need no network, but NCCL keeps its first interface for the whole process.
        const Interface interface =
            device_type == INFINI_DEVICE_CPU ? Interface::loopback() : Interface::configured(true);
        const Milliseconds timeout = configuredTimeout();
        const Invitation invitation = Invitation::issue(device_type, Interface::loopback());

        std::vector<std::unique_ptr<InfinicclComm>> joined(ndevice);
        std::exception_ptr firstFailure; // The others follow from it.
        std::once_flag failed;
        const auto attempt = [&](const auto &step) {
            try {
                step();
            } catch (...) {
                std::call_once(failed, [&] { firstFailure = std::current_exception(); });
                invitation.withdraw();
            }
        };
        const auto join = [&](int rank) {
            attempt([&] {
                joined[rank] = std::make_unique<InfinicclComm>(
                    InfinicclComm{backend.join({invitation, interface, rank, ndevice, device_ids[rank], timeout})});
            });
        };
        std::vector<std::jthread> threads;
        attempt([&] {
            for (int rank = 0; rank < ndevice; ++rank) threads.emplace_back(join, rank);
        });
        threads.clear();
        if (firstFailure) std::rethrow_exception(firstFailure);
        for (int rank = 0; rank < ndevice; ++rank) comms[rank] = joined[rank].release();
    });
}

infiniStatus_t infinicclGetUniqueId(infinicclUniqueId_t *unique_id) {
    return guard(__func__, [&] {
        REQUIRE_NOT_NULL(unique_id);
        const CurrentDevice device;
        *unique_id = Invitation::issue(device.type, device.interface()).toId();
    });
}

infiniStatus_t infinicclCommInitRank(infinicclComm_t *comm, int nranks, infinicclUniqueId_t comm_id, int rank) {
    return guard(__func__, [&] {
        REQUIRE_NOT_NULL(comm);
        requireRankCount("nranks", nranks);
        REQUIRE(rank >= 0 && rank < nranks, kBadParam, "rank is {}, but nranks is {}", rank, nranks);
        const CurrentDevice device;
        const Invitation invitation = Invitation::fromId(comm_id);
        REQUIRE(invitation.device == device.type, kBadParam, "comm_id is for {}, but the current device is {}",
                invitation.device, device.type);
        *comm = new InfinicclComm{
            Backend::of(device.type)
                .join({invitation, device.interface(), rank, nranks, device.id, configuredTimeout()})};
    });
}

infiniStatus_t infinicclCommDestroy(infinicclComm_t comm) {
    delete comm;
    return INFINI_STATUS_SUCCESS;
}

infiniStatus_t infinicclCommCheck(infinicclComm_t comm) {
    return guard(__func__, [&] {
        REQUIRE_NOT_NULL(comm);
        comm->communicator->requireHealthy();
    });
}

infiniStatus_t infinicclGroupStart(infinicclComm_t comm) {
    return guard(__func__, [&] {
        REQUIRE_NOT_NULL(comm);
        startGroup();
    });
}

infiniStatus_t infinicclGroupEnd(infinicclComm_t comm) {
    return guard(__func__, [&] {
        REQUIRE_NOT_NULL(comm);
        endGroup();
    });
}

infiniStatus_t infinicclAllReduce(void *sendbuf, void *recvbuf, size_t count, infiniDtype_t datatype,
                                  infinicclReduceOp_t op, infinicclComm_t comm, infinirtStream_t stream) {
    return submitEven(__func__, comm, {Call::kAllReduce, sendbuf, recvbuf, datatype, stream, op}, count);
}

infiniStatus_t infinicclBroadcast(const void *sendbuf, void *recvbuf, size_t count, infiniDtype_t datatype, int root,
                                  infinicclComm_t comm, infinirtStream_t stream) {
    return submitEven(__func__, comm, {Call::kBroadcast, sendbuf, recvbuf, datatype, stream, {}, root}, count);
}

infiniStatus_t infinicclSend(const void *sendbuf, size_t count, infiniDtype_t datatype, int peer, infinicclComm_t comm,
                             infinirtStream_t stream) {
    return submitEven(__func__, comm, {Call::kSend, sendbuf, nullptr, datatype, stream, {}, peer}, count);
}

infiniStatus_t infinicclRecv(void *recvbuf, size_t count, infiniDtype_t datatype, int peer, infinicclComm_t comm,
                             infinirtStream_t stream) {
    return submitEven(__func__, comm, {Call::kReceive, nullptr, recvbuf, datatype, stream, {}, peer}, count);
}

infiniStatus_t infinicclAllGather(void *sendbuf, void *recvbuf, size_t send_count, infiniDtype_t datatype,
                                  infinicclComm_t comm, infinirtStream_t stream) {
    return submitEven(__func__, comm, {Call::kAllGather, sendbuf, recvbuf, datatype, stream}, send_count);
}

infiniStatus_t infinicclAllGatherV(void *sendbuf, void *recvbuf, const size_t *recv_counts, int nranks,
                                   infiniDtype_t datatype, infinicclComm_t comm, infinirtStream_t stream) {
    return submitUneven(__func__, comm, {Call::kAllGather, sendbuf, recvbuf, datatype, stream}, recv_counts, nranks);
}

infiniStatus_t infinicclReduceScatter(void *sendbuf, void *recvbuf, size_t recv_count, infiniDtype_t datatype,
                                      infinicclReduceOp_t op, infinicclComm_t comm, infinirtStream_t stream) {
    return submitEven(__func__, comm, {Call::kReduceScatter, sendbuf, recvbuf, datatype, stream, op}, recv_count);
}

infiniStatus_t infinicclReduceScatterV(void *sendbuf, void *recvbuf, const size_t *send_counts, int nranks,
                                       infiniDtype_t datatype, infinicclReduceOp_t op, infinicclComm_t comm,
                                       infinirtStream_t stream) {
    return submitUneven(__func__, comm, {Call::kReduceScatter, sendbuf, recvbuf, datatype, stream, op}, send_counts,
                        nranks);
}
