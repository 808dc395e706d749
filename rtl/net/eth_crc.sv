// The Ethernet CRC-32 register, advanced by 1 to 8 bytes in a cycle. The FCS is its complement.
module eth_crc (
  input  logic        clk_i, valid_i,
  input  logic        first_i,  // This word starts a frame.
  input  logic [63:0] data_i,
  input  logic [3:0]  bytes_i,
  output logic [31:0] crc_o     // Up to the last valid word.
);
  // Entry i: the CRC of a word in which only bit i is set.
  function automatic logic [64*32-1:0] crcs_of_bits(input logic [31:0] polynomial);
    logic [31:0] crc;
    crc = polynomial;
    for (int i = 63; i >= 0; i--) begin
      crcs_of_bits[32*i+:32] = crc;
      crc = crc >> 1 ^ (crc[0] ? polynomial : 32'd0);
    end
  endfunction

  localparam logic [64*32-1:0] BitCrcs = crcs_of_bits(32'hEDB8_8320);

  // The CRC is linear: a word's is the XOR of those of its 16 nibbles. A bit of a nibble's table is
  // one four-input LUT, and a simulator needs 16 look-ups in place of 32 wide parities.
  logic [31:0] nibble_table [256];
  initial begin
    for (int i = 0; i < 256; i++) begin
      nibble_table[i] = ((i & 1) != 0 ? BitCrcs[128*(i/16)+:32] : 32'd0)
                        ^ ((i & 2) != 0 ? BitCrcs[128*(i/16)+32+:32] : 32'd0)
                        ^ ((i & 4) != 0 ? BitCrcs[128*(i/16)+64+:32] : 32'd0)
                        ^ ((i & 8) != 0 ? BitCrcs[128*(i/16)+96+:32] : 32'd0);
    end
  end

  // Zeros in front change nothing in a zero register, so a short word is moved to the top. The
  // part of the register that it does not reach only shifts.
  function automatic logic [31:0] advance(input logic [31:0] crc, input logic [63:0] data,
                                          input logic [3:0] bytes);
    logic [63:0] word;
    word    = (data ^ 64'(crc)) << {3'(4'd8 - bytes), 3'b000};
    advance = bytes < 4'd4 ? crc >> {bytes[1:0], 3'b000} : 32'd0;
    for (int place = 0; place < 16; place++) begin
      advance = advance ^ nibble_table[{4'(place), word[4*place+:4]}];
    end
  endfunction

  always_ff @(posedge clk_i) begin
    if (valid_i) crc_o <= advance(first_i ? 32'hFFFF_FFFF : crc_o, data_i, bytes_i);
  end

`ifndef SYNTHESIS
  word_shorter_than_the_register: cover property (@(posedge clk_i) valid_i && bytes_i < 4'd4);
`endif
endmodule
