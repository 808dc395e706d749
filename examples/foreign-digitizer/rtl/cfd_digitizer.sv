// The whole firmware, from the ADC's samples to UDP payloads, with its registers:
//
//   0x00  w  COMMAND: 0xA5 arms, and 0x5A disarms     0x10  r  Records made
//   0x04  w  THRESHOLD, for the sum of two samples    0x14  r  Records lost to a full FIFO
//   0x08  w  DESTINATION IP                           0x18  r  Records sent
//   0x0C  r  Bit 0: armed. Bit 1: records wait
module cfd_digitizer (
  input  logic        adc_clk_i, adc_rst_i, adc_locked_i,
  input  logic [55:0] adc_samples_i,
  input  logic        clk_i, rst_i, write_i,
  input  logic [7:0]  address_i,
  input  logic [31:0] wdata_i,
  output logic [31:0] rdata_o, destination_o,
  output logic        tvalid_o, tlast_o,
  output logic [63:0] tdata_o,
  input  logic        tready_i
);
  logic        armed_q, adc_armed, adc_valid, adc_ready, valid, ready;
  logic [14:0] threshold_q;  // Set before arming, so it crosses with no synchronizer.
  logic [15:0] level;
  logic [31:0] adc_made, adc_lost, made, lost, sent;
  logic [63:0] adc_record, record;

  always_ff @(posedge clk_i) begin
    if (write_i && address_i == 8'h00) armed_q <= wdata_i == 32'hA5 || (armed_q && wdata_i != 32'h5A);
    if (write_i && address_i == 8'h04) threshold_q <= wdata_i[14:0];
    if (write_i && address_i == 8'h08) destination_o <= wdata_i;
    if (rst_i) armed_q <= 1'b0;
    case (address_i)
      8'h0C:   rdata_o <= {30'd0, valid, armed_q};
      8'h10:   rdata_o <= made;
      8'h14:   rdata_o <= lost;
      8'h18:   rdata_o <= sent;
      default: rdata_o <= '0;
    endcase
  end

  cdc_sync arm (.clk_i(adc_clk_i), .rst_i(adc_rst_i), .in_i(armed_q), .out_o(adc_armed));
  cfd_core core (
    .clk_i(adc_clk_i), .rst_i(adc_rst_i), .run_i(adc_armed && adc_locked_i),
    .threshold_i(threshold_q), .samples_i(adc_samples_i), .valid_o(adc_valid),
    .record_o(adc_record), .ready_i(adc_ready), .made_o(adc_made), .lost_o(adc_lost));
  cdc_snapshot #(.Width(64)) counters (
    .src_clk_i(adc_clk_i), .src_rst_i(adc_rst_i), .src_value_i({adc_made, adc_lost}),
    .dst_clk_i(clk_i), .dst_rst_i(rst_i), .dst_value_o({made, lost}));
  cdc_fifo #(.Width(64), .Depth(64)) fifo (
    .src_clk_i(adc_clk_i), .src_rst_i(adc_rst_i), .src_valid_i(adc_valid), .src_data_i(adc_record),
    .src_ready_o(adc_ready), .dst_clk_i(clk_i), .dst_rst_i(rst_i), .dst_ready_i(ready),
    .dst_valid_o(valid), .dst_data_o(record), .dst_level_o(level));
  cfd_streamer streamer (
    .clk_i, .rst_i, .valid_i(valid), .record_i(record), .behind_i(level), .ready_o(ready),
    .tvalid_o, .tlast_o, .tdata_o, .tready_i, .sent_o(sent));
endmodule
