// Joins chunks of 1 to 128 bits into packets of full 64-bit words.
//
// A record's chunks can be much shorter than a word, which would leave a stream_gearbox idle. Here
// up to two words enter a short queue in each cycle, so long chunks make up for short ones.
module digitizer_bit_packer (
  input  logic         clk_i, rst_i,
  input  logic         in_valid_i,
  input  logic         in_close_i,  // In place of a chunk: ends the packet, after whole bytes.
  input  logic [127:0] in_data_i,   // From the highest bit; zero beyond its bits.
  input  logic [7:0]   in_bits_i,
  output logic         in_ready_o,
  output logic         out_valid_o, out_last_o,
  output logic [63:0]  out_data_o,
  output logic [7:0]   out_keep_o,
  input  logic         out_ready_i,
  output logic         busy_o       // It holds bits.
);
  logic [63:0] words [8];
  logic [8:0]  ends [8];  // `last` above `keep`.
  logic [3:0]  write_q, read_q;
  logic [63:0] partial_q;
  logic [6:0]  held_q;    // Its bits. A full word stays until it is known not to be the last.

  assign in_ready_o               = 4'(write_q - read_q) <= 4'd6;
  assign out_valid_o              = write_q != read_q;
  assign out_data_o               = stream_pkg::swap_bytes(words[read_q[2:0]]);
  assign {out_last_o, out_keep_o} = ends[read_q[2:0]];
  assign busy_o                   = out_valid_o || held_q != '0;

  always_ff @(posedge clk_i) begin : pack
    logic [63:0] first, second, third;
    logic [7:0]  total;
    logic [1:0]  full;
    if (out_valid_o && out_ready_i) read_q <= read_q + 4'd1;
    if (in_valid_i && in_ready_o) begin
      first  = in_close_i ? partial_q : partial_q | in_data_i[127:64] >> held_q;
      second = in_data_i[127:64] << 7'd64 - held_q | in_data_i[63:0] >> held_q;
      third  = in_data_i[63:0] << 7'd64 - held_q;
      total  = 8'(held_q) + in_bits_i - 8'd1;
      full   = in_close_i ? 2'd1 : total[7:6];
      // Both places are free, so writing a word that is not full does no harm.
      words[write_q[2:0]]            <= first;
      words[3'(write_q[2:0] + 3'd1)] <= second;
      ends[write_q[2:0]]             <= in_close_i ? {1'b1, stream_pkg::keep_of(held_q[6:3])}
                                                   : 9'hFF;
      ends[3'(write_q[2:0] + 3'd1)]  <= 9'hFF;
      write_q   <= write_q + 4'(full);
      partial_q <= in_close_i ? '0 : full[1] ? third : full[0] ? second : first;
      held_q    <= in_close_i ? '0 : 7'(total[5:0]) + 7'd1;
    end
    if (rst_i) begin
      {write_q, read_q, held_q} <= '0;
      partial_q                 <= '0;
    end
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (!rst_i && in_valid_i) begin
      if (in_close_i) packet_is_whole_bytes: assert (held_q != '0 && held_q[2:0] == '0);
      if (!in_close_i) chunk_fits: assert (in_bits_i != '0 && in_bits_i <= 8'd128);
    end
  end

  full_word_closes: cover property (@(posedge clk_i) in_valid_i && in_close_i && held_q[6]);
  queue_fills: cover property (@(posedge clk_i) !in_ready_o);
`endif
endmodule
