// Begins the periods of each train, and finishes those that are reported. Latency 1.
//
// A period finishes in the clock of the first sample after its span. That is never the clock in
// which it began, but the next period may begin in it.
module digitizer_periods #(
  parameter int Samples = 8
) (
  input  logic         clk_i, enable_i,
  input  logic [23:0]  delay_i,
  input  logic [31:0]  period_i,
  input  logic [15:0]  span_i,   // 32 or more, and at most the period.
  input  logic [5:0]   count_i,  // These six: as digitizer_trains gives them.
  input  logic         start_i,
  input  logic [4:0]   lane_i,
  input  logic [15:0]  pulses_i, train_number_i,
  input  logic [31:0]  pulse_number_i,
  output logic         begin_o, finish_o,
  output logic [4:0]   lane_o,   // With begin_o.
  output logic [143:0] label_o   // With finish_o: position, age, pulse and train number, place.
);
  localparam logic [32:0] Clock = 33'(Samples) << 16;

  logic [47:0] position_q, began_q;
  logic [33:0] elapsed_q;  // From the train's gate to lane 0.
  logic [32:0] next_q;     // From lane 0 to the next period, and half a sample; 16 fraction bits.
  logic [31:0] age_q, pulse_number_q;
  logic [16:0] end_q;      // From lane 0 to the end of the open period's span.
  logic [15:0] left_q, train_number_q, place_q;
  logic        open_q;

  always_ff @(posedge clk_i) begin : follow
    logic [32:0] next;
    logic [33:0] elapsed;
    logic        ends;
    {begin_o, finish_o} <= '0;
    if (!enable_i) begin
      {open_q, left_q} <= '0;
      position_q       <= '0;
    end else begin
      ends = open_q && end_q < 17'(Samples);
      if (ends && end_q <= 17'(count_i) && !(start_i && 17'(lane_i) < end_q)) begin
        finish_o <= 1'b1;
        label_o  <= {began_q, age_q, pulse_number_q, train_number_q, place_q};
      end

      next    = start_i ? {12'd0, lane_i, 16'h8000} : next_q;
      elapsed = start_i ? 34'(delay_i) - 34'(lane_i) : elapsed_q;
      if (start_i || (left_q != '0 && next_q < Clock)) begin
        begin_o        <= 1'b1;
        lane_o         <= next[20:16];
        began_q        <= position_q + 48'(next[20:16]);
        age_q          <= digitizer_pkg::saturated({15'd0, elapsed + 34'(next[20:16])});
        pulse_number_q <= start_i ? pulse_number_i : pulse_number_q + 32'd1;
        place_q        <= start_i ? '0 : place_q + 16'd1;
        left_q         <= (start_i ? pulses_i : left_q) - 16'd1;
        open_q         <= 1'b1;
        end_q          <= 17'(next[20:16]) + 17'(span_i) - 17'(Samples);
        next_q         <= next + 33'(period_i) - Clock;
      end else begin
        open_q <= open_q && !ends;
        end_q  <= end_q - 17'(Samples);
        next_q <= next - Clock;
      end
      if (start_i) train_number_q <= train_number_i;
      elapsed_q  <= elapsed + 34'(Samples);
      position_q <= position_q + 48'(count_i);
      if (count_i != 6'(Samples)) {open_q, left_q} <= '0;
    end
  end

`ifndef SYNTHESIS
  periods_share_a_clock: cover property (@(posedge clk_i) begin_o && finish_o);
  train_cuts_another: cover property (@(posedge clk_i) start_i && left_q != '0);
`endif
endmodule
