// Decides which candidates are held, and where they are confirmed. Latency 1.
//
// Each lane depends on the one before, and lane 0 on the last lane of the clock before, so no
// register can cut this chain: it is the board's longest path.
module digitizer_hysteresis #(
  parameter int AdcBits = 12,
  parameter int Samples = 8
) (
  input  logic                           clk_i, enable_i,
  input  logic [5:0]                     smoothing_i,
  input  logic [15:0]                    hysteresis_i,
  input  logic                           valid_i, last_i,
  input  logic [5:0]                     count_i,
  input  logic [(AdcBits+6)*Samples-1:0] sums_i,
  input  logic [Samples-1:0]             candidates_i, grounded_i,
  output logic [Samples-1:0]             holds_o,
  output logic [Samples:0]               confirms_o,  // Bit i: the last one held before lane i.
  output logic                           by_end_o     // The highest bit is due to the trace's end.
);
  localparam int SumBits = AdcBits + 6;

  logic [21:0]        step_q;
  logic [SumBits-1:0] extreme_q;  // The held candidate's sum, or else `low`.
  logic               held_q;

  always_ff @(posedge clk_i) begin : chain
    logic [SumBits-1:0] extreme, y;
    logic [Samples-1:0] holds, confirms;
    logic               held;
    holds_o    <= '0;
    confirms_o <= '0;
    by_end_o   <= 1'b0;
    if (!enable_i) begin
      held_q    <= 1'b0;
      extreme_q <= '1;
    end else if (!valid_i) begin
      step_q <= 22'(hysteresis_i) * 22'(smoothing_i);
    end else if (hysteresis_i == '0) begin
      holds_o    <= candidates_i;
      confirms_o <= {candidates_i, 1'b0};
    end else begin
      held     = held_q;
      extreme  = extreme_q;
      holds    = '0;
      confirms = '0;
      for (int i = 0; i < Samples; i++) begin
        y = sums_i[SumBits*i+:SumBits];
        if (6'(i) < count_i) begin
          if (grounded_i[i] || (held && 23'(y) + 23'(step_q) <= 23'(extreme))) begin
            confirms[i] = held;
            held        = 1'b0;
            extreme     = y;
          end else if (candidates_i[i]
                       && (held ? y > extreme : 23'(y) >= 23'(extreme) + 23'(step_q))) begin
            holds[i] = 1'b1;
            held     = 1'b1;
            extreme  = y;
          end else if (!held && y < extreme) begin
            extreme = y;
          end
        end
      end
      holds_o    <= holds;
      confirms_o <= {held && last_i, confirms};
      by_end_o   <= held && last_i;
      held_q     <= held && !last_i;
      extreme_q  <= last_i ? '1 : extreme;
    end
  end

`ifndef SYNTHESIS
  end_confirms: cover property (@(posedge clk_i) by_end_o);
  confirmed_in_a_later_clock: cover property (@(posedge clk_i) confirms_o[0]);
`endif
endmodule
