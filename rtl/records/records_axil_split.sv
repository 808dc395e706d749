// Shares one AXI4-Lite port between two slaves, one access at a time. Bit 0, or the lower half, of
// each pair is the first slave's. Addresses, write data and the readiness for a response need no
// switch, and go to both.
module records_axil_split (
  input  logic        clk_i, rst_i,
  input  logic        write_second_i, read_second_i,  // Decoded from the addresses.
  input  logic        s_axil_awvalid_i, s_axil_wvalid_i, s_axil_bready_i,
  input  logic        s_axil_arvalid_i, s_axil_rready_i,
  output logic        s_axil_awready_o, s_axil_wready_o, s_axil_arready_o,
  output logic        s_axil_bvalid_o, s_axil_rvalid_o,
  output logic [1:0]  s_axil_bresp_o, s_axil_rresp_o,
  output logic [31:0] s_axil_rdata_o,

  output logic [1:0]  awvalid_o, wvalid_o, arvalid_o,
  input  logic [1:0]  awready_i, wready_i, arready_i, bvalid_i, rvalid_i,
  input  logic [3:0]  bresp_i, rresp_i,
  input  logic [63:0] rdata_i
);
  logic open_q, second_q;
  logic wrote_q;  // Reads and writes take turns.

  assign s_axil_awready_o = |(awvalid_o & awready_i);
  assign s_axil_wready_o  = |(wvalid_o & wready_i);
  assign s_axil_arready_o = |(arvalid_o & arready_i);
  assign s_axil_bvalid_o  = |bvalid_i;  // A response out of turn must show.
  assign s_axil_rvalid_o  = |rvalid_i;
  assign s_axil_bresp_o   = second_q ? bresp_i[3:2] : bresp_i[1:0];
  assign s_axil_rresp_o   = second_q ? rresp_i[3:2] : rresp_i[1:0];
  assign s_axil_rdata_o   = second_q ? rdata_i[63:32] : rdata_i[31:0];

  always_ff @(posedge clk_i) begin
    if (open_q) begin
      awvalid_o <= awvalid_o & ~awready_i;
      wvalid_o  <= wvalid_o & ~wready_i;
      arvalid_o <= arvalid_o & ~arready_i;
      open_q    <= !(s_axil_bvalid_o && s_axil_bready_i || s_axil_rvalid_o && s_axil_rready_i);
    end else if (s_axil_awvalid_i && s_axil_wvalid_i && !(s_axil_arvalid_i && wrote_q)) begin
      {open_q, wrote_q, second_q} <= {2'b11, write_second_i};
      {awvalid_o, wvalid_o}       <= {2{write_second_i, !write_second_i}};
    end else if (s_axil_arvalid_i) begin
      {open_q, wrote_q, second_q} <= {2'b10, read_second_i};
      arvalid_o                   <= {read_second_i, !read_second_i};
    end
    if (rst_i) {open_q, wrote_q, awvalid_o, wvalid_o, arvalid_o} <= '0;
  end

`ifndef SYNTHESIS
  second_written: cover property (@(posedge clk_i) awvalid_o[1] && awready_i[1]);
  second_read: cover property (@(posedge clk_i) arvalid_o[1] && arready_i[1]);
`endif
endmodule
