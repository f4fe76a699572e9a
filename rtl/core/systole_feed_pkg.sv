// The record in which work travels to the array. It is a whole MATMUL at first, and the cutter
// narrows it to a band, which is the groups that share tiles, and then to a tile.
package systole_feed_pkg;

  localparam int LaneBits = 11;  // Counts the rows or columns of any array.
  localparam int NumberBits = 6;  // MATMULs' numbers wrap, so an engine may hold half as many.
  localparam int BufferBits = 4;

  // The fields, by their first bits. These are words.
  localparam int A = 0;  // The addresses of its corner.
  localparam int B = 32;
  localparam int Sums = 64;
  localparam int M = 96;  // Its rows,
  localparam int N = 128;  // its columns, or in a MATMUL those of a full band,
  localparam int Depth = 160;  // and the beats of a tile.
  localparam int APitch = 192;  // In bytes.
  localparam int Width = 224;  // The elements in a row of B, or of the sums.
  localparam int Run = 256;  // The elements of a group that adjoin in A,
  localparam int Turn = 288;  // those of all that are fed to a tile,
  localparam int TurnPitch = 320;  // and the bytes from one such turn to the next.
  localparam int BandPitch = 352;  // The bytes of A from one band to the next.
  localparam int FullBeats = 384;  // Those of a tile that are not empty.

  localparam int Groups = 416;  // Those that are fed to a tile. The last may be empty.
  localparam int GroupCols = Groups + LaneBits;  // The columns of a group that a tile has.
  localparam int Writer = GroupCols + LaneBits;  // The MATMUL whose sums it goes on from.
  localparam int Buffer = Writer + NumberBits;  // A tile's, in the corner turn.

  localparam int IsFloat = Buffer + BufferBits;
  localparam int IsBf16 = IsFloat + 1;
  localparam int Preloads = IsBf16 + 1;
  localparam int IsFirstSlice = Preloads + 1;  // Of K.
  localparam int HasTurns = IsFirstSlice + 1;  // If not, a tile's beats are all one turn.
  localparam int TileByTile = HasTurns + 1;  // A tile awaits only its like of the writer's.
  localparam int EndsMatmul = TileByTile + 1;
  localparam int Bits = EndsMatmul + 1;

endpackage
