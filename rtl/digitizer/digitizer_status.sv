// Totals the channels' counters, and carries them to the network clock with the state of the run.
// They cross together, so they are final when active_o has fallen.
module digitizer_status #(
  parameter int Channels = 4
) (
  input  logic                   src_clk_i, src_rst_i,
  input  logic                   running_i, active_i,
  input  logic [31:0]            gates_i, gates_ignored_i,
  input  logic [32*Channels-1:0] peaks_left_out_i, records_dropped_i,
  input  logic [64*Channels-1:0] bytes_dropped_i,
  input  logic [16*Channels-1:0] high_water_i,
  input  logic                   dst_clk_i, dst_rst_i,
  output logic                   running_o, active_o,
  output logic [31:0]            gates_o, gates_ignored_o, peaks_left_out_o,
  output logic [32*Channels-1:0] records_dropped_o,
  output logic [63:0]            bytes_dropped_o,
  output logic [15:0]            high_water_o
);
  logic [63:0] bytes_dropped_q;
  logic [31:0] peaks_left_out_q;
  logic [15:0] high_water_q;

  // The counters rest for many clocks before active_i falls, so a clock's lag does no harm.
  always_ff @(posedge src_clk_i) begin : total
    logic [63:0] bytes;
    logic [31:0] peaks;
    logic [15:0] level;
    bytes = '0;
    peaks = '0;
    level = '0;
    for (int c = 0; c < Channels; c++) begin
      bytes = bytes + bytes_dropped_i[64*c+:64];
      peaks = peaks + peaks_left_out_i[32*c+:32];
      if (high_water_i[16*c+:16] > level) level = high_water_i[16*c+:16];
    end
    bytes_dropped_q  <= bytes;
    peaks_left_out_q <= peaks;
    high_water_q     <= level;
  end

  cdc_snapshot #(.Width(2 + 16 + 64 + 32 * (3 + Channels))) copy (
    .src_clk_i, .src_rst_i,
    .src_value_i({running_i, active_i, high_water_q, bytes_dropped_q, gates_i, gates_ignored_i,
                  peaks_left_out_q, records_dropped_i}),
    .dst_clk_i, .dst_rst_i,
    .dst_value_o({running_o, active_o, high_water_o, bytes_dropped_o, gates_o, gates_ignored_o,
                  peaks_left_out_o, records_dropped_o}));
endmodule
