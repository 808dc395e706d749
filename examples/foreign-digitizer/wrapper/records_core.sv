// Gives cfd_core, which ends at its record stream, the ports that daqloop's records_shell needs.
// Its one register, at 0x00, is the threshold.
module records_core (
  input  logic        stim_clk_i, stim_rst_i, net_clk_i, net_rst_i, run_i, record_ready_i,
  // verilator lint_off UNUSEDSIGNAL
  input  logic [95:0] stim_data_i,
  // verilator lint_on UNUSEDSIGNAL
  output logic        busy_o, record_valid_o,
  output logic [63:0] record_data_o,
  output logic [15:0] record_dropped_o,
  input  logic [11:0] s_axil_araddr_i, s_axil_awaddr_i,
  input  logic        s_axil_arvalid_i, s_axil_rready_i,
  input  logic        s_axil_awvalid_i, s_axil_wvalid_i, s_axil_bready_i,
  input  logic [31:0] s_axil_wdata_i,
  input  logic [3:0]  s_axil_wstrb_i,
  output logic        s_axil_arready_o, s_axil_rvalid_o,
  output logic        s_axil_awready_o, s_axil_wready_o, s_axil_bvalid_o,
  output logic [1:0]  s_axil_rresp_o, s_axil_bresp_o,
  output logic [31:0] s_axil_rdata_o
);
  logic [16:0] unused_bits;
  logic [14:0] threshold;
  logic [31:0] unused_made, unused_lost;

  assign busy_o           = 1'b0;  // The source ends with no pulse under way.
  assign record_dropped_o = 16'(record_valid_o && !record_ready_i);

  records_settings settings (.settings_o({unused_bits, threshold}), .*);

  cfd_core firmware (
    .clk_i(stim_clk_i), .rst_i(stim_rst_i), .run_i(run_i && stim_data_i[71:64] == 2),
    .samples_i({stim_data_i[61:48], stim_data_i[45:32], stim_data_i[29:16], stim_data_i[13:0]}),
    .threshold_i(threshold), .valid_o(record_valid_o), .record_o(record_data_o),
    .ready_i(record_ready_i), .made_o(unused_made), .lost_o(unused_lost));
endmodule
