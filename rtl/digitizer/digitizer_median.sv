// The median of the last 15 values, or the lower median of all while there are fewer. It keeps them
// sorted, and can replace the oldest in every clock. Latency 2.
module digitizer_median #(
  parameter int Width = 20
) (
  input  logic             clk_i,
  input  logic             restart_i,  // Needed before the first value.
  input  logic             valid_i,
  input  logic [Width-1:0] value_i,
  output logic             valid_o,
  output logic [Width-1:0] median_o
);
  localparam int Size = 15;

  logic [Width-1:0]      history [16];
  logic [Width*Size-1:0] sorted_q;  // From the lowest. Empty places hold the highest value.
  logic [3:0]            at_q, count_q;
  logic                  changed_q;

  // A place looks only at itself and its neighbours, so nothing ripples along the list.
  function automatic logic [Width*Size-1:0] replaced(input logic [Width*Size-1:0] sorted,
                                                     input logic [Width-1:0] leaving, entering);
    logic [Width-1:0] lower, upper;  // This place's bounds, once `leaving` is gone.
    lower = '0;
    for (int i = 0; i < Size - 1; i++) begin
      upper = sorted[Width*i+:Width];
      if (upper >= leaving) upper = sorted[Width*(i+1)+:Width];
      replaced[Width*i+:Width] = entering < lower ? lower : entering > upper ? upper : entering;
      lower = upper;
    end
    replaced[Width*(Size-1)+:Width] = entering < lower ? lower : entering;
  endfunction

  always_ff @(posedge clk_i) begin
    valid_o <= changed_q;
    if (changed_q) begin
      for (int i = 0; i <= Size / 2; i++) begin
        if ((count_q - 4'd1) >> 1 == 4'(i)) median_o <= sorted_q[Width*i+:Width];
      end
    end
    changed_q <= valid_i;
    if (restart_i) begin
      sorted_q        <= '1;
      {at_q, count_q} <= '0;
    end else if (valid_i) begin
      sorted_q <= replaced(sorted_q, count_q == 4'(Size) ? history[4'(at_q + 4'd1)] : '1, value_i);
      history[at_q] <= value_i;
      at_q          <= at_q + 4'd1;
      if (count_q != 4'(Size)) count_q <= count_q + 4'd1;
    end
  end

`ifndef SYNTHESIS
  replaced_by_its_equal: cover property (@(posedge clk_i)
    valid_i && !restart_i && count_q == 4'(Size) && history[4'(at_q + 4'd1)] == value_i);
`endif
endmodule
