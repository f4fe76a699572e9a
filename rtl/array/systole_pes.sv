// A rectangle of PEs. Each passes A right and B down, and adds their product to a sum.
//
// An INT8 multiply-add takes one cycle. A float one takes FloatStages, and its registers are the
// PE's accumulators: the sums of the open tiles go round them, and each meets a beat or a bubble
// once a turn. Nothing here ever stalls.
module systole_pes #(
    parameter int Rows = 1,
    parameter int Cols = 1,
    parameter bit HasInt8 = 1,
    parameter bit HasFp16 = 1,
    parameter bit HasBf16 = 1,
    parameter int FloatStages = 1
) (
    input logic clk_i,
    input logic rst_ni,

    // Lanes as systole_pkg lays them out, at the four edges.
    input  logic [Rows*32-1:0] a_i,
    input  logic [Cols*32-1:0] b_i,
    output logic [Rows*32-1:0] a_o,
    output logic [Cols*32-1:0] b_o,

    input  logic [Cols*32-1:0] preload_i,
    output logic               done_o,    // Column 0 has a result.
    output logic [Cols*32-1:0] result_o,  // Zero where a column has none. It never has two.

    output logic [Rows*Cols*32-1:0] sums_o
);

  localparam bit HasFloat = HasFp16 || HasBf16;
  localparam int Pes = Rows * Cols;
  localparam int Valid = systole_pkg::Valid, Live = systole_pkg::Live, Last = systole_pkg::Last;
  localparam int Loads = systole_pkg::Loads;
  localparam int IsFloat = systole_pkg::IsFloat, IsBf16 = systole_pkg::IsBf16;
  localparam int Record = systole_float_pkg::Bits;
  localparam int Records = (FloatStages > 1 ? FloatStages - 1 : 1) * Record;
  localparam logic [31:0] StageOf = systole_float_pkg::stages_of_steps(FloatStages);

  // A PE's state has two bits for each stage: whether it holds the sum of an open tile, and whether
  // a result. These are the final stage's, which in INT8 is the only one.
  localparam int Open = 2 * FloatStages - 2, Done = Open + 1, InInt8 = Done + 1;

  // A word a PE, row-major. A simulator reads that fastest, and synthesis drops the spare bits.
  logic [Pes*32-1:0] a_q, b_q, state_q;
  logic [Pes*32-1:0] sum_q;  // The final stage.
  logic [Pes*Records-1:0] records_q;  // The others.

  // Every float stage of one PE does its steps. Returns what they hand on: {records, sum}.
  function automatic logic [Records+31:0] float_stages(
      input logic multiplies, input logic is_bf16, input logic [15:0] a, input logic [15:0] b,
      input logic [31:0] start, input logic [Records-1:0] held);
    logic [Record-1:0] record;
    float_stages = '0;
    record = systole_float_pkg::unpack(multiplies, HasBf16 && (!HasFp16 || is_bf16), a, b, start);
    for (int step = 0; step < 7; step++) begin
      case (step)
        1: record = systole_float_pkg::multiply(record);
        2: record = systole_float_pkg::compare(record);
        3: record = systole_float_pkg::align(record);
        4: record = systole_float_pkg::add(record);
        5: record = systole_float_pkg::count(record);
        6: record = systole_float_pkg::shift(record);
        default: ;
      endcase
      if (StageOf[step*4+:4] != StageOf[step*4+4+:4]) begin
        float_stages[32+StageOf[step*4+:4]*Record+:Record] = record;
        record = held[StageOf[step*4+:4]*Record+:Record];
      end
    end
    float_stages[31:0] = systole_float_pkg::round(record);
  endfunction

  // Each PE reads only its own registers, and before it writes them. Verilator 5.006 would let it
  // see what an earlier PE has just written.
  always_ff @(posedge clk_i) begin : step_every_pe
    logic [31:0] a, b, state, sum, from_left;
    logic [Cols*32-1:0] from_above;
    logic [Records+31:0] stages;
    from_left  = '0;
    from_above = b_i;

    for (int unsigned pe = 0; pe < Pes; pe++) begin
      a = pe % Cols == 0 ? a_i[pe/Cols*32+:32] : from_left;
      b = from_above[pe%Cols*32+:32];
      from_left = a_q[pe*32+:32];
      from_above[pe%Cols*32+:32] = b_q[pe*32+:32];
      a_q[pe*32+:32] <= 32'({a[Live] && rst_ni, a[Live-1:0]});
      b_q[pe*32+:32] <= 32'(b[Valid:0]);

      // A beat that finds no open sum is a first. So no handshake comes before the arithmetic.
      state = state_q[pe*32+:32];
      if (state[Open]) sum = sum_q[pe*32+:32];
      else sum = a[Loads] ? preload_i[pe%Cols*32+:32] : '0;

      if (HasInt8 && a[Live] && !a[IsFloat]) begin
        if (a[Valid] && b[Valid]) sum = systole_pkg::int_mac(a[7:0], b[7:0], sum);
        sum_q[pe*32+:32] <= sum;
        state = 1 << InInt8 | (a[Last] ? 1 << Done : 1 << Open);
      end else if (HasFloat && (a[Live] || (state != '0 && !state[InInt8]))) begin
        stages = float_stages(a[Live] && a[Valid] && b[Valid], a[IsBf16], a[15:0], b[15:0], sum,
                              records_q[pe*Records+:Records]);
        records_q[pe*Records+:Records] <= stages[32+:Records];
        sum_q[pe*32+:32] <= stages[31:0];
        state = 32'(InInt8'({state, a[Live] ? {a[Last], !a[Last]} : {1'b0, state[Open]}}));
      end else begin
        state[Done] = 1'b0;
      end
      state_q[pe*32+:32] <= rst_ni ? 32'(state[InInt8:0]) : '0;
    end
  end

  always @* begin : gather
    done_o   = 1'b0;
    result_o = '0;
    for (int unsigned i = 0; i < Rows; i++) begin
      a_o[i*32+:32] = a_q[((i+1)*Cols-1)*32+:32];
      done_o = done_o | state_q[i*Cols*32+Done];
      for (int unsigned j = 0; j < Cols; j++) begin
        result_o[j*32+:32] = result_o[j*32+:32] |
            (sum_q[(i*Cols+j)*32+:32] & {32{state_q[(i*Cols+j)*32+Done]}});
      end
    end
  end

  assign b_o = b_q[(Pes-Cols)*32+:Cols*32];
  assign sums_o = sum_q;

endmodule
