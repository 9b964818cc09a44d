#pragma once

#include <string_view>
#include <vector>

namespace mpnet {

enum class InstructionSet { portable, avx2, avx_vnni, avx512, avx512_vnni, neon, neon_dot };

std::string_view to_string(InstructionSet isa);

/// Those that this processor and its operating system can run, the fastest last.
std::vector<InstructionSet> available_instruction_sets();

/// The one that MPNET_ISA names, or else the fastest.
InstructionSet default_instruction_set();

}  // namespace mpnet
