// Holds back a value of a load that lands alone, until what it read of local memory arrives. Others
// pass at once. The two never meet.
module systole_load_lag #(
    parameter int Bits = 1
) (
    input  logic            clk_i,
    input  logic            rst_ni,
    input  logic            valid_i,
    input  logic [    15:0] flags_i,
    input  logic [Bits-1:0] value_i,
    output logic            valid_o,
    output logic [    15:0] flags_o,
    output logic [Bits-1:0] value_o
);

  logic lags, is_late;
  logic [15:0] late_flags;
  logic [Bits-1:0] late_value;

  assign lags = systole_load_pkg::lands_alone(flags_i);

  systole_delay #(
      .Cycles(1 + systole_spec::ReadCycles),
      .Bits  (Bits + 16)
  ) u_delay (
      .clk_i,
      .rst_ni,
      .valid_i(valid_i && lags),
      .value_i({flags_i, value_i}),
      .valid_o(is_late),
      .value_o({late_flags, late_value})
  );

  assign valid_o = is_late || (valid_i && !lags);
  assign flags_o = is_late ? late_flags : flags_i;
  assign value_o = is_late ? late_value : value_i;

endmodule
