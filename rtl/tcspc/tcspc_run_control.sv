// net_run_control, for the laser side.
module tcspc_run_control (
  input  logic clk_i, rst_i, run_i, laser_running_i, flushed_i,
  output logic request_o, stopping_o
);
  net_run_control shared (.running_i(laser_running_i), .*);
endmodule
