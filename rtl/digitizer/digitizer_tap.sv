// The stream as it was 1 to 64 samples earlier, with the first sample repeated before a trace.
// Latency 2.
module digitizer_tap #(
  parameter int AdcBits = 12,
  parameter int Samples = 8
) (
  input  logic                       clk_i, enable_i,
  input  logic [6:0]                 delay_i,
  input  logic                       first_i,
  input  logic [AdcBits-1:0]         first_sample_i,  // From first_i on.
  input  logic [AdcBits*Samples-1:0] samples_i,
  output logic [AdcBits*Samples-1:0] samples_o
);
  localparam int Width = AdcBits * Samples, Bits = $clog2(64 / Samples);

  logic [Width-1:0] ring [2**Bits];
  logic [Width-1:0] newer_q, older_q;
  logic [Bits-1:0]  at_q;
  logic [6:0]       early_q;  // Clocks for which the ring still gives what preceded the trace.

  always_ff @(posedge clk_i) begin : follow
    logic [6:0]         clocks, early;
    logic [2*Width-1:0] both;
    if (!enable_i) begin
      at_q <= '0;
    end else begin
      both = {newer_q, older_q};
      for (int i = 0; i < $clog2(Samples); i++) begin
        if (delay_i[i]) both = both << (AdcBits << i);
      end
      samples_o <= both[Width+:Width];

      clocks = delay_i / 7'(Samples);
      early  = first_i ? clocks : early_q;
      older_q <= first_i ? {Samples{first_sample_i}} : newer_q;
      if (early != '0) newer_q <= {Samples{first_sample_i}};
      else if (clocks == '0) newer_q <= samples_i;
      else newer_q <= ring[Bits'(at_q - Bits'(clocks))];
      early_q    <= early - 7'(early != '0);
      ring[at_q] <= samples_i;
      at_q       <= at_q + 1'b1;
    end
  end

`ifndef SYNTHESIS
  delay_under_a_clock: cover property (@(posedge clk_i)
    enable_i && first_i && delay_i < 7'(Samples));
`endif
endmodule
