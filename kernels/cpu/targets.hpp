#pragma once
// Comes before any Highway header. SVE and RVV vectors have no size and so cannot be members;
// those processors use NEON or plain code. SSSE3 would add build time for no machine in use.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
