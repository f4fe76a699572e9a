// What `systole synth` times in a RAM's place: a register behind each input, and one before each
// bit of the data. Yosys reads such a template as plain Verilog.
module systole_ram #(
    parameter Words = 16,
    parameter Bits = 32,
    parameter MaskBits = 1,
    parameter Reads = 1,
    parameter Writes = 1,
    parameter AddressBits = Words > 1 ? $clog2(Words) : 1
) (
    input clk_i,

    input [Reads-1:0] read_i,
    input [Reads*AddressBits-1:0] read_address_i,
    output reg [Reads*Bits-1:0] read_data_o,

    input [Writes*MaskBits-1:0] write_i,
    input [Writes*AddressBits-1:0] write_address_i,
    input [Writes*Bits-1:0] write_data_i
);

  (* keep *) reg [Reads*(1+AddressBits)+Writes*(MaskBits+AddressBits+Bits)-1:0] inputs;

  always @(posedge clk_i) begin
    inputs <= {read_i, read_address_i, write_i, write_address_i, write_data_i};
    read_data_o <= {(Reads * Bits) {1'b0}};
  end

endmodule

// Only delays count here. Where a library's flip-flops invert, the logic was sized for them as they are.
module \$_NOT_ (
    input  A,
    output Y
);
  assign Y = A;
endmodule
