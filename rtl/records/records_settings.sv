// Registers for a records_core that has none of its own: Count words from address 0, which read
// back as they were written and are 0 after reset. Connect it with .*
module records_settings #(
  parameter int Count = 1  // 1 to 512.
) (
  input  logic                net_clk_i, net_rst_i,
  output logic [32*Count-1:0] settings_o,  // Address 0 is lowest.

  input  logic [11:0] s_axil_awaddr_i, s_axil_araddr_i,
  input  logic        s_axil_awvalid_i, s_axil_arvalid_i, s_axil_wvalid_i,
  output logic        s_axil_awready_o, s_axil_arready_o, s_axil_wready_o,
  input  logic [3:0]  s_axil_wstrb_i,
  input  logic [31:0] s_axil_wdata_i,
  input  logic        s_axil_bready_i, s_axil_rready_i,
  output logic        s_axil_bvalid_o, s_axil_rvalid_o,
  output logic [31:0] s_axil_rdata_o,
  output logic [1:0]  s_axil_bresp_o, s_axil_rresp_o
);
  if (Count < 1 || Count > 512) begin : gen_bad_count
    $error("records_settings: Count must be from 1 to 512");
  end

  logic        read, write, okay_q;
  logic [11:0] address;
  logic [31:0] wdata, rdata_q;

  axil_slave axil (
    .clk_i(net_clk_i), .rst_i(net_rst_i), .reg_read_o(read), .reg_write_o(write),
    .reg_address_o(address), .reg_wdata_o(wdata), .reg_okay_i(okay_q), .reg_rdata_i(rdata_q),
    .awaddr_i(s_axil_awaddr_i), .araddr_i(s_axil_araddr_i), .wdata_i(s_axil_wdata_i),
    .awvalid_i(s_axil_awvalid_i), .arvalid_i(s_axil_arvalid_i), .wvalid_i(s_axil_wvalid_i),
    .awready_o(s_axil_awready_o), .arready_o(s_axil_arready_o), .wready_o(s_axil_wready_o),
    .wstrb_i(s_axil_wstrb_i), .bready_i(s_axil_bready_i), .rready_i(s_axil_rready_i),
    .bvalid_o(s_axil_bvalid_o), .rvalid_o(s_axil_rvalid_o), .rdata_o(s_axil_rdata_o),
    .bresp_o(s_axil_bresp_o), .rresp_o(s_axil_rresp_o));

  always_ff @(posedge net_clk_i) begin
    okay_q <= 1'b0;
    if (read || write) begin
      rdata_q <= '0;
      for (int i = 0; i < Count; i++) begin
        if (address == 12'(4 * i)) begin
          {okay_q, rdata_q} <= {1'b1, settings_o[32*i+:32]};
          if (write) settings_o[32*i+:32] <= wdata;
        end
      end
    end
    if (net_rst_i) {okay_q, settings_o} <= '0;
  end
endmodule
