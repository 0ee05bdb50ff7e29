#include "infiniop/devices/primitives_only.h"

#include "infiniop/core/primitives.h"

namespace infini {
namespace {

class PrimitivesOnly final : public Device {
public:
    explicit PrimitivesOnly(std::unique_ptr<Device> device)
        : Device(device->type, device->id, kPrimitivesOnly), device_(std::move(device)) {
        offline = device_->offline;
        faults = device_->faults;
        description = device_->description + ", primitives only";
    }

    AddressCheck addressCheck() const override { return device_->addressCheck(); }
    const Device &native() const override { return *device_; }

private:
    std::unique_ptr<Device> device_;
};

const Forwarded<primitives::Copy> kCopy;
const Forwarded<primitives::Fill> kFill;
const Forwarded<primitives::Reduce> kReduce;
const Forwarded<primitives::Scan> kScan;
const Forwarded<primitives::Sort> kSort;
const Forwarded<primitives::Gather> kGather;
const Forwarded<primitives::Scatter> kScatter;
const Forwarded<primitives::Gemm> kGemm;

} // namespace

std::unique_ptr<Device> withPrimitivesOnly(std::unique_ptr<Device> device) {
    return std::make_unique<PrimitivesOnly>(std::move(device));
}

} // namespace infini
