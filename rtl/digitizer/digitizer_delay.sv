// A delay line in RAM. What enters in one clock is at the output clocks_i clocks later.
module digitizer_delay #(
  parameter int Width     = 1,
  parameter int MaxClocks = 16  // 2 to 65535.
) (
  input  logic             clk_i, enable_i,
  input  logic [15:0]      clocks_i,  // 2 to MaxClocks; stable while enabled.
  input  logic             valid_i,
  input  logic [Width-1:0] data_i,
  output logic             valid_o,
  output logic [Width-1:0] data_o
);
  if (MaxClocks < 2 || MaxClocks > 65535) begin : gen_bad_length
    $error("digitizer_delay: MaxClocks must be from 2 to 65535");
  end

  localparam int Bits = MaxClocks < 3 ? 1 : $clog2(MaxClocks - 1);

  logic [Width-1:0] memory [2**Bits];
  logic             used [2**Bits];
  logic [Bits-1:0]  at_q;
  logic             filled_q;  // Until then the memories hold what an earlier run left.

  always_ff @(posedge clk_i) begin
    if (!enable_i) begin
      {at_q, filled_q, valid_o} <= '0;
    end else begin
      valid_o <= filled_q && used[at_q];
      if (used[at_q]) data_o <= memory[at_q];
      used[at_q] <= valid_i;
      if (valid_i) memory[at_q] <= data_i;
      if (16'(at_q) == clocks_i - 16'd2) begin
        filled_q <= 1'b1;
        at_q     <= '0;
      end else begin
        at_q <= at_q + 1'b1;
      end
    end
  end
endmodule
