// The Ethernet CRC-32 register, advanced by 1 to 8 bytes in a cycle. The FCS is its complement.
module eth_crc (
  input  logic        clk_i, valid_i,
  input  logic        first_i,  // This word starts a frame.
  input  logic [63:0] data_i,
  input  logic [3:0]  bytes_i,
  output logic [31:0] crc_o     // Up to the last valid word.
);
  localparam logic [31:0] Polynomial = 32'hEDB8_8320;

  // The CRC is linear: a word's is the XOR of those of its 16 nibbles. A bit of a nibble's table is
  // one four-input LUT, and a simulator needs 16 look-ups in place of 32 wide parities.
  function automatic logic [31:0] crc_of_nibble(input int place, input logic [3:0] nibble);
    crc_of_nibble = 32'(nibble);
    for (int step = 4 * place; step < 64; step++) begin
      crc_of_nibble = crc_of_nibble >> 1 ^ (crc_of_nibble[0] ? Polynomial : 32'd0);
    end
  endfunction

  logic [31:0] nibble_table [256];
  initial begin
    for (int i = 0; i < 256; i++) nibble_table[i] = crc_of_nibble(i / 16, 4'(i));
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
endmodule
