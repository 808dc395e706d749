// Marks each sample that completes `consecutive` in a row above the threshold. Latency 2.
module digitizer_threshold_hits #(
  parameter int AdcBits = 12,
  parameter int Samples = 8
) (
  input  logic                       clk_i, enable_i,
  input  logic [4:0]                 consecutive_i,
  input  logic                       valid_i,
  input  logic [5:0]                 count_i,
  input  logic [AdcBits*Samples-1:0] samples_i,
  input  logic [15:0]                threshold_i,
  output logic [Samples-1:0]         hits_o
);
  logic [Samples+14:0] above_q;  // This clock's samples, over the 15 before them.

  always_ff @(posedge clk_i) begin : compare
    logic [Samples-1:0] above, hits;
    above = '0;
    hits  = '0;
    if (enable_i && valid_i) begin
      for (int i = 0; i < Samples; i++) above[i] = 16'(samples_i[AdcBits*i+:AdcBits]) > threshold_i;
      above = above & Samples'(digitizer_pkg::lanes_below(25'(count_i)));
    end
    if (above_q[15+:Samples] != '0) begin
      for (int i = 0; i < Samples; i++) hits[i] = &(above_q[i+:16] | 16'hFFFF >> consecutive_i);
    end
    hits_o  <= enable_i ? hits : '0;
    above_q <= enable_i ? {above, above_q[Samples+:15]} : '0;
  end

`ifndef SYNTHESIS
  sample_equals_threshold: cover property (@(posedge clk_i)
    enable_i && valid_i && 16'(samples_i[0+:AdcBits]) == threshold_i);
  run_spans_clocks: cover property (@(posedge clk_i) hits_o[0] && consecutive_i > 5'd1);
`endif
endmodule
