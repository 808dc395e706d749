// The mean and the spread of each whole block, 3 clocks after its last samples.
module digitizer_block_sums #(
  parameter int AdcBits = 12,
  parameter int Samples = 8
) (
  input  logic                       clk_i, enable_i,
  input  logic [3:0]                 block_bits_i,
  input  logic                       valid_i, first_i,  // Only for clocks that are full.
  input  logic [AdcBits*Samples-1:0] samples_i,
  output logic                       valid_o,
  output logic [AdcBits+7:0]         mean_o,
  output logic [AdcBits+3:0]         spread_o
);
  localparam int Lag = 7, Width = AdcBits * Samples, SumBits = AdcBits + 10;

  logic [AdcBits*Lag-1:0] before_q;
  logic [Width-1:0]       distances_q;
  logic [SumBits-1:0]     codes_1_q, codes_2_q, distances_2_q, code_sum_q, distance_sum_q;
  logic                   valid_1_q, valid_2_q, first_1_q, first_2_q;
  logic [8:0]             clocks_q;  // Of the block so far.

  function automatic logic [SumBits-1:0] sum_of(input logic [Width-1:0] values);
    sum_of = '0;
    for (int i = 0; i < Samples; i++) sum_of = sum_of + SumBits'(values[AdcBits*i+:AdcBits]);
  endfunction

  always_ff @(posedge clk_i) begin : sums
    logic [Width+AdcBits*Lag-1:0] line;
    logic [AdcBits-1:0]           now, lagged;
    logic [SumBits-1:0]           code_sum, distance_sum;
    logic [8:0]                   clocks;
    if (!enable_i) begin
      {valid_1_q, valid_2_q, valid_o} <= '0;
    end else begin
      valid_o <= 1'b0;
      if (valid_2_q) begin
        clocks       = first_2_q ? '0 : clocks_q;
        code_sum     = (clocks == '0 ? '0 : code_sum_q) + codes_2_q;
        distance_sum = (clocks == '0 ? '0 : distance_sum_q) + distances_2_q;
        code_sum_q     <= code_sum;
        distance_sum_q <= distance_sum;
        clocks_q       <= clocks + 9'd1;
        if (clocks == 9'((1 << block_bits_i) / Samples - 1)) begin
          clocks_q <= '0;
          valid_o  <= 1'b1;
          mean_o   <= (AdcBits + 8)'({code_sum, 8'd0} >> block_bits_i);
          spread_o <= (AdcBits + 4)'({distance_sum, 4'd0} >> block_bits_i);
        end
      end

      valid_2_q <= valid_1_q;
      if (valid_1_q) begin
        first_2_q     <= first_1_q;
        codes_2_q     <= codes_1_q;
        distances_2_q <= sum_of(distances_q);
      end

      valid_1_q <= valid_i;
      if (valid_i) begin
        line = {samples_i, first_i ? {Lag{samples_i[AdcBits-1:0]}} : before_q};
        for (int i = 0; i < Samples; i++) begin
          now    = line[AdcBits*(i+Lag)+:AdcBits];
          lagged = line[AdcBits*i+:AdcBits];
          distances_q[AdcBits*i+:AdcBits] <= now > lagged ? now - lagged : lagged - now;
        end
        before_q  <= line[Width+:AdcBits*Lag];
        first_1_q <= first_i;
        codes_1_q <= sum_of(samples_i);
      end
    end
  end

`ifndef SYNTHESIS
  block_at_full_scale: cover property (@(posedge clk_i)
    enable_i && valid_o && &mean_o[AdcBits+7:8]);
`endif
endmodule
