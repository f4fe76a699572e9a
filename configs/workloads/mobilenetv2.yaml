# MobileNetV2 at width 1.0 and 224 x 224: 300,774,272 MACs.
# The architecture is from Sandler et al., "MobileNetV2: Inverted Residuals and Linear Bottlenecks".
# Batch normalisation is folded into `bias`. A layer without `reads` reads the one before it.
name: mobilenetv2
layers:
  - {name: stem, conv: {input: [224, 224, 3], filters: 32, kernel: 3, stride: 2, padding: 1}, bias: true, relu6: true}

  - {name: block1.depthwise, conv: {input: [112, 112, 32], filters: 32, kernel: 3, padding: 1, groups: 32}, bias: true, relu6: true}
  - {name: block1.project, conv: {input: [112, 112, 32], filters: 16, kernel: 1}, bias: true}

  - {name: block2.expand, conv: {input: [112, 112, 16], filters: 96, kernel: 1}, bias: true, relu6: true}
  - {name: block2.depthwise, conv: {input: [112, 112, 96], filters: 96, kernel: 3, stride: 2, padding: 1, groups: 96}, bias: true, relu6: true}
  - {name: block2.project, conv: {input: [56, 56, 96], filters: 24, kernel: 1}, bias: true}
  - {name: block3.expand, conv: {input: [56, 56, 24], filters: 144, kernel: 1}, bias: true, relu6: true}
  - {name: block3.depthwise, conv: {input: [56, 56, 144], filters: 144, kernel: 3, padding: 1, groups: 144}, bias: true, relu6: true}
  - {name: block3.project, conv: {input: [56, 56, 144], filters: 24, kernel: 1}, bias: true}
  - {name: block3.add, add: [56, 56, 24], reads: [block2.project, block3.project]}

  - {name: block4.expand, conv: {input: [56, 56, 24], filters: 144, kernel: 1}, bias: true, relu6: true}
  - {name: block4.depthwise, conv: {input: [56, 56, 144], filters: 144, kernel: 3, stride: 2, padding: 1, groups: 144}, bias: true, relu6: true}
  - {name: block4.project, conv: {input: [28, 28, 144], filters: 32, kernel: 1}, bias: true}
  - {name: block5.expand, conv: {input: [28, 28, 32], filters: 192, kernel: 1}, bias: true, relu6: true}
  - {name: block5.depthwise, conv: {input: [28, 28, 192], filters: 192, kernel: 3, padding: 1, groups: 192}, bias: true, relu6: true}
  - {name: block5.project, conv: {input: [28, 28, 192], filters: 32, kernel: 1}, bias: true}
  - {name: block5.add, add: [28, 28, 32], reads: [block4.project, block5.project]}
  - {name: block6.expand, conv: {input: [28, 28, 32], filters: 192, kernel: 1}, bias: true, relu6: true}
  - {name: block6.depthwise, conv: {input: [28, 28, 192], filters: 192, kernel: 3, padding: 1, groups: 192}, bias: true, relu6: true}
  - {name: block6.project, conv: {input: [28, 28, 192], filters: 32, kernel: 1}, bias: true}
  - {name: block6.add, add: [28, 28, 32], reads: [block5.add, block6.project]}

  - {name: block7.expand, conv: {input: [28, 28, 32], filters: 192, kernel: 1}, bias: true, relu6: true}
  - {name: block7.depthwise, conv: {input: [28, 28, 192], filters: 192, kernel: 3, stride: 2, padding: 1, groups: 192}, bias: true, relu6: true}
  - {name: block7.project, conv: {input: [14, 14, 192], filters: 64, kernel: 1}, bias: true}
  - {name: block8.expand, conv: {input: [14, 14, 64], filters: 384, kernel: 1}, bias: true, relu6: true}
  - {name: block8.depthwise, conv: {input: [14, 14, 384], filters: 384, kernel: 3, padding: 1, groups: 384}, bias: true, relu6: true}
  - {name: block8.project, conv: {input: [14, 14, 384], filters: 64, kernel: 1}, bias: true}
  - {name: block8.add, add: [14, 14, 64], reads: [block7.project, block8.project]}
  - {name: block9.expand, conv: {input: [14, 14, 64], filters: 384, kernel: 1}, bias: true, relu6: true}
  - {name: block9.depthwise, conv: {input: [14, 14, 384], filters: 384, kernel: 3, padding: 1, groups: 384}, bias: true, relu6: true}
  - {name: block9.project, conv: {input: [14, 14, 384], filters: 64, kernel: 1}, bias: true}
  - {name: block9.add, add: [14, 14, 64], reads: [block8.add, block9.project]}
  - {name: block10.expand, conv: {input: [14, 14, 64], filters: 384, kernel: 1}, bias: true, relu6: true}
  - {name: block10.depthwise, conv: {input: [14, 14, 384], filters: 384, kernel: 3, padding: 1, groups: 384}, bias: true, relu6: true}
  - {name: block10.project, conv: {input: [14, 14, 384], filters: 64, kernel: 1}, bias: true}
  - {name: block10.add, add: [14, 14, 64], reads: [block9.add, block10.project]}

  - {name: block11.expand, conv: {input: [14, 14, 64], filters: 384, kernel: 1}, bias: true, relu6: true}
  - {name: block11.depthwise, conv: {input: [14, 14, 384], filters: 384, kernel: 3, padding: 1, groups: 384}, bias: true, relu6: true}
  - {name: block11.project, conv: {input: [14, 14, 384], filters: 96, kernel: 1}, bias: true}
  - {name: block12.expand, conv: {input: [14, 14, 96], filters: 576, kernel: 1}, bias: true, relu6: true}
  - {name: block12.depthwise, conv: {input: [14, 14, 576], filters: 576, kernel: 3, padding: 1, groups: 576}, bias: true, relu6: true}
  - {name: block12.project, conv: {input: [14, 14, 576], filters: 96, kernel: 1}, bias: true}
  - {name: block12.add, add: [14, 14, 96], reads: [block11.project, block12.project]}
  - {name: block13.expand, conv: {input: [14, 14, 96], filters: 576, kernel: 1}, bias: true, relu6: true}
  - {name: block13.depthwise, conv: {input: [14, 14, 576], filters: 576, kernel: 3, padding: 1, groups: 576}, bias: true, relu6: true}
  - {name: block13.project, conv: {input: [14, 14, 576], filters: 96, kernel: 1}, bias: true}
  - {name: block13.add, add: [14, 14, 96], reads: [block12.add, block13.project]}

  - {name: block14.expand, conv: {input: [14, 14, 96], filters: 576, kernel: 1}, bias: true, relu6: true}
  - {name: block14.depthwise, conv: {input: [14, 14, 576], filters: 576, kernel: 3, stride: 2, padding: 1, groups: 576}, bias: true, relu6: true}
  - {name: block14.project, conv: {input: [7, 7, 576], filters: 160, kernel: 1}, bias: true}
  - {name: block15.expand, conv: {input: [7, 7, 160], filters: 960, kernel: 1}, bias: true, relu6: true}
  - {name: block15.depthwise, conv: {input: [7, 7, 960], filters: 960, kernel: 3, padding: 1, groups: 960}, bias: true, relu6: true}
  - {name: block15.project, conv: {input: [7, 7, 960], filters: 160, kernel: 1}, bias: true}
  - {name: block15.add, add: [7, 7, 160], reads: [block14.project, block15.project]}
  - {name: block16.expand, conv: {input: [7, 7, 160], filters: 960, kernel: 1}, bias: true, relu6: true}
  - {name: block16.depthwise, conv: {input: [7, 7, 960], filters: 960, kernel: 3, padding: 1, groups: 960}, bias: true, relu6: true}
  - {name: block16.project, conv: {input: [7, 7, 960], filters: 160, kernel: 1}, bias: true}
  - {name: block16.add, add: [7, 7, 160], reads: [block15.add, block16.project]}

  - {name: block17.expand, conv: {input: [7, 7, 160], filters: 960, kernel: 1}, bias: true, relu6: true}
  - {name: block17.depthwise, conv: {input: [7, 7, 960], filters: 960, kernel: 3, padding: 1, groups: 960}, bias: true, relu6: true}
  - {name: block17.project, conv: {input: [7, 7, 960], filters: 320, kernel: 1}, bias: true}

  - {name: features, conv: {input: [7, 7, 320], filters: 1280, kernel: 1}, bias: true, relu6: true}
  - {name: pool, pool: {input: [7, 7, 1280], kernel: global}}
  - {name: classifier, gemm: [1, 1000, 1280], bias: true}
