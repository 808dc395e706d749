// One channel: a constant-fraction discriminator and a charge integrator, on the sums of sample pairs.
//
// A pulse lasts while the signal is over the threshold. Its time is where the signal, three clocks
// late, crosses half of itself. Its charge is the sum over a gate that opens 10 clocks before it.
module cfd_channel (
  input  logic        clk_i, run_i,
  input  logic [13:0] early_i, late_i,
  input  logic [14:0] threshold_i,
  input  logic [15:0] clock_i,
  output logic        hit_o,
  output logic [15:0] coarse_o,  // With fine_o in 1/64 clocks.
  output logic [5:0]  fine_o,
  output logic [15:0] height_o,
  output logic [21:0] charge_o
);
  localparam int Delay = 3, Lead = 10, Gate = 28, Settling = 512;

  logic        [14:0] pair;
  logic signed [23:0] baseline_q, deviation;  // In 1/256 codes.
  logic signed [19:0] signal, bipolar, bipolar_q, peak_q;  // In 1/4 codes.
  logic signed [19:0] past_q [Lead];
  logic signed [23:0] sum_q;
  logic        [9:0]  settled_q;
  logic        [4:0]  gate_q;
  logic               timed_q, above, open;

  assign pair      = 15'(early_i) + 15'(late_i);
  assign deviation = $signed({1'b0, pair, 8'd0}) - baseline_q;
  assign signal    = 20'((deviation + 24'sd32) >>> 6);
  assign bipolar   = 2 * past_q[Delay-1] - signal;
  assign above     = signal > $signed({3'd0, threshold_i, 2'd0});
  assign open      = gate_q != 0;

  always_ff @(posedge clk_i) begin
    past_q[0] <= signal;
    for (int i = 1; i < Lead; i++) past_q[i] <= past_q[i-1];
    bipolar_q <= bipolar;
    hit_o     <= 1'b0;

    // The baseline follows the delayed signal, so that it stops before a pulse's foot reaches it.
    if (settled_q != 10'(Settling)) begin
      settled_q  <= settled_q + 1'b1;
      baseline_q <= baseline_q + (deviation >>> 5);
    end else if (open) begin
      gate_q <= gate_q - 1'b1;
      sum_q  <= sum_q + 24'(past_q[Lead-1]);
      if (signal > peak_q) peak_q <= signal;
      if (!timed_q && bipolar_q < 0 && bipolar >= 0) begin
        timed_q  <= 1'b1;
        coarse_o <= clock_i;
        fine_o   <= 6'((-27'sd1 - 27'(bipolar_q) * 27'sd64) / (27'(bipolar) - 27'(bipolar_q)));
      end
      if (gate_q == 1) begin
        hit_o    <= timed_q;
        height_o <= 16'(peak_q >>> 1);
        charge_o <= 22'(sum_q >>> 2);
      end
    end else if (above) begin
      gate_q <= 5'(Gate);
      {timed_q, sum_q, peak_q} <= '0;
    end else begin
      baseline_q <= baseline_q + 24'(past_q[Lead-1]);
    end

    if (!run_i) begin
      {hit_o, settled_q, gate_q} <= '0;
      baseline_q <= {1'b0, pair, 8'd0};
    end
  end
endmodule
