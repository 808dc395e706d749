// Puts the Ethernet, IPv4 and UDP headers before a payload, and pads the frame to 60 bytes.
// The headers take 42 bytes, so the payload moves up by two lanes. No idle cycle between frames.
module udp_header_insert (
  input  logic        clk_i, rst_i,
  input  logic [47:0] local_mac_i, remote_mac_i,  // All stable during a frame.
  input  logic [31:0] local_ip_i, remote_ip_i,
  input  logic [15:0] local_port_i, remote_port_i,
  input  logic        in_valid_i, in_last_i,      // As udp_payload_buffer gives them.
  input  logic [63:0] in_data_i,
  input  logic [15:0] in_bytes_i,
  input  logic [31:0] in_sum_i,
  output logic        in_ready_o,
  output logic        out_valid_o, out_last_o,
  output logic [63:0] out_data_o,                 // Zero beyond out_bytes_o.
  output logic [3:0]  out_bytes_o,
  input  logic        out_ready_i
);
  localparam logic [15:0] IpStart        = {net_pkg::IpVersion, 8'h00};
  localparam logic [15:0] Identification = 16'd0;  // Meaningless without fragments (RFC 6864).
  localparam logic [15:0] DontFragment   = 16'h4000;
  localparam logic [15:0] TtlAndProtocol = {8'd64, net_pkg::ProtocolUdp};
  localparam logic [2:0]  Payload = 3'd5, Tail = 3'd6;  // Steps 0 to 4 are the header's words.

  logic [2:0]  step_q;
  logic [15:0] ip_length_q, udp_length_q;
  logic [15:0] left_q;   // Bytes from step 5 on.
  logic [15:0] carry_q;  // What belongs in the lowest two lanes of the next word.
  logic [31:0] ip_sum_q, udp_sum_q;
  logic        out_free;

  assign out_free   = out_ready_i || !out_valid_o;
  assign in_ready_o = out_free && step_q == Payload;

  always_ff @(posedge clk_i) begin : steps
    logic [63:0] fields;
    if (out_free) out_valid_o <= in_valid_i || step_q == Tail;

    // The checksums are worked out, an addition at a time, while the words before them leave.
    if (out_free && in_valid_i && step_q < Payload) begin
      case (step_q)
        3'd0: begin
          fields = {remote_mac_i, local_mac_i[47:32]};
          ip_length_q  <= in_bytes_i + 16'd28;
          udp_length_q <= in_bytes_i + 16'd8;
          left_q       <= in_bytes_i < 16'd18 ? 16'd20 : in_bytes_i + 16'd2;
          ip_sum_q     <= net_pkg::sum_of_halfwords({local_ip_i, remote_ip_i});
          udp_sum_q    <= net_pkg::sum_of_halfwords({net_pkg::swap16(in_sum_i[31:16]),
                            net_pkg::swap16(in_sum_i[15:0]), local_port_i, remote_port_i});
        end
        3'd1: begin
          fields = {local_mac_i[31:0], net_pkg::EtherTypeIpv4, IpStart};
          udp_sum_q <= udp_sum_q + ip_sum_q + 32'({udp_length_q, 1'b0}) + 32'(net_pkg::ProtocolUdp);
          ip_sum_q  <= ip_sum_q + 32'(ip_length_q)
                       + net_pkg::sum_of_halfwords(
                           {IpStart, Identification, DontFragment, TtlAndProtocol});
        end
        3'd2: begin
          fields = {ip_length_q, Identification, DontFragment, TtlAndProtocol};
          ip_sum_q  <= net_pkg::fold(ip_sum_q);
          udp_sum_q <= net_pkg::fold(udp_sum_q);
        end
        3'd3: begin
          fields = {~(16'(net_pkg::fold(ip_sum_q))), local_ip_i, remote_ip_i[31:16]};
          udp_sum_q <= net_pkg::fold(udp_sum_q);
        end
        default: begin
          fields = {remote_ip_i[15:0], local_port_i, remote_port_i, udp_length_q};
          // A checksum of zero would mean that there is none.
          carry_q <= &udp_sum_q[15:0] ? 16'hFFFF : net_pkg::swap16(~udp_sum_q[15:0]);
        end
      endcase
      out_data_o  <= stream_pkg::swap_bytes(fields);
      out_bytes_o <= 4'd8;
      out_last_o  <= 1'b0;
      step_q      <= step_q + 3'd1;
    end else if (out_free && step_q >= Payload) begin
      out_data_o  <= {step_q == Tail ? 48'd0 : in_data_i[47:0], carry_q};
      carry_q     <= step_q == Tail ? 16'd0 : in_data_i[63:48];
      left_q      <= left_q - 16'd8;
      out_bytes_o <= left_q <= 16'd8 ? left_q[3:0] : 4'd8;
      out_last_o  <= left_q <= 16'd8;
      if (left_q <= 16'd8) step_q <= 3'd0;
      else if (in_last_i) step_q <= Tail;
    end
    if (rst_i) {step_q, out_valid_o} <= '0;
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (!rst_i) begin
      if (step_q != 3'd0 && step_q != Tail) payload_has_no_gap: assert (in_valid_i);
      if (step_q == Payload && left_q <= 16'd8) payload_as_long_as_stated: assert (in_last_i);
    end
  end

  tail_seen: cover property (@(posedge clk_i) step_q == Tail);
  second_carry_seen: cover property (@(posedge clk_i) step_q == 3'd3 && ip_sum_q[16]);
  zero_checksum_seen: cover property (@(posedge clk_i) step_q == 3'd4 && &udp_sum_q[15:0]);
`endif
endmodule
