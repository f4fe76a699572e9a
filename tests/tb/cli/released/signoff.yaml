device: device.yaml
set: {sram.kib: 64}
checks:
  - {name: net, workload: network.yaml, min: {utilisation: 1%}, compare: [macs, cycles], tolerance: 50%}
