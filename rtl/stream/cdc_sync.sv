// The two flip-flops through which every signal enters a clock domain. Replace this module to use
// a vendor's synchronizer.
//
// in_i comes straight from a flip-flop, and at most one of its bits changes at a time.
// Constraint: a datapath-only delay into first_q of at most one period of the faster clock.
//
// In simulation, each bit of the latest change before an edge misses that edge half of the time,
// as skew or metastability can make it. By the constraint, all earlier changes have arrived.
module cdc_sync #(
  parameter int Width = 1
) (
  input  logic             clk_i, rst_i,
  input  logic [Width-1:0] in_i,
  output logic [Width-1:0] out_o
);
  (* ASYNC_REG = "TRUE" *) logic [Width-1:0] first_q, second_q;

  assign out_o = second_q;

`ifndef SYNTHESIS
  logic [Width-1:0] at_last_edge_q, before_change;
  logic [63:0]      noise_q = {$urandom, $urandom};  // A generator of its own, from the seed.

  if (Width == 1) begin : gen_bit
    assign before_change = at_last_edge_q;
  end else begin : gen_bus
    // A faster clock can change in_i several times between two edges. A latch follows that at a
    // fraction of the cost of always @(in_i), which takes another pass of Verilator's scheduler.
    logic [Width-1:0] after_change;
    always_latch begin
      if (rst_i) {before_change, after_change} = {in_i, in_i};
      else if (in_i != after_change) {before_change, after_change} = {after_change, in_i};
    end
  end
`endif

  always_ff @(posedge clk_i) begin
    first_q  <= rst_i ? '0 : in_i;
    second_q <= rst_i ? '0 : first_q;
`ifndef SYNTHESIS
    if (!rst_i && in_i != at_last_edge_q) begin
      first_q <= in_i ^ ((in_i ^ before_change) & Width'({(Width + 31) / 32{noise_q[63:32]}}));
      noise_q <= noise_q * 64'd6364136223846793005 + 64'd1;  // Knuth's multiplier.
    end
    at_last_edge_q <= in_i;
`endif
  end

`ifndef SYNTHESIS
  late_bit_seen: cover property (@(posedge clk_i) !rst_i && first_q != at_last_edge_q);
`endif
endmodule
