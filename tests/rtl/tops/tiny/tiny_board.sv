// The least that builds: every register reads as tiny_value's output plus Offset.
module tiny_board #(
  parameter int StimulusBits = 8,
  parameter int Links        = 1,
  parameter int Offset       = 0
) (
  `include "board_ports.svh"
);
  logic [31:0] value;
  tiny_value source (.value_o(value));

  assign {stim_drop_o, eth_tx_tvalid_o, s_axil_awready_o, s_axil_wready_o, s_axil_bvalid_o} = '0;
  assign s_axil_arready_o = 1'b1;
  assign s_axil_rresp_o   = '0;
  assign s_axil_rdata_o   = value + Offset;

  always_ff @(posedge net_clk_i) begin
    s_axil_rvalid_o <= !net_rst_i && (s_axil_arvalid_i || (s_axil_rvalid_o && !s_axil_rready_i));
  end
endmodule

module tiny_value (output logic [31:0] value_o);
  assign value_o = 32'd1;
endmodule : tiny_value
