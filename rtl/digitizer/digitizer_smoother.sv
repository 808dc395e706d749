// y[n], the sum of the samples around n, as a running sum. It is valid from 32 samples before a
// trace until the next one nears. Latency 5 clocks and 32 samples.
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
  localparam int SumBits = AdcBits + 6;

  logic [AdcBits*Samples-1:0] padded_q, entering, leaving;
  logic [AdcBits-1:0]         first_sample_q;
  logic [SumBits*Samples-1:0] rises_q;  // Since the clock before.
  logic [SumBits-1:0]         first_sum_q;
  logic [3:0]                 first_q;  // At each stage.
  logic [Samples-1:0]         enters_q, leaves_q;  // A sample at full scale.
  logic [5:0]                 clips_q, first_clips_q;

  digitizer_tap #(.AdcBits(AdcBits), .Samples(Samples)) head (
    .clk_i, .enable_i, .delay_i(7'd32 - 7'(smoothing_i[5:1])), .first_i(first_q[0]),
    .first_sample_i(first_sample_q), .samples_i(padded_q), .samples_o(entering));
  digitizer_tap #(.AdcBits(AdcBits), .Samples(Samples)) tail (
    .clk_i, .enable_i, .delay_i(7'd33 + 7'(smoothing_i[5:1])), .first_i(first_q[0]),
    .first_sample_i(first_sample_q), .samples_i(padded_q), .samples_o(leaving));

  always_ff @(posedge clk_i) begin : smooth
    logic [SumBits-1:0] base, rise;
    logic [AdcBits-1:0] sample;
    logic [5:0]         clips;
    if (!enable_i) begin
      first_q <= '0;
    end else begin
      base = first_q[3] ? first_sum_q : sums_o[SumBits*(Samples-1)+:SumBits];
      rise = '0;
      for (int i = 0; i < Samples; i++) begin
        sums_o[SumBits*i+:SumBits] <= base + rises_q[SumBits*i+:SumBits];
      end
      for (int i = 0; i < Samples; i++) begin
        rise = rise + (SumBits'(entering[AdcBits*i+:AdcBits])
                       - SumBits'(leaving[AdcBits*i+:AdcBits]));
        rises_q[SumBits*i+:SumBits] <= rise;
      end
      first_sum_q <= SumBits'(first_sample_q) * SumBits'(smoothing_i);

      clips = first_q[3] ? first_clips_q : clips_q;
      for (int i = 0; i < Samples; i++) begin
        clips = clips + 6'(enters_q[i]) - 6'(leaves_q[i]);
        clipped_o[i] <= clips != '0;
        enters_q[i]  <= &entering[AdcBits*i+:AdcBits];
        leaves_q[i]  <= &leaving[AdcBits*i+:AdcBits];
      end
      clips_q       <= clips;
      first_clips_q <= &first_sample_q ? smoothing_i : '0;

      sample = padded_q[AdcBits*(Samples-1)+:AdcBits];
      for (int i = 0; i < Samples; i++) begin
        if (valid_i && 6'(i) < count_i) sample = samples_i[AdcBits*i+:AdcBits];
        padded_q[AdcBits*i+:AdcBits] <= sample;
      end
      if (valid_i && first_i) first_sample_q <= samples_i[AdcBits-1:0];
      first_q <= {first_q[2:0], valid_i && first_i};
    end
  end
endmodule
