// One half module's buffer: it takes samples of 16 lanes, and gives the datagram's words in order.
//
// A sample's pixels lie 64 columns apart, and a word is four neighbours. So each lane has a block
// RAM of its own, and writes it with every fourth sample. The RAMs are the clock crossing: a slot
// is read only after written_o has told the reader of it, and not written again until it is freed.
module jungfrau_descrambler #(
  parameter int SlotBits = 6,
  parameter bit Top      = 1'b0  // The bottom half's rows descend in time, the top half's columns.
) (
  input  logic                src_clk_i, src_rst_i, src_valid_i,
  input  logic                src_first_i,    // Of a group. An unfinished one is overwritten.
  input  logic [255:0]        src_pixels_i,
  output logic [SlotBits:0]   src_written_o,  // Whole groups.

  input  logic                dst_clk_i, dst_read_i,
  input  logic [SlotBits-1:0] dst_slot_i,
  input  logic [9:0]          dst_word_i,     // Row, block of 64 columns, word: 2, 4 and 4 bits.
  output logic [63:0]         dst_data_o      // From the cycle after a read until the next.
);
  logic [7:0]          next_q, sample;  // Within the group.
  logic [SlotBits+5:0] write_address, read_address;
  logic [3:0]          block_q;
  wire  [63:0]         words [16];

  assign sample        = src_first_i ? 8'd0 : next_q;
  assign write_address = {src_written_o[SlotBits-1:0], sample[7:2] ^ (Top ? 6'h0F : 6'h30)};
  assign read_address  = {dst_slot_i, dst_word_i[9:8], dst_word_i[3:0]};
  assign dst_data_o    = words[block_q];

  always_ff @(posedge src_clk_i) begin
    if (src_valid_i) begin
      next_q <= sample + 8'd1;
      if (&sample) src_written_o <= src_written_o + 1'b1;
    end
    if (src_rst_i) {next_q, src_written_o} <= '0;
  end

  for (genvar block = 0; block < 16; block++) begin : gen_block
    localparam int Lane = Top ? 15 - block : block;

    logic [63:0] memory [2**(SlotBits+6)];
    logic [63:0] word_q;
    logic [47:0] earlier_q;

    always_ff @(posedge src_clk_i) begin : gather
      logic [63:0] word;
      if (src_valid_i) begin
        word = Top ? {earlier_q, src_pixels_i[16*Lane+:16]}
                   : {src_pixels_i[16*Lane+:16], earlier_q};
        earlier_q <= Top ? word[47:0] : word[63:16];
        if (&sample[1:0]) memory[write_address] <= word;
      end
    end

    always_ff @(posedge dst_clk_i) begin
      if (dst_read_i && dst_word_i[7:4] == 4'(block)) word_q <= memory[read_address];
    end

    assign words[block] = word_q;
  end

  always_ff @(posedge dst_clk_i) begin
    if (dst_read_i) block_q <= dst_word_i[7:4];
  end

`ifndef SYNTHESIS
  always_ff @(posedge src_clk_i) begin
    if (!src_rst_i && src_valid_i) group_begins_with_first: assert (src_first_i || next_q != '0);
  end

  overwrite_seen: cover property (@(posedge src_clk_i) src_valid_i && src_first_i && next_q != '0);
`endif
endmodule
