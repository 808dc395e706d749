// One channel's algorithms, of which the mode enables one. It gives entries for digitizer_fifo.
module digitizer_channel #(
  parameter int AdcBits  = 12,
  parameter int Samples  = 8,
  parameter int BodyBits = 144
) (
  input  logic                       clk_i, rst_i,
  input  logic                       active_i,
  input  digitizer_pkg::settings_t   settings_i,
  input  logic [25:0]                calibration_i,  // The shift above the factor.
  input  logic                       valid_i,
  input  digitizer_pkg::beat_t       beat_i,
  input  logic [AdcBits*Samples-1:0] samples_i,

  input  logic [AdcBits*Samples-1:0] timed_samples_i,  // These: from digitizer_energy_timer.
  input  logic                       begin_i, finish_i, labelled_i,
  input  logic [2*Samples-1:0]       noise_lanes_i, pulse_lanes_i,
  input  logic [12:0]                noise_length_i, pulse_length_i,
  input  logic [143:0]               label_i,

  output logic                       valid_o, last_o, pair_o,
  output logic [127:0]               head_o, second_head_o,
  output logic [BodyBits-1:0]        body_o,
  output logic [10:0]                bytes_o,
  output logic [31:0]                peaks_left_out_o
);
  logic level_on_q, records_on_q, peaks_on_q, energy_on_q;

  always_ff @(posedge clk_i) begin
    level_on_q   <= active_i && settings_i.mode != digitizer_pkg::KindEnergy;
    records_on_q <= active_i && settings_i.mode <= digitizer_pkg::KindSuppressed;
    peaks_on_q   <= active_i && settings_i.mode == digitizer_pkg::KindPeak;
    energy_on_q  <= active_i && settings_i.mode == digitizer_pkg::KindEnergy;
    if (rst_i) {level_on_q, records_on_q, peaks_on_q, energy_on_q} <= '0;
  end

  logic                       valid;
  digitizer_pkg::beat_t       beat;
  logic [AdcBits*Samples-1:0] samples;
  logic [23:0]                baseline;
  logic [15:0]                threshold;

  digitizer_level #(.AdcBits(AdcBits), .Samples(Samples)) level (
    .clk_i, .enable_i(level_on_q), .block_bits_i(settings_i.block_bits), .gain_i(settings_i.gain),
    .minimum_i(settings_i.minimum), .baseline_is_fixed_i(settings_i.baseline_is_fixed),
    .fixed_baseline_i(settings_i.fixed_baseline), .valid_i, .beat_i, .samples_i,
    .valid_o(valid), .beat_o(beat), .samples_o(samples), .baseline_o(baseline),
    .threshold_o(threshold));

  logic                       record_valid, record_last;
  digitizer_pkg::head_t       record_head;
  logic [AdcBits*Samples-1:0] record_samples;

  digitizer_suppressor #(.AdcBits(AdcBits), .Samples(Samples)) suppressor (
    .clk_i, .enable_i(records_on_q), .raw_i(settings_i.mode == digitizer_pkg::KindRaw),
    .consecutive_i(settings_i.consecutive), .pre_i(settings_i.pre), .post_i(settings_i.post),
    .merge_gap_i(settings_i.merge_gap), .raw_samples_i(settings_i.raw_samples),
    .raw_every_i(settings_i.raw_every), .valid_i(valid), .beat_i(beat), .samples_i(samples),
    .baseline_i(baseline), .threshold_i(threshold),
    .valid_o(record_valid), .last_o(record_last), .head_o(record_head), .samples_o(record_samples));

  logic                     peak_valid, peak_pair;
  logic [127:0]             peak_head, second_head;
  logic [4*(AdcBits+6)-1:0] peak_sums, second_sums;
  logic [5:0]               left_out;

  digitizer_peak_detector #(.AdcBits(AdcBits), .Samples(Samples)) peaks (
    .clk_i, .enable_i(peaks_on_q), .smoothing_i(settings_i.smoothing),
    .hysteresis_i(settings_i.hysteresis), .valid_i(valid), .beat_i(beat), .samples_i(samples),
    .baseline_i(baseline), .threshold_i(threshold),
    .valid_o(peak_valid), .pair_o(peak_pair), .head_o(peak_head), .second_head_o(second_head),
    .sums_o(peak_sums), .second_sums_o(second_sums), .left_out_o(left_out));

  logic        energy_valid, clipped;
  logic [63:0] energy;

  digitizer_integrator #(.AdcBits(AdcBits), .Samples(Samples)) integrator (
    .clk_i, .enable_i(energy_on_q), .factor_i(calibration_i[19:0]), .shift_i(calibration_i[25:20]),
    .noise_length_i, .pulse_length_i, .begin_i, .finish_i, .noise_lanes_i, .pulse_lanes_i,
    .samples_i(timed_samples_i), .valid_o(energy_valid), .clipped_o(clipped), .energy_o(energy));

  always_ff @(posedge clk_i) begin
    valid_o <= !rst_i && (record_valid || peak_valid || energy_valid);
    last_o  <= !record_valid || record_last;
    pair_o  <= peak_valid && peak_pair;
    if (record_valid) begin
      head_o  <= record_head;
      body_o  <= BodyBits'(record_samples);
      bytes_o <= digitizer_pkg::record_bytes(record_head.kind, record_head.count, 5'(AdcBits));
    end else if (peak_valid) begin
      head_o        <= peak_head;
      second_head_o <= second_head;
      body_o        <= BodyBits'({second_sums, peak_sums});
      bytes_o       <= digitizer_pkg::PeakBytes << peak_pair;
      if (peak_pair) peaks_left_out_o <= peaks_left_out_o + 32'(left_out);
    end else if (energy_valid) begin
      head_o  <= {digitizer_pkg::KindEnergy, 6'd0, clipped, 38'd0, label_i[143:64]};
      body_o  <= BodyBits'({energy, label_i[63:0]});
      bytes_o <= digitizer_pkg::EnergyBytes;
    end
    if (rst_i) peaks_left_out_o <= '0;
  end

  logic unused_in_synthesis;
  assign unused_in_synthesis = labelled_i;

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (!rst_i && energy_on_q) energy_meets_its_label: assert (energy_valid == labelled_i);
  end

  results_back_to_back: cover property (@(posedge clk_i)
    valid_o && last_o && (record_valid || peak_valid));
`endif
endmodule
