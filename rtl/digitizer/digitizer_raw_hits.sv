// Marks the raw_samples_i samples from every raw_every_i-th gate. Latency 2.
module digitizer_raw_hits #(
  parameter int Samples = 8
) (
  input  logic               clk_i, enable_i,
  input  logic [23:0]        raw_samples_i,
  input  logic [15:0]        raw_every_i,
  input  logic               valid_i, gate_i,
  input  logic [5:0]         count_i,
  input  logic [4:0]         gate_lane_i,
  output logic [Samples-1:0] hits_o
);
  logic [15:0] skip_q;          // Gates before the next capture.
  logic [24:0] stop_q, left_q;  // The ends of the new capture and of the open one, from lane 0.
  logic [5:0]  count_q;
  logic [4:0]  start_q;
  logic        starts_q;

  always_ff @(posedge clk_i) begin : capture
    logic [24:0] left;
    logic [31:0] lanes;
    if (!enable_i) begin
      {skip_q, count_q, starts_q} <= '0;
      left_q <= '0;
      hits_o <= '0;
    end else begin
      lanes = digitizer_pkg::lanes_below(left_q);
      left  = left_q;
      if (starts_q) begin
        lanes = lanes | digitizer_pkg::lanes_below(stop_q)
                        & ~digitizer_pkg::lanes_below(25'(start_q));
        left  = stop_q;
      end
      hits_o <= Samples'(lanes & digitizer_pkg::lanes_below(25'(count_q)));
      left_q <= count_q == 6'(Samples) && left > 25'(Samples) ? left - 25'(Samples) : '0;

      count_q  <= valid_i ? count_i : '0;
      starts_q <= valid_i && gate_i && skip_q == '0;
      start_q  <= gate_lane_i;
      stop_q   <= 25'(gate_lane_i) + 25'(raw_samples_i);
      if (valid_i && gate_i) skip_q <= (skip_q == '0 ? raw_every_i : skip_q) - 16'd1;
    end
  end

`ifndef SYNTHESIS
  captures_overlap: cover property (@(posedge clk_i) starts_q && left_q != '0);
`endif
endmodule
