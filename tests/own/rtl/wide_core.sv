// For own_chain_test.cpp: each cycle whose lowest bit is set is a record, and the stop gives a last
// one of all ones. Unlike the example's, its records are in the network's clock domain.
module records_core #(parameter int Bytes = 1) (
  input  logic               stim_clk_i, stim_rst_i, net_clk_i, net_rst_i, run_i, record_ready_i,
  input  logic [8*Bytes-1:0] stim_data_i,
  output logic [8*Bytes-1:0] record_data_o,
  output logic [15:0]        record_dropped_o,
  output logic               busy_o, record_valid_o,
  input  logic [31:0]        s_axil_wdata_i,
  input  logic [11:0]        s_axil_araddr_i, s_axil_awaddr_i,
  input  logic [3:0]         s_axil_wstrb_i,
  input  logic               s_axil_arvalid_i, s_axil_awvalid_i, s_axil_wvalid_i, s_axil_rready_i,
  input  logic               s_axil_bready_i,
  output logic [31:0]        s_axil_rdata_o,
  output logic [1:0]         s_axil_rresp_o, s_axil_bresp_o,
  output logic               s_axil_arready_o, s_axil_awready_o, s_axil_wready_o, s_axil_rvalid_o,
  output logic               s_axil_bvalid_o
);
  logic [63:0]        masks;
  logic [8*Bytes-1:0] data;
  logic               valid;

  records_settings #(.Count(2)) settings (.settings_o(masks), .*);

  cdc_fifo #(.Width(8 * Bytes), .Depth(16)) crossing (
    .src_clk_i(stim_clk_i), .src_rst_i(stim_rst_i), .src_valid_i(stim_data_i[0]), .src_ready_o(),
    .src_data_i(stim_data_i), .dst_clk_i(net_clk_i), .dst_rst_i(net_rst_i), .dst_valid_o(valid),
    .dst_data_o(data), .dst_ready_i(1'b1), .dst_level_o());

  assign record_valid_o   = run_i ? valid : busy_o;
  assign record_data_o    = run_i ? data ^ (8 * Bytes)'(masks[63:32]) : '1;
  assign record_dropped_o = 16'(run_i && valid && !record_ready_i);

  always_ff @(posedge net_clk_i) busy_o <= !net_rst_i && (run_i || busy_o && !record_ready_i);
endmodule
