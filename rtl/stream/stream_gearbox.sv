// Joins chunks of 0 to 16 bytes into packets of full 64-bit words, at a word in every cycle.
//
// A word leaves only once a byte behind it has arrived. An empty last chunk therefore closes a
// packet that has any bytes, and no beat is ever empty.
module stream_gearbox (
  input  logic        clk_i, rst_i,
  input  logic        in_valid_i, in_last_i,
  input  logic [63:0] in_low_i, in_high_i,  // Bytes 0 to 7 and 8 to 15; unused ones are ignored.
  input  logic [4:0]  in_bytes_i,
  output logic        in_ready_o,
  output logic        out_valid_o, out_last_o,
  output logic [63:0] out_data_o,
  output logic [7:0]  out_keep_o,
  input  logic        out_ready_i,
  output logic        busy_o                // It holds bytes.
);
  logic [63:0] second_q, third_q;  // The words behind out_data_o.
  logic [4:0]  held_q, staying;    // Bytes, before and after this cycle's beat.
  logic        closed_q, beat;

  assign out_valid_o = closed_q || held_q > 5'd8;
  assign out_last_o  = closed_q && held_q <= 5'd8;
  assign out_keep_o  = out_last_o ? stream_pkg::keep_of(held_q[3:0]) : 8'hFF;
  assign beat        = out_valid_o && out_ready_i;
  assign staying     = !beat ? held_q : out_last_o ? 5'd0 : held_q - 5'd8;
  assign in_ready_o  = closed_q ? beat && out_last_o : staying <= 5'd8;
  assign busy_o      = held_q != '0;

  // A word of the chunk, moved up by `bytes` lanes, over the top of the word before it.
  function automatic logic [63:0] moved_up(input logic [63:0] word, input logic [63:0] earlier,
                                           input logic [3:0] bytes);
    moved_up = bytes[3] ? earlier
                        : word << {bytes[2:0], 3'b000} | earlier >> 8 >> {~bytes[2:0], 3'b000};
  endfunction

  always_ff @(posedge clk_i) begin
    held_q <= staying;
    if (in_valid_i && in_ready_o) begin
      out_data_o <= stream_pkg::first_bytes(beat ? second_q : out_data_o, staying[3:0])
                    | moved_up(in_low_i, '0, staying[3:0]);
      second_q   <= moved_up(in_high_i, in_low_i, staying[3:0]);
      third_q    <= moved_up('0, in_high_i, staying[3:0]);
      held_q     <= staying + in_bytes_i;
      closed_q   <= in_last_i;
    end else if (beat) begin
      out_data_o <= second_q;
      second_q   <= third_q;
      if (out_last_o) closed_q <= 1'b0;
    end
    if (rst_i) {held_q, closed_q} <= '0;
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (!rst_i) begin
      if (in_valid_i) chunk_fits: assert (in_bytes_i <= 5'd16);
      if (closed_q) packet_not_empty: assert (busy_o);
    end
  end

  empty_chunk_closes: cover property (@(posedge clk_i) in_valid_i && in_last_i && in_bytes_i == '0);
`endif
endmodule
