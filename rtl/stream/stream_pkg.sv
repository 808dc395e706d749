// Streams are 64 bits wide, with the first byte in the lowest lane, as in AXI4-Stream.
package stream_pkg;
  // The first `bytes` (0 to 8) bytes of a word; the rest are zero.
  function automatic logic [63:0] first_bytes(input logic [63:0] word, input logic [3:0] bytes);
    first_bytes = bytes[3] ? word : word & ~({64{1'b1}} << {bytes[2:0], 3'b000});
  endfunction

  function automatic logic [7:0] keep_of(input logic [3:0] bytes);
    keep_of = ~(8'hFF << bytes);
  endfunction

  // Only a last beat can be short.
  function automatic logic [3:0] bytes_of(input logic [7:0] keep, input logic last);
    logic [7:0] pairs;
    pairs = (keep & 8'h55) + (keep >> 1 & 8'h55);
    bytes_of = last ? 4'(pairs[1:0]) + 4'(pairs[3:2]) + 4'(pairs[5:4]) + 4'(pairs[7:6]) : 4'd8;
  endfunction

  // Turns big-endian fields, written left to right, into a stream word, and back.
  function automatic logic [63:0] swap_bytes(input logic [63:0] word);
    swap_bytes = {word[7:0], word[15:8], word[23:16], word[31:24],
                  word[39:32], word[47:40], word[55:48], word[63:56]};
  endfunction
endpackage
