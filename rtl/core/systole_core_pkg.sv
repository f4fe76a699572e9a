// What the parts of the core agree on, beyond the tables in systole_spec.
package systole_core_pkg;

  // AxUSER, which a slave may ignore. It lets one serve a piece as a whole, and to the byte.
  localparam int UserBytes = 0;  // 13 bits: those of the burst that are wanted.
  localparam int UserEndsPiece = 13;
  localparam int UserCaching = 14;  // 2 bits.
  localparam logic [1:0] CachingUsual = 2'd0;
  localparam logic [1:0] CachingScratch = 2'd1;
  localparam logic [1:0] CachingPrefetch = 2'd2;  // One beat comes back, whatever the bytes.
  localparam logic [1:0] CachingBypass = 2'd3;

  localparam logic FetchId = 1'b0;
  localparam logic DataId = 1'b1;  // One for all loads and stores, so that each keep their order.

  // The logarithm of an element's 1, 2, 4 or 8 nibbles.
  function automatic logic [1:0] shift_of(input logic [3:0] nibbles);
    shift_of = {nibbles >= 4'd4, nibbles == 4'd2 || nibbles == 4'd8};
  endfunction

  // The feed of an MMA unit of so many lanes: its ports for each operand, and the columns of a panel.
  // Coverage waiver: these functions run only as the design is elaborated.
  // verilator coverage_off
  function automatic int mma_ports(input int lanes);
    mma_ports = lanes < 32 ? 1 : lanes / 32;
  endfunction

  function automatic int mma_panel_cols(input int lanes);
    mma_panel_cols = lanes < 4 ? 16 : lanes > 16 ? 64 : 4 * lanes;
  endfunction
  // verilator coverage_on

endpackage
