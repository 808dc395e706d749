// Gathers whole records into datagrams and frames, and adds the headers and the ends of frame. It
// gives chunks to a digitizer_bit_packer. A datagram costs three cycles more than its records.
module digitizer_framer (
  input  logic         clk_i, rst_i,
  input  logic [15:0]  stream_i, datagram_bytes_i, datagrams_per_frame_i,  // Stable while busy_o.
  input  logic         set_frame_i, set_sequence_i,
  input  logic [31:0]  set_value_i,
  output logic [31:0]  frame_o, sequence_o,  // The next to be sent.

  input  logic         in_valid_i,           // As digitizer_formatter gives them.
  input  logic [127:0] in_data_i,
  input  logic [7:0]   in_bits_i,
  input  logic [10:0]  in_record_bytes_i,
  input  logic [31:0]  in_gap_bytes_i,
  output logic         in_ready_o,
  input  logic         stop_i,               // No record follows. Held until stopped_o.

  output logic         out_valid_o, out_close_o,
  output logic [127:0] out_data_o,
  output logic [7:0]   out_bits_o,
  input  logic         out_ready_i,

  output logic [10:0]  bytes_sent_o,         // In the cycle before.
  output logic         frame_ended_o, stopped_o,  // Pulses.
  output logic         busy_o                // A frame is open.
);
  typedef enum logic [2:0] {Idle, DataHeader, Records, EndHeader, EndCounts, EndClose} state_e;

  state_e      state_q;
  logic [31:0] offset_q, dropped_q;
  logic [15:0] room_q;       // Bytes that the open datagram still takes.
  logic [15:0] datagrams_q;  // Of the open frame.
  logic        out_free, fits;

  assign out_free   = out_ready_i || !out_valid_o;
  assign fits       = 16'(in_record_bytes_i) <= room_q;
  assign in_ready_o = out_free && state_q == Records && fits;
  assign busy_o     = state_q != Idle || datagrams_q != '0 || out_valid_o;

  function automatic logic [127:0] header(input logic [7:0] kind, input logic [63:0] numbers);
    header = {net_frame_pkg::first_fields(digitizer_pkg::MagicVersion, kind, stream_i), numbers};
  endfunction

  always_ff @(posedge clk_i) begin
    {bytes_sent_o, frame_ended_o, stopped_o} <= '0;
    if (out_free) begin
      out_valid_o <= 1'b1;
      out_close_o <= 1'b0;
      case (state_q)
        Idle:
          if (in_valid_i) begin
            out_data_o <= header(net_frame_pkg::TypeData, {frame_o, sequence_o});
            out_bits_o <= 8'd128;
            state_q    <= DataHeader;
          end else begin
            out_valid_o <= 1'b0;
            stopped_o   <= stop_i && !stopped_o;
          end
        DataHeader: begin
          out_data_o  <= {offset_q, 96'd0};
          out_bits_o  <= 8'd64;
          datagrams_q <= datagrams_q + 16'd1;
          room_q      <= datagram_bytes_i;
          state_q     <= Records;
        end
        Records:
          if (in_valid_i && fits) begin
            out_data_o   <= in_data_i;
            out_bits_o   <= in_bits_i;
            bytes_sent_o <= in_record_bytes_i;
            offset_q     <= offset_q + 32'(in_record_bytes_i);
            room_q       <= room_q - 16'(in_record_bytes_i);
            dropped_q    <= digitizer_pkg::saturated(49'(dropped_q) + 49'(in_gap_bytes_i));
          end else if (in_valid_i || stop_i) begin
            out_close_o <= 1'b1;
            state_q     <= !in_valid_i || datagrams_q == datagrams_per_frame_i ? EndHeader : Idle;
          end else begin
            out_valid_o <= 1'b0;
          end
        EndHeader: begin
          out_data_o <= header(net_frame_pkg::TypeEnd, {frame_o, sequence_o});
          out_bits_o <= 8'd128;
          state_q    <= EndCounts;
        end
        EndCounts: begin
          out_data_o <= {offset_q, dropped_q, 64'd0};
          out_bits_o <= 8'd64;
          state_q    <= EndClose;
        end
        default: begin
          out_close_o           <= 1'b1;
          frame_ended_o         <= 1'b1;
          {offset_q, dropped_q} <= '0;
          datagrams_q           <= '0;
          state_q               <= Idle;
        end
      endcase
    end
    frame_o    <= set_frame_i ? set_value_i : frame_o + 32'(out_free && state_q == EndClose);
    sequence_o <= set_sequence_i ? set_value_i
                                 : sequence_o + 32'(out_free && state_q == DataHeader);
    if (rst_i) begin
      state_q <= Idle;
      {frame_o, sequence_o} <= '0;
      {offset_q, dropped_q} <= '0;
      {datagrams_q, out_valid_o, bytes_sent_o, frame_ended_o, stopped_o} <= '0;
    end
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (!rst_i) begin
      if (state_q == DataHeader) datagram_starts_with_a_record:
        assert (in_valid_i && in_record_bytes_i != '0);
      if (stopped_o) stop_leaves_no_frame_open: assert (datagrams_q == '0);
      if (set_frame_i || set_sequence_i) numbers_set_only_when_idle: assert (!busy_o);
    end
  end

  record_just_fits: cover property (@(posedge clk_i) state_q == Records && room_q == '0);
  flush_seen: cover property (@(posedge clk_i) state_q == Records && !in_valid_i && stop_i);
  sequence_wraps: cover property (@(posedge clk_i)
    out_free && state_q == DataHeader && &sequence_o);
  frame_number_wraps: cover property (@(posedge clk_i) out_free && state_q == EndClose && &frame_o);
`endif
endmodule
