// The PEs. Each passes A right and B down, and adds their product to a sum.
//
// An INT8 multiply-add takes one cycle. A float one takes FloatStages, and its registers are the
// PE's accumulators: the sums of the open tiles go round them, each meeting a beat or a bubble once
// a turn. Nothing here ever stalls.
//
// The PEs are one loop and not a module each, so that a simulator's build does not grow with them.
module systole_grid #(
    parameter int Rows = 4,
    parameter int Cols = 4,
    parameter bit HasInt8 = 1,
    parameter bit HasFp16 = 1,
    parameter bit HasBf16 = 1,
    parameter int FloatStages = 1
) (
    input logic clk_i,
    input logic rst_ni,

    // Skewed lanes, as systole_pkg lays them out.
    input logic [Rows*32-1:0] a_i,
    input logic [Cols*32-1:0] b_i,
    input logic [Cols*32-1:0] preload_i,

    // At most one PE of a column has a result in any cycle.
    output logic [   Cols-1:0] result_valid_o,
    output logic [Cols*32-1:0] result_o,

    output logic [Rows*Cols*32-1:0] sums_o
);

  localparam bit HasFloat = HasFp16 || HasBf16;
  localparam int Pes = Rows * Cols;
  localparam int Word = systole_pkg::Word;
  localparam int Record = systole_float_pkg::Bits;
  localparam logic [31:0] Stage = systole_float_pkg::stages_of_steps(FloatStages);
  localparam int Final = FloatStages - 1;
  localparam int Floats = 0, Lasts = FloatStages, Done = Lasts + Final, Open = Done + 1;
  localparam int Records = (FloatStages > 1 ? Final : 1) * Record;

  logic [Pes*Word-1:0] a_q, b_q, sum_q;
  logic [Pes*Records-1:0] records_q;  // After each float stage but the final one.
  // {an INT8 tile is open, which stages hold a last step, which stages hold a float sum}
  logic [Pes*Word-1:0] state_q;

  // A PE reads only its own registers, and before it writes them. Verilator 5.006 would let it see
  // what an earlier PE has just written.
  always_ff @(posedge clk_i) begin : step_every_pe
    logic [Word-1:0] a, b, from_left, state, start;
    logic [Cols*Word-1:0] from_above;
    logic [FloatStages-1:0] is_last, is_float;
    logic [Record-1:0] record;
    logic [Records-1:0] held, records;
    {a, b, from_left, state, start, is_last, is_float} = '0;
    record = '0;
    held = '0;
    records = '0;
    from_above = b_i;

    for (int unsigned pe = 0; pe < Pes; pe++) begin
      a = pe % Cols == 0 ? a_i[pe/Cols*Word+:Word] : from_left;
      b = from_above[pe%Cols*Word+:Word];
      from_left = a_q[pe*Word+:Word];
      from_above[pe%Cols*Word+:Word] = b_q[pe*Word+:Word];
      a_q[pe*Word+:Word] <= rst_ni ? a : a & ~(1 << systole_pkg::Live);
      b_q[pe*Word+:Word] <= b;

      state = state_q[pe*Word+:Word];
      // A beat that finds no open sum is a first. So the handshake comes after the arithmetic.
      if (state[Open]) start = sum_q[pe*Word+:32];
      else start = a[systole_pkg::Loads] ? preload_i[pe%Cols*32+:32] : '0;

      if (HasInt8 && a[systole_pkg::Live] && !a[systole_pkg::IsFloat]) begin
        if (a[systole_pkg::Valid] && b[systole_pkg::Valid])
          start = start + 32'($signed(a[7:0])) * 32'($signed(b[7:0]));
        sum_q[pe*Word+:32] <= start;
        state = a[systole_pkg::Last] ? 1 << Done : 1 << Open;
      end else if (HasFloat && (a[systole_pkg::Live] || state[Floats+:FloatStages] != '0)) begin
        held = records_q[pe*Records+:Records];
        record = systole_float_pkg::unpack(
            a[systole_pkg::Live] && a[systole_pkg::Valid] && b[systole_pkg::Valid],
            HasBf16 && (!HasFp16 || a[systole_pkg::IsBf16]), a[15:0], b[15:0], start);
        for (int step = 0; step < 7; step++) begin
          case (step)
            1: record = systole_float_pkg::multiply(record);
            2: record = systole_float_pkg::sort(record);
            3: record = systole_float_pkg::align(record);
            4: record = systole_float_pkg::add(record);
            5: record = systole_float_pkg::count(record);
            6: record = systole_float_pkg::shift(record);
            default: ;
          endcase
          if (Stage[step*4+:4] != Stage[step*4+4+:4]) begin
            records[Stage[step*4+:4]*Record+:Record] = record;
            record = held[Stage[step*4+:4]*Record+:Record];
          end
        end
        records_q[pe*Records+:Records] <= records;
        sum_q[pe*Word+:32] <= systole_float_pkg::round(record);

        is_last = FloatStages'({state[Lasts+:FloatStages], a[systole_pkg::Live] && a[systole_pkg::Last]});
        is_float = FloatStages'({state[Floats+:FloatStages], a[systole_pkg::Live] || state[Open]});
        state = Word'({is_float[Final] && !is_last[Final], is_last, is_float});
      end else begin
        state = state & 1 << Open;
      end

      state_q[pe*Word+:Word] <= rst_ni ? state : '0;
    end
  end

  // Each column's mux.
  always @* begin : gather_results
    logic [Cols*32-1:0] valid;
    logic [31:0] done;
    {valid, result_o} = '0;
    for (int unsigned i = 0; i < Rows; i++) begin
      for (int unsigned j = 0; j < Cols; j++) begin
        done = {32{state_q[(i*Cols+j)*Word+Done]}};
        valid[j*32+:32] = valid[j*32+:32] | done;
        result_o[j*32+:32] = result_o[j*32+:32] | (sum_q[(i*Cols+j)*Word+:32] & done);
      end
    end
    for (int unsigned j = 0; j < Cols; j++) result_valid_o[j] = valid[j*32];
  end

  assign sums_o = sum_q;

endmodule
