#include <gtest/gtest.h>
#include <unistd.h>

#include <cmath>
#include <fstream>
#include <set>

#include "base/arena.h"
#include "base/environment.h"
#include "base/tensor.h"
#include "model/relative_bias.h"

namespace mpnet {
namespace {

namespace fs = std::filesystem;

TEST(Tensor, ReadsEveryHalfPrecisionValue) {
  const auto bits = std::make_shared<std::uint16_t>();
  const Tensor half({bits, reinterpret_cast<std::byte*>(bits.get())}, 1, 1, DType::f16);
  for (int value = 0; value < 1 << 16; ++value) {
    *bits = static_cast<std::uint16_t>(value);
    const int exponent = value >> 10 & 31;
    const int fraction = value & 1023;
    const float read = half.to_float().row(0)[0];
    ASSERT_EQ(half.all_finite(), exponent != 31);
    ASSERT_EQ(std::isfinite(read), exponent != 31);
    if (exponent == 31) continue;
    const double size =
        exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
    ASSERT_EQ(read, value >> 15 == 0 ? size : -size);
  }
}

TEST(Arena, SettlesOnAFewBlocks) {
  const auto addresses = [] {
    std::set<std::byte*> used;
    for (std::size_t size = 1000; size < 3'000'000; size += size / 3) {
      const ArenaBlock large(size);
      const ArenaBlock small(size / 50);
      used.insert({large.data(), small.data()});
    }
    return used;
  };
  for (int round = 0; round < 3; ++round) addresses();
  const std::set<std::byte*> steady = addresses();
  EXPECT_LE(steady.size(), 8);
  EXPECT_EQ(addresses(), steady);
}

TEST(RelativeBias, BucketsFollowTheLogarithmicRule) {
  for (int offset = -2000; offset <= 2000; ++offset) {
    const int distance = std::abs(offset);
    const int far = distance < 8 ? distance : 8 + static_cast<int>(2 * std::log2(distance / 8.0));
    EXPECT_EQ(bucket_of(offset), std::min(far, 15) + (offset > 0 ? 16 : 0)) << offset;
  }
}

class Cgroup : public testing::Test {
 protected:
  void TearDown() override { fs::remove_all(root); }

  void write(const fs::path& name, const char* text) {
    fs::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  }

  const fs::path root = testing::TempDir() + "mpnet-cgroup-" + std::to_string(getpid());
};

TEST_F(Cgroup, TheTightestAncestorCounts) {
  write("proc/self/cgroup", "0::/a/b\n");
  write("sys/fs/cgroup/a/b/cpu.max", "max 100000\n");
  EXPECT_EQ(cgroup_cpu_limit(root), std::nullopt);
  write("sys/fs/cgroup/a/cpu.max", "250000 100000\n");
  write("sys/fs/cgroup/cpu.max", "800000 100000\n");
  EXPECT_EQ(cgroup_cpu_limit(root), 3);
}

TEST_F(Cgroup, VersionOneInAContainer) {
  write("proc/self/cgroup", "5:cpuset:/x\n4:cpu,cpuacct:/docker/abc\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(cgroup_cpu_limit(root), std::nullopt);
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(cgroup_cpu_limit(root), 1);
}

}  // namespace
}  // namespace mpnet
