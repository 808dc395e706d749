// The position and the age of lane 0 of the clock at its inputs, before that clock's own gate.
module digitizer_timeline (
  input  logic        clk_i, enable_i,
  input  logic        valid_i, last_i, gate_i,
  input  logic [5:0]  count_i,
  input  logic [4:0]  gate_lane_i,
  output logic [47:0] position_o,
  output logic [31:0] age_o
);
  always_ff @(posedge clk_i) begin
    if (!enable_i) begin
      position_o <= '0;
      age_o      <= digitizer_pkg::NoGate;
    end else if (valid_i) begin
      position_o <= position_o + 48'(count_i);
      age_o      <= last_i ? digitizer_pkg::NoGate
                  : gate_i ? 32'(count_i) - 32'(gate_lane_i)
                           : digitizer_pkg::saturated(49'(age_o) + 49'(count_i));
    end
  end

`ifndef SYNTHESIS
  gate_in_the_last_clock: cover property (@(posedge clk_i) enable_i && valid_i && gate_i && last_i);
`endif
endmodule
