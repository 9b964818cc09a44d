#include "base/instruction_set.h"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

#include <algorithm>

#include "base/environment.h"
#include "base/names.h"

namespace mpnet {
namespace {

constexpr Names<InstructionSet, 7> kNames{{{"portable", InstructionSet::portable},
                                           {"avx2", InstructionSet::avx2},
                                           {"avx_vnni", InstructionSet::avx_vnni},
                                           {"avx512", InstructionSet::avx512},
                                           {"avx512_vnni", InstructionSet::avx512_vnni},
                                           {"neon", InstructionSet::neon},
                                           {"neon_dot", InstructionSet::neon_dot}}};

#if defined(__x86_64__)
// Clang's __builtin_cpu_supports learnt this feature only in version 19.
bool has_avx_vnni() {
  unsigned eax = 0;
  unsigned unused = 0;
  return __get_cpuid_count(7, 1, &eax, &unused, &unused, &unused) != 0 && (eax & bit_AVXVNNI) != 0;
}
#endif

}  // namespace

std::string_view to_string(InstructionSet isa) { return name_of(kNames, isa); }

std::vector<InstructionSet> available_instruction_sets() {
  std::vector<InstructionSet> sets{InstructionSet::portable};
#if defined(__x86_64__)
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi2")) {
    return sets;
  }
  sets.push_back(InstructionSet::avx2);
  if (has_avx_vnni()) sets.push_back(InstructionSet::avx_vnni);
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl")) {
    sets.push_back(InstructionSet::avx512);
    if (__builtin_cpu_supports("avx512vnni")) sets.push_back(InstructionSet::avx512_vnni);
  }
#elif defined(__aarch64__)
  sets.push_back(InstructionSet::neon);
#if defined(__linux__)
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0) sets.push_back(InstructionSet::neon_dot);
#endif
#endif
  return sets;
}

InstructionSet default_instruction_set() {
  const std::vector<InstructionSet> available = available_instruction_sets();
  const auto name = environment_variable("MPNET_ISA");
  if (!name) return available.back();
  const InstructionSet forced = value_named<InputError>(kNames, *name, "MPNET_ISA");
  if (std::find(available.begin(), available.end(), forced) == available.end()) {
    fail<InputError>("MPNET_ISA is '{}', which this processor lacks; its best is '{}'", *name,
                     to_string(available.back()));
  }
  return forced;
}

}  // namespace mpnet
