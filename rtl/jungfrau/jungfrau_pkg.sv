// A group is 256 samples of all 32 lanes: four rows of each half module, one datagram of each.
package jungfrau_pkg;
  localparam int PayloadBytes = 8240;

  // Fields of stim_data_i, above the lanes.
  localparam int ValidBit = 512, StartBit = 513, BunchBit = 520;

  // What a datagram's header takes from the readout.
  typedef struct packed {
    logic [5:0]  group;
    logic [63:0] time_100ns, bunch, frame;
  } label_t;

  // And what it takes from the registers.
  typedef struct packed {
    logic        two_links;
    logic [15:0] module_id, row, column;
    logic [31:0] exposure, daq_info;
  } settings_t;
endpackage
