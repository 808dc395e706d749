// Appends the FCS to frames. Latency 2; it pauses its input only where the FCS needs another beat.
module eth_fcs_append (
  input  logic        clk_i, rst_i,
  input  logic        in_valid_i, in_last_i,
  input  logic        in_user_i,   // Travels with the frame.
  input  logic [63:0] in_data_i,   // Zero beyond in_bytes_i.
  input  logic [3:0]  in_bytes_i,  // 8 before the last beat.
  output logic        in_ready_o,
  output logic        out_valid_o, out_last_o, out_user_o,
  output logic [63:0] out_data_o,
  output logic [7:0]  out_keep_o,
  input  logic        out_ready_i
);
  logic        valid_q, last_q, user_q;
  logic        spills_q;   // The FCS does not fit into this last word.
  logic        spilled_q;  // The word has left; the rest of the FCS has not.
  logic [63:0] data_q;
  logic [3:0]  bytes_q;
  logic [31:0] crc, fcs;
  logic        out_free;

  assign fcs        = ~crc;
  assign out_free   = out_ready_i || !out_valid_o;
  assign in_ready_o = !valid_q || (out_free && !spills_q);

  eth_crc crc_register (
    .clk_i, .valid_i(in_valid_i && in_ready_o), .first_i(last_q), .data_i(in_data_i),
    .bytes_i(in_bytes_i), .crc_o(crc));

  always_ff @(posedge clk_i) begin
    if (out_free) begin
      out_valid_o <= valid_q;
      out_user_o  <= user_q;
      out_last_o  <= last_q && !spills_q;
      spilled_q   <= spills_q;
      spills_q    <= 1'b0;
      if (!last_q) begin
        out_data_o <= data_q;
        out_keep_o <= 8'hFF;
      end else if (spilled_q) begin
        out_data_o <= 64'(fcs) >> {4'd8 - bytes_q, 3'b000};
        out_keep_o <= stream_pkg::keep_of(bytes_q - 4'd4);
      end else begin
        out_data_o <= data_q | 64'(fcs) << {bytes_q, 3'b000};
        out_keep_o <= stream_pkg::keep_of(bytes_q + 4'd4);
      end
    end
    if (in_ready_o) begin
      valid_q <= in_valid_i;
      if (in_valid_i) begin
        data_q   <= in_data_i;
        bytes_q  <= in_bytes_i;
        last_q   <= in_last_i;
        user_q   <= in_user_i;
        spills_q <= in_last_i && in_bytes_i > 4'd4;
      end
    end
    if (rst_i) begin
      {valid_q, spills_q, spilled_q, out_valid_o} <= '0;
      last_q <= 1'b1;
    end
  end

  stream_check #(.Gapless(1'b1)) out_check (
    .clk_i, .rst_i, .valid_i(out_valid_o), .ready_i(out_ready_i), .last_i(out_last_o),
    .data_i(out_data_o), .keep_i(out_keep_o));
`ifndef SYNTHESIS
  spill_seen: cover property (@(posedge clk_i) spilled_q && out_free);
`endif
endmodule
