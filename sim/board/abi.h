/* The interface of a board library: a Verilated top with a driver for its pins. Plain C, so that a
 * library built by one compiler and Verilator loads into a simulator built by another. */
#pragma once
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define DAQLOOP_BOARD_ABI_VERSION 5

struct DaqloopBoard;

struct DaqloopBoardInfo {
  uint32_t abi_version;
  uint32_t stimulus_bytes; /* For each stimulus cycle: stim_data_i, lowest byte first. */
  uint32_t links;
};

struct DaqloopBoardConfig {
  uint64_t seed; /* For initial flip-flop values, stalls, and what an idle bus carries. */
  uint64_t stimulus_period_ps;
  uint64_t stimulus_phase_ps;
  uint64_t network_period_ps;
  double tx_stall_probability; /* That tready is low in a cycle. */
  double rx_gap_probability;   /* That tvalid is low in a cycle inside a received frame. */
  uint64_t power_up;           /* Picks other initial flip-flop values, and changes nothing else. */
  uint32_t mutant;             /* What the RTL reads as $c32("daqloop_mutant"). */
};

/* An FST file of all signals in a window of time. */
struct DaqloopTrace {
  const char* path;
  uint64_t first_ps;
  uint64_t last_ps;
};

/* An Ethernet frame, from the destination address to the FCS. */
struct DaqloopFrame {
  uint32_t link;
  uint32_t size_bytes;
  const uint8_t* data;
  uint64_t start_ps; /* Sent: its first beat. To receive: not before this time. */
  uint64_t end_ps;   /* Sent: its last beat. */
};

struct DaqloopRegisterAccess {
  uint32_t address;
  uint32_t value;
  uint8_t is_write;
  uint8_t refused; /* In replies: the response was not OKAY. */
};

struct DaqloopFault {
  uint64_t network_cycle;
  const char* text; /* A failed assertion, $finish, or a handshake rule broken at the pins. */
};

/* The board copies all of this, and queues it behind what earlier calls gave. */
struct DaqloopAdvance {
  uint64_t until_ps;
  const uint8_t* stimulus; /* When the queue is empty, stim_data_i is zero. */
  size_t stimulus_cycles;
  const struct DaqloopFrame* received;
  size_t received_count;
  const struct DaqloopRegisterAccess* accesses;
  size_t access_count;
  const uint64_t* hold_until_ps; /* For each link: tready stays low before this time. */
  /* If later than now: both resets are high from now until this time, with the clocks and the
   * stimulus running on. Frames under way are lost, and a register access under way starts again
   * afterwards. The RTL may need several cycles of the slower clock. */
  uint64_t reset_until_ps;
  uint8_t finishes; /* Runs the RTL's final blocks, and nothing else. No advance may follow. */
};

/* What happened during one call. Valid until the next. */
struct DaqloopEvents {
  uint64_t now_ps;
  uint64_t network_cycles; /* Since creation. */
  size_t queued_stimulus_cycles;
  const struct DaqloopFrame* sent;
  size_t sent_count;
  const struct DaqloopRegisterAccess* replies; /* One for each finished access, in order. */
  size_t reply_count;
  /* Stimulus cycles, numbered from the first ever queued, for which stim_drop_o was high. They
   * are reported by the call that consumes them. */
  const uint64_t* dropped_cycles;
  size_t dropped_count;
  const struct DaqloopFault* faults;
  size_t fault_count;
};

void daqloop_board_describe(struct DaqloopBoardInfo* info);
/* Returns a board that has been through reset, at time zero. */
struct DaqloopBoard* daqloop_board_create(const struct DaqloopBoardConfig* config);
/* Runs to until_ps, but returns early after the cycle in which a frame ends or a fault occurs.
 * After a fault the board does not advance again. */
void daqloop_board_advance(struct DaqloopBoard* board, const struct DaqloopAdvance* advance,
                           struct DaqloopEvents* events);
/* Once, before the first advance; only a traced build heeds it. The file appears after last_ps, a
 * fault, a call with a null trace, or the board's destruction, if first_ps was reached. */
void daqloop_board_trace(struct DaqloopBoard* board, const struct DaqloopTrace* trace);
/* Writes the counts so far as Verilator's coverage file; only a covered build heeds it. */
void daqloop_board_write_coverage(struct DaqloopBoard* board, const char* path);
void daqloop_board_destroy(struct DaqloopBoard* board);

#ifdef __cplusplus
}
#endif
