// Times the windows for all channels' integrators, since they share the gates. Its outputs are
// aligned, but for the label, which is aligned with the integrators' results.
module digitizer_energy_timer #(
  parameter int Samples = 8,
  parameter int Width   = 384  // Of all channels' samples.
) (
  input  logic                 clk_i, rst_i,
  input  logic                 active_i,
  input  logic [23:0]          delay_i,
  input  logic [31:0]          period_i, noise_window_i, pulse_window_i,
  input  logic [15:0]          pulses_i,
  input  logic [5:0]           count_i,  // 0 between traces.
  input  logic                 gate_i,
  input  logic [4:0]           gate_lane_i,
  input  logic [15:0]          gate_pulses_i,
  input  logic [Width-1:0]     samples_i,
  output logic [Width-1:0]     samples_o,
  output logic                 begin_o, finish_o,
  output logic [2*Samples-1:0] noise_lanes_o, pulse_lanes_o,
  output logic [12:0]          noise_length_o, pulse_length_o,
  output logic                 labelled_o,
  output logic [143:0]         label_o,
  output logic [31:0]          gates_ignored_o
);
  localparam int Latency = 3, LabelLatency = 8;  // The windows' 1, and the integrators' 7.

  logic         enable_q, start, ignored, begins, finishes, unused_valid;
  logic [5:0]   count;
  logic [4:0]   start_lane, begin_lane;
  logic [15:0]  pulses, train_number, span_q;
  logic [31:0]  pulse_number;
  logic [143:0] label;

  always_ff @(posedge clk_i) begin : follow
    logic [15:0] stop;
    enable_q <= active_i;
    begin_o  <= begins;
    finish_o <= finishes;
    if (active_i && !enable_q) begin
      stop = noise_window_i > pulse_window_i ? noise_window_i[31:16] : pulse_window_i[31:16];
      span_q         <= stop < 16'd32 ? 16'd32 : stop;
      noise_length_o <= noise_window_i[28:16] - noise_window_i[12:0];
      pulse_length_o <= pulse_window_i[28:16] - pulse_window_i[12:0];
    end
    if (ignored) gates_ignored_o <= gates_ignored_o + 32'd1;
    if (rst_i) {enable_q, gates_ignored_o} <= '0;
  end

  digitizer_trains #(.Samples(Samples)) trains (
    .clk_i, .enable_i(enable_q), .delay_i, .pulses_i, .count_i, .gate_i, .gate_lane_i,
    .gate_pulses_i, .count_o(count), .start_o(start), .ignored_o(ignored), .lane_o(start_lane),
    .pulses_o(pulses), .train_number_o(train_number), .pulse_number_o(pulse_number));
  digitizer_periods #(.Samples(Samples)) periods (
    .clk_i, .enable_i(enable_q), .delay_i, .period_i, .span_i(span_q), .count_i(count),
    .start_i(start), .lane_i(start_lane), .pulses_i(pulses), .train_number_i(train_number),
    .pulse_number_i(pulse_number), .begin_o(begins), .finish_o(finishes), .lane_o(begin_lane),
    .label_o(label));
  digitizer_window #(.Samples(Samples)) noise (
    .clk_i, .enable_i(enable_q), .window_i(noise_window_i), .begin_i(begins), .lane_i(begin_lane),
    .lanes_o(noise_lanes_o));
  digitizer_window #(.Samples(Samples)) pulse (
    .clk_i, .enable_i(enable_q), .window_i(pulse_window_i), .begin_i(begins), .lane_i(begin_lane),
    .lanes_o(pulse_lanes_o));

  digitizer_delay #(.Width(Width), .MaxClocks(Latency)) sample_line (
    .clk_i, .enable_i(enable_q), .clocks_i(16'(Latency)), .valid_i(count_i != '0),
    .data_i(samples_i), .valid_o(unused_valid), .data_o(samples_o));
  digitizer_delay #(.Width(144), .MaxClocks(LabelLatency)) label_line (
    .clk_i, .enable_i(enable_q), .clocks_i(16'(LabelLatency)), .valid_i(finishes), .data_i(label),
    .valid_o(labelled_o), .data_o(label_o));
endmodule
