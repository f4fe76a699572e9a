workloads: [network.yaml]
device: device.yaml
vary: {array.rows+array.cols: 4..8:x2}
max: {area_mm2: 20}
