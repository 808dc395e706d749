// Turns hits into the first and last samples of the kept ranges, Latency clocks later.
//
// A range starts lead_i samples before its first hit, and ends post_i after its last. Hits merge
// unless they leave merge_gap_i samples between those. That is a clock or more, so only a clock's
// first and last hits matter, and no two ranges share a clock. A range may reach outside its trace.
module digitizer_ranges #(
  parameter int Samples = 8,
  parameter int Latency = 70  // 4 more than the clocks of lead_i + merge_gap_i samples, at least.
) (
  input  logic               clk_i, enable_i,
  input  logic [8:0]         lead_i,
  input  logic [7:0]         post_i, merge_gap_i,
  input  logic [Samples-1:0] hits_i,
  output logic               start_o, end_o,
  output logic [4:0]         start_lane_o, end_lane_o
);
  localparam logic [9:0] Ahead = 10'((Latency - 2) * Samples);

  logic       hit_q, open_q, push_start_q, push_end_q;
  logic [4:0] first_q, last_q;
  logic [9:0] now_q, start_q, end_q, open_end_q;
  logic [9:0] reach_q;  // The last lane at which a hit still joins the open range.

  always_ff @(posedge clk_i) begin : find
    logic joins;
    {push_start_q, push_end_q} <= '0;
    if (!enable_i) begin
      {hit_q, open_q, now_q} <= '0;
    end else begin
      joins = open_q && (hit_q ? 10'(first_q) <= reach_q : reach_q >= 10'(Samples));
      if (open_q && !joins) begin
        push_end_q <= 1'b1;
        end_q      <= open_end_q;
      end
      if (hit_q) begin
        push_start_q <= !joins;
        start_q      <= now_q + Ahead + 10'(first_q) - 10'(lead_i);
        open_end_q   <= now_q + Ahead + 10'(last_q) + 10'(post_i);
        reach_q      <= 10'(last_q) + 10'(lead_i) + 10'(post_i) + 10'(merge_gap_i) - 10'(Samples);
      end else begin
        reach_q <= reach_q - 10'(Samples);
      end
      open_q <= hit_q || joins;
      now_q  <= now_q + 10'(Samples);

      hit_q <= hits_i != '0;
      if (hits_i != '0) begin
        first_q <= digitizer_pkg::lowest_lane(32'(hits_i));
        last_q  <= digitizer_pkg::highest_lane(32'(hits_i));
      end
    end
  end

  digitizer_marks #(.Samples(Samples), .Depth(Latency)) starts (
    .clk_i, .enable_i, .now_i(now_q), .push_i(push_start_q), .mark_i(start_q), .due_o(start_o),
    .lane_o(start_lane_o));
  digitizer_marks #(.Samples(Samples), .Depth(Latency)) ends (
    .clk_i, .enable_i, .now_i(now_q), .push_i(push_end_q), .mark_i(end_q), .due_o(end_o),
    .lane_o(end_lane_o));

`ifndef SYNTHESIS
  hit_just_joins: cover property (@(posedge clk_i) open_q && hit_q && 10'(first_q) == reach_q);
  hit_just_misses: cover property (@(posedge clk_i) push_start_q && push_end_q);
`endif
endmodule
