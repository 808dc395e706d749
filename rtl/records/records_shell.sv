// A whole board around a module of yours named records_core, which ends at a stream of records. The
// shell adds frames with our header, acknowledged ends, the packetizer and the standard registers.
// docs/records-board.md describes the wire format and the registers.
//
//   records_core -> intake -> crossing FIFO -> framer -> gearbox -> link -> Ethernet
//
// records_core has exactly these ports:
//   stim_clk_i, stim_rst_i, stim_data_i   The stimulus, StimulusBits wide. Before and after the
//                       source's cycles the bus is all zeros, so give it a valid bit.
//   net_clk_i, net_rst_i, s_axil_*        Its registers, with a board's AXI4-Lite ports. Its addresses
//                       0x000 to 0x7FF are the board's 0x400 to 0xBFF. No write reaches it from
//                       before run_i rises until the stop has ended, so settings need no synchronizer.
// and these, in stim_clk_i's domain, or in net_clk_i's with RecordsInNetClock:
//   run_i               High during a run.
//   busy_o              More records are to come. Once run_i has fallen, the run ends in the first
//                       cycle with neither busy_o nor record_valid_o.
//   record_valid_o, record_ready_i, record_data_o   8 x RecordBytes bits, the first byte lowest. A
//                       record passes when both are high, and may be withdrawn before. Ready does not
//                       depend on valid. Outside a run, records are taken and ignored.
//   record_dropped_o    16 bits: the records that it gives up in this cycle. Their place is after all
//                       that have passed, this cycle's included, and before any that pass later. A
//                       core that cannot wait gives 16'(record_valid_o && !record_ready_i).
//
// The macro RECORDS_CORE_PARAMETERS sets the core's parameters: .Width(12), .Taps(8)
module records_shell #(
  parameter int StimulusBits      = 32,
  parameter int RecordBytes       = 8,     // 1 to 64.
  parameter int RecordsInNetClock = 0,     // 0 or 1.
  parameter int MaxPayloadBytes   = 8216,  // 32 to 9654, with room for the header and a record.
  parameter int FifoDepth         = 512,   // A power of two, 2 to 32768.
  parameter int PendingEnds       = 16     // 1 to 64.
) (
  input  logic                    stim_clk_i, stim_rst_i, net_clk_i, net_rst_i,
  input  logic [StimulusBits-1:0] stim_data_i,
  output logic                    stim_drop_o,  // Never: records are dropped, not cycles.

  input  logic        s_axil_awvalid_i, s_axil_wvalid_i, s_axil_bready_i,
  output logic        s_axil_awready_o, s_axil_wready_o, s_axil_bvalid_o,
  input  logic        s_axil_arvalid_i, s_axil_rready_i,
  output logic        s_axil_arready_o, s_axil_rvalid_o,
  input  logic [11:0] s_axil_awaddr_i, s_axil_araddr_i,
  output logic [1:0]  s_axil_bresp_o, s_axil_rresp_o,
  input  logic [3:0]  s_axil_wstrb_i,
  input  logic [31:0] s_axil_wdata_i,
  output logic [31:0] s_axil_rdata_o,

  input  logic        eth_rx_tvalid_i, eth_rx_tlast_i, eth_tx_tready_i,
  output logic        eth_tx_tvalid_o, eth_tx_tlast_o,
  input  logic [63:0] eth_rx_tdata_i,
  output logic [63:0] eth_tx_tdata_o,
  input  logic [7:0]  eth_rx_tkeep_i,
  output logic [7:0]  eth_tx_tkeep_o
);
  localparam logic [23:0] MagicVersion = 24'hDA75_01;
  localparam logic [11:0] CoreBase = 12'h400, CoreEnd = 12'hC00;
  localparam int          EntryBits = RecordBytes < 4 ? 32 : 8 * RecordBytes;  // Or a gap's count.
  localparam int          Room      = MaxPayloadBytes - net_frame_pkg::HeaderBytes;

  if (RecordBytes < 1 || RecordBytes > 64) begin : gen_bad_record
    $error("records_shell: RecordBytes must be from 1 to 64");
  end
  if (MaxPayloadBytes < 32 || MaxPayloadBytes > 9654 || Room < RecordBytes) begin : gen_bad_payload
    $error("records_shell: MaxPayloadBytes must be from 32 to 9654, and hold 24 and a record");
  end

  // Registers. In each pair, bit 0 is the shell's and bit 1 the core's.

  logic        locked;
  logic [1:0]  awvalid, awready, wvalid, wready, bvalid, arvalid, arready, rvalid;
  logic [3:0]  bresp, rresp;
  logic [63:0] rdata;

  records_axil_split split (
    .clk_i(net_clk_i), .rst_i(net_rst_i),
    .write_second_i(s_axil_awaddr_i >= CoreBase && s_axil_awaddr_i < CoreEnd && !locked),
    .read_second_i(s_axil_araddr_i >= CoreBase && s_axil_araddr_i < CoreEnd),
    .awvalid_o(awvalid), .awready_i(awready), .wvalid_o(wvalid), .wready_i(wready),
    .bvalid_i(bvalid), .bresp_i(bresp), .arvalid_o(arvalid), .arready_i(arready),
    .rvalid_i(rvalid), .rresp_i(rresp), .rdata_i(rdata), .*);

  // The records' clock domain, and the crossings.

  logic                     record_clk, record_rst, request, record_request, core_run, core_busy;
  logic                     record_valid, record_ready, record_running, running, roomy_q, roomy;
  logic [8*RecordBytes-1:0] record_data;
  logic [15:0]              record_dropped, fifo_level;
  logic [63:0]              record_dropped_total, dropped_total;
  logic                     in_valid, in_gap, in_stop, in_ready;
  logic                     entry_valid, entry_gap, entry_stop, entry_ready;
  logic [EntryBits-1:0]     in_data, entry_data;

  assign record_clk  = RecordsInNetClock != 0 ? net_clk_i : stim_clk_i;
  assign record_rst  = RecordsInNetClock != 0 ? net_rst_i : stim_rst_i;
  assign stim_drop_o = 1'b0;

  records_core #(`RECORDS_CORE_PARAMETERS) core (
    .stim_clk_i, .stim_rst_i, .stim_data_i, .net_clk_i, .net_rst_i,
    .s_axil_awvalid_i(awvalid[1]), .s_axil_awaddr_i(s_axil_awaddr_i - CoreBase),
    .s_axil_awready_o(awready[1]), .s_axil_wvalid_i(wvalid[1]), .s_axil_wdata_i, .s_axil_wstrb_i,
    .s_axil_wready_o(wready[1]), .s_axil_bvalid_o(bvalid[1]), .s_axil_bresp_o(bresp[3:2]),
    .s_axil_bready_i, .s_axil_arvalid_i(arvalid[1]), .s_axil_araddr_i(s_axil_araddr_i - CoreBase),
    .s_axil_arready_o(arready[1]), .s_axil_rvalid_o(rvalid[1]), .s_axil_rdata_o(rdata[63:32]),
    .s_axil_rresp_o(rresp[3:2]), .s_axil_rready_i,
    .run_i(core_run), .busy_o(core_busy), .record_valid_o(record_valid),
    .record_ready_i(record_ready), .record_data_o(record_data), .record_dropped_o(record_dropped));

  records_intake #(.Width(EntryBits)) intake (
    .clk_i(record_clk), .rst_i(record_rst), .request_i(record_request), .roomy_i(roomy),
    .run_o(core_run), .running_o(record_running), .dropped_total_o(record_dropped_total),
    .busy_i(core_busy), .valid_i(record_valid), .data_i(EntryBits'(record_data)),
    .dropped_i(record_dropped), .ready_o(record_ready), .out_valid_o(in_valid), .out_gap_o(in_gap),
    .out_stop_o(in_stop), .out_data_o(in_data), .out_ready_i(in_ready));

  always_ff @(posedge net_clk_i) roomy_q <= fifo_level <= 16'(FifoDepth / 2);

  cdc_sync run_sync (.clk_i(record_clk), .rst_i(record_rst), .in_i(request), .out_o(record_request));
  cdc_sync room_sync (.clk_i(record_clk), .rst_i(record_rst), .in_i(roomy_q), .out_o(roomy));

  // One snapshot, so that the count is final when STATUS shows the core stopped.
  cdc_snapshot #(.Width(65)) intake_status (
    .src_clk_i(record_clk), .src_rst_i(record_rst), .dst_clk_i(net_clk_i), .dst_rst_i(net_rst_i),
    .src_value_i({record_running, record_dropped_total}), .dst_value_o({running, dropped_total}));

  cdc_fifo #(.Width(EntryBits + 2), .Depth(FifoDepth)) fifo (
    .src_clk_i(record_clk), .src_rst_i(record_rst), .src_valid_i(in_valid), .src_ready_o(in_ready),
    .src_data_i({in_gap, in_stop, in_data}), .dst_clk_i(net_clk_i), .dst_rst_i(net_rst_i),
    .dst_valid_o(entry_valid), .dst_data_o({entry_gap, entry_stop, entry_data}),
    .dst_ready_i(entry_ready), .dst_level_o(fifo_level));

  // From the FIFO to the wire.

  logic         set_frame, set_sequence, sent, frame_ended, flushed, framer_busy, gearbox_busy;
  logic [31:0]  set_value, next_frame, next_sequence, per_frame;
  logic [15:0]  stream, per_datagram;
  logic [127:0] chunk;
  logic [4:0]   chunk_bytes;
  logic [63:0]  payload;
  logic [7:0]   payload_keep;
  logic         chunk_valid, chunk_last, chunk_ready, payload_valid, payload_last, payload_ready;
  logic         unused_read, unused_write;
  logic [11:0]  unused_address;

  records_framer #(.MagicVersion(MagicVersion), .RecordBytes(RecordBytes), .Width(EntryBits)) framer (
    .clk_i(net_clk_i), .rst_i(net_rst_i), .stream_i(stream), .per_datagram_i(per_datagram),
    .per_frame_i(per_frame), .set_frame_i(set_frame), .set_sequence_i(set_sequence),
    .set_value_i(set_value), .frame_o(next_frame), .sequence_o(next_sequence),
    .in_valid_i(entry_valid), .in_gap_i(entry_gap), .in_stop_i(entry_stop), .in_data_i(entry_data),
    .in_ready_o(entry_ready), .out_valid_o(chunk_valid), .out_last_o(chunk_last),
    .out_data_o(chunk), .out_bytes_o(chunk_bytes), .out_ready_i(chunk_ready), .sent_o(sent),
    .frame_ended_o(frame_ended), .stopped_o(flushed), .busy_o(framer_busy));

  stream_gearbox gearbox (
    .clk_i(net_clk_i), .rst_i(net_rst_i), .busy_o(gearbox_busy), .in_valid_i(chunk_valid),
    .in_last_i(chunk_last), .in_low_i(chunk[63:0]), .in_high_i(chunk[127:64]),
    .in_bytes_i(chunk_bytes), .in_ready_o(chunk_ready), .out_valid_o(payload_valid),
    .out_last_o(payload_last), .out_data_o(payload), .out_keep_o(payload_keep),
    .out_ready_i(payload_ready));

  net_frame_link #(
    .Chain(5), .MagicVersion(MagicVersion), .MaxPayloadBytes(MaxPayloadBytes),
    .PendingEnds(PendingEnds), .MinPerDatagram(1), .MaxPerDatagram(Room / RecordBytes),
    .DefaultPerFrame(32'd16_384), .MaxPerFrame(32'hFFFF_FFFF)
  ) link (
    .clk_i(net_clk_i), .rst_i(net_rst_i), .reg_read_o(unused_read), .reg_write_o(unused_write),
    .reg_address_o(unused_address), .reg_wdata_o(set_value), .reg_okay_i(1'b0), .reg_rdata_i('0),
    .s_axil_awvalid_i(awvalid[0]), .s_axil_awready_o(awready[0]), .s_axil_wvalid_i(wvalid[0]),
    .s_axil_wready_o(wready[0]), .s_axil_bvalid_o(bvalid[0]), .s_axil_bresp_o(bresp[1:0]),
    .s_axil_arvalid_i(arvalid[0]), .s_axil_arready_o(arready[0]), .s_axil_rvalid_o(rvalid[0]),
    .s_axil_rdata_o(rdata[31:0]), .s_axil_rresp_o(rresp[1:0]),
    .locked_o(locked), .request_o(request), .may_run_i(1'b1), .running_i(running),
    .flushed_i(flushed), .busy_i(entry_valid || framer_busy || gearbox_busy),
    .frame_ended_i(frame_ended), .stream_o(stream), .per_datagram_o(per_datagram),
    .per_frame_o(per_frame), .set_frame_o(set_frame), .set_sequence_o(set_sequence),
    .frame_i(next_frame), .sequence_i(next_sequence), .sent_i(16'(sent)), .dropped_i(dropped_total),
    .fifo_level_i(fifo_level), .payload_tvalid_i(payload_valid), .payload_tlast_i(payload_last),
    .payload_tdata_i(payload), .payload_tkeep_i(payload_keep), .payload_tready_o(payload_ready), .*);

`ifndef SYNTHESIS
  // A port of another width would be cut or padded without a word. Elaboration cannot ask for it,
  // and assertions are off at time zero.
  always_ff @(posedge net_clk_i) begin
    if (!net_rst_i) begin
      stimulus_fits: assert ($bits(core.stim_data_i) == StimulusBits) else
        $error("records_core: port stim_data_i has %0d bits, not %0d", $bits(core.stim_data_i),
               StimulusBits);
      record_fits: assert ($bits(core.record_data_o) == 8 * RecordBytes) else
        $error("records_core: port record_data_o has %0d bits, not %0d", $bits(core.record_data_o),
               8 * RecordBytes);
    end
  end
`endif
endmodule
