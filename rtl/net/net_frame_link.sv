// The network side of a board that sends acknowledged frames, from its payloads to its pins:
// AXI4-Lite, the run's registers and control, the resender and the link. The modules below describe
// the ports. The board's own registers join the register bus.
module net_frame_link #(
  parameter int          Chain           = 0,
  parameter logic [23:0] MagicVersion    = 24'd0,
  parameter int          MaxPayloadBytes = 1472,
  parameter int          PendingEnds     = 16,
  parameter int          MinPerDatagram  = 1,
  parameter int          MaxPerDatagram  = 1,
  parameter logic [31:0] DefaultPerFrame = 32'd1,
  parameter logic [31:0] MaxPerFrame     = 32'd1
) (
  input  logic        clk_i, rst_i,
  output logic        reg_read_o, reg_write_o, locked_o,
  output logic [11:0] reg_address_o,
  output logic [31:0] reg_wdata_o,
  input  logic        reg_okay_i,
  input  logic [31:0] reg_rdata_i,

  output logic        request_o, set_frame_o, set_sequence_o,
  input  logic        may_run_i, running_i, flushed_i, busy_i, frame_ended_i,
  output logic [15:0] stream_o, per_datagram_o,
  output logic [31:0] per_frame_o,
  input  logic [31:0] frame_i, sequence_i,
  input  logic [63:0] dropped_i,
  input  logic [15:0] sent_i, fifo_level_i,

  input  logic        payload_tvalid_i, payload_tlast_i,
  input  logic [63:0] payload_tdata_i,
  input  logic [7:0]  payload_tkeep_i,
  output logic        payload_tready_o,

  input  logic        s_axil_awvalid_i, s_axil_wvalid_i, s_axil_bready_i,
  input  logic        s_axil_arvalid_i, s_axil_rready_i, eth_tx_tready_i,
  input  logic        eth_rx_tvalid_i, eth_rx_tlast_i,
  input  logic [11:0] s_axil_awaddr_i, s_axil_araddr_i,
  input  logic [31:0] s_axil_wdata_i,
  input  logic [3:0]  s_axil_wstrb_i,
  input  logic [63:0] eth_rx_tdata_i,
  input  logic [7:0]  eth_rx_tkeep_i,
  output logic        s_axil_awready_o, s_axil_wready_o, s_axil_bvalid_o,
  output logic        s_axil_arready_o, s_axil_rvalid_o, eth_tx_tvalid_o, eth_tx_tlast_o,
  output logic [1:0]  s_axil_bresp_o, s_axil_rresp_o,
  output logic [31:0] s_axil_rdata_o,
  output logic [63:0] eth_tx_tdata_o,
  output logic [7:0]  eth_tx_tkeep_o
);
  logic         run_okay, link_okay, run, abandon, stopping, link_busy, resender_busy;
  logic         resent, matched, ignored, abandoned, leaving_valid, leaving_last;
  logic         resend_valid, resend_last, resend_ready, resend_waiting, rx_datagram;
  logic [31:0]  run_rdata, link_rdata, resend_cycles;
  logic [63:0]  leaving_data, resend_data;
  logic [15:0]  rx_bytes;
  logic [127:0] rx_head;

  axil_slave axil (
    .awvalid_i(s_axil_awvalid_i), .awaddr_i(s_axil_awaddr_i), .awready_o(s_axil_awready_o),
    .wvalid_i(s_axil_wvalid_i), .wdata_i(s_axil_wdata_i), .wstrb_i(s_axil_wstrb_i),
    .wready_o(s_axil_wready_o), .bvalid_o(s_axil_bvalid_o), .bresp_o(s_axil_bresp_o),
    .bready_i(s_axil_bready_i), .arvalid_i(s_axil_arvalid_i), .araddr_i(s_axil_araddr_i),
    .arready_o(s_axil_arready_o), .rvalid_o(s_axil_rvalid_o), .rdata_o(s_axil_rdata_o),
    .rresp_o(s_axil_rresp_o), .rready_i(s_axil_rready_i),
    .reg_okay_i(reg_okay_i || run_okay || link_okay),
    .reg_rdata_i(reg_rdata_i | run_rdata | link_rdata), .*);

  net_run_registers #(
    .Chain(Chain), .MinPerDatagram(MinPerDatagram), .MaxPerDatagram(MaxPerDatagram),
    .DefaultPerFrame(DefaultPerFrame), .MaxPerFrame(MaxPerFrame)
  ) registers (
    .reg_read_i(reg_read_o), .reg_write_i(reg_write_o), .reg_address_i(reg_address_o),
    .reg_wdata_i(reg_wdata_o), .reg_okay_o(run_okay), .reg_rdata_o(run_rdata),
    .run_o(run), .abandon_o(abandon), .resend_cycles_o(resend_cycles),
    .busy_i(busy_i || stopping || link_busy || resender_busy),
    .resent_i(resent), .matched_i(matched), .ignored_i(ignored), .abandoned_i(abandoned), .*);

  net_run_control run_control (.run_i(run), .stopping_o(stopping), .*);

  net_resender #(.MagicVersion(MagicVersion), .Slots(PendingEnds)) resender (
    .clk_i, .rst_i, .stream_i(stream_o), .resend_cycles_i(resend_cycles), .abandon_i(abandon),
    .leaving_valid_i(leaving_valid), .leaving_last_i(leaving_last), .leaving_data_i(leaving_data),
    .rx_datagram_i(rx_datagram), .rx_bytes_i(rx_bytes), .rx_head_i(rx_head),
    .out_valid_o(resend_valid), .out_last_o(resend_last), .out_data_o(resend_data),
    .out_ready_i(resend_ready), .out_waiting_i(resend_waiting), .busy_o(resender_busy),
    .resent_o(resent), .matched_o(matched), .ignored_o(ignored), .abandoned_o(abandoned));

  net_link #(
    .MaxPayloadBytes(MaxPayloadBytes), .MaxUrgentBytes(net_frame_pkg::HeaderBytes), .RxHeadWords(2)
  ) link (
    .reg_read_i(reg_read_o), .reg_write_i(reg_write_o), .reg_address_i(reg_address_o),
    .reg_wdata_i(reg_wdata_o), .reg_okay_o(link_okay), .reg_rdata_o(link_rdata),
    .locked_i(locked_o), .busy_o(link_busy),
    .leaving_valid_o(leaving_valid), .leaving_last_o(leaving_last), .leaving_data_o(leaving_data),
    .urgent_tvalid_i(resend_valid), .urgent_tlast_i(resend_last), .urgent_tdata_i(resend_data),
    .urgent_tkeep_i(8'hFF), .urgent_tready_o(resend_ready), .urgent_waiting_o(resend_waiting),
    .rx_datagram_o(rx_datagram), .rx_bytes_o(rx_bytes), .rx_head_o(rx_head), .*);
endmodule
