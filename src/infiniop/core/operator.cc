#include "infiniop/core/operator.h"

#include <algorithm>
#include <bit>

using namespace infini;

InfiniopDescriptor::InfiniopDescriptor(const Signature &signature, const Device &device,
                                       std::span<const Tensor *const> tensors)
    : signature(signature), deviceType(device.type), deviceId(device.id), offline_(device.offline) {

    for (size_t i = 0; i < tensors.size(); ++i) {
        const Operand &operand = signature.operands[i];
        const Tensor *tensor = tensors[i];
        REQUIRE(tensor != nullptr || operand.optional, kNullPointer, "the descriptor of {} is NULL", operand.name);
        if (tensor == nullptr || tensor->empty() || operand.access == Operand::kIgnored) continue;
        REQUIRE(operand.access != Operand::kWrite || !tensor->overlapsItself(), kBadStrides,
                "{} is an output, but overlaps itself: its shape is {} and its strides are {}", operand.name,
                tensor->shape, tensor->strides);
        buffers_[i].alignment = static_cast<uint8_t>(alignmentOf(tensor->dtype));
    }

    for (size_t i = 0; i < tensors.size(); ++i) {
        const Operand &operand = signature.operands[i];
        if (operand.access != Operand::kWrite || buffers_[i].alignment == 0) continue;
        for (size_t j = 0; j < tensors.size(); ++j) {
            if (j == i || buffers_[j].alignment == 0) continue;
            const bool mayShare =
                operand.inPlace && signature.operands[j].access == Operand::kRead && *tensors[i] == *tensors[j];
            if (!mayShare) buffers_[i].conflicts |= 1U << j;
        }
    }
}

// The slack lets a workspace at any address be aligned.
void InfiniopDescriptor::needWorkspace(size_t bytes) { workspaceBytes = bytes > 0 ? bytes + kWorkspaceAlignment : 0; }

void *InfiniopDescriptor::admit(std::span<const void *const> data, void *workspace, size_t size) const {
    REQUIRE(!offline_, kDeviceNotFound, "desc was created on an offline handle, which cannot run");
    for (size_t i = 0; i < data.size(); ++i) {
        const Buffer buffer = buffers_[i];
        if (buffer.alignment == 0) continue;
        const Operand &operand = signature.operands[i];
        REQUIRE(data[i] != nullptr, kNullPointer, "{} is NULL", operand.name);
        if (!isAligned(data[i], buffer.alignment)) requireAligned(operand.name, data[i], buffer.alignment);
        for (unsigned others = buffer.conflicts; others != 0; others &= others - 1) {
            const int other = std::countr_zero(others);
            REQUIRE(data[i] != data[other], kBadParam, "{} and {} are the same buffer{}", operand.name,
                    signature.operands[other].name,
                    operand.inPlace ? "; an output may share only the buffer of an input with the same layout" : "");
        }
    }
    if (workspaceBytes == 0) return nullptr;
    REQUIRE(size >= workspaceBytes, kShortWorkspace, "the workspace has {} bytes; need {}", size, workspaceBytes);
    REQUIRE_NOT_NULL(workspace);
    return std::align(kWorkspaceAlignment, 1, workspace, size);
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
