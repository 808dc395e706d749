// Stores each payload whole, because its length and checksum precede it on the wire and a frame
// cannot pause. A payload over MaxBytes is dropped.
module udp_payload_buffer #(
  parameter int MaxBytes = 1472,  // 1 to 65507.
  parameter int Payloads = 16     // How many it holds at most: a power of two, 2 or more.
) (
  input  logic        clk_i, rst_i,
  input  logic        in_valid_i, in_last_i,
  input  logic [63:0] in_data_i,
  input  logic [7:0]  in_keep_i,
  output logic        in_ready_o,
  output logic        out_valid_o, out_last_o,  // No gaps inside a payload.
  output logic [63:0] out_data_o,               // Zero beyond the payload.
  output logic [15:0] out_bytes_o,              // Of the whole payload, in all its beats.
  output logic [31:0] out_sum_o,                // Likewise: see net_pkg::sum_of_halfwords.
  input  logic        out_ready_i,
  output logic        oversize_o,               // A payload was dropped.
  output logic        busy_o                    // It holds a whole payload.
);
  if (MaxBytes < 1 || MaxBytes > 65507) begin : gen_bad_size
    $error("udp_payload_buffer: MaxBytes must be from 1 to 65507");
  end
  if (Payloads < 2 || (Payloads & (Payloads - 1)) != 0) begin : gen_bad_count
    $error("udp_payload_buffer: Payloads must be a power of two, 2 or more");
  end

  // Words are freed as they leave, so half a payload to spare keeps the link busy.
  localparam int MaxWords = (MaxBytes + 7) / 8;
  localparam int Bits     = $clog2(MaxWords + MaxWords / 2 + 2);
  localparam int SlotBits = $clog2(Payloads);

  logic [63:0]       words [2**Bits];
  logic [47:0]       summaries [Payloads];
  logic [Bits:0]     write_q, start_q, read_q;  // start_q: where the open payload begins.
  logic [SlotBits:0] begun_q, summed_q, done_q; // Payloads.
  logic [16:0]       bytes_q;
  logic [31:0]       sum_q;
  logic              open_q, dropping_q, ended_q;

  assign in_ready_o = (write_q ^ read_q) != (Bits + 1)'(2 ** Bits)
                      && (begun_q ^ done_q) != (SlotBits + 1)'(Payloads);
  assign busy_o     = begun_q != done_q;

  always_ff @(posedge clk_i) begin : write_side
    logic [3:0]  beat_bytes;
    logic [16:0] bytes;
    logic [63:0] word;
    ended_q    <= 1'b0;
    oversize_o <= 1'b0;
    if (ended_q) begin
      summaries[summed_q[SlotBits-1:0]] <= {bytes_q[15:0], sum_q};
      summed_q                          <= summed_q + 1'b1;
    end
    if (in_valid_i && in_ready_o) begin
      beat_bytes = stream_pkg::bytes_of(in_keep_i, in_last_i);
      bytes      = (open_q ? bytes_q : 17'd0) + 17'(beat_bytes);
      word       = stream_pkg::first_bytes(in_data_i, beat_bytes);
      words[write_q[Bits-1:0]] <= word;
      open_q  <= !in_last_i;
      bytes_q <= bytes;
      sum_q   <= (open_q ? sum_q : 32'd0) + net_pkg::sum_of_halfwords(word);
      if (dropping_q || bytes > 17'(MaxBytes)) begin
        write_q    <= start_q;
        dropping_q <= !in_last_i;
        oversize_o <= in_last_i;
      end else begin
        write_q <= write_q + 1'b1;
        if (in_last_i) begin
          start_q <= write_q + 1'b1;
          begun_q <= begun_q + 1'b1;
          ended_q <= 1'b1;
        end
      end
    end
    if (rst_i) begin
      {write_q, start_q} <= '0;
      {begun_q, summed_q, open_q, dropping_q, ended_q, oversize_o} <= '0;
    end
  end

  logic [15:0] passed_q;  // Bytes up to the end of the word on offer.

  assign {out_bytes_o, out_sum_o} = summaries[done_q[SlotBits-1:0]];
  assign out_last_o = passed_q >= out_bytes_o;

  // A payload's first word is fetched in the cycle that stores its summary, or later.
  always_ff @(posedge clk_i) begin : read_side
    if (out_ready_i || !out_valid_o) begin
      out_valid_o <= read_q != start_q;
      if (read_q != start_q) begin
        out_data_o <= words[read_q[Bits-1:0]];
        read_q     <= read_q + 1'b1;
      end
      if (out_valid_o) begin
        passed_q <= out_last_o ? 16'd8 : passed_q + 16'd8;
        if (out_last_o) done_q <= done_q + 1'b1;
      end
    end
    if (rst_i) begin
      {read_q, done_q, out_valid_o} <= '0;
      passed_q <= 16'd8;
    end
  end

  stream_check in_check (
    .clk_i, .rst_i, .valid_i(in_valid_i), .ready_i(in_ready_o), .last_i(in_last_i),
    .data_i(in_data_i), .keep_i(in_keep_i));
`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (!rst_i) begin
      if (out_valid_o) summary_precedes_data: assert (summed_q != done_q);
    end
  end

  payload_leaves: cover property (@(posedge clk_i) out_valid_o && out_ready_i && out_last_o);
  words_run_out: cover property (@(posedge clk_i)
    in_valid_i && (write_q ^ read_q) == (Bits + 1)'(2 ** Bits));
  slots_run_out: cover property (@(posedge clk_i)
    in_valid_i && (begun_q ^ done_q) == (SlotBits + 1)'(Payloads));
`endif
endmodule
