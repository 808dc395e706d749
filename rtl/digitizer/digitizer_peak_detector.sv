// Reports the first two peaks that each clock confirms, and counts the others.
module digitizer_peak_detector #(
  parameter int AdcBits = 12,
  parameter int Samples = 8
) (
  input  logic                       clk_i, enable_i,
  input  logic [5:0]                 smoothing_i,
  input  logic [15:0]                hysteresis_i,
  input  logic                       valid_i,
  input  digitizer_pkg::beat_t       beat_i,
  input  logic [AdcBits*Samples-1:0] samples_i,
  input  logic [23:0]                baseline_i,
  input  logic [15:0]                threshold_i,
  output logic                       valid_o, pair_o,
  output logic [127:0]               head_o, second_head_o,
  output logic [4*(AdcBits+6)-1:0]   sums_o, second_sums_o,  // y[m-2] is the lowest.
  output logic [5:0]                 left_out_o              // With pair_o.
);
  localparam int SumBits = AdcBits + 6, Latency = 3 + $clog2(Samples);  // The hysteresis's.

  logic                           found, by_end;
  digitizer_pkg::beat_t           beat;
  logic [23:0]                    baseline, baseline_q;
  logic [SumBits*(Samples+3)-1:0] sums, sums_q;
  logic [Samples-1:0]             candidates, grounded, holds, clipped, clipped_q;
  logic [Samples-1:0]             cut_at_start, cut_at_end, cut_at_start_q, cut_at_end_q;
  logic [Samples:0]               confirms;
  logic [47:0]                    position, position_q;
  logic [31:0]                    age, age_q;
  logic                           gate_q, unused_first, unused_valid;
  logic [4:0]                     gate_lane_q;

  assign unused_first = beat.first;

  digitizer_candidates #(.AdcBits(AdcBits), .Samples(Samples)) finder (
    .clk_i, .enable_i, .smoothing_i, .valid_i, .beat_i, .samples_i, .baseline_i, .threshold_i,
    .valid_o(found), .beat_o(beat), .baseline_o(baseline), .sums_o(sums),
    .candidates_o(candidates), .grounded_o(grounded), .cut_at_start_o(cut_at_start),
    .cut_at_end_o(cut_at_end), .clipped_o(clipped));
  digitizer_hysteresis #(.AdcBits(AdcBits), .Samples(Samples)) chain (
    .clk_i, .enable_i, .smoothing_i, .hysteresis_i, .valid_i(found), .last_i(beat.last),
    .count_i(beat.count), .sums_i(sums[2*SumBits+:SumBits*Samples]), .candidates_i(candidates),
    .grounded_i(grounded), .holds_o(holds), .confirms_o(confirms), .by_end_o(by_end));
  digitizer_timeline timeline (
    .clk_i, .enable_i, .valid_i(found), .last_i(beat.last), .gate_i(beat.gate),
    .count_i(beat.count), .gate_lane_i(beat.gate_lane), .position_o(position), .age_o(age));
  digitizer_delay #(.Width(110 + 3 * Samples + SumBits * (Samples + 3)), .MaxClocks(Latency)) line (
    .clk_i, .enable_i, .clocks_i(16'(Latency)), .valid_i(found && candidates != '0),
    .data_i({cut_at_start, cut_at_end, clipped, beat.gate, beat.gate_lane, baseline, position, age,
             sums}),
    .valid_o(unused_valid),
    .data_o({cut_at_start_q, cut_at_end_q, clipped_q, gate_q, gate_lane_q, baseline_q, position_q,
             age_q, sums_q}));

  // Flags, baseline, position and age, of the peak in this lane.
  function automatic logic [106:0] place_at(input logic [4:0] lane);
    place_at = {1'(clipped_q >> lane), 1'(cut_at_end_q >> lane), 1'(cut_at_start_q >> lane),
                baseline_q, position_q + 48'(lane),
                digitizer_pkg::age_at(lane, age_q, gate_q, gate_lane_q)};
  endfunction

  function automatic logic [4*SumBits-1:0] sums_at(input logic [4:0] lane);
    logic [SumBits*(Samples+3)-1:0] moved;
    moved = sums_q;
    for (int i = 0; i < $clog2(Samples); i++) begin
      if (lane[i]) moved = moved >> (SumBits << i);
    end
    sums_at = moved[4*SumBits-1:0];
  endfunction

  // The lanes held before the lowest of these confirmations.
  function automatic logic [Samples-1:0] held_before(input logic [Samples:0] places);
    held_before = holds & Samples'(~places & places - 1'b1);
  endfunction

  function automatic logic [127:0] head_of(input logic [106:0] place, input logic ended,
                                           input logic [5:0] others);
    head_of = {digitizer_pkg::KindPeak, 6'd0, place[106], 2'd0, place[105] || ended, place[104],
               10'(others), place[103:0]};
  endfunction

  logic [106:0]         held_place_q;  // Of the last candidate that an earlier clock held.
  logic [4*SumBits-1:0] held_sums_q;

  always_ff @(posedge clk_i) begin : report
    logic [Samples:0]   later;
    logic [Samples-1:0] lanes;
    logic [4:0]         lane;
    logic [5:0]         left_out;
    valid_o <= enable_i && confirms != '0;
    if (confirms != '0) begin
      later = confirms & confirms - 1'b1;
      lanes = held_before(confirms);
      lane  = digitizer_pkg::highest_lane(32'(lanes));
      head_o <= head_of(lanes != '0 ? place_at(lane) : held_place_q, by_end && later == '0, '0);
      sums_o <= lanes != '0 ? sums_at(lane) : held_sums_q;
      pair_o <= later != '0;
      if (later != '0) begin
        lane     = digitizer_pkg::highest_lane(32'(held_before(later)));
        left_out = 6'($countones(later)) - 6'd1;
        second_head_o <= head_of(place_at(lane), by_end && left_out == '0, left_out);
        second_sums_o <= sums_at(lane);
        left_out_o    <= left_out;
      end
    end
    if (holds != '0) begin
      lane = digitizer_pkg::highest_lane(32'(holds));
      held_place_q <= place_at(lane);
      held_sums_q  <= sums_at(lane);
    end
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (enable_i && !$onehot0(confirms)) second_peak_is_of_this_clock:
      assert (held_before(confirms & confirms - 1'b1) != '0);
  end

  peaks_left_out: cover property (@(posedge clk_i) valid_o && pair_o && left_out_o != '0);
`endif
endmodule
