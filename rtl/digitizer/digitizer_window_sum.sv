// Sums one window of each period. The result is at the outputs 2 clocks after the period finishes.
module digitizer_window_sum #(
  parameter int AdcBits = 12,
  parameter int Samples = 8
) (
  input  logic                       clk_i, enable_i,
  input  logic                       begin_i,
  input  logic [2*Samples-1:0]       lanes_i,  // As digitizer_window gives them.
  input  logic [AdcBits*Samples-1:0] samples_i,
  output logic [AdcBits+11:0]        sum_o,
  output logic                       clipped_o
);
  localparam int SumBits = AdcBits + 12;

  // Whether one is at full scale, above their sum.
  function automatic logic [SumBits:0] part(input logic [Samples-1:0] lanes);
    logic [AdcBits-1:0] sample;
    logic [SumBits-1:0] sum;
    logic               at_top;
    sum    = '0;
    at_top = 1'b0;
    for (int i = 0; i < Samples; i++) begin
      sample = samples_i[AdcBits*i+:AdcBits] & {AdcBits{lanes[i]}};
      sum    = sum + SumBits'(sample);
      at_top = at_top || &sample;
    end
    part = {at_top, sum};
  endfunction

  logic [SumBits:0] open_part_q, new_part_q, total_q;
  logic             begin_q;

  always_ff @(posedge clk_i) begin : add
    logic [SumBits:0] total;
    if (enable_i) begin
      total = {total_q[SumBits] | open_part_q[SumBits],
               total_q[SumBits-1:0] + open_part_q[SumBits-1:0]};
      {clipped_o, sum_o} <= total;
      total_q            <= begin_q ? new_part_q : total;

      begin_q <= begin_i;
      if (begin_i) new_part_q <= part(lanes_i[Samples+:Samples]);
      if (lanes_i[0+:Samples] != '0) open_part_q <= part(lanes_i[0+:Samples]);
      else open_part_q <= '0;
    end
  end

`ifndef SYNTHESIS
  clipped_in_the_first_clock: cover property (@(posedge clk_i)
    enable_i && begin_q && new_part_q[SumBits]);
`endif
endmodule
