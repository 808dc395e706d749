// Wraps opaque payloads in whole Ethernet/IPv4/UDP frames, with checksums, padding and FCS.
// Frames have no gaps inside, and follow each other with no idle cycle.
//
// There are three inputs, which take turns; tie the valid of an unused one low.
//   payload  The data. It may pause for any time, also inside a payload.
//   urgent   Short payloads with a buffer of their own, so that they pass one that is half written.
//   raw      Finished frames (ARP): padded, without FCS or gaps, and zero beyond their bytes.
module udp_packetizer #(
  parameter int MaxPayloadBytes = 1472,  // 1 to 65507. Longer payloads are dropped.
  parameter int MaxUrgentBytes  = 32     // Likewise.
) (
  input  logic        clk_i, rst_i,
  input  logic [47:0] local_mac_i, remote_mac_i,  // All stable while busy_o.
  input  logic [31:0] local_ip_i, remote_ip_i,
  input  logic [15:0] local_port_i, remote_port_i,

  input  logic        payload_tvalid_i, payload_tlast_i,
  input  logic [63:0] payload_tdata_i,
  input  logic [7:0]  payload_tkeep_i,
  output logic        payload_tready_o,
  // The same payloads once more, as they leave the buffer for the wire.
  output logic        leaving_valid_o, leaving_last_o,
  output logic [63:0] leaving_data_o,

  input  logic        urgent_tvalid_i, urgent_tlast_i,
  input  logic [63:0] urgent_tdata_i,
  input  logic [7:0]  urgent_tkeep_i,
  output logic        urgent_tready_o,
  output logic        urgent_waiting_o,  // One has not left its buffer yet.

  input  logic        raw_valid_i, raw_last_i,
  input  logic [63:0] raw_data_i,
  input  logic [3:0]  raw_bytes_i,
  output logic        raw_ready_o,

  output logic        eth_tvalid_o, eth_tlast_o,
  output logic [63:0] eth_tdata_o,
  output logic [7:0]  eth_tkeep_o,
  input  logic        eth_tready_i,

  output logic        sent_datagram_o, sent_raw_o,  // A last beat left in the cycle before.
  output logic [1:0]  oversize_o,                   // Payloads dropped in this cycle.
  output logic        busy_o                        // A whole payload has not been sent yet.
);
  logic        data_valid, data_ready, data_oversize, data_waiting;
  logic [15:0] data_bytes;
  logic [31:0] data_sum;

  udp_payload_buffer #(.MaxBytes(MaxPayloadBytes), .Payloads(16)) payload_buffer (
    .clk_i, .rst_i,
    .in_valid_i(payload_tvalid_i), .in_last_i(payload_tlast_i), .in_data_i(payload_tdata_i),
    .in_keep_i(payload_tkeep_i), .in_ready_o(payload_tready_o),
    .out_valid_o(data_valid), .out_last_o(leaving_last_o), .out_data_o(leaving_data_o),
    .out_bytes_o(data_bytes), .out_sum_o(data_sum), .out_ready_i(data_ready),
    .oversize_o(data_oversize), .busy_o(data_waiting));

  logic        short_valid, short_last, short_ready, short_oversize;
  logic [63:0] short_data;
  logic [15:0] short_bytes;
  logic [31:0] short_sum;

  udp_payload_buffer #(.MaxBytes(MaxUrgentBytes), .Payloads(2)) urgent_buffer (
    .clk_i, .rst_i,
    .in_valid_i(urgent_tvalid_i), .in_last_i(urgent_tlast_i), .in_data_i(urgent_tdata_i),
    .in_keep_i(urgent_tkeep_i), .in_ready_o(urgent_tready_o),
    .out_valid_o(short_valid), .out_last_o(short_last), .out_data_o(short_data),
    .out_bytes_o(short_bytes), .out_sum_o(short_sum), .out_ready_i(short_ready),
    .oversize_o(short_oversize), .busy_o(urgent_waiting_o));

  logic        chosen_valid, chosen_last, chosen_ready, unused_is_urgent;
  logic [63:0] chosen_data;
  logic [47:0] chosen_summary;

  stream_arbiter #(.UserWidth(48)) payload_arbiter (
    .clk_i, .rst_i,
    .a_valid_i(data_valid), .a_last_i(leaving_last_o), .a_data_i(leaving_data_o),
    .a_user_i({data_bytes, data_sum}), .a_ready_o(data_ready),
    .b_valid_i(short_valid), .b_last_i(short_last), .b_data_i(short_data),
    .b_user_i({short_bytes, short_sum}), .b_ready_o(short_ready),
    .out_valid_o(chosen_valid), .out_last_o(chosen_last), .out_data_o(chosen_data),
    .out_user_o(chosen_summary), .out_is_b_o(unused_is_urgent), .out_ready_i(chosen_ready));

  logic        udp_valid, udp_last, udp_ready;
  logic [63:0] udp_data;
  logic [3:0]  udp_bytes;

  udp_header_insert headers (
    .clk_i, .rst_i, .local_mac_i, .remote_mac_i, .local_ip_i, .remote_ip_i, .local_port_i,
    .remote_port_i,
    .in_valid_i(chosen_valid), .in_last_i(chosen_last), .in_data_i(chosen_data),
    .in_bytes_i(chosen_summary[47:32]), .in_sum_i(chosen_summary[31:0]), .in_ready_o(chosen_ready),
    .out_valid_o(udp_valid), .out_last_o(udp_last), .out_data_o(udp_data), .out_bytes_o(udp_bytes),
    .out_ready_i(udp_ready));

  logic        frame_valid, frame_last, frame_ready, frame_is_raw, eth_is_raw;
  logic [63:0] frame_data;
  logic [3:0]  frame_bytes;

  stream_arbiter #(.UserWidth(4)) frame_arbiter (
    .clk_i, .rst_i,
    .a_valid_i(udp_valid), .a_last_i(udp_last), .a_data_i(udp_data), .a_user_i(udp_bytes),
    .a_ready_o(udp_ready),
    .b_valid_i(raw_valid_i), .b_last_i(raw_last_i), .b_data_i(raw_data_i), .b_user_i(raw_bytes_i),
    .b_ready_o(raw_ready_o),
    .out_valid_o(frame_valid), .out_last_o(frame_last), .out_data_o(frame_data),
    .out_user_o(frame_bytes), .out_is_b_o(frame_is_raw), .out_ready_i(frame_ready));

  eth_fcs_append trailer (
    .clk_i, .rst_i,
    .in_valid_i(frame_valid), .in_last_i(frame_last), .in_user_i(frame_is_raw),
    .in_data_i(frame_data), .in_bytes_i(frame_bytes), .in_ready_o(frame_ready),
    .out_valid_o(eth_tvalid_o), .out_last_o(eth_tlast_o), .out_user_o(eth_is_raw),
    .out_data_o(eth_tdata_o), .out_keep_o(eth_tkeep_o), .out_ready_i(eth_tready_i));

  logic [1:0] departing_q;  // Datagrams between the buffers and the wire.

  assign leaving_valid_o = data_valid && data_ready;
  assign oversize_o      = 2'(data_oversize) + 2'(short_oversize);
  assign busy_o          = data_waiting || urgent_waiting_o || departing_q != '0;

  always_ff @(posedge clk_i) begin
    sent_datagram_o <= eth_tvalid_o && eth_tready_i && eth_tlast_o && !eth_is_raw;
    sent_raw_o      <= eth_tvalid_o && eth_tready_i && eth_tlast_o && eth_is_raw;
    departing_q     <= departing_q + 2'(chosen_ready && chosen_last) - 2'(sent_datagram_o);
    if (rst_i) {sent_datagram_o, sent_raw_o, departing_q} <= '0;
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (!rst_i) begin
      if (sent_datagram_o) sends_only_what_it_took: assert (departing_q != '0);
    end
  end

  back_to_back: cover property (@(posedge clk_i) sent_datagram_o && eth_tvalid_o);
`endif
endmodule
