// net_resender, for the TCSPC board's ends of frame.
module tcspc_resender #(
  parameter int Slots = 16
) (
  input  logic         clk_i, rst_i,
  input  logic [15:0]  stream_i,
  input  logic [31:0]  resend_cycles_i,
  input  logic         abandon_i,
  input  logic         leaving_valid_i, leaving_last_i,
  input  logic [63:0]  leaving_data_i,
  input  logic         rx_datagram_i,
  input  logic [15:0]  rx_bytes_i,
  input  logic [127:0] rx_head_i,
  output logic         out_valid_o, out_last_o,
  output logic [63:0]  out_data_o,
  input  logic         out_ready_i,
  input  logic         out_waiting_i,
  output logic         resent_o, matched_o, ignored_o, abandoned_o,
  output logic         busy_o
);
  if ({tcspc_pkg::TypeData, tcspc_pkg::TypeEnd, tcspc_pkg::TypeAck} != {net_frame_pkg::TypeData,
      net_frame_pkg::TypeEnd, net_frame_pkg::TypeAck}) begin : gen_bad_types
    $error("tcspc_resender: tcspc_pkg must have the datagram types of net_frame_pkg");
  end

  net_resender #(.MagicVersion(tcspc_pkg::MagicVersion), .Slots(Slots)) shared (.*);
endmodule
