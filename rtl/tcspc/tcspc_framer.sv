// Cuts the readings into datagrams and frames, and adds the headers and the ends of frame. It gives
// chunks of bytes to a stream_gearbox.
//
// An entry normally passes whole. Near a datagram's end its readings pass one in each cycle, so the
// cut can fall anywhere without a wide shifter, for at most six more cycles in a datagram.
module tcspc_framer (
  input  logic         clk_i, rst_i,
  input  logic [15:0]  stream_i, readings_per_datagram_i,  // All stable while busy_o.
  input  logic [31:0]  readings_per_frame_i,
  input  logic         set_frame_i, set_sequence_i,
  input  logic [31:0]  set_value_i,
  output logic [31:0]  frame_o, sequence_o,                // The next to be sent.

  input  logic         in_valid_i,                         // As tcspc_packer gives them.
  input  logic [119:0] in_readings_i,
  input  logic [2:0]   in_count_i,
  input  logic [31:0]  in_dropped_i,
  output logic         in_ready_o,

  output logic         out_valid_o, out_last_o,
  output logic [63:0]  out_low_o, out_high_o,
  output logic [4:0]   out_bytes_o,
  input  logic         out_ready_i,

  output logic [2:0]   readings_sent_o,                    // In the cycle before.
  output logic         frame_ended_o, stopped_o,           // Pulses.
  output logic         busy_o                              // A frame is open.
);
  typedef enum logic [2:0] {Idle, DataHeader, Readings, EndHeader, EndCounts} state_e;

  state_e      state_q;
  logic [31:0] offset_q, frame_left_q, dropped_q;
  logic [15:0] room_q;        // Readings that the open datagram still takes.
  logic        ends_frame_q;  // The open datagram is its frame's last.
  logic [2:0]  lane_q;        // Readings of the entry that have passed.
  logic        out_free, is_stop, whole;
  logic [2:0]  taken;

  assign out_free   = out_ready_i || !out_valid_o;
  assign is_stop    = in_count_i == '0;
  assign whole      = lane_q == '0 && room_q > 16'(tcspc_pkg::Lanes);
  assign taken      = whole ? in_count_i : 3'd1;
  assign in_ready_o = out_free && (is_stop ? state_q == Idle
                                           : state_q == Readings && lane_q + taken == in_count_i);
  assign busy_o     = state_q != Idle || offset_q != '0 || out_valid_o;

  function automatic logic [23:0] reading(input logic [119:0] readings, input logic [2:0] lane);
    case (lane)
      3'd0:    reading = readings[23:0];
      3'd1:    reading = readings[47:24];
      3'd2:    reading = readings[71:48];
      3'd3:    reading = readings[95:72];
      default: reading = readings[119:96];
    endcase
  endfunction

  always_ff @(posedge clk_i) begin
    readings_sent_o <= '0;
    frame_ended_o   <= 1'b0;
    stopped_o       <= 1'b0;
    if (out_free) begin
      out_valid_o <= 1'b1;
      out_last_o  <= 1'b0;
      case (state_q)
        Idle:
          if (!in_valid_i) begin
            out_valid_o <= 1'b0;
          end else if (is_stop) begin
            out_valid_o <= 1'b0;
            stopped_o   <= 1'b1;
            dropped_q   <= tcspc_pkg::saturating_sum(dropped_q, in_dropped_i);
            if (offset_q != '0) state_q <= EndHeader;
          end else begin
            out_low_o    <= tcspc_pkg::header_start(tcspc_pkg::TypeData, stream_i);
            out_high_o   <= stream_pkg::swap_bytes({frame_o, sequence_o});
            out_bytes_o  <= 5'd16;
            frame_left_q <= readings_per_frame_i - offset_q;
            state_q      <= DataHeader;
          end
        DataHeader: begin
          out_low_o    <= stream_pkg::swap_bytes({offset_q, 32'd0});
          out_bytes_o  <= 5'd8;
          sequence_o   <= sequence_o + 32'd1;
          ends_frame_q <= frame_left_q <= 32'(readings_per_datagram_i);
          room_q       <= frame_left_q <= 32'(readings_per_datagram_i) ? frame_left_q[15:0]
                                                                       : readings_per_datagram_i;
          state_q      <= Readings;
        end
        Readings:
          if (!in_valid_i) begin
            out_valid_o <= 1'b0;
          end else if (is_stop) begin  // The flush. Idle then takes the mark and ends the frame.
            out_bytes_o <= 5'd0;
            out_last_o  <= 1'b1;
            state_q     <= Idle;
          end else begin
            out_low_o       <= whole ? in_readings_i[63:0] : 64'(reading(in_readings_i, lane_q));
            out_high_o      <= 64'(in_readings_i[119:64]);
            out_bytes_o     <= 5'(tcspc_pkg::ReadingBytes) * 5'(taken);
            readings_sent_o <= taken;
            offset_q        <= offset_q + 32'(taken);
            room_q          <= room_q - 16'(taken);
            lane_q          <= in_ready_o ? 3'd0 : lane_q + 3'd1;
            if (lane_q == '0) dropped_q <= tcspc_pkg::saturating_sum(dropped_q, in_dropped_i);
            if (room_q == 16'd1) begin
              out_last_o <= 1'b1;
              state_q    <= ends_frame_q ? EndHeader : Idle;
            end
          end
        EndHeader: begin
          out_low_o   <= tcspc_pkg::header_start(tcspc_pkg::TypeEnd, stream_i);
          out_high_o  <= stream_pkg::swap_bytes({frame_o, sequence_o});
          out_bytes_o <= 5'd16;
          state_q     <= EndCounts;
        end
        default: begin
          out_low_o     <= stream_pkg::swap_bytes({offset_q, dropped_q});
          out_bytes_o   <= 5'd8;
          out_last_o    <= 1'b1;
          frame_ended_o <= 1'b1;
          frame_o       <= frame_o + 32'd1;
          offset_q      <= '0;
          dropped_q     <= '0;
          state_q       <= Idle;
        end
      endcase
    end
    if (set_frame_i) frame_o <= set_value_i;
    if (set_sequence_i) sequence_o <= set_value_i;
    if (rst_i) begin
      state_q <= Idle;
      {frame_o, sequence_o} <= '0;
      {offset_q, dropped_q} <= '0;
      {lane_q, out_valid_o, readings_sent_o, frame_ended_o, stopped_o} <= '0;
    end
  end

`ifndef SYNTHESIS
  logic        stalled_q;
  logic [63:0] offered_q;

  always_ff @(posedge clk_i) begin
    stalled_q <= !rst_i && !out_free;
    if (!out_free) offered_q <= out_low_o;
    if (!rst_i) begin
      if (in_valid_i) entry_is_legal:
        assert (in_count_i <= 3'(tcspc_pkg::Lanes) && (is_stop || lane_q < in_count_i));
      frame_never_too_long: assert (offset_q <= readings_per_frame_i);
      if (set_frame_i || set_sequence_i) numbers_set_only_when_idle: assert (!busy_o);
      if (stalled_q) held_while_stalled: assert (out_valid_o && out_low_o == offered_q);
    end
  end

  frame_ends_inside_cycle: cover property (@(posedge clk_i) state_q == EndHeader && lane_q != '0);
  flush_seen: cover property (@(posedge clk_i) state_q == Readings && in_valid_i && is_stop);
  stall_seen: cover property (@(posedge clk_i) !out_free);
  sequence_wraps: cover property (@(posedge clk_i)
    out_free && state_q == DataHeader && &sequence_o);
  frame_number_wraps: cover property (@(posedge clk_i)
    out_free && state_q == EndCounts && &frame_o);
`endif
endmodule
