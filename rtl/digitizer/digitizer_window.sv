// The lanes that lie in one window of the periods. Latency 1.
module digitizer_window #(
  parameter int Samples = 8
) (
  input  logic                 clk_i, enable_i,
  input  logic [31:0]          window_i,  // The stop above the start.
  input  logic                 begin_i,
  input  logic [4:0]           lane_i,
  output logic [2*Samples-1:0] lanes_o    // Of the period that begins, above the open one's.
);
  logic [16:0] start_q, stop_q;  // From lane 0.

  function automatic logic [Samples-1:0] between(input logic [16:0] start, stop);
    between = Samples'(digitizer_pkg::lanes_below(25'(stop))
                       & ~digitizer_pkg::lanes_below(25'(start)));
  endfunction

  always_ff @(posedge clk_i) begin : follow
    logic [16:0] start, stop;
    if (!enable_i) begin
      {start_q, stop_q} <= '0;
      lanes_o           <= '0;
    end else begin
      start = begin_i ? 17'(window_i[15:0]) + 17'(lane_i) : start_q;
      stop  = begin_i ? 17'(window_i[31:16]) + 17'(lane_i) : stop_q;
      lanes_o <= {begin_i ? between(start, stop) : Samples'(0), between(start_q, stop_q)};
      start_q <= start > 17'(Samples) ? start - 17'(Samples) : '0;
      stop_q  <= stop > 17'(Samples) ? stop - 17'(Samples) : '0;
    end
  end

`ifndef SYNTHESIS
  two_periods_share_a_clock: cover property (@(posedge clk_i)
    lanes_o[0+:Samples] != '0 && lanes_o[Samples+:Samples] != '0);
`endif
endmodule
