// A FIFO between unrelated clocks. Its memory holds Depth entries, its output register one more.
//
// Only the pointers cross, in Gray code: each step changes one bit, so the other side reads either
// the old value or the new. An old value makes the FIFO look fuller to the writer and emptier to
// the reader, and both are safe. The wrap is such a step only if Depth is a power of two.
//
// Reset both sides together, for four cycles of the slower clock or more: a pointer that is reset
// alone jumps by several bits. Constraint: that of cdc_sync, which also bounds the pointers' skew.
module cdc_fifo #(
  parameter int Width = 64,
  parameter int Depth = 16  // A power of two, 2 to 32768.
) (
  input  logic             src_clk_i, src_rst_i, src_valid_i,
  input  logic [Width-1:0] src_data_i,
  output logic             src_ready_o,
  input  logic             dst_clk_i, dst_rst_i, dst_ready_i,
  output logic             dst_valid_o,
  output logic [Width-1:0] dst_data_o,
  output logic [15:0]      dst_level_o  // Entries in the memory, as the reader knows them.
);
  if (Depth < 2 || Depth > 32768 || (Depth & (Depth - 1)) != 0) begin : gen_bad_depth
    $error("cdc_fifo: Depth must be a power of two from 2 to 32768");
  end

  localparam int Bits = Depth < 2 ? 1 : $clog2(Depth);
  // Pointers that are Depth apart differ in the top two bits of their Gray codes.
  localparam logic [Bits:0] FullDifference = (Bits + 1)'(3 << (Bits - 1));

  function automatic logic [Bits:0] to_gray(input logic [Bits:0] binary);
    to_gray = binary ^ binary >> 1;
  endfunction

  function automatic logic [Bits:0] from_gray(input logic [Bits:0] gray);
    from_gray = gray;
    for (int shift = 1; shift <= Bits; shift = shift * 2) begin
      from_gray = from_gray ^ from_gray >> shift;
    end
  endfunction

  logic [Width-1:0] memory [Depth];
  logic [Bits:0]    write_q, write_gray_q, dst_write_gray, read_q, read_gray_q, src_read_gray;
  logic [Bits:0]    level_q;
  logic             fetch;

  cdc_sync #(.Width(Bits + 1)) write_sync (
    .clk_i(dst_clk_i), .rst_i(dst_rst_i), .in_i(write_gray_q), .out_o(dst_write_gray));
  cdc_sync #(.Width(Bits + 1)) read_sync (
    .clk_i(src_clk_i), .rst_i(src_rst_i), .in_i(read_gray_q), .out_o(src_read_gray));

  assign src_ready_o = (write_gray_q ^ src_read_gray) != FullDifference;

  always_ff @(posedge src_clk_i) begin
    if (src_valid_i && src_ready_o) begin
      memory[write_q[Bits-1:0]] <= src_data_i;
      write_q                   <= write_q + 1'b1;
      write_gray_q              <= to_gray(write_q + 1'b1);
    end
    if (src_rst_i) {write_q, write_gray_q} <= '0;
  end

  assign fetch       = read_gray_q != dst_write_gray && (dst_ready_i || !dst_valid_o);
  assign dst_level_o = 16'(level_q);

  always_ff @(posedge dst_clk_i) begin
    level_q     <= from_gray(dst_write_gray) - read_q;
    dst_valid_o <= fetch || (dst_valid_o && !dst_ready_i);
    if (fetch) begin
      dst_data_o  <= memory[read_q[Bits-1:0]];
      read_q      <= read_q + 1'b1;
      read_gray_q <= to_gray(read_q + 1'b1);
    end
    if (dst_rst_i) {read_q, read_gray_q, level_q, dst_valid_o} <= '0;
  end

`ifndef SYNTHESIS
  logic [Bits:0] past_write_gray_q, past_read_gray_q;
  logic          stalled_q;

  always_ff @(posedge src_clk_i) begin
    past_write_gray_q <= write_gray_q;
    if (!src_rst_i) begin
      write_pointer_steps_one_bit: assert ($onehot0(write_gray_q ^ past_write_gray_q));
      never_overfilled: assert ((Bits + 1)'(write_q - read_q) <= (Bits + 1)'(Depth));
    end
  end

  always_ff @(posedge dst_clk_i) begin
    past_read_gray_q <= read_gray_q;
    stalled_q <= !dst_rst_i && dst_valid_o && !dst_ready_i;
    if (!dst_rst_i) begin
      read_pointer_steps_one_bit: assert ($onehot0(read_gray_q ^ past_read_gray_q));
      if (stalled_q) held_while_stalled: assert (dst_valid_o && read_gray_q == past_read_gray_q);
    end
  end

  full_seen: cover property (@(posedge src_clk_i) src_valid_i && !src_ready_o);
  wrap_seen: cover property (@(posedge dst_clk_i) fetch && &read_q);
  stall_seen: cover property (@(posedge dst_clk_i) dst_valid_o && !dst_ready_i);
`endif
endmodule
