#include "peak.h"

#include <algorithm>
#include <chrono>
#include <thread>
#include <vector>

namespace {

using mpnet::ComputeType;

constexpr int kRounds = 5'000'000;
constexpr int kChains = 12;

// Runs `code` for each of kChains independent sums, with \i as the number of the sum's register.
#define MPNET_LOOP(code)                                                                       \
  [] {                                                                                         \
    for (int round = 0; round < kRounds; ++round) {                                            \
      asm volatile(".irp i,0,1,2,3,4,5,6,7,8,9,10,11\n" code "\n.endr" : : : MPNET_REGISTERS); \
    }                                                                                          \
  }

struct Probe {
  std::string_view instruction_sets;
  ComputeType type;
  int multiply_adds;
  void (*run)();
};

#if defined(__x86_64__)
#define MPNET_REGISTERS                                                                    \
  "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", \
      "xmm11", "xmm12"
#define MPNET_INTO_SUM(name, r) name " %%" r "14, %%" r "15, %%" r "\\i"
#define MPNET_WIDEN(r, x) \
  "vpmaddwd %%" r x ", %%" r "15, %%" r "12\n vpaddd %%" r "12, %%" r "\\i, %%" r "\\i"
#define MPNET_BYTES(r) "vpmaddubsw %%" r "14, %%" r "15, %%" r "12\n" MPNET_WIDEN(r, "12")

const std::vector<Probe> kProbes{
    {" avx2 avx_vnni ", ComputeType::float32, 8, MPNET_LOOP(MPNET_INTO_SUM("vfmadd231ps", "ymm"))},
    {" avx2 ", ComputeType::int16, 16, MPNET_LOOP(MPNET_WIDEN("ymm", "14"))},
    {" avx2 ", ComputeType::int8, 32, MPNET_LOOP(MPNET_BYTES("ymm"))},
    {" avx_vnni ", ComputeType::int16, 16, MPNET_LOOP(MPNET_INTO_SUM("%{vex%} vpdpwssd", "ymm"))},
    {" avx_vnni ", ComputeType::int8, 32, MPNET_LOOP(MPNET_INTO_SUM("%{vex%} vpdpbusd", "ymm"))},
    {" avx512 avx512_vnni ", ComputeType::float32, 16,
     MPNET_LOOP(MPNET_INTO_SUM("vfmadd231ps", "zmm"))},
    {" avx512 ", ComputeType::int16, 32, MPNET_LOOP(MPNET_WIDEN("zmm", "14"))},
    {" avx512 ", ComputeType::int8, 64, MPNET_LOOP(MPNET_BYTES("zmm"))},
    {" avx512_vnni ", ComputeType::int16, 32, MPNET_LOOP(MPNET_INTO_SUM("vpdpwssd", "zmm"))},
    {" avx512_vnni ", ComputeType::int8, 64, MPNET_LOOP(MPNET_INTO_SUM("vpdpbusd", "zmm"))}};

// Leftover values could be subnormal, and slow.
void clear_registers() {
  asm volatile("vzeroall" : : : MPNET_REGISTERS, "xmm13", "xmm14", "xmm15");
}
#else
const std::vector<Probe> kProbes;
void clear_registers() {}
#endif

double seconds_of(const Probe& probe, std::size_t threads) {
  const auto start = std::chrono::steady_clock::now();
  std::vector<std::thread> runners(threads);
  for (std::thread& runner : runners) {
    runner = std::thread([&] {
      clear_registers();
      probe.run();
    });
  }
  for (std::thread& runner : runners) runner.join();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

double measure_peak(std::string_view instruction_set, ComputeType type, std::size_t threads) {
  const std::string word = std::string(" ").append(instruction_set).append(" ");
  for (const Probe& probe : kProbes) {
    if (probe.type != type || !probe.instruction_sets.contains(word)) continue;
    double best = seconds_of(probe, threads);
    for (int attempt = 0; attempt < 10; ++attempt)
      best = std::min(best, seconds_of(probe, threads));
    return static_cast<double>(threads) * kRounds * kChains * probe.multiply_adds / best;
  }
  return 0;
}
