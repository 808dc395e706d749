// A beam position monitor's firmware. It sums each of two electrodes' samples over a gate that the
// bunch trigger opens, and gives a record for each bunch. records_shell.sv describes the ports.
module records_core #(
  parameter int SumBits = 16  // Of each sum: 12 to 16. They saturate.
) (
  input  logic        stim_clk_i, stim_rst_i, net_clk_i, net_rst_i,
  input  logic [31:0] stim_data_i,  // Valid (31), trigger (30), right (27:16), left (11:0).
  input  logic        run_i, record_ready_i,
  output logic        busy_o, record_valid_o,
  output logic [63:0] record_data_o,
  output logic [15:0] record_dropped_o,

  input  logic        s_axil_awvalid_i, s_axil_wvalid_i, s_axil_arvalid_i,
  output logic        s_axil_awready_o, s_axil_wready_o, s_axil_arready_o,
  input  logic        s_axil_bready_i, s_axil_rready_i,
  output logic        s_axil_bvalid_o, s_axil_rvalid_o,
  input  logic [11:0] s_axil_awaddr_i, s_axil_araddr_i,
  input  logic [31:0] s_axil_wdata_i,
  output logic [31:0] s_axil_rdata_o,
  input  logic [3:0]  s_axil_wstrb_i,
  output logic [1:0]  s_axil_bresp_o, s_axil_rresp_o
);
  logic [31:0]        gate_samples, due_q, bunch_q;
  logic [SumBits-1:0] left_q, right_q;
  logic               valid, trigger, unused_bits;

  records_settings #(.Count(1)) settings (.settings_o(gate_samples), .*);

  assign {valid, trigger} = stim_data_i[31:30];
  assign unused_bits      = ^{stim_data_i[29:28], stim_data_i[15:12]};
  assign busy_o           = 1'b0;  // A gate that the stop cuts short gives no record.
  assign record_data_o    = {16'(right_q), 16'(left_q), bunch_q};
  assign record_dropped_o = 16'(record_valid_o && !record_ready_i);  // The beam cannot wait.

  function automatic logic [SumBits-1:0] add(input logic [SumBits-1:0] sum, input logic [11:0] adc);
    logic [SumBits:0] wide;
    wide = {1'b0, sum} + (SumBits + 1)'(adc);
    add  = wide[SumBits] ? '1 : wide[SumBits-1:0];
  endfunction

  always_ff @(posedge stim_clk_i) begin : integrate
    logic [31:0] due;
    due = trigger ? gate_samples : due_q;
    record_valid_o <= valid && due == 1;
    if (valid && due != 0) begin
      left_q  <= add(trigger ? '0 : left_q, stim_data_i[11:0]);
      right_q <= add(trigger ? '0 : right_q, stim_data_i[27:16]);
      due_q   <= due - 1;
      if (trigger) bunch_q <= bunch_q + 1;
    end
    if (stim_rst_i || !run_i) {record_valid_o, due_q, bunch_q} <= '0;
  end
endmodule
