// Shares AXI's read channels between descriptors, which go first, and loads. Each way takes a cycle.
module systole_read_channel #(
    parameter int BusBytes = 64
) (
    input logic clk_i,
    input logic rst_ni,

    // An address is {AxUSER, AxLEN, AxADDR}.
    input  logic        fetch_valid_i,
    output logic        fetch_ready_o,
    input  logic [87:0] fetch_i,
    input  logic        load_valid_i,
    output logic        load_ready_o,
    input  logic [87:0] load_i,
    input  logic [ 2:0] load_size_i,

    output logic                  fetched_valid_o,
    output logic                  loaded_valid_o,
    input  logic                  loaded_ready_i,
    output logic [BusBytes*8-1:0] data_o,
    output logic                  error_o,

    output logic                  arvalid_o,
    input  logic                  arready_i,
    output logic                  arid_o,
    output logic [          87:0] araddress_o,
    output logic [           2:0] arsize_o,
    input  logic                  rvalid_i,
    output logic                  rready_o,
    input  logic                  rid_i,
    input  logic [BusBytes*8-1:0] rdata_i,
    input  logic                  rerror_i
);

  logic has_beat, id;

  assign load_ready_o = fetch_ready_o && !fetch_valid_i;

  systole_skid #(
      .Bits(1 + 3 + 88)
  ) u_addresses (
      .clk_i,
      .rst_ni,
      .in_valid_i(fetch_valid_i || load_valid_i),
      .in_ready_o(fetch_ready_o),
      .in_i(fetch_valid_i ? {systole_core_pkg::FetchId, 3'($clog2(BusBytes)), fetch_i} :
                            {systole_core_pkg::DataId, load_size_i, load_i}),
      .out_valid_o(arvalid_o),
      .out_ready_i(arready_i),
      .out_o({arid_o, arsize_o, araddress_o})
  );

  systole_skid #(
      .Bits(2 + BusBytes * 8)
  ) u_beats (
      .clk_i,
      .rst_ni,
      .in_valid_i(rvalid_i),
      .in_ready_o(rready_o),
      .in_i({rid_i, rerror_i, rdata_i}),
      .out_valid_o(has_beat),
      .out_ready_i(id == systole_core_pkg::FetchId || loaded_ready_i),
      .out_o({id, error_o, data_o})
  );

  assign fetched_valid_o = has_beat && id == systole_core_pkg::FetchId;
  assign loaded_valid_o  = has_beat && id == systole_core_pkg::DataId;

endmodule
