// Merges two packet streams. When both wait they take turns, so neither can starve the other.
// No latency, and no idle cycle between packets.
module stream_arbiter #(
  parameter int UserWidth = 1  // Whatever travels beside the data.
) (
  input  logic                 clk_i, rst_i,
  input  logic                 a_valid_i, a_last_i, b_valid_i, b_last_i,
  input  logic [63:0]          a_data_i, b_data_i,
  input  logic [UserWidth-1:0] a_user_i, b_user_i,
  output logic                 a_ready_o, b_ready_o,
  output logic                 out_valid_o, out_last_o, out_is_b_o,
  output logic [63:0]          out_data_o,
  output logic [UserWidth-1:0] out_user_o,
  input  logic                 out_ready_i
);
  logic locked_q, was_b_q;

  assign out_is_b_o  = locked_q ? was_b_q : b_valid_i && !(a_valid_i && was_b_q);
  assign out_valid_o = out_is_b_o ? b_valid_i : a_valid_i;
  assign out_last_o  = out_is_b_o ? b_last_i : a_last_i;
  assign out_data_o  = out_is_b_o ? b_data_i : a_data_i;
  assign out_user_o  = out_is_b_o ? b_user_i : a_user_i;
  assign a_ready_o   = out_ready_i && !out_is_b_o;
  assign b_ready_o   = out_ready_i && out_is_b_o;

  always_ff @(posedge clk_i) begin
    if (out_valid_o) begin
      locked_q <= !(out_ready_i && out_last_o);
      was_b_q  <= out_is_b_o;
    end
    if (rst_i) {locked_q, was_b_q} <= '0;
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (!rst_i) begin
      if (!locked_q && a_valid_i && b_valid_i) takes_turns: assert (out_is_b_o != was_b_q);
    end
  end

  contest_seen: cover property (@(posedge clk_i) !locked_q && a_valid_i && b_valid_i);
`endif
endmodule
