// Numbers the gates, and starts a train delay_i samples after each that is not too close.
// Latency 1.
module digitizer_trains #(
  parameter int Samples = 8
) (
  input  logic        clk_i, enable_i,
  input  logic [23:0] delay_i,
  input  logic [15:0] pulses_i,
  input  logic [5:0]  count_i,  // 0 between traces.
  input  logic        gate_i,
  input  logic [4:0]  gate_lane_i,
  input  logic [15:0] gate_pulses_i,
  output logic [5:0]  count_o,
  output logic        start_o, ignored_o,
  output logic [4:0]  lane_o,   // This and the rest: with start_o.
  output logic [15:0] pulses_o, train_number_o,
  output logic [31:0] pulse_number_o
);
  localparam logic [24:0] Guard = 25'd32;

  logic [24:0] blind_q;  // Samples from lane 0 in which a gate is ignored.
  logic [15:0] trains_q;
  logic [31:0] announced_q;

  always_ff @(posedge clk_i) begin : follow
    logic [24:0] blind;
    logic [15:0] pulses;
    {start_o, ignored_o} <= '0;
    if (!enable_i) begin
      {blind_q, count_o}      <= '0;
      {trains_q, announced_q} <= '0;
    end else begin
      blind = blind_q;
      if (gate_i) begin
        pulses = gate_pulses_i != '0 ? gate_pulses_i : pulses_i;
        if (25'(gate_lane_i) < blind_q) begin
          ignored_o <= 1'b1;
        end else begin
          blind = 25'(gate_lane_i) + 25'(delay_i) + Guard;
          pulses_o       <= pulses;
          train_number_o <= trains_q;
          pulse_number_o <= announced_q;
        end
        trains_q    <= trains_q + 16'd1;
        announced_q <= announced_q + 32'(pulses);
      end
      start_o <= blind >= Guard && blind < Guard + 25'(Samples);
      lane_o  <= blind[4:0];
      count_o <= count_i;
      blind_q <= count_i == 6'(Samples) && blind > 25'(Samples) ? blind - 25'(Samples) : '0;
    end
  end

`ifndef SYNTHESIS
  gate_ignored: cover property (@(posedge clk_i) ignored_o);
`endif
endmodule
