// Takes floats apart into {is NaN, is infinite, sign, exponent, significand}, and deals them to
// their blocks: those of block 0 come first, vector by vector. Subnormals are not normalised.
//
// verilator lint_off WIDTHCONCAT
module systole_mma_unpack #(
    parameter int Vectors = 2,
    parameter int IsFp8 = 0,
    parameter int BlockLength = 16,
    parameter int Tf32BlockLength = 8,
    // FP8 goes as if it were FP16, and pairs of it go to two blocks in turn.
    parameter int AsFp16 = 0,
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

  // A number is {sign, field, fraction} with as many bits as TF32. `rebias` leads from its
  // format's bias to the datapath's.
  function automatic logic [21:0] unpack(input logic [18:0] number, input logic [7:0] special_field,
                                         input logic [7:0] rebias);
    logic sign, is_normal, is_special;
    logic [7:0] field;
    logic [9:0] fraction;
    {sign, field, fraction} = number;
    is_normal = field != '0;
    is_special = field == special_field;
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
    logic [14:0] magnitude;
    {sign, magnitude} = half;
    if (dtype == systole_mma_pkg::Fp16)
      unpack_wide = unpack({sign, 3'd0, magnitude}, 8'd31, 8'd112);
    else unpack_wide = unpack(dtype == systole_mma_pkg::Bf16 ? {half, 3'd0} : tf32, 8'd255, 8'd0);
  endfunction

  function automatic logic [11:0] unpack_fp8(input logic [3:0] dtype, input logic [7:0] bits);
    logic sign;
    logic [6:0] magnitude;
    logic [21:0] operand;
    logic [1:0] shift;
    {sign, magnitude} = bits;
    shift = 2'd0;
    if (dtype == systole_mma_pkg::E5m2) begin
      operand = unpack({sign, 3'd0, magnitude, 8'd0}, 8'd31, 8'd0);
    end else begin
      // Its top field is special only in NaN, and FP16 has room to normalise its subnormals.
      operand = unpack({sign, 4'd0, magnitude, 7'd0}, magnitude == '1 ? 8'd15 : 8'd16, 8'd8);
      if (AsFp16 != 0 && magnitude < 8) shift = magnitude > 3 ? 2'd1 : magnitude > 1 ? 2'd2 : 2'd3;
    end
    unpack_fp8 = {3'(operand >> 19), 5'(operand >> 11) - 5'(shift), 4'(operand >> 7) << shift};
  endfunction

  // The k that a multiplier takes, or one past any depth if it has none.
  function automatic int k_of(input int place, input logic is_tf32);
    int block, term;
    block = place / BlockLength;
    term  = place % BlockLength;
    if (AsFp16 != 0) k_of = term / 2 * 4 + block * 2 + term % 2;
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
