#include "infiniop/core/operator.h"

#include "common/scratch.h"

#include <infinirt.h>

using namespace infini;

InfiniopDescriptor::InfiniopDescriptor(const Signature &signature, const Device &device,
                                       std::span<const Tensor *const> tensors)
    : signature(signature), deviceType(device.type), deviceId(device.id), admission_(signature, tensors),
      faults_(device.faults), nvtx_(nvidia::findNvtx()), offline_(device.offline) {
    beginPlanning(signature.name);
}

void InfiniopDescriptor::planOn(const Device &device, Creation::Tensors tensors, ArgumentValues values,
                                Creation::Planner plan, const void *closure) {
    const Creation creation(signature, device, tensors, plan, closure);
    auto own = device.planOperator(
        {signature, tensors, values, [&](const Device &checker) { creation.plan(checker, creation.tensors); }});
    needWorkspace(own ? own->workspace : creation.plan(device, tensors));
    if (own) ownRun = std::move(own->run);
}

// The slack lets a workspace at any address be aligned.
void InfiniopDescriptor::needWorkspace(size_t bytes) { workspaceBytes = bytes > 0 ? bytes + kWorkspaceAlignment : 0; }

void InfiniopDescriptor::requireOnline() const {
    REQUIRE(!offline_, kDeviceNotFound, "desc was created on an offline handle, which cannot run");
}

void *InfiniopDescriptor::admit(std::span<const void *const> data, void *workspace, size_t size) const {
    requireOnline();
    pollFaults(faults_);
    admission_.check(data);
    if (workspaceBytes == 0) return nullptr;
    REQUIRE(size >= workspaceBytes, kShortWorkspace, "the workspace has {} bytes; need {}", size, workspaceBytes);
    REQUIRE_NOT_NULL(workspace);
    admission_.checkWorkspace(data, workspace, workspaceBytes);
    return std::align(kWorkspaceAlignment, 1, workspace, size);
}

void infini::runOnBorrowedWorkspace(const InfiniopDescriptor &desc, void *stream,
                                    void (*run)(const void *closure, Workspace), const void *closure) {
    desc.requireOnline();
    void *memory = nullptr;
    const infiniStatus_t status =
        infinirtBorrowScratch(desc.deviceType, desc.deviceId, &memory, desc.workspaceBytes, stream);
    if (status != INFINI_STATUS_SUCCESS) throw Error(status, infiniGetLastError());
    const auto giveBack = [&](void *borrowed) {
        infinirtReturnScratch(desc.deviceType, desc.deviceId, borrowed, stream);
    };
    const std::unique_ptr<void, decltype(giveBack)> owner(memory, giveBack);
    run(closure, {memory, desc.workspaceBytes});
}

infiniStatus_t infini::workspaceSize(const InfiniopDescriptor *desc, size_t *size) {
    return guard(desc != nullptr ? desc->signature.name : "workspace size", [&] {
        REQUIRE_NOT_NULL(desc);
        REQUIRE_NOT_NULL(size);
        *size = desc->workspaceBytes;
    });
}

infiniStatus_t infini::destroy(InfiniopDescriptor *desc) {
    delete desc;
    return INFINI_STATUS_SUCCESS;
}

infiniStatus_t infiniopGetDescriptorDeviceType(const InfiniopDescriptor *desc_ptr, infiniDevice_t *device_type) {
    return guard(__func__, [&] {
        REQUIRE_NOT_NULL(desc_ptr);
        REQUIRE_NOT_NULL(device_type);
        *device_type = desc_ptr->deviceType;
    });
}

infiniStatus_t infiniopGetDescriptorDeviceId(const InfiniopDescriptor *desc_ptr, int *device_id) {
    return guard(__func__, [&] {
        REQUIRE_NOT_NULL(desc_ptr);
        REQUIRE_NOT_NULL(device_id);
        *device_id = desc_ptr->deviceId;
    });
}
