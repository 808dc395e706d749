// Turns entries into the bits of their records: a chunk for the head, then one for the body, or
// for each group of up to 8 lanes that holds samples. Latency 1.
module digitizer_formatter #(
  parameter int AdcBits  = 12,
  parameter int Samples  = 8,
  parameter int BodyBits = 144
) (
  input  logic                 clk_i, rst_i,
  input  logic [47:0]          first_timestamp_i,
  input  logic                 in_valid_i,  // As digitizer_merge gives them.
  input  logic [2:0]           in_channel_i,
  input  digitizer_pkg::head_t in_head_i,
  input  logic [BodyBits-1:0]  in_body_i,
  output logic                 in_ready_o,
  output logic                 out_valid_o,
  output logic [127:0]         out_data_o,          // From the highest bit; zero beyond its bits.
  output logic [7:0]           out_bits_o,
  output logic [10:0]          out_record_bytes_o,  // With a head; else 0.
  output logic [31:0]          out_gap_bytes_o,     // With a gap, saturated; else 0.
  input  logic                 out_ready_i
);
  localparam int Group = Samples < 8 ? Samples : 8, GroupBits = Group * AdcBits;
  localparam int SumBits = AdcBits + 6;
  typedef enum logic [1:0] {Head, Codes, Sums, Energy} state_e;

  state_e     state_q;
  logic [9:0] left_q;  // Samples.
  logic [4:0] lane_q;
  logic [2:0] padding_q;
  logic [3:0] skipped, room;
  logic       out_free, is_gap, ends, spent;

  assign out_free   = out_ready_i || !out_valid_o;
  assign is_gap     = in_head_i.kind == digitizer_pkg::KindGap;
  assign skipped    = 4'(lane_q & 5'(Group - 1));
  assign room       = 4'(Group) - skipped;
  assign ends       = left_q <= 10'(room);
  assign spent      = ends || 6'(lane_q) + 6'(room) == 6'(Samples);
  assign in_ready_o = out_free && (state_q == Head ? is_gap : state_q != Codes || spent);

  // The samples of lane_q's group from lane_q on, the earliest highest, and `count` of them.
  function automatic logic [GroupBits-1:0] codes(input logic [3:0] count);
    logic [GroupBits-1:0] group;
    group = in_body_i[GroupBits-1:0];
    for (int i = 1; i < Samples / Group; i++) begin
      if (lane_q / 5'(Group) == 5'(i)) group = in_body_i[GroupBits*i+:GroupBits];
    end
    for (int i = 0; i < $clog2(Group); i++) begin
      if (skipped[i]) group = group >> (AdcBits << i);
    end
    for (int i = 0; i < Group; i++) begin
      codes[AdcBits*(Group-1-i)+:AdcBits] = 4'(i) < count ? group[AdcBits*i+:AdcBits] : '0;
    end
  endfunction

  always_ff @(posedge clk_i) begin : format
    logic [3:0] count;
    if (out_free) out_valid_o <= in_valid_i;
    if (out_free && in_valid_i) begin
      out_record_bytes_o <= '0;
      out_gap_bytes_o    <= '0;
      out_bits_o         <= 8'd128;
      state_q            <= Head;
      case (state_q)
        Head: begin
          out_data_o <= {1'b0, in_head_i.kind, 1'b0, in_channel_i, in_head_i.flags, in_head_i.count,
                         in_head_i.baseline, in_head_i.position + (is_gap ? '0 : first_timestamp_i),
                         in_head_i.age};
          out_record_bytes_o <= digitizer_pkg::record_bytes(in_head_i.kind, in_head_i.count,
                                                            5'(AdcBits));
          left_q    <= in_head_i.count;
          lane_q    <= in_head_i.lane;
          padding_q <= -(3'(in_head_i.count) * 3'(AdcBits));
          if (is_gap) out_gap_bytes_o <= digitizer_pkg::saturated(49'(in_head_i.position));
          else if (in_head_i.kind == digitizer_pkg::KindPeak) state_q <= Sums;
          else if (in_head_i.kind == digitizer_pkg::KindEnergy) state_q <= Energy;
          else state_q <= Codes;
        end
        Codes: begin
          count = ends ? left_q[3:0] : room;
          out_data_o <= 128'(codes(count)) << 128 - GroupBits;
          out_bits_o <= 8'(count) * 8'(AdcBits) + (ends ? 8'(padding_q) : 8'd0);
          left_q     <= left_q - 10'(room);
          lane_q     <= (lane_q + 5'(room)) & 5'(Samples - 1);
          if (!ends) state_q <= Codes;
        end
        Sums: begin
          out_data_o <= {24'(in_body_i[0+:SumBits]), 24'(in_body_i[SumBits+:SumBits]),
                         24'(in_body_i[2*SumBits+:SumBits]), 24'(in_body_i[3*SumBits+:SumBits]),
                         32'd0};
          out_bits_o <= 8'd96;
        end
        default: out_data_o <= in_body_i[127:0];
      endcase
    end
    if (rst_i) begin
      state_q     <= Head;
      out_valid_o <= 1'b0;
    end
  end

  logic unused_second_peak;
  assign unused_second_peak = ^in_body_i;

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (!rst_i && state_q != Head) body_follows_its_head: assert (in_valid_i);
  end

  padding_seen: cover property (@(posedge clk_i) state_q == Codes && ends && padding_q != '0);
`endif
endmodule
