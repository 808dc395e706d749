// Turns optical_capture's entries into datagrams, as chunks of up to 8 bytes for a stream_gearbox.
// An entry takes one cycle for each datagram that it reaches into, and a header three.
module optical_framer (
  input  logic        clk_i, rst_i,
  input  logic [15:0] stream_i, pixels_per_datagram_i,  // These four are stable while busy_o.
  input  logic [24:0] frame_pixels_i,
  input  logic        wide_i,                           // A pixel has two bytes.
  input  logic        set_frame_i, set_sequence_i,
  input  logic [31:0] set_value_i,
  output logic [31:0] frame_o, sequence_o,              // The next to be sent.

  input  logic        in_valid_i, in_first_i, in_last_i,
  input  logic [2:0]  in_pixels_i,
  input  logic [63:0] in_data_i,
  output logic        in_ready_o,

  output logic        out_valid_o, out_last_o,
  output logic [63:0] out_data_o,
  output logic [3:0]  out_bytes_o,
  input  logic        out_ready_i,

  output logic [2:0]  pixels_sent_o,                    // In the cycle before.
  output logic [63:0] pixels_dropped_o,                 // Since the reset.
  output logic        frame_ended_o, stopped_o,         // Pulses.
  output logic        busy_o                            // A frame is open, or an end is due.
);
  typedef enum logic [1:0] {Between, Numbers, Counts, Pixels} state_e;

  state_e      state_q;
  logic [63:0] ends_q;    // Due before any more pixels.
  logic        ending_q;  // There are such ends.
  logic [24:0] offset_q;
  logic [15:0] room_q;    // Pixels that the open datagram still takes.
  logic [1:0]  lane_q;    // Pixels of the entry that have passed.
  logic [2:0]  left;
  logic        out_free, is_mark, interrupts, fits;

  assign out_free   = out_ready_i || !out_valid_o;
  assign is_mark    = in_pixels_i == '0;
  assign interrupts = is_mark || (in_first_i && lane_q == '0 && offset_q != '0);
  assign left       = in_pixels_i - 3'(lane_q);
  assign fits       = 16'(left) <= room_q;
  assign in_ready_o = out_free && (is_mark ? state_q == Between && !ending_q
                                           : state_q == Pixels && !interrupts && fits);
  assign busy_o     = state_q != Between || ending_q || offset_q != '0 || out_valid_o;

  function automatic logic [63:0] on_the_wire(input logic [63:0] lanes, input logic wide);
    on_the_wire = wide ? lanes : 64'({lanes[55:48], lanes[39:32], lanes[23:16], lanes[7:0]});
  endfunction

  always_ff @(posedge clk_i) begin : cut
    logic [2:0]  taken;
    logic [24:0] missing;
    logic        closes;
    {pixels_sent_o, frame_ended_o, stopped_o} <= '0;
    if (set_frame_i) frame_o <= set_value_i;
    if (set_sequence_i) sequence_o <= set_value_i;
    if (out_free) begin
      {out_valid_o, out_last_o, out_bytes_o} <= {2'b10, 4'd8};
      case (state_q)
        Between:
          if (ending_q || (in_valid_i && !interrupts)) begin
            out_data_o <= stream_pkg::swap_bytes(net_frame_pkg::first_fields(
                optical_pkg::MagicVersion,
                ending_q ? net_frame_pkg::TypeEnd : net_frame_pkg::TypeData, stream_i));
            state_q <= Numbers;
          end else begin
            out_valid_o <= 1'b0;
            if (in_valid_i) begin
              ends_q    <= is_mark ? in_data_i : 64'd1;
              ending_q  <= !is_mark || in_data_i != '0;
              stopped_o <= is_mark && in_last_i;
            end
          end
        Numbers: begin
          out_data_o <= stream_pkg::swap_bytes({frame_o, sequence_o});
          state_q    <= Counts;
        end
        Counts: begin
          missing = ending_q ? frame_pixels_i - offset_q : '0;
          out_data_o <= stream_pkg::swap_bytes({32'(offset_q), 32'(missing)});
          if (ending_q) begin
            out_last_o       <= 1'b1;
            frame_ended_o    <= 1'b1;
            frame_o          <= frame_o + 32'd1;
            pixels_dropped_o <= pixels_dropped_o + 64'(missing);
            offset_q         <= '0;
            ends_q           <= ends_q - 64'd1;
            ending_q         <= ends_q != 64'd1;
            state_q          <= Between;
          end else begin
            sequence_o <= sequence_o + 32'd1;
            room_q     <= pixels_per_datagram_i;
            state_q    <= Pixels;
          end
        end
        default:
          if (!in_valid_i) begin
            out_valid_o <= 1'b0;
          end else if (interrupts) begin  // An empty chunk closes the datagram.
            {out_last_o, out_bytes_o} <= {1'b1, 4'd0};
            state_q <= Between;
          end else begin
            taken  = fits ? left : room_q[2:0];
            closes = room_q <= 16'(left) || in_last_i;
            out_data_o    <= on_the_wire(in_data_i >> {lane_q, 4'd0}, wide_i);
            out_bytes_o   <= 4'(taken) << wide_i;
            out_last_o    <= closes;
            pixels_sent_o <= taken;
            offset_q      <= offset_q + 25'(taken);
            room_q        <= room_q - 16'(taken);
            lane_q        <= fits ? 2'd0 : lane_q + taken[1:0];
            if (closes) state_q <= Between;
            if (fits && in_last_i) begin
              ends_q   <= 64'd1;
              ending_q <= 1'b1;
            end
          end
      endcase
    end
    if (rst_i) begin
      state_q          <= Between;
      pixels_dropped_o <= '0;
      {frame_o, sequence_o} <= '0;
      {ending_q, offset_q, lane_q, out_valid_o, pixels_sent_o, frame_ended_o, stopped_o} <= '0;
    end
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (!rst_i) begin
      if (state_q == Counts && ending_q) begin
        end_is_due: assert (ends_q != '0 && offset_q <= frame_pixels_i);
      end else if (state_q == Counts) begin
        datagram_starts_with_a_pixel: assert (in_valid_i && !interrupts);
        frame_starts_with_its_first_word: assert (offset_q != '0 || in_first_i);
      end
      if (stopped_o) stop_leaves_no_frame_open: assert (ending_q || offset_q == '0);
      if (set_frame_i || set_sequence_i) numbers_change_only_when_idle: assert (!busy_o);
    end
  end

  cut_inside_word: cover property (@(posedge clk_i) lane_q != '0);
  empty_end_seen: cover property (@(posedge clk_i) ending_q && offset_q == '0);
  start_ends_frame: cover property (@(posedge clk_i) in_valid_i && interrupts && !is_mark);
  sequence_wraps: cover property (@(posedge clk_i) out_valid_o && &sequence_o);
  frame_number_wraps: cover property (@(posedge clk_i) out_valid_o && &frame_o);
`endif
endmodule
