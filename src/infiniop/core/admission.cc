#include "infiniop/core/admission.h"

#include "common/arithmetic.h"
#include "infiniop/core/validate.h"

#include <bit>

namespace infini {
namespace {

bool overlap(const Placed &a, const Placed &b) {
    return a.data != nullptr && b.data != nullptr && a.footprint.overlaps(a.data, b.footprint, b.data);
}

[[noreturn]] void refuseOverlap(const Placed &written, const Placed &other, const char *advice = "") {
    fail(kBadParam, "{} and {} {}{}", written.name, other.name,
         written.data == other.data ? "are the same buffer" : "overlap in memory", advice);
}

bool isWritten(const Signature &signature, const Operand &operand, std::span<const Tensor *const> tensors) {
    for (size_t i = 0; i < tensors.size() && operand.writtenWith != nullptr; ++i) {
        if (tensors[i] != nullptr && std::string_view(signature.operands[i].name) == operand.writtenWith) return true;
    }
    return operand.access == Operand::kWrite;
}

} // namespace

void requireApart(const Placed &written, const Placed &other) {
    if (overlap(written, other)) refuseOverlap(written, other);
}

Admission::Admission(const Signature &signature, std::span<const Tensor *const> tensors)
    : signature_(signature), buffers_(tensors.size()) {
    unsigned written = 0; // A bit for each operand.
    for (size_t i = 0; i < tensors.size(); ++i) {
        const Operand &operand = signature.operands[i];
        const Tensor *tensor = tensors[i];
        REQUIRE(tensor != nullptr || operand.optional, kNullPointer, "the descriptor of {} is NULL", operand.name);
        if (tensor == nullptr || tensor->empty() || operand.access == Operand::kIgnored) continue;
        if (isWritten(signature, operand, tensors)) {
            REQUIRE(!tensor->overlapsItself(), kBadStrides,
                    "{} is an output, but overlaps itself: its shape is {} and its strides are {}", operand.name,
                    tensor->shape, tensor->strides);
            written |= 1U << i;
        }
        buffers_[i].alignment = static_cast<uint8_t>(alignmentOf(tensor->dtype));
        buffers_[i].footprint = footprintOf(*tensor);
        if (operand.atLowest) buffers_[i].footprint.anchorAtLowest();
    }

    for (; written != 0; written &= written - 1) {
        const size_t i = std::countr_zero(written);
        const Operand &operand = signature.operands[i];
        for (size_t j = 0; j < tensors.size(); ++j) {
            const Operand &other = signature.operands[j];
            if (j == i || !touches(j) || (j < i && other.access == Operand::kWrite)) continue;
            buffers_[i].rivals |= 1U << j;
            if (operand.mayReplace(other) && (tensors[i] == tensors[j] || *tensors[i] == *tensors[j]))
                buffers_[i].twins |= 1U << j;
        }
    }
}

void Admission::check(std::span<const void *const> data) const {
    for (size_t i = 0; i < data.size(); ++i) {
        const Buffer &buffer = buffers_[i];
        if (buffer.alignment == 0) continue;
        const Operand &operand = signature_.operands[i];
        REQUIRE(data[i] != nullptr || operand.nullable, kNullPointer, "{} is NULL", operand.name);
        if (!isAligned(data[i], buffer.alignment)) requireAligned(operand.name, data[i], buffer.alignment);
        for (unsigned others = buffer.rivals; others != 0; others &= others - 1) {
            const int j = std::countr_zero(others);
            if (!buffer.footprint.mayOverlap(data[i], buffers_[j].footprint, data[j])) continue;
            if (data[i] != data[j] || (buffer.twins >> j & 1U) == 0) checkApart(data, i, j);
        }
    }
}

void Admission::checkApart(std::span<const void *const> data, size_t written, size_t other) const {
    const auto placed = [&](size_t i) { return Placed{signature_.operands[i].name, buffers_[i].footprint, data[i]}; };
    if (!overlap(placed(written), placed(other))) return;
    refuseOverlap(placed(written), placed(other),
                  signature_.operands[written].mayReplace(signature_.operands[other])
                      ? "; in place, an output needs the pointer and the same layout as its input"
                      : "");
}

void Admission::checkWorkspace(std::span<const void *const> data, const void *workspace, size_t bytes) const {
    const Footprint scratch(static_cast<int64_t>(bytes));
    for (size_t i = 0; i < data.size(); ++i) {
        if (touches(i) && scratch.mayOverlap(workspace, buffers_[i].footprint, data[i]))
            requireApart({"the workspace", scratch, workspace},
                         {signature_.operands[i].name, buffers_[i].footprint, data[i]});
    }
}

} // namespace infini
