// Decides which candidates are held, and where they are confirmed. Latency 3 + log2(Samples).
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
  localparam int SumBits = AdcBits + 6, Latency = 2 + $clog2(Samples);  // The scan's.

  logic [21:0]                    step_q;
  logic                           scanned, last;
  logic [SumBits*(Samples+1)-1:0] tops;
  logic [Samples-1:0]             candidates;
  logic [(Samples+1)*Latency-1:0] waiting_q;

  assign {last, candidates} = waiting_q[(Samples+1)*(Latency-1)+:Samples+1];

  digitizer_hysteresis_scan #(.SumBits(SumBits), .Samples(Samples)) scan (
    .clk_i, .enable_i, .step_i(step_q), .valid_i(valid_i && step_q != '0), .count_i, .sums_i,
    .candidates_i, .grounded_i, .valid_o(scanned), .tops_o(tops));

  always_ff @(posedge clk_i) begin : decide
    logic [Samples-1:0] holds;
    logic [Samples:0]   held;  // Before each lane, and after the last.
    holds_o    <= '0;
    confirms_o <= '0;
    by_end_o   <= 1'b0;
    if (!enable_i) begin
      waiting_q <= '0;
    end else begin
      if (step_q == '0) begin
        holds_o    <= candidates;
        confirms_o <= {candidates, 1'b0};
      end else if (scanned) begin
        for (int i = 0; i <= Samples; i++) held[i] = tops[SumBits*i+:SumBits] != '0;
        for (int i = 0; i < Samples; i++) begin
          holds[i] = tops[SumBits*(i+1)+:SumBits] > tops[SumBits*i+:SumBits];
        end
        holds_o    <= holds;
        confirms_o <= held & ~{!last, held[Samples:1]};
        by_end_o   <= held[Samples] && last;
      end
      waiting_q <= {waiting_q[0+:(Samples+1)*(Latency-1)], last_i,
                    valid_i ? candidates_i : Samples'(0)};
      step_q    <= 22'(hysteresis_i) * 22'(smoothing_i);
    end
  end

`ifndef SYNTHESIS
  // The outputs alone tell whether a candidate is held, which the loop's state must bear out.
  logic               was_held_q;
  logic [Samples-1:0] was_candidate_q;

  always_ff @(posedge clk_i) begin : check
    logic held;
    if (scanned) begin
      // The highest lane that did either decides.
      held = holds_o == '0 && confirms_o == '0 ? was_held_q : {1'b0, holds_o} > confirms_o;
      loop_agrees_with_the_lanes: assert (!enable_i || held == (tops[0+:SumBits] != '0));
      only_candidates_are_held: assert (!enable_i || (holds_o & ~was_candidate_q) == '0);
      was_held_q      <= held;
      was_candidate_q <= candidates;
    end else begin
      was_held_q <= 1'b0;
    end
  end

  end_confirms: cover property (@(posedge clk_i) by_end_o);
  confirmed_in_a_later_clock: cover property (@(posedge clk_i) confirms_o[0]);
`endif
endmodule
