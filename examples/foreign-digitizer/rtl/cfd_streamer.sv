// Makes UDP payloads of the records in a FIFO: 32 at a time, or those that have waited 2048 clocks.
//
// The header is one word. Like the records, it goes on the wire lowest byte first:
//   Bytes 0-1  0xCFD1    2-3  sequence number, from 0xFFF0    4-5  length in words    6  records
module cfd_streamer (
  input  logic        clk_i, rst_i,
  input  logic        valid_i,
  input  logic [63:0] record_i,
  input  logic [15:0] behind_i,  // At least so many follow this record.
  output logic        ready_o,
  output logic        tvalid_o, tlast_o,
  output logic [63:0] tdata_o,
  input  logic        tready_i,
  output logic [31:0] sent_o
);
  logic [15:0] sequence_q;
  logic [10:0] waited_q;
  logic [7:0]  left_q;
  logic        header_q;

  assign tvalid_o = header_q || (left_q != 0 && valid_i);
  assign tlast_o  = !header_q && left_q == 1;
  assign ready_o  = !header_q && left_q != 0 && tready_i;
  assign tdata_o  = header_q ? {8'd0, left_q, 16'(left_q) + 16'd1, sequence_q, 16'hCFD1} : record_i;

  always_ff @(posedge clk_i) begin
    waited_q <= left_q == 0 && valid_i ? waited_q + 1'b1 : '0;
    // behind_i takes a few clocks to show what was read.
    if (left_q == 0 && waited_q > 3 && (behind_i >= 31 || &waited_q)) begin
      header_q <= 1'b1;
      left_q   <= behind_i >= 31 ? 8'd32 : 8'(behind_i) + 1'b1;
    end
    if (header_q && tready_i) begin
      header_q   <= 1'b0;
      sequence_q <= sequence_q + 1'b1;
    end
    if (valid_i && ready_o) begin
      left_q <= left_q - 1'b1;
      sent_o <= sent_o + 1'b1;
    end
    if (rst_i) {sequence_q, waited_q, left_q, header_q, sent_o} <= {16'hFFF0, 52'd0};
  end
endmodule
