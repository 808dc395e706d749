// Remembers each end of frame as it leaves for the wire, and resends it until it is acknowledged.
//
// It only watches the data, so it can never hold them up, and a resend can never pass the frame's
// data. The slots are visited in turn, one in each cycle, and only one resend is queued at a time.
module net_resender #(
  parameter logic [23:0] MagicVersion = 24'd0,  // A header's first three bytes.
  parameter int          Slots        = 16      // 1 to 64.
) (
  input  logic         clk_i, rst_i,
  input  logic [15:0]  stream_i,         // Stable while busy_o.
  input  logic [31:0]  resend_cycles_i,
  input  logic         abandon_i,        // Give up every waiting end.
  input  logic         leaving_valid_i, leaving_last_i,
  input  logic [63:0]  leaving_data_i,
  input  logic         rx_datagram_i,
  input  logic [15:0]  rx_bytes_i,
  input  logic [127:0] rx_head_i,        // Big-endian.
  output logic         out_valid_o, out_last_o,
  output logic [63:0]  out_data_o,
  input  logic         out_ready_i,
  input  logic         out_waiting_i,    // The resend before has not left yet.
  output logic         resent_o, matched_o, ignored_o, abandoned_o,  // Pulses.
  output logic         busy_o
);
  if (Slots < 1 || Slots > 64) begin : gen_bad_slots
    $error("net_resender: Slots must be from 1 to 64");
  end

  localparam int Bits = Slots < 2 ? 1 : $clog2(Slots);
  typedef enum logic [1:0] {First, Numbers, Counts, Other} watch_e;  // The word that leaves next.

  logic [63:0]            numbers [Slots];   // Header bytes 8 to 15, as a stream word.
  logic [63:0]            counts [Slots];    // Bytes 16 to 23.
  logic [32:0]            sent_at [Slots];
  logic [32:0]            now_q;
  logic [Slots-1:0]       waiting_q, acknowledged_q;
  logic [Slots*Slots-1:0] older_q;           // Row i: the slots that were filled before slot i.
  logic [Bits-1:0]        filling_q, visit_q;
  watch_e                 watch_q;
  logic                   received_q;
  logic [63:0]            second_q, third_q; // The words behind out_data_o.
  logic [1:0]             beats_q;           // Of the resend, still to go.

  assign out_valid_o = beats_q != '0;
  assign out_last_o  = beats_q == 2'd1;
  assign busy_o      = waiting_q != '0 || out_valid_o;

  // A free slot, or else that of the oldest end.
  function automatic logic [Bits-1:0] slot_to_fill(input logic [Slots-1:0] waiting,
                                                   input logic [Slots*Slots-1:0] older);
    slot_to_fill = '0;
    for (int i = 0; i < Slots; i++) begin
      if (&waiting ? older[Slots*i+:Slots] == '0 : !waiting[i]) slot_to_fill = Bits'(i);
    end
  endfunction

  always_ff @(posedge clk_i) begin : match
    logic is_ack;
    received_q     <= rx_datagram_i && !rst_i;
    acknowledged_q <= '0;
    if (rx_datagram_i) begin
      is_ack = rx_bytes_i == 16'(net_frame_pkg::HeaderBytes)
               && rx_head_i[127:80] == {MagicVersion, net_frame_pkg::TypeAck, stream_i};
      for (int i = 0; i < Slots; i++) begin
        acknowledged_q[i] <= is_ack && waiting_q[i] && numbers[i][31:0]
            == {rx_head_i[39:32], rx_head_i[47:40], rx_head_i[55:48], rx_head_i[63:56]};
      end
    end
  end

  logic unused_fields;  // Reserved and sequence.
  assign unused_fields = ^{rx_head_i[79:64], rx_head_i[31:0]};

  always_ff @(posedge clk_i) begin : track
    logic [Slots-1:0] waiting;  // Each end leaves it once: acknowledged, or else abandoned.
    logic             stamp;
    logic [Bits-1:0]  stamped;
    waiting = waiting_q & ~acknowledged_q;
    stamp   = 1'b0;
    stamped = visit_q;
    matched_o   <= waiting != waiting_q;
    ignored_o   <= received_q && waiting == waiting_q;
    resent_o    <= 1'b0;
    abandoned_o <= 1'b0;
    now_q       <= now_q + 1'b1;

    if (out_valid_o && out_ready_i) begin
      out_data_o <= second_q;
      second_q   <= third_q;
      beats_q    <= beats_q - 2'd1;
    end

    if (leaving_valid_i && watch_q == First) begin
      watch_q   <= leaving_data_i[31:24] == net_frame_pkg::TypeEnd ? Numbers : Other;
      filling_q <= slot_to_fill(waiting_q, older_q);
    end else if (leaving_valid_i && watch_q == Numbers) begin
      watch_q            <= Counts;
      numbers[filling_q] <= leaving_data_i;
      abandoned_o        <= waiting[filling_q];
      waiting[filling_q] = 1'b0;
    end else if (leaving_valid_i && watch_q == Counts) begin
      watch_q           <= First;
      counts[filling_q] <= leaving_data_i;
      for (int i = 0; i < Slots; i++) begin
        older_q[Slots*i+:Slots] <= (filling_q == Bits'(i) ? waiting : older_q[Slots*i+:Slots])
                                   & ~(Slots'(1) << filling_q);
      end
      waiting[filling_q] = 1'b1;
      stamp              = 1'b1;
      stamped            = filling_q;
    end else begin
      if (leaving_valid_i && leaving_last_i) watch_q <= First;
      if (waiting != '0 && !out_valid_o && !out_waiting_i) begin
        visit_q <= visit_q == Bits'(Slots - 1) ? '0 : visit_q + 1'b1;
        if (abandon_i) begin
          abandoned_o <= waiting[visit_q];
          waiting[visit_q] = 1'b0;
        end else if (waiting[visit_q] && now_q - sent_at[visit_q] >= 33'(resend_cycles_i)) begin
          out_data_o <= stream_pkg::swap_bytes(
              net_frame_pkg::first_fields(MagicVersion, net_frame_pkg::TypeEnd, stream_i));
          second_q   <= numbers[visit_q];
          third_q    <= counts[visit_q];
          beats_q    <= 2'd3;
          resent_o   <= 1'b1;
          stamp = 1'b1;
        end
      end
    end
    if (stamp) sent_at[stamped] <= now_q;
    waiting_q <= waiting;

    if (rst_i) begin
      watch_q   <= First;
      waiting_q <= '0;
      {now_q, visit_q, beats_q, resent_o, matched_o, ignored_o, abandoned_o} <= '0;
    end
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (!rst_i) begin
      if (leaving_valid_i && watch_q != Other) end_is_three_words:
        assert (leaving_last_i == (watch_q == Counts));
      acknowledgement_matches_once: assert ($onehot0(acknowledged_q));
    end
  end

  resend_seen: cover property (@(posedge clk_i) resent_o);
  match_seen: cover property (@(posedge clk_i) matched_o);
  abandon_seen: cover property (@(posedge clk_i) abandoned_o && !abandon_i);
  stray_acknowledgement: cover property (@(posedge clk_i) ignored_o);
  all_slots_wait: cover property (@(posedge clk_i) &waiting_q);
`endif
endmodule
