// Gives cfd_digitizer the ports that daqloop drives. daqloop's axil_slave and udp_packetizer stand
// in for the bus bridge and the vendor's Ethernet core.
module cfd_top (
  input  logic        stim_clk_i, stim_rst_i, net_clk_i, net_rst_i,
  output logic        stim_drop_o,
  // verilator lint_off UNUSEDSIGNAL
  input  logic [95:0] stim_data_i,
  input  logic [63:0] eth_rx_tdata_i,
  input  logic [7:0]  eth_rx_tkeep_i,
  input  logic        eth_rx_tvalid_i, eth_rx_tlast_i,
  // verilator lint_on UNUSEDSIGNAL
  output logic [63:0] eth_tx_tdata_o,
  output logic [7:0]  eth_tx_tkeep_o,
  output logic        eth_tx_tvalid_o, eth_tx_tlast_o,
  input  logic        eth_tx_tready_i,
  input  logic        s_axil_awvalid_i, s_axil_wvalid_i, s_axil_bready_i,
  output logic        s_axil_awready_o, s_axil_wready_o, s_axil_bvalid_o,
  input  logic        s_axil_arvalid_i, s_axil_rready_i,
  output logic        s_axil_arready_o, s_axil_rvalid_o,
  input  logic [11:0] s_axil_awaddr_i, s_axil_araddr_i,
  input  logic [31:0] s_axil_wdata_i,
  input  logic [3:0]  s_axil_wstrb_i,
  output logic [31:0] s_axil_rdata_o,
  output logic [1:0]  s_axil_bresp_o, s_axil_rresp_o
);
  logic        read, write, okay_q, tvalid, tlast, tready;
  logic [11:0] address;
  logic [31:0] wdata, rdata, destination;
  logic [63:0] tdata;

  assign stim_drop_o = 1'b0;
  always_ff @(posedge net_clk_i) okay_q <= (read || write) && address[11:8] == 0 && !net_rst_i;

  // The run starts with the first valid samples, so that the timestamps count from those.
  cfd_digitizer firmware (
    .adc_clk_i(stim_clk_i), .adc_rst_i(stim_rst_i), .adc_locked_i(stim_data_i[71:64] == 2),
    .adc_samples_i({stim_data_i[61:48], stim_data_i[45:32], stim_data_i[29:16], stim_data_i[13:0]}),
    .clk_i(net_clk_i), .rst_i(net_rst_i), .write_i(write), .address_i(address[7:0]),
    .wdata_i(wdata), .rdata_o(rdata), .destination_o(destination),
    .tvalid_o(tvalid), .tlast_o(tlast), .tdata_o(tdata), .tready_i(tready));

  // verilator lint_off PINCONNECTEMPTY
  axil_slave bridge (
    .clk_i(net_clk_i), .rst_i(net_rst_i), .reg_read_o(read), .reg_write_o(write),
    .reg_address_o(address), .reg_wdata_o(wdata), .reg_rdata_i(rdata),
    .reg_okay_i(okay_q),
    .awvalid_i(s_axil_awvalid_i), .awready_o(s_axil_awready_o), .awaddr_i(s_axil_awaddr_i),
    .wvalid_i(s_axil_wvalid_i), .wready_o(s_axil_wready_o), .wdata_i(s_axil_wdata_i),
    .wstrb_i(s_axil_wstrb_i), .bvalid_o(s_axil_bvalid_o), .bready_i(s_axil_bready_i),
    .bresp_o(s_axil_bresp_o), .arvalid_i(s_axil_arvalid_i), .arready_o(s_axil_arready_o),
    .araddr_i(s_axil_araddr_i), .rvalid_o(s_axil_rvalid_o), .rready_i(s_axil_rready_i),
    .rdata_o(s_axil_rdata_o), .rresp_o(s_axil_rresp_o));

  udp_packetizer #(.MaxPayloadBytes(264)) ethernet (
    .clk_i(net_clk_i), .rst_i(net_rst_i),
    .local_mac_i(48'h0200_00CF_D001), .local_ip_i(32'hC633_6402), .local_port_i(16'd4660),
    .remote_mac_i(48'hFFFF_FFFF_FFFF), .remote_ip_i(destination), .remote_port_i(16'd4661),
    .payload_tvalid_i(tvalid), .payload_tlast_i(tlast), .payload_tdata_i(tdata),
    .payload_tkeep_i('1), .payload_tready_o(tready),
    .eth_tvalid_o(eth_tx_tvalid_o), .eth_tlast_o(eth_tx_tlast_o), .eth_tdata_o(eth_tx_tdata_o),
    .eth_tkeep_o(eth_tx_tkeep_o), .eth_tready_i(eth_tx_tready_i),
    .urgent_tvalid_i('0), .urgent_tlast_i('0), .urgent_tdata_i('0), .urgent_tkeep_i('0),
    .raw_valid_i('0), .raw_last_i('0), .raw_data_i('0), .raw_bytes_i('0),
    .leaving_valid_o(), .leaving_last_o(), .leaving_data_o(), .urgent_tready_o(),
    .urgent_waiting_o(), .raw_ready_o(), .sent_datagram_o(), .sent_raw_o(), .oversize_o(), .busy_o());
  // verilator lint_on PINCONNECTEMPTY
endmodule
