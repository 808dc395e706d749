// Cuts the kept ranges out of the stream, as records of at most 512 samples. Latency 1.
module digitizer_cutter #(
  parameter int AdcBits = 12,
  parameter int Samples = 8
) (
  input  logic                       clk_i, enable_i,
  input  logic [2:0]                 kind_i,
  input  logic                       start_i, end_i,  // As digitizer_ranges gives them.
  input  logic [4:0]                 start_lane_i, end_lane_i,
  input  logic                       valid_i,
  input  digitizer_pkg::beat_t       beat_i,
  input  logic [AdcBits*Samples-1:0] samples_i,
  input  logic [23:0]                baseline_i,
  output logic                       valid_o, last_o,
  output logic [127:0]               head_o,          // Whole in a record's last clock.
  output logic [AdcBits*Samples-1:0] samples_o
);
  logic [47:0] position, position_q;
  logic [31:0] age, age_q;
  logic [23:0] baseline_q;
  logic [9:0]  count_q;
  logic [8:0]  index_q;  // Of lane 0 in its trace; wraps.
  logic [8:0]  limit_q;  // The index at which the open record must have ended.
  logic [4:0]  lane_q;
  logic [2:0]  kind_q;
  logic        inside_q, open_q, cut_at_start_q, cut_at_end_q, continued_q, continues_q;

  assign head_o = {kind_q, lane_q, 2'd0, continues_q, continued_q, cut_at_end_q, cut_at_start_q,
                   count_q, baseline_q, position_q, age_q};
  assign last_o = !open_q;

  digitizer_timeline timeline (
    .clk_i, .enable_i, .valid_i, .last_i(beat_i.last), .gate_i(beat_i.gate),
    .count_i(beat_i.count), .gate_lane_i(beat_i.gate_lane), .position_o(position), .age_o(age));

  always_ff @(posedge clk_i) begin : cut
    logic [4:0] from;
    logic [5:0] stop;
    logic       range_ends, is_full;
    valid_o <= 1'b0;
    if (!enable_i) begin
      {inside_q, open_q, continues_q, index_q} <= '0;
    end else begin
      if (valid_i && (inside_q || start_i)) begin
        from       = start_i ? start_lane_i : '0;
        stop       = end_i && 6'(end_lane_i) < beat_i.count ? 6'(end_lane_i) + 6'd1 : beat_i.count;
        range_ends = end_i || beat_i.last;
        is_full    = open_q && index_q + 9'(Samples) == limit_q;
        if (!open_q) begin
          kind_q         <= kind_i;
          lane_q         <= from;
          baseline_q     <= baseline_i;
          position_q     <= position + 48'(from);
          age_q          <= digitizer_pkg::age_at(from, age, beat_i.gate, beat_i.gate_lane);
          limit_q        <= index_q & ~9'd31;
          cut_at_start_q <= beat_i.first && from == '0;
          continued_q    <= continues_q;
        end
        valid_o      <= 1'b1;
        samples_o    <= samples_i;
        count_q      <= (open_q ? count_q : '0) + 10'(stop) - 10'(from);
        cut_at_end_q <= beat_i.last && stop == beat_i.count;
        continues_q  <= is_full && !range_ends;
        open_q       <= !is_full && !range_ends;
      end
      inside_q <= (inside_q || start_i) && !end_i;
      if (valid_i) index_q <= beat_i.last ? '0 : index_q + 9'(Samples);
    end
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (enable_i) begin
      if (start_i) ranges_do_not_nest: assert (!inside_q);
      if (end_i) range_ends_after_its_start: assert (inside_q || start_i);
      if (valid_o) record_has_a_legal_length: assert (count_q != '0 && count_q <= 10'd512);
    end
  end

  range_is_split: cover property (@(posedge clk_i) valid_o && continues_q);
  range_starts_before_its_trace: cover property (@(posedge clk_i) start_i && !valid_i);
`endif
endmodule
