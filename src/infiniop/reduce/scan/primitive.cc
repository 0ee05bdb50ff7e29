// The Scan primitive, on the devices that have this engine's kernels.
#include "infiniop/core/primitives.h"
#include "infiniop/devices/cpu/device.h"
#include "infiniop/devices/nvidia/device.h"
#include "infiniop/reduce/scan/scan.h"

namespace infini::scan {
namespace {

using ScanPrimitive = primitives::Scan;

PlanFor<ScanPrimitive> planScanPrimitive(const Device &device, const ScanPrimitive &p) {
    return plan(device, {p.operation, p.x.rank() - 1, false, false}, p.y, p.x);
}

} // namespace
} // namespace infini::scan

BACKEND(scan, ScanPrimitive, cpu, planScanPrimitive)
BACKEND(scan, ScanPrimitive, nvidia, planScanPrimitive)
