// Takes the converters' samples while the board runs, interleaves them, applies the polarity and
// marks the ends of each trace. After a stop it stays active until the pipelines behind it are
// empty. Latency 2.
module digitizer_front_end #(
  parameter int AdcBits  = 12,
  parameter int Samples  = 8,
  parameter int Channels = 4,
  parameter int Ways     = 1   // Converters of one channel.
) (
  input  logic                                clk_i, rst_i,
  input  logic                                run_i,
  input  logic [3:0]                          block_bits_i,
  input  logic [Channels-1:0]                 negative_i,
  input  logic [16*Channels*Samples+31:0]     data_i,     // The board's stim_data_i.
  output logic                                running_o,
  output logic                                active_o,
  output logic                                stopped_o,  // A pulse, as active_o falls.
  output logic [31:0]                         gates_o,
  output logic                                valid_o,
  output digitizer_pkg::beat_t                beat_o,     // No count or gate without valid_o.
  output logic [15:0]                         pulses_o,
  output logic [AdcBits*Channels*Samples-1:0] samples_o
);
  localparam int TagsAt = 16 * Channels * Samples, Width = AdcBits * Samples;

  logic [Channels*Width-1:0] codes_q;
  logic [5:0]                count_q;
  logic                      first_q, gate_q;
  logic [4:0]                gate_lane_q;
  logic [15:0]               pulses_q;
  logic [13:0]               pause_q;  // Clocks until the last sample has left the pipelines.
  logic [7:0]                offered;
  logic [4:0]                gate_lane;
  logic                      gate, taking, unused_bits;

  assign offered     = data_i[TagsAt+:8];
  assign gate_lane   = data_i[TagsAt+8+:5];
  assign gate        = data_i[TagsAt+15];
  assign taking      = running_o && offered != '0;
  assign unused_bits = ^data_i;
  assign valid_o     = beat_o.count != '0;

  always_ff @(posedge clk_i) begin : take
    count_q <= '0;
    gate_q  <= 1'b0;
    if (taking) begin
      for (int c = 0; c < Channels; c++) begin
        for (int i = 0; i < Samples; i++) begin
          codes_q[Width*c+AdcBits*i+:AdcBits]
              <= data_i[16*(Samples*c+Samples/Ways*(i%Ways)+i/Ways)+:AdcBits];
        end
      end
      count_q     <= offered > 8'(Samples) ? 6'(Samples) : offered[5:0];
      first_q     <= count_q != 6'(Samples);
      gate_q      <= gate && 8'(gate_lane) < offered;
      gate_lane_q <= gate_lane;
      pulses_q    <= data_i[TagsAt+16+:16];
    end
    beat_o   <= {first_q, count_q != 6'(Samples) || !taking, count_q, gate_q, gate_lane_q};
    pulses_o <= pulses_q;
    if (count_q != '0) begin
      for (int c = 0; c < Channels; c++) begin
        samples_o[Width*c+:Width] <= negative_i[c] ? ~codes_q[Width*c+:Width]
                                                   : codes_q[Width*c+:Width];
      end
    end
    if (gate_q) gates_o <= gates_o + 32'd1;
    if (rst_i) {count_q, gate_q, gates_o} <= '0;
  end

  always_ff @(posedge clk_i) begin : follow_run
    if (taking) pause_q <= 14'((16 << block_bits_i) / Samples + 1024 / Samples + 64);
    else if (pause_q != '0) pause_q <= pause_q - 14'd1;
    running_o <= run_i && (running_o || !active_o);
    active_o  <= active_o ? running_o || pause_q != '0 : run_i;
    stopped_o <= active_o && !running_o && pause_q == '0;
    if (rst_i) {pause_q, running_o, active_o, stopped_o} <= '0;
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (!rst_i && running_o) begin
      count_fits_the_clock: assert (offered <= 8'(Samples));
      if (gate) gate_marks_a_valid_sample: assert (8'(gate_lane) < offered);
      if (taking && count_q != 6'(Samples)) traces_keep_their_distance: assert (pause_q == '0);
    end
  end

  stop_ends_a_trace: cover property (@(posedge clk_i) count_q == 6'(Samples) && !running_o);
  trace_of_one_clock: cover property (@(posedge clk_i) valid_o && beat_o.first && beat_o.last);
`endif
endmodule
