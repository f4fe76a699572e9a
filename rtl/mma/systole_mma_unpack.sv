// Takes floats apart into {is NaN, is infinite, sign, exponent, significand}, and deals them to
// their blocks: those of block 0 come first, vector by vector. Subnormals are not normalised.
//
// verilator lint_off WIDTHCONCAT
module systole_mma_unpack #(
    parameter int Vectors = 2,
    parameter int IsFp8 = 0,
    parameter int BlockLength = 16,
    parameter int Tf32BlockLength = 8,
    parameter int DealsPairs = 0,  // Pairs of operands go to two blocks in turn.
    localparam int VectorBits = systole_mma_pkg::VectorBits,
    localparam int Depth = IsFp8 != 0 ? 32 : 16,
    localparam int OperandBits = IsFp8 != 0 ? 3 + 5 + 4 : 3 + 8 + 11
) (
    input  logic                                 valid_i,
    input  logic [                          3:0] dtype_i,
    input  logic [                          6:0] depth_i,
    input  logic [       Vectors*VectorBits-1:0] vectors_i,
    output logic [        Depth/BlockLength-1:0] block_is_used_o,
    output logic [Vectors*Depth*OperandBits-1:0] operands_o
);

  // A magnitude is {field, fraction}, with as many bits as TF32's. `rebias` leads from its format's
  // bias to the datapath's.
  function automatic logic [21:0] unpack(input logic sign, input logic [17:0] magnitude,
                                         input logic is_special, input logic [7:0] rebias);
    logic is_normal;
    logic [7:0] field;
    logic [9:0] fraction;
    {field, fraction} = magnitude;
    is_normal = field != '0;
    unpack = {
      is_special && fraction != '0,
      is_special && fraction == '0,
      sign,
      (is_normal ? field : 8'd1) + rebias,
      is_normal,
      fraction
    };
  endfunction

  function automatic logic [21:0] unpack_wide(input logic [3:0] dtype, input logic [15:0] half,
                                              input logic [18:0] tf32);
    logic sign;
    logic [14:0] fp16;
    logic [17:0] magnitude;
    if (dtype == systole_mma_pkg::Fp16) begin
      {sign, fp16} = half;
      unpack_wide  = unpack(sign, 18'(fp16), fp16 >= 15'h7C00, 8'd112);
    end else begin
      {sign, magnitude} = dtype == systole_mma_pkg::Bf16 ? {half, 3'd0} : tf32;
      unpack_wide = unpack(sign, magnitude, magnitude >= 18'h3FC00, 8'd0);
    end
  endfunction

  // b200 makes normal FP16 of E4M3's subnormals. That changes no bit: where a product of one has
  // the largest exponent, all terms are whole multiples of 2^-18, and 25 bits reach below that.
  function automatic logic [11:0] unpack_fp8(input logic [3:0] dtype, input logic [7:0] bits);
    logic sign;
    logic [6:0] magnitude;
    logic [21:0] operand;
    {sign, magnitude} = bits;
    if (dtype == systole_mma_pkg::E5m2)
      operand = unpack(sign, 18'(magnitude) << 8, magnitude >= 7'h7C, 8'd0);
    else operand = unpack(sign, 18'(magnitude) << 7, magnitude == '1, 8'd8);
    unpack_fp8 = {3'(operand >> 19), 5'(operand >> 11), 4'(operand >> 7)};
  endfunction

  // The k that a multiplier takes, or one past any depth if it has none.
  function automatic int k_of(input int place, input logic is_tf32);
    int block, term;
    block = place / BlockLength;
    term  = place % BlockLength;
    if (DealsPairs != 0) k_of = term / 2 * 4 + block * 2 + term % 2;
    else if (!is_tf32) k_of = place;
    else k_of = term < Tf32BlockLength ? block * Tf32BlockLength + term : 64;
  endfunction

  function automatic logic [OperandBits-1:0] operand_at(input int place, input logic [3:0] dtype,
                                                        input logic [VectorBits-1:0] vector);
    logic [18:0] tf32;
    tf32 = vector[k_of(place, 1'b1)%8*32+13+:19];
    if (IsFp8 != 0) operand_at = OperandBits'(unpack_fp8(dtype, vector[k_of(place, 1'b0)*8+:8]));
    else operand_at = OperandBits'(unpack_wide(dtype, vector[place%16*16+:16], tf32));
  endfunction

  function automatic int index_of(input int place, input int vector);
    index_of = (place / BlockLength * Vectors + vector) * BlockLength + place % BlockLength;
  endfunction

  logic [Depth-1:0] is_used;

  always @* begin
    for (int place = 0; place < Depth; place++)
      is_used[place] = valid_i && 7'(k_of(place, dtype_i == systole_mma_pkg::Tf32)) < depth_i;
    for (int block = 0; block < Depth / BlockLength; block++)
      block_is_used_o[block] = is_used[block*BlockLength];
  end

  always @* begin
    operands_o = '0;
    for (int place = 0; place < Depth; place++) begin
      if (is_used[place]) begin
        for (int v = 0; v < Vectors; v++) begin
          operands_o[index_of(place, v)*OperandBits+:OperandBits] =
              operand_at(place, dtype_i, vectors_i[v*VectorBits+:VectorBits]);
        end
      end
    end
  end

endmodule
