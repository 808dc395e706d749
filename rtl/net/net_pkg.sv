// What the network blocks share.
package net_pkg;
  localparam logic [15:0] EtherTypeIpv4 = 16'h0800;
  localparam logic [15:0] EtherTypeArp  = 16'h0806;
  localparam logic [7:0]  IpVersion     = 8'h45;  // Version 4, no options.
  localparam logic [7:0]  ProtocolUdp   = 8'd17;
  localparam logic [31:0] ArpForIpv4    = 32'h0800_0604;  // With 6- and 4-byte addresses.
  localparam logic [15:0] ArpOnEthernet = 16'd1;

  // The Internet checksum does not depend on byte order (RFC 1071), so stream words are summed as
  // they lie, and a sum is swapped once at the end.
  function automatic logic [31:0] sum_of_halfwords(input logic [63:0] word);
    sum_of_halfwords = 32'(word[15:0]) + 32'(word[31:16]) + 32'(word[47:32]) + 32'(word[63:48]);
  endfunction

  // Adds the carries back in. That can carry again, so it takes two folds to reach 16 bits.
  function automatic logic [31:0] fold(input logic [31:0] sum);
    fold = 32'(sum[31:16]) + 32'(sum[15:0]);
  endfunction

  function automatic logic [15:0] swap16(input logic [15:0] halfword);
    swap16 = {halfword[7:0], halfword[15:8]};
  endfunction
endpackage
