// Follows the readout: opens and closes frames, and gives each group a slot of the buffer or drops
// it. It needs only `valid` and `start`, so it decides before the ADC values have come.
//
// A group takes its slot for good with its last sample. That of an abandoned one is used again.
module jungfrau_sequencer #(
  parameter int SlotBits = 6
) (
  input  logic                 clk_i, rst_i,
  input  logic                 run_i,
  input  logic                 abandon_i,       // The open frame, once run_i is low.
  input  logic [63:0]          frame_offset_i,  // A frame's number, less the frames before it.
  input  logic [SlotBits:0]    freed_i,         // Groups that have left the buffer.
  input  logic                 valid_i, start_i,
  input  logic [63:0]          bunch_i,

  // About the sample at the inputs: it goes into the buffer; it is its group's first; it is the
  // first of a group that finds no room.
  output logic                 keep_o, first_o, drop_o,
  output logic                 label_valid_o,   // In the cycle after a group has found room.
  output logic [SlotBits-1:0]  label_slot_o,
  output jungfrau_pkg::label_t label_o,

  output logic                 running_o, open_o,
  output logic [63:0]          frames_o,
  output logic [31:0]          groups_dropped_o, short_readouts_o, stray_samples_o,
  output logic [SlotBits:0]    high_water_o
);
  logic [13:0]       sample_q;    // The number of the open frame's next sample.
  logic [63:0]       cycles_q;    // Since the run's first start, or 0 before it.
  logic [SlotBits:0] finished_q;  // Groups that were kept to their end.
  logic [SlotBits:0] used;
  logic              keeping_q, starts, cut_short, continues, full;

  assign used         = finished_q - freed_i;
  assign full         = used[SlotBits];
  assign starts       = valid_i && start_i && running_o;
  assign cut_short    = open_o && (valid_i && start_i || abandon_i && !running_o);
  assign continues    = open_o && valid_i && !cut_short;
  assign first_o      = starts || (continues && sample_q[7:0] == '0);
  assign keep_o       = first_o ? !full : continues && keeping_q;
  assign drop_o       = first_o && full && !rst_i;
  assign label_slot_o = finished_q[SlotBits-1:0];

  always_ff @(posedge clk_i) begin
    running_o     <= run_i;
    label_valid_o <= first_o && !full;
    if (!running_o) cycles_q <= '0;
    else if (starts || cycles_q != '0) cycles_q <= cycles_q + 64'd1;

    if (cut_short) begin
      open_o           <= 1'b0;
      short_readouts_o <= short_readouts_o + 32'd1;
    end
    if (starts) begin
      open_o             <= 1'b1;
      sample_q           <= 14'd1;
      frames_o           <= frames_o + 64'd1;
      label_o.frame      <= frame_offset_i + frames_o;
      label_o.bunch      <= bunch_i;
      label_o.time_100ns <= cycles_q >> 2;
    end else if (continues) begin
      sample_q <= sample_q + 14'd1;
      if (&sample_q) open_o <= 1'b0;
      if (&sample_q[7:0] && keeping_q) finished_q <= finished_q + 1'b1;
    end else if (valid_i && running_o) begin
      stray_samples_o <= stray_samples_o + 32'd1;
    end

    if (first_o) begin
      keeping_q     <= !full;
      label_o.group <= starts ? 6'd0 : sample_q[13:8];
      if (full) groups_dropped_o <= groups_dropped_o + 32'd1;
      else if (used >= high_water_o) high_water_o <= used + 1'b1;
    end

    if (rst_i) begin
      {running_o, open_o, label_valid_o, finished_q, high_water_o} <= '0;
      frames_o <= '0;
      {groups_dropped_o, short_readouts_o} <= '0;
      stray_samples_o <= '0;
    end
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (!rst_i) begin
      never_overfilled: assert (used <= (SlotBits + 1)'(2 ** SlotBits));
      if (keep_o) writes_only_a_free_slot: assert (!full);
    end
  end

  drop_seen: cover property (@(posedge clk_i) drop_o);
  restart_seen: cover property (@(posedge clk_i) cut_short && starts);
  abandon_seen: cover property (@(posedge clk_i) cut_short && abandon_i);
  finishes_after_stop: cover property (@(posedge clk_i) continues && &sample_q && !running_o);
`endif
endmodule
