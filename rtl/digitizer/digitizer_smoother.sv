// y[n], the sum of the samples around n, as a running sum. It is valid from 32 samples before a
// trace until the next one nears. Latency 5 + log2(Samples) clocks and 32 samples.
module digitizer_smoother #(
  parameter int AdcBits = 12,
  parameter int Samples = 8
) (
  input  logic                           clk_i, enable_i,
  input  logic [5:0]                     smoothing_i,
  input  logic                           valid_i, first_i,
  input  logic [5:0]                     count_i,
  input  logic [AdcBits*Samples-1:0]     samples_i,
  output logic [(AdcBits+6)*Samples-1:0] sums_o,
  output logic [Samples-1:0]             clipped_o  // One of the sum's samples is at full scale.
);
  localparam int SumBits = AdcBits + 6, Bits = SumBits + 6, Levels = $clog2(Samples);

  logic [AdcBits*Samples-1:0] padded_q, entering, leaving;
  logic [AdcBits-1:0]         first_sample_q;
  logic [Bits-1:0]            first_total_q, total_q;
  logic [Levels+2:0]          first_q;  // At each stage.

  digitizer_tap #(.AdcBits(AdcBits), .Samples(Samples)) head (
    .clk_i, .enable_i, .delay_i(7'd32 - 7'(smoothing_i[5:1])), .first_i(first_q[0]),
    .first_sample_i(first_sample_q), .samples_i(padded_q), .samples_o(entering));
  digitizer_tap #(.AdcBits(AdcBits), .Samples(Samples)) tail (
    .clk_i, .enable_i, .delay_i(7'd33 + 7'(smoothing_i[5:1])), .first_i(first_q[0]),
    .first_sample_i(first_sample_q), .samples_i(padded_q), .samples_o(leaving));

  // A total of these has y in its low bits, and counts the samples at full scale above them.
  function automatic logic [31:0] term_of(input logic [AdcBits-1:0] sample);
    term_of = 32'({&sample, 6'd0, sample});
  endfunction

  // At level l, a lane has the total's change from the multiple of 2^l at or before it. Whole words
  // simulate faster, and synthesis drops their unused bits.
  for (genvar l = 0; l <= Levels; l++) begin : gen_level
    logic [32*Samples-1:0] changes_q;

    if (l == 0) begin : gen_lanes
      always_ff @(posedge clk_i) begin
        if (enable_i) begin
          for (int i = 0; i < Samples; i++) begin
            changes_q[32*i+:32] <= term_of(entering[AdcBits*i+:AdcBits])
                                   - term_of(leaving[AdcBits*i+:AdcBits]);
          end
        end
      end
    end else begin : gen_sums
      localparam int Half = 1 << (l - 1);

      always_ff @(posedge clk_i) begin
        if (enable_i) begin
          for (int i = 0; i < Samples; i++) begin
            changes_q[32*i+:32] <= gen_level[l-1].changes_q[32*i+:32]
                + ((i & Half) != 0 ? gen_level[l-1].changes_q[32*((i&-Half|Half)-1)+:32] : '0);
          end
        end
      end
    end
  end

  always_ff @(posedge clk_i) begin : smooth
    logic [Bits-1:0]    total;
    logic [AdcBits-1:0] sample;
    if (!enable_i) begin
      first_q <= '0;
    end else begin
      for (int i = 0; i < Samples; i++) begin
        total = Bits'(32'(total_q) + gen_level[Levels].changes_q[32*i+:32]);
        sums_o[SumBits*i+:SumBits] <= total[SumBits-1:0];
        clipped_o[i]               <= total[Bits-1:SumBits] != '0;
      end
      total_q       <= first_q[Levels+2] ? first_total_q : total;
      first_total_q <= {&first_sample_q ? smoothing_i : 6'd0,
                        SumBits'(first_sample_q) * SumBits'(smoothing_i)};

      sample = padded_q[AdcBits*(Samples-1)+:AdcBits];
      for (int i = 0; i < Samples; i++) begin
        if (valid_i && 6'(i) < count_i) sample = samples_i[AdcBits*i+:AdcBits];
        padded_q[AdcBits*i+:AdcBits] <= sample;
      end
      if (valid_i && first_i) first_sample_q <= samples_i[AdcBits-1:0];
      first_q <= {first_q[Levels+1:0], valid_i && first_i};
    end
  end

`ifndef SYNTHESIS
  trace_starts_at_full_scale: cover property (@(posedge clk_i)
    enable_i && first_q[0] && &first_sample_q);
`endif
endmodule
