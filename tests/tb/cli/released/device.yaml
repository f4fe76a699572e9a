# Its bandwidth has no effect on HBM, which a device file is free to say.
array: &shape {rows: 8, cols: 8}
Memory.GBPS: 900
