// Checks received frames as they pass, and gives one verdict on each, three cycles after its last
// beat: a sound datagram, an ARP request for us, or dropped. Frames may have gaps inside, and need
// none between them. Boards receive only short messages, so it keeps only a payload's start.
module udp_receiver #(
  parameter int HeadWords = 3  // 64-bit words kept of a payload: 1 to 8.
) (
  input  logic                    clk_i, rst_i,
  input  logic [47:0]             local_mac_i,
  input  logic [31:0]             local_ip_i, remote_ip_i,
  input  logic [15:0]             local_port_i,
  input  logic                    eth_tvalid_i, eth_tlast_i,
  input  logic [63:0]             eth_tdata_i,
  input  logic [7:0]              eth_tkeep_i,
  // Each verdict lasts a cycle, and what describes it is valid only then.
  output logic                    datagram_o, arp_request_o, dropped_o,
  output logic [15:0]             payload_bytes_o,
  output logic [64*HeadWords-1:0] payload_head_o,  // Big-endian: the first byte is at the top.
  output logic [47:0]             arp_sender_mac_o,
  output logic [31:0]             arp_sender_ip_o
);
  if (HeadWords < 1 || HeadWords > 8) begin : gen_bad_head
    $error("udp_receiver: HeadWords must be from 1 to 8");
  end

  localparam logic [31:0] CrcResidue = 32'hDEBB_20E3;  // After a frame and its correct FCS.
  localparam logic [15:0] ArpRequest = 16'd1;

  logic        valid_q, last_q;
  logic [63:0] data_q;
  logic [3:0]  bytes_q;

  always_ff @(posedge clk_i) begin
    valid_q <= eth_tvalid_i && !rst_i;
    if (eth_tvalid_i) begin
      data_q  <= eth_tdata_i;
      last_q  <= eth_tlast_i;
      bytes_q <= stream_pkg::bytes_of(eth_tkeep_i, eth_tlast_i);
    end
  end

  logic [13:0] word_q;  // Its place in the frame. It stops beyond the longest datagram.
  logic [16:0] frame_bytes_q;
  logic [15:0] ip_length_q, udp_left_q;
  logic [15:0] earlier_q;  // The end of the word before.
  logic [31:0] crc, ip_sum_q, udp_sum_q;
  logic        is_udp_q, is_arp_q, no_udp_checksum_q, ended_q;

  eth_crc crc_register (
    .clk_i, .valid_i(valid_q), .first_i(word_q == '0), .data_i(data_q), .bytes_i(bytes_q),
    .crc_o(crc));

  always_ff @(posedge clk_i) begin : parse
    logic [63:0] fields;
    logic [3:0]  udp_bytes;
    ended_q <= valid_q && last_q;
    if (valid_q) begin
      fields = stream_pkg::swap_bytes(data_q);
      earlier_q     <= fields[15:0];
      frame_bytes_q <= {word_q, 3'b000} + 17'(bytes_q);
      word_q        <= last_q ? '0 : word_q + 14'(word_q < 14'd9000);
      case (word_q)
        14'd0: begin  // Destination and source addresses.
          is_udp_q <= fields[63:16] == local_mac_i;
          is_arp_q <= fields[63:16] == local_mac_i || &fields[63:16];
        end
        14'd1: begin  // Source address, type; IP version and service, or ARP hardware type.
          if (fields[31:8] != {net_pkg::EtherTypeIpv4, net_pkg::IpVersion}) is_udp_q <= 1'b0;
          if (fields[31:0] != {net_pkg::EtherTypeArp, net_pkg::ArpOnEthernet}) is_arp_q <= 1'b0;
          ip_sum_q <= 32'(fields[15:0]);
        end
        14'd2: begin  // Length, identification, fragment, TTL and protocol; or the ARP operation.
          if (fields[29:16] != '0 || fields[7:0] != net_pkg::ProtocolUdp) is_udp_q <= 1'b0;
          if (fields[63:16] != {net_pkg::ArpForIpv4, ArpRequest}) is_arp_q <= 1'b0;
          ip_length_q <= fields[63:48];
          ip_sum_q    <= ip_sum_q + net_pkg::sum_of_halfwords(fields);
        end
        14'd3: begin  // Checksum, source and half the destination; or the ARP sender.
          if (fields[47:0] != {remote_ip_i, local_ip_i[31:16]}) is_udp_q <= 1'b0;
          arp_sender_mac_o <= {earlier_q, fields[63:32]};
          arp_sender_ip_o  <= fields[31:0];
          ip_sum_q         <= ip_sum_q + net_pkg::sum_of_halfwords(fields);
          udp_sum_q        <= net_pkg::sum_of_halfwords({8'd0, net_pkg::ProtocolUdp, fields[47:0]});
        end
        14'd4: begin  // The destination's other half, ports and UDP length; or half the ARP target.
          if (fields[63:48] != local_ip_i[15:0] || fields[31:16] != local_port_i
              || 17'(fields[15:0]) + 17'd20 != 17'(ip_length_q) || fields[15:0] <= 16'd8) begin
            is_udp_q <= 1'b0;
          end
          payload_bytes_o <= fields[15:0] - 16'd8;
          udp_left_q      <= fields[15:0] - 16'd6;
          ip_sum_q        <= ip_sum_q + 32'(fields[63:48]);
          udp_sum_q       <= udp_sum_q + net_pkg::sum_of_halfwords(fields) + 32'(fields[15:0]);
        end
        default: begin  // UDP checksum and payload; or the target's other half. Padding and FCS.
          if (word_q == 14'd5) begin
            if ({earlier_q, fields[63:48]} != local_ip_i) is_arp_q <= 1'b0;
            no_udp_checksum_q <= fields[63:48] == '0;
          end
          for (int i = 0; i < HeadWords; i++) begin
            if (word_q == 14'(5 + i)) payload_head_o[64*(HeadWords-1-i)+16+:48] <= fields[47:0];
            if (word_q == 14'(6 + i)) payload_head_o[64*(HeadWords-1-i)+:16] <= fields[63:48];
          end
          udp_bytes = udp_left_q < 16'd8 ? udp_left_q[3:0] : 4'd8;
          udp_left_q <= udp_left_q - 16'(udp_bytes);
          udp_sum_q  <= udp_sum_q + net_pkg::sum_of_halfwords(
                          stream_pkg::swap_bytes(stream_pkg::first_bytes(data_q, udp_bytes)));
        end
      endcase
    end
    if (rst_i) {word_q, ended_q} <= '0;
  end

  // After one fold, a sum is all ones in one's complement only as 0xFFFF or 0x1FFFE.
  function automatic logic sums_to_ones(input logic [31:0] sum);
    sums_to_ones = net_pkg::fold(sum) == 32'h0_FFFF || net_pkg::fold(sum) == 32'h1_FFFE;
  endfunction

  always_ff @(posedge clk_i) begin : judge
    logic intact, datagram;
    {datagram_o, arp_request_o, dropped_o} <= '0;
    if (ended_q && !rst_i) begin
      intact   = crc == CrcResidue && frame_bytes_q >= 17'd64;
      datagram = intact && is_udp_q && frame_bytes_q >= 17'(ip_length_q) + 17'd18
                 && sums_to_ones(ip_sum_q) && (no_udp_checksum_q || sums_to_ones(udp_sum_q));
      datagram_o    <= datagram;
      arp_request_o <= intact && is_arp_q;
      dropped_o     <= !datagram && !(intact && is_arp_q);
    end
  end

  stream_check eth_check (
    .clk_i, .rst_i, .valid_i(eth_tvalid_i), .ready_i(1'b1), .last_i(eth_tlast_i),
    .data_i(eth_tdata_i), .keep_i(eth_tkeep_i));
`ifndef SYNTHESIS
  logic judged_q;

  always_ff @(posedge clk_i) begin
    judged_q <= !rst_i && ended_q;
    if (!rst_i) begin
      if (judged_q) one_verdict_for_each_frame:
        assert ($onehot({datagram_o, arp_request_o, dropped_o}));
    end
  end

  datagram_seen: cover property (@(posedge clk_i) datagram_o);
  drop_seen: cover property (@(posedge clk_i) dropped_o);
  no_gap_between_frames: cover property (@(posedge clk_i) ended_q && valid_q);
`endif
endmodule
