// Lets the channels take turns, a record at a time, with no idle cycle between them. The two peaks
// of one entry take a turn each. Latency 1.
module digitizer_merge #(
  parameter int Channels = 4,
  parameter int BodyBits = 144,
  parameter int PeakBits = 72   // Of a body. A second peak lies above the first.
) (
  input  logic                         clk_i, rst_i,
  input  logic [Channels-1:0]          in_valid_i, in_last_i, in_pair_i,  // From digitizer_fifo.
  input  logic [Channels*128-1:0]      in_head_i, in_second_head_i,
  input  logic [Channels*BodyBits-1:0] in_body_i,
  output logic [Channels-1:0]          in_ready_o,
  output logic                         out_valid_o,
  output logic [2:0]                   out_channel_o,
  output logic [127:0]                 out_head_o,
  output logic [BodyBits-1:0]          out_body_o,
  input  logic                         out_ready_i
);
  logic [Channels-1:0] turn_q;    // One bit: the channel that was served last.
  logic [Channels-1:0] halved_q;  // The entry's first peak has left.
  logic [Channels-1:0] later, waiting, chosen, is_gap, stays;
  logic                locked_q, out_free;

  assign out_free   = out_ready_i || !out_valid_o;
  assign later      = in_valid_i & ~(turn_q | turn_q - 1'b1);
  assign waiting    = locked_q ? in_valid_i & turn_q : later != '0 ? later : in_valid_i;
  assign chosen     = out_free ? waiting & -waiting : '0;
  assign stays      = in_pair_i & ~is_gap & ~halved_q;
  assign in_ready_o = chosen & ~stays;

  for (genvar c = 0; c < Channels; c++) begin : gen_kind
    assign is_gap[c] = !locked_q && in_head_i[128*c+125+:3] == digitizer_pkg::KindGap;
  end

  always_ff @(posedge clk_i) begin
    if (out_free) out_valid_o <= chosen != '0;
    if (chosen != '0) begin
      for (int c = 0; c < Channels; c++) begin
        if (chosen[c]) begin
          out_channel_o <= 3'(c);
          out_head_o    <= halved_q[c] ? in_second_head_i[128*c+:128] : in_head_i[128*c+:128];
          out_body_o    <= in_body_i[BodyBits*c+:BodyBits];
          if (halved_q[c]) out_body_o[PeakBits-1:0] <= in_body_i[BodyBits*c+PeakBits+:PeakBits];
        end
      end
      turn_q   <= chosen;
      halved_q <= halved_q & ~chosen | chosen & stays;
      locked_q <= (chosen & (in_last_i | is_gap)) == '0;
    end
    if (rst_i) begin
      {out_valid_o, locked_q, halved_q} <= '0;
      turn_q <= Channels'(1) << Channels - 1;
    end
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (!rst_i) begin
      if (locked_q) record_has_no_pause: assert (waiting != '0);
      if (!locked_q && chosen == turn_q) nobody_is_passed_over: assert (in_valid_i == turn_q);
    end
  end

  contest_seen: cover property (@(posedge clk_i) !locked_q && &in_valid_i);
  pair_seen: cover property (@(posedge clk_i) halved_q != '0);
`endif
endmodule
