// Turns records_intake's entries into datagrams, as chunks for a stream_gearbox. A record takes a
// cycle for each 16 bytes, and a header two.
module records_framer #(
  parameter logic [23:0] MagicVersion = 24'd0,
  parameter int          RecordBytes  = 8,  // 1 to 64.
  parameter int          Width        = 64  // Of an entry: a record's bits, and 32 or more.
) (
  input  logic             clk_i, rst_i, set_frame_i, set_sequence_i,
  input  logic [15:0]      stream_i, per_datagram_i,  // With per_frame_i, stable while busy_o.
  input  logic [31:0]      per_frame_i, set_value_i,
  output logic [31:0]      frame_o, sequence_o,       // The next to be sent.

  input  logic             in_valid_i, in_gap_i, in_stop_i,
  input  logic [Width-1:0] in_data_i,
  output logic             in_ready_o,

  output logic             out_valid_o, out_last_o,
  output logic [127:0]     out_data_o,
  output logic [4:0]       out_bytes_o,
  input  logic             out_ready_i,

  output logic             sent_o, frame_ended_o, stopped_o,  // Pulses.
  output logic             busy_o                             // A frame is open, or an end is due.
);
  localparam int LastChunk = (RecordBytes - 1) / 16;
  typedef enum logic [1:0] {Between, Counts, Records} state_e;

  state_e      state_q;
  logic        ending_q;  // An end of frame comes before anything else.
  logic [31:0] offset_q, dropped_q;
  logic [15:0] room_q;    // Records that the open datagram still takes.
  logic [1:0]  chunk_q;
  logic        out_free, is_mark, is_last_chunk, fills_frame;

  assign out_free      = out_ready_i || !out_valid_o;
  assign is_mark       = in_gap_i || in_stop_i;
  assign is_last_chunk = chunk_q == 2'(LastChunk);
  assign fills_frame   = offset_q + 32'd1 == per_frame_i;
  assign in_ready_o    = out_free && (is_mark ? state_q == Between && !ending_q
                                              : state_q == Records && is_last_chunk);
  assign busy_o        = state_q != Between || ending_q || offset_q != '0 || out_valid_o;

  always_ff @(posedge clk_i) begin
    {sent_o, frame_ended_o, stopped_o} <= '0;
    if (set_frame_i) frame_o <= set_value_i;
    if (set_sequence_i) sequence_o <= set_value_i;
    if (out_free) begin
      {out_valid_o, out_last_o} <= '0;
      case (state_q)
        Between:
          if (ending_q || (in_valid_i && !is_mark)) begin
            out_data_o[63:0]   <= stream_pkg::swap_bytes(net_frame_pkg::first_fields(MagicVersion,
                ending_q ? net_frame_pkg::TypeEnd : net_frame_pkg::TypeData, stream_i));
            out_data_o[127:64] <= stream_pkg::swap_bytes({frame_o, sequence_o});
            {out_valid_o, out_bytes_o} <= {1'b1, 5'd16};
            state_q <= Counts;
          end else if (in_valid_i) begin
            ending_q  <= in_gap_i || offset_q != '0;
            stopped_o <= in_stop_i;
            if (in_gap_i) dropped_q <= in_data_i[31:0];
          end
        Counts: begin
          out_data_o[63:0] <= stream_pkg::swap_bytes({offset_q, dropped_q});
          {out_valid_o, out_bytes_o} <= {1'b1, 5'd8};
          if (ending_q) begin
            {out_last_o, frame_ended_o}     <= '1;
            {ending_q, offset_q, dropped_q} <= '0;
            frame_o <= frame_o + 32'd1;
            state_q <= Between;
          end else begin
            sequence_o <= sequence_o + 32'd1;
            room_q     <= per_datagram_i;
            state_q    <= Records;
          end
        end
        default:
          if (in_valid_i && is_mark) begin  // An empty chunk closes the datagram.
            {out_valid_o, out_last_o, out_bytes_o} <= {2'b11, 5'd0};
            state_q <= Between;
          end else if (in_valid_i) begin
            out_valid_o <= 1'b1;
            out_data_o  <= 128'(512'(in_data_i) >> (LastChunk == 0 ? 9'd0 : {chunk_q, 7'd0}));
            out_bytes_o <= is_last_chunk ? 5'(RecordBytes - 16 * LastChunk) : 5'd16;
            chunk_q     <= is_last_chunk ? '0 : chunk_q + 2'd1;
            if (is_last_chunk) begin
              sent_o   <= 1'b1;
              offset_q <= offset_q + 32'd1;
              room_q   <= room_q - 16'd1;
              ending_q <= fills_frame;
              if (fills_frame || room_q == 16'd1) begin
                out_last_o <= 1'b1;
                state_q    <= Between;
              end
            end
          end
      endcase
    end
    if (rst_i) begin
      state_q <= Between;
      {frame_o, sequence_o} <= '0;
      {offset_q, dropped_q} <= '0;
      {ending_q, chunk_q, out_valid_o, sent_o, frame_ended_o, stopped_o} <= '0;
    end
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (!rst_i) begin
      if (state_q == Counts) frame_has_room: assert (ending_q || offset_q < per_frame_i);
      if (set_frame_i || set_sequence_i) numbers_wait_for_idle: assert (!busy_o);
    end
  end

  mark_closes_datagram: cover property (@(posedge clk_i) state_q == Records && in_valid_i && is_mark);
  full_frame_seen: cover property (@(posedge clk_i) ending_q && offset_q == per_frame_i);
`endif
endmodule
