// Makes one half module's datagrams: for each group in the buffer, 6 words of header and 1024 of
// pixels, with no idle cycle between groups. It keeps the groups' labels, which cross the clocks
// as the pixels do.
module jungfrau_framer #(
  parameter int SlotBits = 6,
  parameter bit Top      = 1'b0
) (
  input  logic                    label_clk_i, label_valid_i,
  input  logic [SlotBits-1:0]     label_slot_i,
  input  jungfrau_pkg::label_t    label_i,

  input  logic                    clk_i, rst_i,
  input  jungfrau_pkg::settings_t settings_i,  // Stable while busy_o.
  input  logic [SlotBits:0]       written_i,   // Groups that have entered the buffer,
  output logic [SlotBits:0]       done_o,      // and those of them that this half has read.
  output logic                    read_o,      // From slot done_o of the descrambler.
  output logic [9:0]              word_o,
  input  logic [63:0]             pixels_i,

  output logic                    out_valid_o, out_last_o,
  output logic [63:0]             out_data_o,
  input  logic                    out_ready_i,
  output logic                    busy_o
);
  localparam logic [7:0]  DetectorType = 8'd3, HeaderVersion = 8'd2;
  // The header's steps are -6 to -1, so that the others are the numbers of the pixels' words.
  localparam logic [10:0] FirstStep = 11'd2042, LastStep = 11'd1023;

  logic [197:0]         labels [2**SlotBits];
  jungfrau_pkg::label_t label_q;
  logic [10:0]          step_q, fetched_step_q;
  logic                 fetched_q, out_free, fetch;

  assign out_free = out_ready_i || !out_valid_o;
  assign fetch    = out_free && done_o != written_i;
  assign read_o   = fetch && !step_q[10];
  assign word_o   = step_q[9:0];
  assign busy_o   = done_o != written_i || fetched_q || out_valid_o;

  always_ff @(posedge label_clk_i) begin
    if (label_valid_i) labels[label_slot_i] <= label_i;
  end

  always_ff @(posedge clk_i) begin
    if (fetch && step_q == FirstStep) label_q <= labels[done_o[SlotBits-1:0]];
  end

  always_ff @(posedge clk_i) begin : emit
    logic [6:0]  packet;
    logic [15:0] row;
    if (out_free && !fetched_step_q[10]) begin
      out_data_o <= pixels_i;
    end else if (out_free) begin
      packet = Top ? {!settings_i.two_links, label_q.group} : {1'b0, ~label_q.group};
      row    = settings_i.row + 16'(Top && settings_i.two_links);
      case (fetched_step_q[2:0])
        3'd2:    out_data_o <= label_q.frame;
        3'd3:    out_data_o <= {32'(packet), settings_i.exposure};
        3'd4:    out_data_o <= label_q.bunch;
        3'd5:    out_data_o <= label_q.time_100ns;
        3'd6:    out_data_o <= {16'd0, settings_i.column, row, settings_i.module_id};
        default: out_data_o <= {HeaderVersion, DetectorType, 16'd0, settings_i.daq_info};
      endcase
    end
  end

  always_ff @(posedge clk_i) begin
    if (out_free) begin
      fetched_q   <= fetch;
      out_valid_o <= fetched_q;
      out_last_o  <= fetched_step_q == LastStep;
    end
    if (fetch) begin
      fetched_step_q <= step_q;
      step_q         <= step_q == LastStep ? FirstStep : step_q + 11'd1;
      if (step_q == LastStep) done_o <= done_o + 1'b1;
    end
    if (rst_i) begin
      {done_o, fetched_q, out_valid_o} <= '0;
      step_q <= FirstStep;
    end
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (!rst_i) begin
      if (done_o == written_i) rests_only_between_groups: assert (step_q == FirstStep);
      never_passes_the_writer:
        assert ((SlotBits + 1)'(written_i - done_o) <= (SlotBits + 1)'(2 ** SlotBits));
    end
  end

  back_to_back: cover property (@(posedge clk_i) out_valid_o && out_last_o && fetched_q);
  stall_seen: cover property (@(posedge clk_i) !out_free);
`endif
endmodule
