// The shared blocks, each on its own link. A stimulus cycle is {link, valid, last, keep, data}.
//   0     net_link: the beats are its payloads.
//   1, 2  cdc_fifo at depths 2 and 4: each word comes out as a frame.
//   3     misbehaviour: the data say which.
module blocks_board #(
  parameter int StimulusBits = 76,
  parameter int Links        = 4
) (
  `include "board_ports.svh"
);
  logic [72:0]      beat [Links];
  logic [Links-1:0] chosen, has_room, beat_valid, beat_ready;

  assign chosen      = Links'(stim_data_i[73]) << stim_data_i[75:74];
  assign stim_drop_o = (chosen & ~has_room) != '0;

  for (genvar link = 0; link < Links; link++) begin : gen_crossing
    cdc_fifo #(.Width(73), .Depth(link == 1 ? 2 : link == 2 ? 4 : 32768)) fifo (
      .src_clk_i(stim_clk_i), .src_rst_i(stim_rst_i), .src_valid_i(chosen[link]),
      .src_data_i(stim_data_i[72:0]), .src_ready_o(has_room[link]),
      .dst_clk_i(net_clk_i), .dst_rst_i(net_rst_i), .dst_valid_o(beat_valid[link]),
      .dst_data_o(beat[link]), .dst_ready_i(beat_ready[link]), .dst_level_o());
  end

  assign beat_ready[3:1]        = {1'b1, eth_tx_tready_i[2:1]};
  assign eth_tx_tvalid_o[2:1]   = beat_valid[2:1];
  assign eth_tx_tlast_o[2:1]    = '1;
  assign eth_tx_tkeep_o[23:8]   = '1;
  assign eth_tx_tdata_o[191:64] = {beat[2][63:0], beat[1][63:0]};

  misbehaviour rogue (
    .clk_i(net_clk_i), .rst_i(net_rst_i), .command_i(beat_valid[3] ? beat[3][3:0] : 4'd0),
    .valid_o(eth_tx_tvalid_o[3]), .last_o(eth_tx_tlast_o[3]), .keep_o(eth_tx_tkeep_o[31:24]),
    .data_o(eth_tx_tdata_o[255:192]));

  logic        reg_read, reg_write, reg_okay;
  logic [11:0] reg_address;
  logic [31:0] reg_wdata, reg_rdata;
  logic [72:0] payload;

  // Between beats the packetizer sees the noise of an idle receive bus.
  assign payload = beat_valid[0]
                   ? beat[0] : {eth_rx_tlast_i[1], eth_rx_tkeep_i[15:8], eth_rx_tdata_i[127:64]};

  // A write of a value with all ones lacks a byte strobe, which the driver never leaves out.
  axil_slave axil (
    .clk_i(net_clk_i), .rst_i(net_rst_i),
    .awvalid_i(s_axil_awvalid_i), .awaddr_i(s_axil_awaddr_i), .awready_o(s_axil_awready_o),
    .wvalid_i(s_axil_wvalid_i), .wdata_i(s_axil_wdata_i), .wready_o(s_axil_wready_o),
    .wstrb_i(&s_axil_wdata_i ? 4'b0111 : s_axil_wstrb_i),
    .bvalid_o(s_axil_bvalid_o), .bresp_o(s_axil_bresp_o), .bready_i(s_axil_bready_i),
    .arvalid_i(s_axil_arvalid_i), .araddr_i(s_axil_araddr_i), .arready_o(s_axil_arready_o),
    .rvalid_o(s_axil_rvalid_o), .rdata_o(s_axil_rdata_o), .rresp_o(s_axil_rresp_o),
    .rready_i(s_axil_rready_i),
    .reg_read_o(reg_read), .reg_write_o(reg_write), .reg_address_o(reg_address),
    .reg_wdata_o(reg_wdata), .reg_okay_i(reg_okay), .reg_rdata_i(reg_rdata));

  net_link #(.MaxPayloadBytes(9624)) link (
    .clk_i(net_clk_i), .rst_i(net_rst_i),
    .reg_read_i(reg_read), .reg_write_i(reg_write), .reg_address_i(reg_address),
    .reg_wdata_i(reg_wdata), .reg_okay_o(reg_okay), .reg_rdata_o(reg_rdata), .locked_i(1'b0),
    .payload_tvalid_i(beat_valid[0]), .payload_tlast_i(payload[72]),
    .payload_tkeep_i(payload[71:64]), .payload_tdata_i(payload[63:0]),
    .payload_tready_o(beat_ready[0]),
    .urgent_tvalid_i(1'b0), .urgent_tlast_i(1'b0), .urgent_tdata_i('0), .urgent_tkeep_i('0),
    .eth_tx_tvalid_o(eth_tx_tvalid_o[0]), .eth_tx_tlast_o(eth_tx_tlast_o[0]),
    .eth_tx_tdata_o(eth_tx_tdata_o[63:0]), .eth_tx_tkeep_o(eth_tx_tkeep_o[7:0]),
    .eth_tx_tready_i(eth_tx_tready_i[0]),
    .eth_rx_tvalid_i(eth_rx_tvalid_i[0]), .eth_rx_tlast_i(eth_rx_tlast_i[0]),
    .eth_rx_tdata_i(eth_rx_tdata_i[63:0]), .eth_rx_tkeep_i(eth_rx_tkeep_i[7:0]));
endmodule
