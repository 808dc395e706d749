// One channel's records, from the sample clock to the network clock. The ADC cannot wait, so a
// record that does not fit is dropped whole, and a gap takes the place of those dropped in a row.
//
// The reader sees a record once it is whole, with its head beside its first entry. A dropped record
// leaves the heads' write port free, so it writes the gap's totals so far, into an entry that is
// kept free for that. The reader sees that entry with the next record, or at the stop.
//
// The pointers jump, so they cross as snapshots. An old one makes the FIFO look fuller to the
// writer and emptier to the reader, and both are safe. Resets and constraints: see cdc_snapshot.
module digitizer_fifo #(
  parameter int BodyBits = 144,
  parameter int Depth    = 2048  // A power of two, 512 to 32768: twice the longest record.
) (
  input  logic                src_clk_i, src_rst_i,
  input  logic                src_valid_i, src_last_i,
  input  logic                src_pair_i,  // The entry holds two records.
  input  logic [127:0]        src_head_i, src_second_head_i,  // With src_last_i.
  input  logic [BodyBits-1:0] src_body_i,
  input  logic [10:0]         src_bytes_i,  // With src_last_i: of all that it ends.
  input  logic                src_stop_i,
  output logic [63:0]         src_bytes_dropped_o,
  output logic [31:0]         src_records_dropped_o,
  output logic [15:0]         src_high_water_o,

  input  logic                dst_clk_i, dst_rst_i, dst_ready_i,
  output logic                dst_valid_o,
  output logic                dst_last_o, dst_pair_o,  // Neither is valid in a gap.
  output logic [127:0]        dst_head_o, dst_second_head_o,  // In a record's first entry.
  output logic [BodyBits-1:0] dst_body_o,
  output logic                dst_stopped_o,  // All before the stop has left. Until dst_resume_i.
  input  logic                dst_resume_i
);
  if (Depth < 512 || Depth > 32768 || (Depth & (Depth - 1)) != 0) begin : gen_bad_depth
    $error("digitizer_fifo: Depth must be a power of two from 512 to 32768");
  end

  localparam int Bits = $clog2(Depth);

  logic [127:0]        heads [Depth];
  logic [127:0]        second_heads [Depth];
  logic [BodyBits-1:0] bodies [Depth];
  logic [1:0]          marks [Depth];
  logic [Bits:0]       write_q, start_q, shown_q;  // start_q: of the open record, after any gap.
  logic [Bits:0]       read_q, src_read, dst_shown;
  logic [47:0]         gap_bytes_q;
  logic [31:0]         gap_records_q;
  logic                dropping_q, stops_q, dst_stops, resumes_q;  // The last three count modulo 2.

  cdc_snapshot #(.Width(Bits + 2)) shown_copy (
    .src_clk_i, .src_rst_i, .src_value_i({stops_q, shown_q}),
    .dst_clk_i, .dst_rst_i, .dst_value_o({dst_stops, dst_shown}));
  cdc_snapshot #(.Width(Bits + 1)) read_copy (
    .src_clk_i(dst_clk_i), .src_rst_i(dst_rst_i), .src_value_i(read_q),
    .dst_clk_i(src_clk_i), .dst_rst_i(src_rst_i), .dst_value_o(src_read));

  always_ff @(posedge src_clk_i) begin : write_side
    logic [Bits:0] level;
    logic [47:0]   gap_bytes;
    logic [31:0]   gap_records;
    logic          fits;
    if (src_valid_i) begin
      level       = write_q - src_read;
      fits        = !dropping_q && level < (Bits + 1)'(Depth - 1);
      gap_bytes   = gap_bytes_q + 48'(src_bytes_i);
      gap_records = digitizer_pkg::saturated(49'(gap_records_q) + 49'(src_pair_i) + 49'd1);
      dropping_q <= !fits && !src_last_i;
      if (fits) begin
        bodies[write_q[Bits-1:0]] <= src_body_i;
        marks[write_q[Bits-1:0]]  <= {src_last_i, src_pair_i};
        if (src_pair_i) second_heads[write_q[Bits-1:0]] <= src_second_head_i;
        if (16'(level) >= src_high_water_o) src_high_water_o <= 16'(level) + 16'd1;
        write_q <= write_q + 1'b1;
      end
      if (src_last_i) begin
        heads[fits ? start_q[Bits-1:0] : shown_q[Bits-1:0]]
            <= fits ? src_head_i : {digitizer_pkg::KindGap, 45'd0, gap_bytes, gap_records};
        gap_bytes_q   <= fits ? '0 : gap_bytes;
        gap_records_q <= fits ? '0 : gap_records;
        if (fits) begin
          start_q <= write_q + 1'b1;
          shown_q <= write_q + 1'b1;
        end else begin
          write_q               <= shown_q + 1'b1;
          start_q               <= shown_q + 1'b1;
          src_bytes_dropped_o   <= src_bytes_dropped_o + 64'(src_bytes_i);
          src_records_dropped_o <= src_records_dropped_o + 32'(src_pair_i) + 32'd1;
        end
      end
    end else if (src_stop_i) begin
      shown_q       <= start_q;
      stops_q       <= !stops_q;
      gap_bytes_q   <= '0;
      gap_records_q <= '0;
    end
    if (src_rst_i) begin
      {write_q, start_q, shown_q, dropping_q, stops_q} <= '0;
      {gap_bytes_q, src_high_water_o}                  <= '0;
      {gap_records_q, src_records_dropped_o}           <= '0;
      src_bytes_dropped_o                              <= '0;
    end
  end

  assign dst_stopped_o = dst_stops != resumes_q && read_q == dst_shown && !dst_valid_o;

  always_ff @(posedge dst_clk_i) begin : read_side
    if (dst_ready_i || !dst_valid_o) begin
      dst_valid_o <= read_q != dst_shown;
      if (read_q != dst_shown) begin
        dst_head_o               <= heads[read_q[Bits-1:0]];
        dst_second_head_o        <= second_heads[read_q[Bits-1:0]];
        dst_body_o               <= bodies[read_q[Bits-1:0]];
        {dst_last_o, dst_pair_o} <= marks[read_q[Bits-1:0]];
        read_q                   <= read_q + 1'b1;
      end
    end
    if (dst_resume_i) resumes_q <= !resumes_q;
    if (dst_rst_i) {read_q, dst_valid_o, resumes_q} <= '0;
  end

`ifndef SYNTHESIS
  always_ff @(posedge src_clk_i) begin
    if (!src_rst_i) begin
      if (src_valid_i) never_overfilled:
        assert ((Bits + 1)'(write_q - read_q) <= (Bits + 1)'(Depth));
      if (src_stop_i) stop_follows_whole_records:
        assert (!src_valid_i && !dropping_q && write_q == start_q);
    end
  end

  dropped_halfway: cover property (@(posedge src_clk_i) dropping_q && write_q != start_q);
  gap_at_the_stop: cover property (@(posedge src_clk_i) src_stop_i && shown_q != start_q);
`endif
endmodule
