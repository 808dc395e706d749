// All that a board needs for one Ethernet link: the packetizer, the receive path, ARP and their
// registers. The modules below describe the ports.
module net_link #(
  parameter int MaxPayloadBytes = 1472,
  parameter int MaxUrgentBytes  = 32,
  parameter int RxHeadWords     = 3,
  parameter int RegisterBase    = 0
) (
  input  logic                      clk_i, rst_i,
  input  logic                      reg_read_i, reg_write_i,
  input  logic [11:0]               reg_address_i,
  input  logic [31:0]               reg_wdata_i,
  output logic                      reg_okay_o,
  output logic [31:0]               reg_rdata_o,
  input  logic                      locked_i,  // Refuse writes, as it does by itself while busy_o.
  output logic                      busy_o,

  input  logic                      payload_tvalid_i, payload_tlast_i,
  input  logic [63:0]               payload_tdata_i,
  input  logic [7:0]                payload_tkeep_i,
  output logic                      payload_tready_o,
  output logic                      leaving_valid_o, leaving_last_o,
  output logic [63:0]               leaving_data_o,
  input  logic                      urgent_tvalid_i, urgent_tlast_i,
  input  logic [63:0]               urgent_tdata_i,
  input  logic [7:0]                urgent_tkeep_i,
  output logic                      urgent_tready_o, urgent_waiting_o,

  output logic                      rx_datagram_o,
  output logic [15:0]               rx_bytes_o,
  output logic [64*RxHeadWords-1:0] rx_head_o,

  output logic                      eth_tx_tvalid_o, eth_tx_tlast_o,
  output logic [63:0]               eth_tx_tdata_o,
  output logic [7:0]                eth_tx_tkeep_o,
  input  logic                      eth_tx_tready_i,
  input  logic                      eth_rx_tvalid_i, eth_rx_tlast_i,
  input  logic [63:0]               eth_rx_tdata_i,
  input  logic [7:0]                eth_rx_tkeep_i
);
  logic [47:0] local_mac, remote_mac, sender_mac;
  logic [31:0] local_ip, remote_ip, sender_ip;
  logic [15:0] local_port, remote_port;
  logic        sent_datagram, sent_arp, rx_dropped, arp_request, arp_dropped;
  logic [1:0]  oversize;
  logic        arp_valid, arp_last, arp_ready;
  logic [63:0] arp_data;
  logic [3:0]  arp_bytes;

  net_registers #(.Base(RegisterBase)) registers (
    .clk_i, .rst_i, .reg_read_i, .reg_write_i, .reg_address_i, .reg_wdata_i, .reg_okay_o,
    .reg_rdata_o, .locked_i(locked_i || busy_o),
    .local_mac_o(local_mac), .remote_mac_o(remote_mac), .local_ip_o(local_ip),
    .remote_ip_o(remote_ip), .local_port_o(local_port), .remote_port_o(remote_port),
    .tx_datagram_i(sent_datagram), .tx_oversize_i(oversize), .rx_datagram_i(rx_datagram_o),
    .rx_dropped_i(rx_dropped || arp_dropped), .arp_reply_i(sent_arp));

  udp_packetizer #(.MaxPayloadBytes(MaxPayloadBytes), .MaxUrgentBytes(MaxUrgentBytes)) packetizer (
    .clk_i, .rst_i,
    .local_mac_i(local_mac), .remote_mac_i(remote_mac), .local_ip_i(local_ip),
    .remote_ip_i(remote_ip), .local_port_i(local_port), .remote_port_i(remote_port),
    .payload_tvalid_i, .payload_tlast_i, .payload_tdata_i, .payload_tkeep_i, .payload_tready_o,
    .leaving_valid_o, .leaving_last_o, .leaving_data_o,
    .urgent_tvalid_i, .urgent_tlast_i, .urgent_tdata_i, .urgent_tkeep_i, .urgent_tready_o,
    .urgent_waiting_o,
    .raw_valid_i(arp_valid), .raw_last_i(arp_last), .raw_data_i(arp_data), .raw_bytes_i(arp_bytes),
    .raw_ready_o(arp_ready),
    .eth_tvalid_o(eth_tx_tvalid_o), .eth_tlast_o(eth_tx_tlast_o), .eth_tdata_o(eth_tx_tdata_o),
    .eth_tkeep_o(eth_tx_tkeep_o), .eth_tready_i(eth_tx_tready_i),
    .sent_datagram_o(sent_datagram), .sent_raw_o(sent_arp), .oversize_o(oversize), .busy_o);

  udp_receiver #(.HeadWords(RxHeadWords)) receiver (
    .clk_i, .rst_i,
    .local_mac_i(local_mac), .local_ip_i(local_ip), .remote_ip_i(remote_ip),
    .local_port_i(local_port),
    .eth_tvalid_i(eth_rx_tvalid_i), .eth_tlast_i(eth_rx_tlast_i), .eth_tdata_i(eth_rx_tdata_i),
    .eth_tkeep_i(eth_rx_tkeep_i),
    .datagram_o(rx_datagram_o), .arp_request_o(arp_request), .dropped_o(rx_dropped),
    .payload_bytes_o(rx_bytes_o), .payload_head_o(rx_head_o),
    .arp_sender_mac_o(sender_mac), .arp_sender_ip_o(sender_ip));

  arp_responder arp (
    .clk_i, .rst_i, .local_mac_i(local_mac), .local_ip_i(local_ip),
    .request_i(arp_request), .sender_mac_i(sender_mac), .sender_ip_i(sender_ip),
    .dropped_o(arp_dropped),
    .out_valid_o(arp_valid), .out_last_o(arp_last), .out_data_o(arp_data), .out_bytes_o(arp_bytes),
    .out_ready_i(arp_ready));
endmodule
