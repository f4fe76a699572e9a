// Operand types, and what travels through the grid.
package systole_pkg;

  // The codes that descriptors carry.
  localparam logic [1:0] Int8 = 2'd0;
  localparam logic [1:0] Fp16 = 2'd1;
  localparam logic [1:0] Bf16 = 2'd2;

  // A lane of B is {valid, operand}. A lane of A has a beat's flags above that.
  localparam int Valid = 16;  // The row or column takes part in this beat.
  localparam int IsBf16 = 17;
  localparam int IsFloat = 18;
  localparam int Loads = 19;  // A tile that begins starts from its preload, and not from zero.
  localparam int Last = 20;
  localparam int Live = 21;  // There is a beat. Without it, the other bits mean nothing.

  // Lanes lie a word apart, which a simulator reads fastest. Synthesis drops the spare bits.
  localparam int Word = 32;

endpackage
