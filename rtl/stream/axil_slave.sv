// Turns AXI4-Lite into a plain register bus, one access at a time.
//
// reg_read_o or reg_write_o is high for a cycle. In the next, the block that accepts the access
// raises reg_okay_i, and reg_rdata_i holds what was read. Without that the response is SLVERR, as
// it is for a write that does not cover all four bytes.
module axil_slave (
  input  logic        clk_i, rst_i,
  input  logic        awvalid_i, wvalid_i, bready_i, arvalid_i, rready_i,
  input  logic [11:0] awaddr_i, araddr_i,
  input  logic [31:0] wdata_i,
  input  logic [3:0]  wstrb_i,
  output logic        awready_o, wready_o, bvalid_o, arready_o, rvalid_o,
  output logic [1:0]  bresp_o, rresp_o,
  output logic [31:0] rdata_o,

  output logic        reg_read_o, reg_write_o,
  output logic [11:0] reg_address_o,
  output logic [31:0] reg_wdata_o,
  input  logic        reg_okay_i,
  input  logic [31:0] reg_rdata_i
);
  localparam logic [1:0] Okay = 2'b00, SlaveError = 2'b10;
  typedef enum logic [1:0] {Idle, Access, Collect, Respond} state_e;

  state_e state_q;
  logic   writing_q;  // This access, or while idle the last: reads and writes take turns.

  assign wready_o   = awready_o;
  assign reg_read_o = arready_o;
  assign rresp_o    = bresp_o;

  always_ff @(posedge clk_i) begin
    case (state_q)
      Idle:
        if (awvalid_i && wvalid_i && !(arvalid_i && writing_q)) begin
          state_q       <= Access;
          writing_q     <= 1'b1;
          awready_o     <= 1'b1;
          reg_write_o   <= &wstrb_i;
          reg_address_o <= awaddr_i;
          reg_wdata_o   <= wdata_i;
        end else if (arvalid_i) begin
          state_q       <= Access;
          writing_q     <= 1'b0;
          arready_o     <= 1'b1;
          reg_address_o <= araddr_i;
        end
      Access: begin
        state_q <= Collect;
        {awready_o, arready_o, reg_write_o} <= '0;
      end
      Collect: begin
        state_q  <= Respond;
        bvalid_o <= writing_q;
        rvalid_o <= !writing_q;
        bresp_o  <= reg_okay_i ? Okay : SlaveError;
        rdata_o  <= reg_rdata_i;
      end
      default:
        if (writing_q ? bready_i : rready_i) begin
          state_q <= Idle;
          {bvalid_o, rvalid_o} <= '0;
        end
    endcase
    if (rst_i) begin
      state_q <= Idle;
      {writing_q, awready_o, arready_o, reg_write_o, bvalid_o, rvalid_o} <= '0;
    end
  end

`ifndef SYNTHESIS
  logic stalled_q;

  always_ff @(posedge clk_i) begin
    stalled_q <= !rst_i && (bvalid_o && !bready_i || rvalid_o && !rready_i);
    if (!rst_i) begin
      if (state_q == Access) request_held: assert (writing_q ? awvalid_i && wvalid_i : arvalid_i);
      if (stalled_q) response_held: assert (bvalid_o || rvalid_o);
      if (reg_okay_i) okay_only_when_asked: assert (state_q == Collect);
    end
  end

  write_stalled: cover property (@(posedge clk_i) bvalid_o && !bready_i);
  read_stalled: cover property (@(posedge clk_i) rvalid_o && !rready_i);
  refusal_seen: cover property (@(posedge clk_i) state_q == Collect && !reg_okay_i);
`endif
endmodule
