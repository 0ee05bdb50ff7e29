#include "common/arithmetic.h"
#include "common/faults.h"
#include "common/nvidia/capture.h"
#include "common/nvidia/context.h"
#include "infiniccl/communicator.h"
#include "infiniccl/nvidia/nccl_api.h"
#include "infiniccl/nvidia/progress.h"

#include <algorithm>
#include <future>
#include <optional>
#include <thread>

namespace infini::ccl {
namespace {

using nccl::api;

int typeOf(Dtype dtype) {
    switch (dtype) {
    case kF16: return nccl::kFloat16;
    case kBF16: return nccl::kBfloat16;
    case kI32: return nccl::kInt32;
    case kI64: return nccl::kInt64;
    case INFINI_DTYPE_U32: return nccl::kUint32;
    case INFINI_DTYPE_U64: return nccl::kUint64;
    default: return nccl::kFloat32;
    }
}

// For NCCL's calls that wait for other ranks without a limit. One that never returns keeps its thread.
template <class Function> auto within(Milliseconds timeout, cuda::Context context, Function function) {
    std::packaged_task<decltype(function())()> task([=] {
        const cuda::ScopedContext current(context);
        const cuda::RelaxedCapture relaxed;
        return function();
    });
    auto result = task.get_future();
    std::thread(std::move(task)).detach();
    REQUIRE(result.wait_for(timeout) == std::future_status::ready, kInternal, "a rank did not answer NCCL within {} ms",
            timeout.count());
    return result.get();
}

nccl::Comm connect(const Member &member, cuda::Context context) {
    // NCCL has no other way to be told, and reads it once for the whole process.
    static const int once = setenv("NCCL_SOCKET_IFNAME", ("=" + member.interface.name).c_str(), 0);
    (void)once;
    nccl::UniqueId id{};
    if (member.rank == 0) nccl::check(api().getUniqueId(&id), "start");
    const std::string first = member.exchange({id.internal, sizeof(id)}).front();
    first.copy(id.internal, sizeof(id));
    return within(member.timeout, context, [id, rank = member.rank, ranks = member.ranks] {
        nccl::Comm comm = nullptr;
        nccl::check(api().commInitRank(&comm, ranks, id, rank), "connect the ranks");
        return comm;
    });
}

class NcclCommunicator final : public Communicator {
public:
    explicit NcclCommunicator(const Member &member)
        : Communicator(member), context_(cuda::primaryContext(member.deviceId)) {
        const cuda::ScopedContext current(context_);
        const cuda::RelaxedCapture relaxed;
        const infiniStatus_t status = infinirtOpenFaultRecord(member.deviceId, &faults_);
        REQUIRE(status == INFINI_STATUS_SUCCESS, status, "{}", infiniGetLastError());
        if (timeout < kForever) progress_.emplace(context_);
        comm_ = connect(member, context_);
        watcher_ = std::thread([this] { guard("watching NCCL", [&] { watch(); }); });
    }

    ~NcclCommunicator() override {
        // While the watcher is there to end work that is stuck. At exit the driver may be gone.
        const bool isLive =
            guard("infinicclCommDestroy", [&] {
                cuda::check(cuda::ScopedContext(context_)->ctxSynchronize(), "wait for the collectives");
            }) == INFINI_STATUS_SUCCESS;
        leaving_.set_value();
        watcher_.join();
        guard("infinicclCommDestroy", [&] {
            if (!isLive) return;
            cuda::releaseFromDestroyedGraphs();
            // NCCL goes on only when the graphs that use it are destroyed, which this very thread may do next.
            constexpr Milliseconds kPatienceWithGraphs(5000);
            const Milliseconds patience = wasCaptured_ ? std::min(timeout, kPatienceWithGraphs) : timeout;
            if (!aborted_) within(patience, context_, [comm = comm_] { return api().commDestroy(comm); });
        });
    }

    // Around the outermost group, which is what starts the work.
    void mark(std::span<const Call> calls, bool isBusy) {
        const cuda::ScopedContext current(context_);
        for (size_t i = 0; i < calls.size(); ++i) {
            if (i > 0 && calls[i].stream == calls[i - 1].stream) continue;
            const auto stream = static_cast<cuda::Stream>(calls[i].stream);
            if (isBusy && cuda::shareWithGraph(stream, progress_ ? progress_->memory() : nullptr)) wasCaptured_ = true;
            if (progress_) progress_->markStream(stream, isBusy);
        }
    }
    void markHost(bool isBusy) const {
        if (progress_) progress_->markHost(isBusy);
    }

    void enqueue(const Call &call) const {
        const cuda::ScopedContext current(context_);
        nccl::check(call.hasParts() && !isEven(call) ? enqueueByPart(call) : enqueueWhole(call), "queue the call");
    }

    std::mutex issuing; // Held for each use of comm_ but the watcher's.

private:
    bool isEven(const Call &call) const {
        for (int other = 1; other < ranks; ++other) {
            if (call.countOf(other) != call.countOf(0)) return false;
        }
        return true;
    }

    int enqueueWhole(const Call &call) const {
        const auto stream = static_cast<cuda::Stream>(call.stream);
        const int64_t count = call.countOf(0);
        const int type = typeOf(call.dtype);
        switch (call.kind) {
        case Call::kAllReduce:
            return api().allReduce(call.source, call.target, count, type, call.reduction, comm_, stream);
        case Call::kBroadcast: return api().broadcast(call.source, call.target, count, type, call.peer, comm_, stream);
        case Call::kSend: return api().send(call.source, count, type, call.peer, comm_, stream);
        case Call::kReceive: return api().recv(call.target, count, type, call.peer, comm_, stream);
        case Call::kAllGather: return api().allGather(call.source, call.target, count, type, comm_, stream);
        default: return api().reduceScatter(call.source, call.target, count, type, call.reduction, comm_, stream);
        }
    }

    int enqueueByPart(const Call &call) const {
        const auto stream = static_cast<cuda::Stream>(call.stream);
        const int type = typeOf(call.dtype);
        int result = 0;
        for (int owner = 0; owner < ranks && result == 0; ++owner) {
            const int64_t count = call.countOf(owner), offset = call.bytesOf(call.starts[owner]);
            if (count == 0) continue;
            // NCCL uses the second buffer on the owner alone, but may check it everywhere.
            if (call.kind == Call::kAllGather) {
                void *part = advance(call.target, offset);
                result = api().broadcast(owner == rank ? call.source : part, part, count, type, owner, comm_, stream);
            } else {
                const void *part = advance(call.source, offset);
                result = api().reduce(part, owner == rank ? call.target : const_cast<void *>(part), count, type,
                                      call.reduction, owner, comm_, stream);
            }
        }
        return result;
    }

    void watch() {
        const cuda::ScopedContext current(context_);
        const cuda::RelaxedCapture relaxed;
        const Milliseconds interval = std::clamp(timeout / 10, Milliseconds(1), Milliseconds(100));
        for (const auto left = leaving_.get_future(); left.wait_for(interval) == std::future_status::timeout;) {
            int result = 0;
            api().commGetAsyncError(comm_, &result);
            if (result == 0 && (!progress_ || progress_->longestWait() < timeout)) continue;
            const bool isNews =
                markFailed(result != 0 ? "NCCL reports " + nccl::describe(result)
                                       : fmt::format("a rank is gone, or was over {} ms late", timeout.count()));
            if (isNews && (!progress_ || progress_->isBusyOnlyOnStreams())) recordAbortedCollective(*faults_);
            // No further call starts now. One that is stuck inside NCCL returns only when it is aborted.
            for (int tries = 0; tries < 10 && !std::unique_lock(issuing, std::try_to_lock); ++tries)
                std::this_thread::sleep_for(interval);
            aborted_ = true;
            api().commAbort(comm_);
            return;
        }
    }

    cuda::Context context_;
    std::optional<Progress> progress_; // Absent without a timeout.
    FaultRecord *faults_ = nullptr;
    nccl::Comm comm_ = nullptr;
    bool aborted_ = false, wasCaptured_ = false;
    std::promise<void> leaving_;
    std::thread watcher_;
};

static_assert(nccl::kSum == INFINICCL_SUM && nccl::kProduct == INFINICCL_PROD && nccl::kMax == INFINICCL_MAX &&
              nccl::kMin == INFINICCL_MIN && nccl::kAverage == INFINICCL_AVG);

void issueOnNvidia(std::span<const Batch> batches) {
    const auto forEach = [&](const auto &visit) {
        for (const Batch &batch : batches) visit(static_cast<NcclCommunicator &>(*batch.communicator), batch.calls);
    };
    std::vector<std::unique_lock<std::mutex>> locks;
    forEach([&](NcclCommunicator &rank, const auto & /*calls*/) {
        locks.emplace_back(rank.issuing);
        rank.requireHealthy();
    });
    const infiniStatus_t status = guard("NCCL", [&] {
        forEach([](NcclCommunicator &rank, const auto &calls) {
            rank.markHost(true);
            rank.mark(calls, true);
        });
        nccl::check(api().groupStart(), "start a group");
        try {
            forEach([](NcclCommunicator &rank, const auto &calls) {
                for (const Call &call : calls) rank.enqueue(call);
            });
        } catch (...) {
            api().groupEnd();
            throw;
        }
        nccl::check(api().groupEnd(), "start the work");
        forEach([](NcclCommunicator &rank, const auto &calls) { rank.mark(calls, false); });
    });
    forEach([&](NcclCommunicator &rank, const auto & /*calls*/) {
        rank.markHost(false);
        if (status != INFINI_STATUS_SUCCESS) rank.markFailed(infiniGetLastError());
    });
    forEach([](NcclCommunicator &rank, const auto & /*calls*/) { rank.requireHealthy(); });
}

void requireGpu(int id) {
    cuda::primaryContext(id);
    api();
}

std::shared_ptr<Communicator> joinOnNvidia(const Member &member) { return std::make_shared<NcclCommunicator>(member); }

} // namespace

constexpr Backend kNvidiaBackend{requireGpu, joinOnNvidia, issueOnNvidia};
const Registration kNvidiaRegistration(toString(INFINI_DEVICE_NVIDIA), kNvidiaBackend);

} // namespace infini::ccl
