// Answers an ARP request with a padded frame that lacks only its FCS. It holds one request: another
// that comes before the answer has left is dropped, and its sender will ask again.
module arp_responder (
  input  logic        clk_i, rst_i,
  input  logic [47:0] local_mac_i,
  input  logic [31:0] local_ip_i,
  input  logic        request_i,
  input  logic [47:0] sender_mac_i,
  input  logic [31:0] sender_ip_i,
  output logic        dropped_o,
  output logic        out_valid_o, out_last_o,
  output logic [63:0] out_data_o,
  output logic [3:0]  out_bytes_o,
  input  logic        out_ready_i
);
  localparam logic [15:0] ArpReply = 16'd2;

  logic        answering_q;
  logic [2:0]  word_q;
  logic [47:0] mac_q;
  logic [31:0] ip_q;

  assign dropped_o   = request_i && answering_q;
  assign out_bytes_o = out_last_o ? 4'd4 : 4'd8;

  always_ff @(posedge clk_i) begin : answer
    logic [63:0] fields;
    if (out_ready_i || !out_valid_o) begin
      out_valid_o <= answering_q;
      if (answering_q) begin
        case (word_q)
          3'd0:    fields = {mac_q, local_mac_i[47:32]};
          3'd1:    fields = {local_mac_i[31:0], net_pkg::EtherTypeArp, net_pkg::ArpOnEthernet};
          3'd2:    fields = {net_pkg::ArpForIpv4, ArpReply, local_mac_i[47:32]};
          3'd3:    fields = {local_mac_i[31:0], local_ip_i};
          3'd4:    fields = {mac_q, ip_q[31:16]};
          3'd5:    fields = {ip_q[15:0], 48'd0};
          default: fields = '0;
        endcase
        out_data_o  <= stream_pkg::swap_bytes(fields);
        out_last_o  <= &word_q;
        answering_q <= !(&word_q);
        word_q      <= word_q + 3'd1;
      end
    end
    if (request_i && !answering_q) begin
      answering_q <= 1'b1;
      mac_q       <= sender_mac_i;
      ip_q        <= sender_ip_i;
    end
    if (rst_i) {answering_q, word_q, out_valid_o} <= '0;
  end

  stream_check #(.Gapless(1'b1)) out_check (
    .clk_i, .rst_i, .valid_i(out_valid_o), .ready_i(out_ready_i), .last_i(out_last_o),
    .data_i(out_data_o), .keep_i(out_last_o ? 8'h0F : 8'hFF));
`ifndef SYNTHESIS
  drop_seen: cover property (@(posedge clk_i) dropped_o);
`endif
endmodule
