// Keeps a copy of a value in another clock domain. The copy is a few cycles old and may skip
// values, but all its bits date from the same source cycle.
//
// The source freezes the value and flips a request; the destination sees the flip two of its
// cycles later, copies the frozen value and flips an answer, which lets the source freeze anew.
// Reset both sides together. Constraint: a datapath-only delay from frozen_q to dst_value_o of at
// most one destination period.
module cdc_snapshot #(
  parameter int Width = 32
) (
  input  logic             src_clk_i, src_rst_i,
  input  logic [Width-1:0] src_value_i,
  input  logic             dst_clk_i, dst_rst_i,
  output logic [Width-1:0] dst_value_o
);
  logic [Width-1:0] frozen_q;
  logic             src_request_q, src_answer, dst_request, dst_answer_q;

  cdc_sync request_sync (
    .clk_i(dst_clk_i), .rst_i(dst_rst_i), .in_i(src_request_q), .out_o(dst_request));
  cdc_sync answer_sync (
    .clk_i(src_clk_i), .rst_i(src_rst_i), .in_i(dst_answer_q), .out_o(src_answer));

  always_ff @(posedge src_clk_i) begin
    if (src_request_q == src_answer) frozen_q <= src_value_i;
    src_request_q <= !src_rst_i && !src_answer;
  end

  always_ff @(posedge dst_clk_i) begin
    if (dst_request != dst_answer_q) dst_value_o <= frozen_q;
    dst_answer_q <= dst_request;
    if (dst_rst_i) begin
      dst_value_o  <= '0;
      dst_answer_q <= 1'b0;
    end
  end

`ifndef SYNTHESIS
  always_ff @(posedge dst_clk_i) begin
    if (!dst_rst_i) begin
      if (dst_request != dst_answer_q) frozen_while_copied: assert (src_request_q != src_answer);
    end
  end

  copy_seen: cover property (@(posedge dst_clk_i) dst_request != dst_answer_q);
`endif
endmodule
