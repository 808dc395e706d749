// Smooths the samples, and finds each clock's candidates for a peak.
module digitizer_candidates #(
  parameter int AdcBits = 12,
  parameter int Samples = 8
) (
  input  logic                               clk_i, enable_i,
  input  logic [5:0]                         smoothing_i,
  input  logic                               valid_i,
  input  digitizer_pkg::beat_t               beat_i,
  input  logic [AdcBits*Samples-1:0]         samples_i,
  input  logic [23:0]                        baseline_i,
  input  logic [15:0]                        threshold_i,
  output logic                               valid_o,
  output digitizer_pkg::beat_t               beat_o,
  output logic [23:0]                        baseline_o,
  output logic [(AdcBits+6)*(Samples+3)-1:0] sums_o,        // From lane -2 to one after the last.
  output logic [Samples-1:0]                 candidates_o,
  output logic [Samples-1:0]                 grounded_o,    // At or below the baseline.
  output logic [Samples-1:0]                 cut_at_start_o, cut_at_end_o, clipped_o
);
  localparam int SumBits = AdcBits + 6;
  localparam int Latency = 5 + $clog2(Samples) + 32 / Samples;  // The smoother's.

  logic [SumBits*Samples-1:0] next_sums;
  logic [Samples-1:0]         next_clipped, clipped_q;
  logic                       next_valid;
  digitizer_pkg::beat_t       next_beat, beat_q;
  logic [23:0]                next_baseline, baseline_q;
  logic [15:0]                next_threshold;

  digitizer_smoother #(.AdcBits(AdcBits), .Samples(Samples)) smoother (
    .clk_i, .enable_i, .smoothing_i, .valid_i, .first_i(beat_i.first), .count_i(beat_i.count),
    .samples_i, .sums_o(next_sums), .clipped_o(next_clipped));
  digitizer_delay #(.Width(digitizer_pkg::BeatBits + 40), .MaxClocks(Latency)) line (
    .clk_i, .enable_i, .clocks_i(16'(Latency)), .valid_i,
    .data_i({beat_i, baseline_i, threshold_i}), .valid_o(next_valid),
    .data_o({next_beat, next_baseline, next_threshold}));

  logic [SumBits*(Samples+2)-1:0] sums_q;  // From lane -2.
  logic [21:0]                    ground_q, limit_q;
  logic [8:0]                     left_q;  // Samples from lane 0 on; 0 until the end is in sight.
  logic                           valid_q, high_q;

  always_ff @(posedge clk_i) begin : find
    logic [SumBits*(Samples+4)-1:0] y;
    logic [SumBits-1:0]             here;
    logic [Samples-1:0]             in_trace, above, grounded, from_before, from_here, high;
    logic [Samples+1:0]             climbs;  // d > 0, from lane -1.
    logic [Samples:0]               rises;   // Above the sum before.
    if (!enable_i) begin
      {valid_o, valid_q, left_q} <= '0;
    end else begin
      valid_o <= valid_q;
      if (valid_q) begin
        y        = {next_sums[2*SumBits-1:0], sums_q};
        in_trace = Samples'(digitizer_pkg::lanes_below(25'(beat_q.count)));
        for (int i = 0; i < Samples; i++) begin
          here        = y[SumBits*(i+2)+:SumBits];
          above[i]    = 22'(here) > limit_q;
          grounded[i] = 22'(here) <= ground_q;
        end
        above = above & in_trace;
        candidates_o <= '0;
        if (above != '0) begin
          for (int i = 0; i < Samples + 2; i++) begin
            climbs[i] = y[SumBits*(i+2)+:SumBits] > y[SumBits*i+:SumBits];
          end
          for (int i = 0; i <= Samples; i++) begin
            rises[i] = y[SumBits*(i+2)+:SumBits] > y[SumBits*(i+1)+:SumBits];
          end
          // A turn has its place at the next sample if that is higher, and in the trace.
          from_before = climbs[0+:Samples] & ~climbs[1+:Samples] & rises[0+:Samples]
                        & ~(Samples'(beat_q.first));
          from_here   = climbs[1+:Samples] & ~climbs[2+:Samples]
                        & ~(rises[1+:Samples] & {!beat_q.last, in_trace[Samples-1:1]});
          candidates_o <= above & (from_before | from_here);
        end
        high = beat_q.first || high_q ? above & ~(above + 1'b1) : '0;
        high_q         <= high[Samples-1];
        cut_at_start_o <= high;
        cut_at_end_o   <= left_q == '0 ? '0
                        : left_q <= 9'(smoothing_i[5:1]) ? '1
                        : ~(Samples'(digitizer_pkg::lanes_below(
                              25'(left_q) - 25'(smoothing_i[5:1]) - 25'd1)));
        clipped_o      <= clipped_q;
        grounded_o     <= grounded;
        sums_o         <= y[SumBits*(Samples+3)-1:0];
        beat_o         <= beat_q;
        baseline_o     <= baseline_q;
      end

      sums_q     <= {next_sums, sums_q[SumBits*Samples+:2*SumBits]};
      clipped_q  <= next_clipped;
      valid_q    <= next_valid;
      beat_q     <= next_beat;
      baseline_q <= next_baseline;
      ground_q   <= 22'(30'(next_baseline) * 30'(smoothing_i) >> 8);
      limit_q    <= 22'(next_threshold) * 22'(smoothing_i);
      if (valid_i && beat_i.last) left_q <= 9'(Latency * Samples) + 9'(beat_i.count);
      else left_q <= left_q > 9'(Samples) ? left_q - 9'(Samples) : '0;
    end
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (enable_i && valid_q && beat_q.last) end_was_foreseen: assert (left_q == 9'(beat_q.count));
  end

  candidate_in_last_lane: cover property (@(posedge clk_i) valid_o && candidates_o[Samples-1]);
`endif
endmodule
