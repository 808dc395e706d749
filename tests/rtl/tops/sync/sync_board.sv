// A running count crosses through cdc_sync three times: in Gray code, in binary, and its bit 3
// alone. Each register counts, over the first 4000 cycles, how they differ from flip-flops that are
// never late. network_test.cpp has the same list.
module sync_board #(
  parameter int StimulusBits = 8,
  parameter int Links        = 1
) (
  `include "board_ports.svh"
);
  logic [7:0]  count_q, gray_q, gray, binary;
  logic        one_bit;
  logic [7:0]  first_q, ideal_q, earlier_q, previous;
  logic [31:0] tallies_q [6];
  logic [31:0] cycles_q;

  function automatic logic [7:0] to_gray(input logic [7:0] value);
    to_gray = value ^ value >> 1;
  endfunction

  always_ff @(posedge stim_clk_i) begin
    count_q <= stim_rst_i ? '0 : count_q + 8'd1;
    gray_q  <= stim_rst_i ? '0 : to_gray(count_q + 8'd1);
  end

  cdc_sync #(.Width(8)) gray_sync (
    .clk_i(net_clk_i), .rst_i(net_rst_i), .in_i(gray_q), .out_o(gray));
  cdc_sync #(.Width(8)) binary_sync (
    .clk_i(net_clk_i), .rst_i(net_rst_i), .in_i(count_q), .out_o(binary));
  cdc_sync bit_sync (.clk_i(net_clk_i), .rst_i(net_rst_i), .in_i(count_q[3]), .out_o(one_bit));

  assign previous = ideal_q != earlier_q ? ideal_q - 8'd1 : ideal_q;

  always_ff @(posedge net_clk_i) begin : tally
    logic [5:0] events;
    events[0] = ideal_q != earlier_q;
    events[1] = gray != to_gray(ideal_q);
    events[2] = gray != to_gray(ideal_q) && gray != to_gray(previous);
    events[3] = binary != ideal_q && binary != previous;
    events[4] = one_bit != ideal_q[3];
    events[5] = one_bit != ideal_q[3] && one_bit != earlier_q[3];
    {earlier_q, ideal_q, first_q} <= net_rst_i ? '0 : {ideal_q, first_q, count_q};
    cycles_q <= net_rst_i ? '0 : cycles_q + 1;
    for (int i = 0; i < 6; i++) begin
      tallies_q[i] <= net_rst_i ? '0 : tallies_q[i] + 32'(events[i] && cycles_q < 4000);
    end
    if (s_axil_arvalid_i) s_axil_rdata_o <= tallies_q[s_axil_araddr_i[4:2]];
    s_axil_rvalid_o <= !net_rst_i && (s_axil_arvalid_i || (s_axil_rvalid_o && !s_axil_rready_i));
  end

  assign {stim_drop_o, eth_tx_tvalid_o, s_axil_awready_o, s_axil_wready_o, s_axil_bvalid_o} = '0;
  assign s_axil_arready_o = 1'b1;
  assign s_axil_rresp_o   = '0;
endmodule
