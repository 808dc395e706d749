// A queue of places in the stream, each of which comes out when its clock has come.
module digitizer_marks #(
  parameter int Samples = 8,
  parameter int Depth   = 128  // At least.
) (
  input  logic       clk_i, enable_i,
  input  logic [9:0] now_i,   // Counts samples, a clock at a time, and wraps.
  input  logic       push_i,
  input  logic [9:0] mark_i,  // In a later clock than now_i, and than the mark before.
  output logic       due_o,   // A clock after now_i was the mark's.
  output logic [4:0] lane_o
);
  localparam int Bits = $clog2(Depth + 1);

  logic [9:0]      marks [2**Bits];
  logic [Bits-1:0] write_q, read_q;

  always_ff @(posedge clk_i) begin
    due_o <= 1'b0;
    if (!enable_i) begin
      {write_q, read_q} <= '0;
    end else begin
      if (read_q != write_q && (marks[read_q] & ~(10'(Samples - 1))) == now_i) begin
        due_o  <= 1'b1;
        lane_o <= 5'(marks[read_q]) & 5'(Samples - 1);
        read_q <= read_q + 1'b1;
      end
      if (push_i) begin
        marks[write_q] <= mark_i;
        write_q        <= write_q + 1'b1;
      end
    end
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (enable_i && push_i) never_overfilled: assert (Bits'(write_q + 1'b1) != read_q);
  end

  pushed_as_one_leaves: cover property (@(posedge clk_i) enable_i && push_i && due_o);
`endif
endmodule
