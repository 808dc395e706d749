// Two channels at 500 MS/s, from their samples to a stream of 64-bit records.
//
//   Bits 63:62  type: 1 for a hit; 2 for a marker, which says that the clock counter has wrapped
//        61:60  channel    59:44  clock    43:38  1/64 clocks    37:22  height    21:0  charge
module cfd_core (
  input  logic        clk_i, rst_i,
  input  logic        run_i,  // The clock counter starts from 0 as it rises.
  input  logic [14:0] threshold_i,
  input  logic [55:0] samples_i,  // Channel 0 lowest, and in each the earlier sample.
  output logic        valid_o,
  output logic [63:0] record_o,
  input  logic        ready_i,  // A record that finds it low is lost.
  output logic [31:0] made_o, lost_o
);
  logic [15:0] clock_q;
  logic [2:0]  made, waiting_q, chosen;
  logic [63:0] record [3];

  for (genvar c = 0; c < 2; c++) begin : gen_channel
    assign record[c][63:60] = {2'd1, 2'(c)};
    cfd_channel channel (
      .clk_i, .run_i(run_i && !rst_i), .threshold_i, .clock_i(clock_q),
      .early_i(samples_i[28*c+:14]), .late_i(samples_i[28*c+14+:14]),
      .hit_o(made[c]), .coarse_o(record[c][59:44]), .fine_o(record[c][43:38]),
      .height_o(record[c][37:22]), .charge_o(record[c][21:0]));
  end
  assign made[2]   = &clock_q;
  assign record[2] = {2'd2, 62'd0};
  assign chosen    = waiting_q & -waiting_q;

  always_ff @(posedge clk_i) begin
    clock_q   <= run_i ? clock_q + 1'b1 : '0;
    waiting_q <= waiting_q & ~chosen | made;
    valid_o   <= waiting_q != 0;
    record_o  <= record[chosen[0] ? 0 : chosen[1] ? 1 : 2];
    made_o    <= made_o + 32'(made[0]) + 32'(made[1]) + 32'(made[2]);
    if (valid_o && !ready_i) lost_o <= lost_o + 1'b1;
    if (rst_i) {clock_q, waiting_q, valid_o, made_o, lost_o} <= '0;
  end
endmodule
