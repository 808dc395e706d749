// Does one wrong thing on command. driver_test.cpp has the same list.
module misbehaviour (
  input  logic        clk_i, rst_i,
  input  logic [3:0]  command_i,
  output logic        valid_o, last_o,
  output logic [7:0]  keep_o,
  output logic [63:0] data_o
);
  localparam logic [3:0] Assertion = 1, Finish = 2, Stop = 3, Fatal = 4, ChangeData = 5,
    Withdraw = 6, KeepWithHole = 7, KeepShortEarly = 8, Endless = 9, Gap = 10, ShowPowerUp = 11;

  logic [3:0]  mode_q;
  logic [63:0] never_reset_q;

  assign valid_o = mode_q >= ChangeData;
  assign last_o  = !(mode_q inside {KeepShortEarly, Endless, Gap});
  assign keep_o  = mode_q == KeepWithHole ? 8'h05 : mode_q == KeepShortEarly ? 8'h7F : 8'hFF;
  assign data_o  = never_reset_q;

  always_ff @(posedge clk_i) begin
    if (rst_i || mode_q inside {Withdraw, Gap, ShowPowerUp}) mode_q <= '0;
    else if (command_i != '0) mode_q <= command_i;
    if (!rst_i) begin
      if (mode_q == ChangeData) never_reset_q <= never_reset_q + 1;
      if (mode_q == Finish) $finish;
      if (mode_q == Stop) $stop;
      if (mode_q == Fatal) $fatal(1, "given up at %0d", 42);
    end
  end

  never_commanded: assert property (@(posedge clk_i) disable iff (rst_i) mode_q != Assertion);
endmodule
