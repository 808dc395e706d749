// udp_packetizer alone, behind the pins of a board. A stimulus cycle is one beat of its payload
// input. Both clocks must have the same period.
module packetizer_board #(
  parameter int StimulusBits = 74,  // tvalid, tlast, tkeep, tdata.
  parameter int Links        = 1
) (
  `include "board_ports.svh"
);
  logic [73:0] beat_q;
  logic        ready;

  always_ff @(posedge stim_clk_i) beat_q <= stim_rst_i ? '0 : stim_data_i;

  assign stim_drop_o = beat_q[73] && !ready;
  assign {s_axil_awready_o, s_axil_wready_o, s_axil_bvalid_o, s_axil_arready_o} = '0;
  assign {s_axil_rvalid_o, s_axil_bresp_o, s_axil_rresp_o, s_axil_rdata_o} = '0;

  udp_packetizer packetizer (
    .clk_i(net_clk_i), .rst_i(net_rst_i),
    .local_mac_i(48'h02_00_00_00_00_01), .remote_mac_i(48'h02_00_00_00_00_02),
    .local_ip_i(32'hC612_0001), .remote_ip_i(32'hC612_0002),
    .local_port_i(16'd50000), .remote_port_i(16'd50001),
    .payload_tvalid_i(beat_q[73]), .payload_tlast_i(beat_q[72]), .payload_tkeep_i(beat_q[71:64]),
    .payload_tdata_i(beat_q[63:0]), .payload_tready_o(ready),
    .leaving_valid_o(), .leaving_last_o(), .leaving_data_o(),
    .urgent_tvalid_i(1'b0), .urgent_tlast_i(1'b0), .urgent_tdata_i('0), .urgent_tkeep_i('0),
    .urgent_tready_o(), .urgent_waiting_o(),
    .raw_valid_i(1'b0), .raw_last_i(1'b0), .raw_data_i('0), .raw_bytes_i('0), .raw_ready_o(),
    .eth_tvalid_o(eth_tx_tvalid_o), .eth_tlast_o(eth_tx_tlast_o), .eth_tdata_o(eth_tx_tdata_o),
    .eth_tkeep_o(eth_tx_tkeep_o), .eth_tready_i(eth_tx_tready_i),
    .sent_datagram_o(), .sent_raw_o(), .oversize_o(), .busy_o());
endmodule
