// Zero suppression and raw capture, which differ only in their hits. The samples wait until the
// ranges that could hold them are known.
module digitizer_suppressor #(
  parameter int AdcBits = 12,
  parameter int Samples = 8
) (
  input  logic                       clk_i, enable_i,
  input  logic                       raw_i,
  input  logic [4:0]                 consecutive_i,
  input  logic [7:0]                 pre_i, post_i, merge_gap_i,
  input  logic [23:0]                raw_samples_i,
  input  logic [15:0]                raw_every_i,
  input  logic                       valid_i,
  input  digitizer_pkg::beat_t       beat_i,
  input  logic [AdcBits*Samples-1:0] samples_i,
  input  logic [23:0]                baseline_i,
  input  logic [15:0]                threshold_i,
  output logic                       valid_o, last_o,
  output logic [127:0]               head_o,
  output logic [AdcBits*Samples-1:0] samples_o
);
  localparam int MostAhead = 15 + 255 + 255;  // The rest of a run, `pre` and `merge_gap`.
  localparam int HitClocks = 2, RangeClocks = 4 + (MostAhead + Samples - 1) / Samples;

  logic [Samples-1:0]         threshold_hits, raw_hits;
  logic                       starts, ends, late_valid;
  logic [4:0]                 start_lane, end_lane;
  digitizer_pkg::beat_t       late_beat;
  logic [AdcBits*Samples-1:0] late_samples;
  logic [23:0]                late_baseline;

  digitizer_threshold_hits #(.AdcBits(AdcBits), .Samples(Samples)) threshold_finder (
    .clk_i, .enable_i(enable_i && !raw_i), .consecutive_i, .valid_i, .count_i(beat_i.count),
    .samples_i, .threshold_i, .hits_o(threshold_hits));
  digitizer_raw_hits #(.Samples(Samples)) raw_finder (
    .clk_i, .enable_i(enable_i && raw_i), .raw_samples_i, .raw_every_i, .valid_i,
    .gate_i(beat_i.gate), .count_i(beat_i.count), .gate_lane_i(beat_i.gate_lane),
    .hits_o(raw_hits));
  digitizer_ranges #(.Samples(Samples), .Latency(RangeClocks)) ranges (
    .clk_i, .enable_i, .lead_i(9'(pre_i) + (raw_i ? 9'd0 : 9'(consecutive_i) - 9'd1)), .post_i,
    .merge_gap_i, .hits_i(threshold_hits | raw_hits), .start_o(starts), .end_o(ends),
    .start_lane_o(start_lane), .end_lane_o(end_lane));

  digitizer_delay #(
    .Width(digitizer_pkg::BeatBits + 24 + AdcBits * Samples), .MaxClocks(HitClocks + RangeClocks)
  ) line (
    .clk_i, .enable_i, .clocks_i(16'(HitClocks + RangeClocks)), .valid_i,
    .data_i({beat_i, baseline_i, samples_i}), .valid_o(late_valid),
    .data_o({late_beat, late_baseline, late_samples}));

  digitizer_cutter #(.AdcBits(AdcBits), .Samples(Samples)) cutter (
    .clk_i, .enable_i, .kind_i(raw_i ? digitizer_pkg::KindRaw : digitizer_pkg::KindSuppressed),
    .start_i(starts), .end_i(ends), .start_lane_i(start_lane), .end_lane_i(end_lane),
    .valid_i(late_valid), .beat_i(late_beat), .samples_i(late_samples), .baseline_i(late_baseline),
    .valid_o, .last_o, .head_o, .samples_o);
endmodule
