// One channel's energy in each period that finishes. Latency 7.
module digitizer_integrator #(
  parameter int AdcBits = 12,
  parameter int Samples = 8
) (
  input  logic                       clk_i, enable_i,
  input  logic [19:0]                factor_i,
  input  logic [5:0]                 shift_i,
  input  logic [12:0]                noise_length_i, pulse_length_i,
  input  logic                       begin_i, finish_i,
  input  logic [2*Samples-1:0]       noise_lanes_i, pulse_lanes_i,
  input  logic [AdcBits*Samples-1:0] samples_i,
  output logic                       valid_o, clipped_o,
  output logic [63:0]                energy_o
);
  localparam int Bits = AdcBits + 25;  // A sum times a length, with a sign.

  logic [AdcBits+11:0] noise_sum, pulse_sum;
  logic                clipped, unused_clipped;

  digitizer_window_sum #(.AdcBits(AdcBits), .Samples(Samples)) noise (
    .clk_i, .enable_i, .begin_i, .lanes_i(noise_lanes_i), .samples_i, .sum_o(noise_sum),
    .clipped_o(unused_clipped));
  digitizer_window_sum #(.AdcBits(AdcBits), .Samples(Samples)) pulse (
    .clk_i, .enable_i, .begin_i, .lanes_i(pulse_lanes_i), .samples_i, .sum_o(pulse_sum),
    .clipped_o(clipped));

  logic [6:0]             valid_q;  // At each stage.
  logic [4:0]             clipped_q;
  logic [Bits-1:0]        signal_q, background_q;
  logic signed [Bits-1:0] net_q;
  logic signed [63:0]     scaled_q, rounded_q;

  assign valid_o   = valid_q[6];
  assign clipped_o = clipped_q[4];

  always_ff @(posedge clk_i) begin
    if (valid_q != '0) begin
      energy_o     <= rounded_q >>> shift_i;
      rounded_q    <= scaled_q + (64'd1 << shift_i - 6'd1);
      scaled_q     <= 64'(net_q) * $signed(64'(factor_i));
      net_q        <= signal_q - background_q;
      signal_q     <= Bits'(pulse_sum) * Bits'(noise_length_i);
      background_q <= Bits'(noise_sum) * Bits'(pulse_length_i);
      clipped_q    <= {clipped_q[3:0], clipped};
    end
    valid_q <= enable_i ? {valid_q[5:0], finish_i} : '0;
  end

`ifndef SYNTHESIS
  clipped_seen: cover property (@(posedge clk_i) valid_o && clipped_o);
  negative_seen: cover property (@(posedge clk_i) valid_o && energy_o[63]);
`endif
endmodule
