// Gives each clock's samples their baseline and threshold.
//
// The samples wait for 15 blocks, which the first of a trace needs. Meanwhile each whole block adds
// a level to a ring: level i is that of the 15 blocks before block i, or of all before it. Block b
// of B whole ones then takes level min(max(b + 8, 15), B).
module digitizer_level #(
  parameter int AdcBits = 12,
  parameter int Samples = 8
) (
  input  logic                       clk_i, enable_i,
  input  logic [3:0]                 block_bits_i,
  input  logic [11:0]                gain_i,
  input  logic [15:0]                minimum_i,
  input  logic                       baseline_is_fixed_i,
  input  logic [23:0]                fixed_baseline_i,
  input  logic                       valid_i,
  input  digitizer_pkg::beat_t       beat_i,
  input  logic [AdcBits*Samples-1:0] samples_i,
  output logic                       valid_o,
  output digitizer_pkg::beat_t       beat_o,
  output logic [AdcBits*Samples-1:0] samples_o,
  output logic [23:0]                baseline_o,
  output logic [15:0]                threshold_o
);
  localparam int Latency = 8;  // From a block's last samples to its level in the ring.

  logic                       restart, summed, ranked, unused_ranked, late_valid;
  logic [AdcBits+7:0]         mean, median_mean;
  logic [AdcBits+3:0]         spread, median_spread;
  logic [15:0]                block_clocks;
  digitizer_pkg::beat_t       late_beat;
  logic [AdcBits*Samples-1:0] late_samples;

  assign restart      = enable_i && valid_i && beat_i.first;
  assign block_clocks = 16'((1 << block_bits_i) / Samples);

  digitizer_block_sums #(.AdcBits(AdcBits), .Samples(Samples)) sums (
    .clk_i, .enable_i, .block_bits_i, .valid_i(beat_i.count == 6'(Samples)),
    .first_i(beat_i.first), .samples_i, .valid_o(summed), .mean_o(mean), .spread_o(spread));
  digitizer_median #(.Width(AdcBits + 8)) means (
    .clk_i, .restart_i(restart), .valid_i(summed), .value_i(mean), .valid_o(ranked),
    .median_o(median_mean));
  digitizer_median #(.Width(AdcBits + 4)) spreads (
    .clk_i, .restart_i(restart), .valid_i(summed), .value_i(spread), .valid_o(unused_ranked),
    .median_o(median_spread));
  digitizer_delay #(
    .Width(digitizer_pkg::BeatBits + AdcBits * Samples), .MaxClocks(15 * 1024 / Samples + Latency)
  ) line (
    .clk_i, .enable_i, .clocks_i(16'd15 * block_clocks + 16'(Latency)), .valid_i,
    .data_i({beat_i, samples_i}), .valid_o(late_valid), .data_o({late_beat, late_samples}));

  function automatic logic [39:0] level_of(input logic [23:0] base, input logic [29:0] margin);
    logic [30:0] limit;
    limit    = (31'(base) + 31'(margin)) >> 8;
    level_of = {base, limit > 31'hFFFF ? 16'hFFFF : limit[15:0]};
  endfunction

  logic [39:0] levels [32];
  logic [23:0] baseline_1_q, baseline_2_q;
  logic [29:0] scaled_q, margin_q, least_margin;
  logic        valid_1_q, valid_2_q;
  logic [4:0]  newest_q, taken_q;  // Levels.
  logic [3:0]  whole_q;            // Blocks, up to 15.
  logic [3:0]  block_q;            // The next at the output, up to 8.
  logic [15:0] left_q;             // Clocks of the block at the output.

  assign least_margin = {6'd0, minimum_i, 8'd0};

  always_ff @(posedge clk_i) begin : work
    logic [4:0] wanted;
    if (!enable_i) begin
      {valid_o, valid_1_q, valid_2_q} <= '0;
    end else begin
      valid_o <= late_valid;
      if (late_valid) begin
        beat_o    <= late_beat;
        samples_o <= late_samples;
        if (late_beat.first || left_q == '0) begin
          wanted = late_beat.first ? 5'(whole_q) : taken_q + 5'(block_q[3] && taken_q != newest_q);
          {baseline_o, threshold_o} <= whole_q == '0 ? level_of(fixed_baseline_i, least_margin)
                                                     : levels[wanted];
          taken_q <= wanted;
          block_q <= late_beat.first ? 4'd1 : block_q + 4'(!block_q[3]);
          left_q  <= block_clocks - 16'd1;
        end else begin
          left_q <= left_q - 16'd1;
        end
      end

      if (restart) begin
        {newest_q, whole_q} <= '0;
      end else if (valid_2_q) begin
        levels[5'(newest_q + 5'd1)] <= level_of(baseline_2_q, margin_q);
        newest_q <= newest_q + 5'd1;
        if (whole_q != 4'd15) whole_q <= whole_q + 4'd1;
      end
      valid_2_q <= valid_1_q;
      if (valid_1_q) begin
        baseline_2_q <= baseline_1_q;
        margin_q     <= scaled_q > least_margin ? scaled_q : least_margin;
      end
      valid_1_q <= ranked;
      if (ranked) begin
        baseline_1_q <= baseline_is_fixed_i ? fixed_baseline_i : 24'(median_mean);
        scaled_q     <= 30'(32'(median_spread) * 32'(gain_i) >> 2);
      end
    end
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (restart) earlier_trace_has_left: assert (!late_valid && !summed && !valid_2_q);
  end

  no_whole_block: cover property (@(posedge clk_i) late_valid && whole_q == '0);
  window_stays_inside: cover property (@(posedge clk_i) late_valid && taken_q == newest_q);
`endif
endmodule
