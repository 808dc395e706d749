// The two flip-flops through which every signal enters a clock domain. Replace this module to use
// a vendor's synchronizer.
//
// in_i comes straight from a flip-flop, and at most one of its bits changes at a time.
// Constraint: a datapath-only delay into first_q of at most one period of the faster clock.
module cdc_sync #(
  parameter int Width = 1
) (
  input  logic             clk_i, rst_i,
  input  logic [Width-1:0] in_i,
  output logic [Width-1:0] out_o
);
  (* ASYNC_REG = "TRUE" *) logic [Width-1:0] first_q, second_q;

  assign out_o = second_q;

  always_ff @(posedge clk_i) begin
    first_q  <= rst_i ? '0 : in_i;
    second_q <= rst_i ? '0 : first_q;
  end
endmodule
