// What the RTL of `daqloop mutate` calls through $c. One board holds many mutants, and a file that
// it shares with the command switches them on and tells which of them made a difference.
#pragma once
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

/// The file is an array of these. A board sets `differences` of the first, to say that it listens.
struct DaqloopMutant {
  unsigned is_on;
  unsigned differences;  ///< How often its value was not the original's, up to the limit.
};

inline constexpr unsigned kDaqloopMutantSlots = 512;
inline constexpr unsigned kDaqloopDifferenceLimit = 4096;
/// Names the folder of the files. Each is named by DaqloopBoardConfig::mutant.
inline constexpr const char* kDaqloopMutantFolder = "DAQLOOP_MUTANT_SWITCHES";

inline DaqloopMutant daqloop_no_mutants[kDaqloopMutantSlots];
inline DaqloopMutant* daqloop_mutants = daqloop_no_mutants;

inline void daqloop_open_mutants(unsigned number) {
  const char* folder = std::getenv(kDaqloopMutantFolder);
  if (number == 0 || folder == nullptr) return;
  char path[4096];
  std::snprintf(path, sizeof path, "%s/%u", folder, number);
  const int file = open(path, O_RDWR | O_CLOEXEC);
  if (file < 0) return;
  void* shared =
      mmap(nullptr, sizeof daqloop_no_mutants, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  if (shared == MAP_FAILED) return;
  daqloop_mutants = static_cast<DaqloopMutant*>(shared);
  daqloop_mutants[0].differences = 1;
}

/// Whether the mutant's value is worth computing.
inline bool daqloop_watches(unsigned slot) {
  const DaqloopMutant& mutant = daqloop_mutants[slot];
  return __builtin_expect(mutant.is_on != 0 || mutant.differences < kDaqloopDifferenceLimit, 0);
}

/// Whether it takes the original's place.
inline bool daqloop_strikes(unsigned slot, bool differs) {
  DaqloopMutant& mutant = daqloop_mutants[slot];
  if (differs && mutant.differences < kDaqloopDifferenceLimit) ++mutant.differences;
  return mutant.is_on != 0;
}
