name: small
layers:
  - &first {name: first, gemm: [30, 20, 50], relu: true}
  - {<<: *first, name: second, gemm: [30, 9, 20]}
