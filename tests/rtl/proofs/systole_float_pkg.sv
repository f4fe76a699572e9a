// Stands in for the float arithmetic, which no solver here gets through. It has the same steps, but a
// product only flips a sum's lowest bit if both operands are odd, as in INT8. The grid's ring of
// stages, through which it goes, is the real one.
package systole_float_pkg;

  localparam int Bits = 1;

  function automatic logic [31:0] stages_of_steps(input int stages);
    for (int step = 0; step < 8; step++) stages_of_steps[step*4+:4] = 4'(step * stages / 8);
  endfunction

  function automatic logic unpack(input logic multiplies, input logic is_bf16, input logic [15:0] a,
                                  input logic [15:0] b, input logic [31:0] sum);
    unpack = sum[0] ^ (multiplies && a[0] && b[0]);
  endfunction

  function automatic logic multiply(input logic in);
    multiply = in;
  endfunction

  function automatic logic compare(input logic in);
    compare = in;
  endfunction

  function automatic logic align(input logic in);
    align = in;
  endfunction

  function automatic logic add(input logic in);
    add = in;
  endfunction

  function automatic logic count(input logic in);
    count = in;
  endfunction

  function automatic logic shift(input logic in);
    shift = in;
  endfunction

  function automatic logic [31:0] round(input logic in);
    round = 32'(in);
  endfunction

endpackage
