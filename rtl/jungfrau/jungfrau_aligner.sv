// Joins each sample's gain bits to its ADC values, which come latency_i cycles later, and undoes
// the inversion of lanes. Its output follows the ADC values by two cycles.
module jungfrau_aligner (
  input  logic         clk_i, rst_i,
  input  logic [4:0]   latency_i,  // Both stable while busy_o.
  input  logic [31:0]  invert_i,
  input  logic         valid_i, first_i,
  input  logic [511:0] lanes_i,
  output logic         valid_o, first_o,
  output logic [511:0] pixels_o,
  output logic         busy_o
);
  localparam logic [63:0] AdcBits = {4{16'h3FFF}};

  logic [63:0]  past_gains [32];
  logic [4:0]   head_q;
  logic [31:0]  valid_q, first_q;  // Bit n: of the sample n cycles before lanes_q.
  logic [511:0] lanes_q;

  // All 32 places count, or a longer latency in the next run would find a sample again.
  assign busy_o = valid_q != '0 || valid_o;

  always_ff @(posedge clk_i) begin : align
    logic [63:0] gains, four;
    head_q  <= head_q + 5'd1;
    valid_q <= {valid_q[30:0], valid_i};
    first_q <= {first_q[30:0], first_i};
    lanes_q <= lanes_i;
    if (valid_i) begin
      for (int k = 0; k < 32; k++) gains[2*k+:2] = lanes_i[16*k+14+:2];
      past_gains[head_q] <= gains;
    end

    valid_o <= valid_q[latency_i];
    first_o <= first_q[latency_i];
    if (valid_q[latency_i]) begin
      gains = past_gains[5'(head_q-5'd1-latency_i)];
      for (int k = 0; k < 32; k += 4) begin
        four = {gains[2*k+6+:2], {14{invert_i[k+3]}}, gains[2*k+4+:2], {14{invert_i[k+2]}},
                gains[2*k+2+:2], {14{invert_i[k+1]}}, gains[2*k+:2], {14{invert_i[k]}}};
        pixels_o[16*k+:64] <= lanes_q[16*k+:64] & AdcBits ^ four;
      end
    end
    if (rst_i) {head_q, valid_q, valid_o} <= '0;
  end

`ifndef SYNTHESIS
  logic [4:0] past_latency_q;

  always_ff @(posedge clk_i) begin
    past_latency_q <= latency_i;
    if (!rst_i && busy_o) latency_stable_while_busy: assert (latency_i == past_latency_q);
  end

  values_come_in_a_gap: cover property (@(posedge clk_i) valid_q[latency_i] && !valid_q[0]);
`endif
endmodule
