#include "infiniop/core/quota.h"

#include "scratch_folder.h"

namespace infini {
namespace {

class QuotaTest : public ScratchFolder {
protected:
    std::optional<int> quota() const { return readCpuQuota(folder / "cgroup", folder / "mount"); }
};

TEST_F(QuotaTest, NoFilesMeansNoLimit) { EXPECT_FALSE(quota()); }

TEST_F(QuotaTest, TheTightestAncestorCountsInVersion2) {
    write("cgroup", "0::/pod/container\n");
    write("mount/pod/container/cpu.max", "max 100000\n");
    EXPECT_FALSE(quota());
    write("mount/cpu.max", "800000 100000\n");
    write("mount/pod/cpu.max", "150000 100000\n");
    EXPECT_EQ(quota(), 2);
}

TEST_F(QuotaTest, AContainerSeesItsVersion1GroupAtTheMountPoint) {
    write("cgroup", "5:cpuset:/docker/a\n4:cpu,cpuacct:/docker/a\n");
    write("mount/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    write("mount/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    EXPECT_FALSE(quota());
    write("mount/cpu,cpuacct/cpu.cfs_quota_us", "300000\n");
    EXPECT_EQ(quota(), 3);
}

} // namespace
} // namespace infini
