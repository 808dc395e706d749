// The rules of a packet stream, as assertions. It makes no hardware.
module stream_check #(
  parameter bit Gapless = 1'b0  // Valid stays high from a packet's first beat to its last.
) (
  input logic        clk_i, rst_i, valid_i, ready_i, last_i,
  input logic [63:0] data_i,
  input logic [7:0]  keep_i
);
`ifndef SYNTHESIS
  logic        stalled_q, inside_q, last_q;
  logic [63:0] data_q;
  logic [7:0]  keep_q;

  // Immediate assertions, nested, so that a beat which flows costs the simulation next to nothing.
  always_ff @(posedge clk_i) begin
    if (!rst_i) begin
      if (stalled_q) begin
        held_while_stalled:
          assert (valid_i && data_i == data_q && keep_i == keep_q && last_i == last_q);
      end
      if (!valid_i) begin
        no_gap_inside_packet: assert (!(Gapless && inside_q));
      end else if (last_i) begin
        last_keep_contiguous: assert (keep_i[0] && (keep_i & (keep_i + 8'd1)) == '0);
      end else begin
        keep_full_before_last: assert (keep_i == 8'hFF);
      end
    end
    stalled_q <= !rst_i && valid_i && !ready_i;
    inside_q  <= !rst_i && (valid_i ? !last_i : inside_q);
    if (!ready_i) begin
      data_q <= data_i;
      keep_q <= keep_i;
      last_q <= last_i;
    end
  end

  stall_seen: cover property (@(posedge clk_i) disable iff (rst_i) stalled_q);
  packet_seen: cover property (@(posedge clk_i) disable iff (rst_i) inside_q && valid_i && last_i);
  reset_inside_packet: cover property (@(posedge clk_i) rst_i && inside_q);
  reset_while_stalled: cover property (@(posedge clk_i) rst_i && stalled_q);
`endif
endmodule
