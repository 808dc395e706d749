// Makes one FIFO entry of each laser cycle that has readings: they move to the lowest lanes, in the
// byte order of the wire. The laser cannot wait, so without room a cycle is dropped whole.
//
// Drops and the stop travel through the FIFO with the readings, which fixes their place among them.
module tcspc_packer (
  input  logic         clk_i, rst_i,
  input  logic         run_i,
  input  logic [119:0] lanes_i,
  input  logic [4:0]   lane_valid_i,
  output logic         running_o,
  output logic         drop_o,           // The lanes are dropped at the coming edge.
  output logic [63:0]  dropped_total_o,  // Readings. Final once running_o has fallen.
  output logic         out_valid_o,
  output logic [119:0] out_readings_o,
  output logic [2:0]   out_count_o,      // 1 to 5, or 0 to mark the stop.
  output logic [31:0]  out_dropped_o,    // Readings since the entry before; saturates.
  input  logic         out_ready_i
);
  logic [31:0] dropped_q;
  logic        stopping_q;  // The stop's mark waits for room.
  logic        out_free;

  assign out_free = out_ready_i || !out_valid_o;
  assign drop_o   = running_o && !out_free;

  function automatic logic [119:0] compacted(input logic [119:0] lanes, input logic [4:0] valid);
    compacted = '0;
    for (int k = tcspc_pkg::Lanes - 1; k >= 0; k--) begin
      if (valid[k]) begin
        compacted = {compacted[95:0], lanes[24*k+:8], lanes[24*k+8+:8], lanes[24*k+16+:8]};
      end
    end
  endfunction

  always_ff @(posedge clk_i) begin : pack
    logic [2:0] count;
    count = running_o ? 3'($countones(lane_valid_i)) : 3'd0;
    if (out_free) begin
      out_valid_o <= count != '0 || stopping_q;
      stopping_q  <= 1'b0;
      if (count != '0 || stopping_q) begin
        out_readings_o <= compacted(lanes_i, lane_valid_i);
        out_count_o    <= count;
        out_dropped_o  <= dropped_q;
        dropped_q      <= '0;
      end
    end else begin
      dropped_q       <= tcspc_pkg::saturating_sum(dropped_q, 32'(count));
      dropped_total_o <= dropped_total_o + 64'(count);
    end
    running_o <= run_i && !stopping_q;
    if (running_o && !run_i) stopping_q <= 1'b1;
    if (rst_i) begin
      {running_o, stopping_q, out_valid_o, dropped_q} <= '0;
      dropped_total_o <= '0;
    end
  end

`ifndef SYNTHESIS
  logic        stalled_q;
  logic [34:0] offered_q;

  always_ff @(posedge clk_i) begin
    stalled_q <= !rst_i && !out_free;
    if (!out_free) offered_q <= {out_count_o, out_dropped_o};
    if (!rst_i) begin
      if (stalled_q) held_while_stalled:
        assert (out_valid_o && {out_count_o, out_dropped_o} == offered_q);
      if (stopping_q) no_reading_passes_the_stop: assert (!running_o);
    end
  end

  drop_seen: cover property (@(posedge clk_i) drop_o && lane_valid_i != '0);
  stop_waits_for_room: cover property (@(posedge clk_i) stopping_q && !out_free);
`endif
endmodule
