// Starts and stops the stimulus side, by a four-phase handshake: however quickly CONTROL.run
// changes, and whatever the ratio of the clocks, every stop flushes before the next run starts.
module net_run_control (
  input  logic clk_i, rst_i,
  input  logic run_i,
  input  logic running_i,  // The stimulus side's answer, in this clock domain.
  input  logic flushed_i,  // The stop has come through, behind all data.
  output logic request_o,  // To the stimulus side.
  output logic stopping_o
);
  logic stop_q, flushed_q;

  assign stopping_o = stop_q || (request_o && !run_i);

  always_ff @(posedge clk_i) begin
    if (flushed_i) flushed_q <= 1'b1;
    if (!stop_q) begin
      if (run_i) request_o <= 1'b1;
      else stop_q <= request_o;
    end else if (running_i) begin
      request_o <= 1'b0;
    end else if (flushed_q) begin
      {stop_q, flushed_q} <= '0;
    end
    if (rst_i) {request_o, stop_q, flushed_q} <= '0;
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (!rst_i) begin
      if (flushed_i) flush_only_after_stop: assert (stop_q && !request_o);
    end
  end

  restart_during_stop: cover property (@(posedge clk_i) stop_q && run_i);
`endif
endmodule
