// Takes the core's records into the FIFO. Gaps and the stop travel with them as marks, which fixes
// their place. records_shell describes the core's side.
//
// Each gap costs an end of frame. So once the FIFO is full, nothing enters until it is half empty:
// an overload then gives a few long gaps, and not one after each record.
module records_intake #(
  parameter int Width = 64  // 32 or more.
) (
  input  logic             clk_i, rst_i,
  input  logic             request_i, roomy_i,
  output logic             run_o, running_o,  // running_o falls once the stop is in the FIFO.
  output logic [63:0]      dropped_total_o,   // Final by then.
  input  logic             busy_i, valid_i,
  input  logic [Width-1:0] data_i,
  input  logic [15:0]      dropped_i,
  output logic             ready_o,
  output logic             out_valid_o, out_gap_o, out_stop_o,
  output logic [Width-1:0] out_data_o,        // A record, or the records in a gap; that saturates.
  input  logic             out_ready_i
);
  logic [31:0] gap_q, gap;
  logic [32:0] sum;
  logic        paused_q, has_room;

  assign sum         = 33'(gap_q) + 33'(dropped_i);
  assign gap         = sum[32] ? '1 : sum[31:0];
  assign has_room    = out_ready_i && !paused_q;
  assign ready_o     = !running_o || (has_room && gap_q == '0);
  assign out_gap_o   = gap_q != '0;
  assign out_stop_o  = !out_gap_o && !valid_i;
  assign out_data_o  = out_gap_o ? Width'(gap) : data_i;
  assign out_valid_o = running_o && has_room
                       && (valid_i || dropped_i == '0 && (out_gap_o || !run_o && !busy_i));

  always_ff @(posedge clk_i) begin
    paused_q <= !out_ready_i || (paused_q && !roomy_i);
    if (running_o) begin
      gap_q           <= out_valid_o && out_gap_o ? '0 : gap;
      dropped_total_o <= dropped_total_o + 64'(dropped_i);
      run_o           <= run_o && request_i;
      running_o       <= !(out_valid_o && out_stop_o);
    end else begin
      {run_o, running_o} <= {2{request_i}};
    end
    if (rst_i) begin
      {run_o, running_o, paused_q, gap_q} <= '0;
      dropped_total_o <= '0;
    end
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (!rst_i && !running_o) no_gap_passes_the_stop: assert (gap_q == '0 && !run_o);
  end

  gap_seen: cover property (@(posedge clk_i) out_valid_o && out_gap_o);
  pause_seen: cover property (@(posedge clk_i) paused_q && out_ready_i);
`endif
endmodule
