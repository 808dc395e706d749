// A link's addresses and counters, at Base + 0x010 to Base + 0x050 on axil_slave's register bus.
module net_registers #(
  parameter int Base = 0  // A multiple of 0x80 below 0x1000.
) (
  input  logic        clk_i, rst_i,
  input  logic        reg_read_i, reg_write_i,
  input  logic [11:0] reg_address_i,
  input  logic [31:0] reg_wdata_i,
  output logic        reg_okay_o,
  output logic [31:0] reg_rdata_o,  // Zero if the address is not ours.
  input  logic        locked_i,     // Refuse writes.
  output logic [47:0] local_mac_o, remote_mac_o,
  output logic [31:0] local_ip_o, remote_ip_o,
  output logic [15:0] local_port_o, remote_port_o,
  input  logic        tx_datagram_i, rx_datagram_i, rx_dropped_i, arp_reply_i,
  input  logic [1:0]  tx_oversize_i
);
  if (Base < 0 || Base >= 4096 || Base % 128 != 0) begin : gen_bad_base
    $error("net_registers: Base must be a multiple of 0x80 below 0x1000");
  end

  localparam logic [11:0] LocalMacHigh = 12'h010, LocalMacLow = 12'h014, LocalIp = 12'h018,
    LocalPort = 12'h01C, RemoteMacHigh = 12'h020, RemoteMacLow = 12'h024, RemoteIp = 12'h028,
    RemotePort = 12'h02C, TxDatagrams = 12'h040, TxOversize = 12'h044, RxDatagrams = 12'h048,
    RxDropped = 12'h04C, ArpReplies = 12'h050;

  logic [31:0] tx_datagrams_q, tx_oversize_q, rx_datagrams_q, rx_dropped_q, arp_replies_q;
  logic [11:0] offset;
  logic        fits_16_bits;

  assign offset       = reg_address_i ^ 12'(Base);
  assign fits_16_bits = reg_wdata_i[31:16] == '0;

  always_ff @(posedge clk_i) begin
    reg_okay_o <= 1'b0;
    if (reg_read_i) begin
      reg_okay_o <= 1'b1;
      case (offset)
        LocalMacHigh:  reg_rdata_o <= 32'(local_mac_o[47:32]);
        LocalMacLow:   reg_rdata_o <= local_mac_o[31:0];
        LocalIp:       reg_rdata_o <= local_ip_o;
        LocalPort:     reg_rdata_o <= 32'(local_port_o);
        RemoteMacHigh: reg_rdata_o <= 32'(remote_mac_o[47:32]);
        RemoteMacLow:  reg_rdata_o <= remote_mac_o[31:0];
        RemoteIp:      reg_rdata_o <= remote_ip_o;
        RemotePort:    reg_rdata_o <= 32'(remote_port_o);
        TxDatagrams:   reg_rdata_o <= tx_datagrams_q;
        TxOversize:    reg_rdata_o <= tx_oversize_q;
        RxDatagrams:   reg_rdata_o <= rx_datagrams_q;
        RxDropped:     reg_rdata_o <= rx_dropped_q;
        ArpReplies:    reg_rdata_o <= arp_replies_q;
        default:       {reg_okay_o, reg_rdata_o} <= '0;
      endcase
    end else if (reg_write_i && !locked_i) begin
      reg_okay_o <= 1'b1;
      if (offset == LocalMacHigh && fits_16_bits) local_mac_o[47:32] <= reg_wdata_i[15:0];
      else if (offset == LocalMacLow) local_mac_o[31:0] <= reg_wdata_i;
      else if (offset == LocalIp) local_ip_o <= reg_wdata_i;
      else if (offset == LocalPort && fits_16_bits) local_port_o <= reg_wdata_i[15:0];
      else if (offset == RemoteMacHigh && fits_16_bits) remote_mac_o[47:32] <= reg_wdata_i[15:0];
      else if (offset == RemoteMacLow) remote_mac_o[31:0] <= reg_wdata_i;
      else if (offset == RemoteIp) remote_ip_o <= reg_wdata_i;
      else if (offset == RemotePort && fits_16_bits) remote_port_o <= reg_wdata_i[15:0];
      else reg_okay_o <= 1'b0;
    end

    if (tx_datagram_i) tx_datagrams_q <= tx_datagrams_q + 32'd1;
    if (rx_datagram_i) rx_datagrams_q <= rx_datagrams_q + 32'd1;
    if (rx_dropped_i) rx_dropped_q <= rx_dropped_q + 32'd1;
    if (arp_reply_i) arp_replies_q <= arp_replies_q + 32'd1;
    tx_oversize_q <= tx_oversize_q + 32'(tx_oversize_i);

    if (rst_i) begin
      reg_okay_o <= 1'b0;
      {local_mac_o, local_port_o} <= '0;
      {remote_mac_o, remote_port_o} <= '0;
      {local_ip_o, remote_ip_o} <= '0;
      {tx_datagrams_q, tx_oversize_q} <= '0;
      {rx_datagrams_q, rx_dropped_q} <= '0;
      arp_replies_q <= '0;
    end
  end

`ifndef SYNTHESIS
  write_while_locked: cover property (@(posedge clk_i)
    reg_write_i && locked_i && offset == RemotePort);
`endif
endmodule
