# Written by scripts/model_tables.py.
format: 1
title: ncnn
releases:
  '20220729':
    layer AbsVal: any
    layer BatchNorm: any
    layer Bias: any
    layer BNLL: any
    layer Concat: any
    layer Convolution: any
    layer Crop: any
    layer Deconvolution: any
    layer Dropout: any
    layer Eltwise: any
    layer ELU: any
    layer Embed: any
    layer Exp: any
    layer Flatten: any
    layer InnerProduct: any
    layer Input: any
    layer Log: any
    layer LRN: any
    layer MemoryData: any
    layer MVN: any
    layer Pooling: any
    layer Power: any
    layer PReLU: any
    layer Proposal: any
    layer Reduction: any
    layer ReLU: any
    layer Reshape: any
    layer ROIPooling: any
    layer Scale: any
    layer Sigmoid: any
    layer Slice: any
    layer Softmax: any
    layer Split: any
    layer TanH: any
    layer Threshold: any
    layer Tile: any
    layer RNN: any
    layer LSTM: any
    layer BinaryOp: any
    layer UnaryOp: any
    layer ConvolutionDepthWise: any
    layer Padding: any
    layer Squeeze: any
    layer ExpandDims: any
    layer Normalize: any
    layer Permute: any
    layer PriorBox: any
    layer DetectionOutput: any
    layer Interp: any
    layer DeconvolutionDepthWise: any
    layer ShuffleChannel: any
    layer InstanceNorm: any
    layer Clip: any
    layer Reorg: any
    layer YoloDetectionOutput: any
    layer Quantize: any
    layer Dequantize: any
    layer Yolov3DetectionOutput: any
    layer PSROIPooling: any
    layer ROIAlign: any
    layer Packing: any
    layer Requantize: any
    layer Cast: any
    layer HardSigmoid: any
    layer SELU: any
    layer HardSwish: any
    layer Noop: any
    layer PixelShuffle: any
    layer DeepCopy: any
    layer Mish: any
    layer StatisticsPooling: any
    layer Swish: any
    layer Gemm: any
    layer GroupNorm: any
    layer LayerNorm: any
    layer Softplus: any
    layer GRU: any
    layer MultiHeadAttention: any
    layer GELU: any
    layer Convolution1D: any
    layer Pooling1D: any
    layer ConvolutionDepthWise1D: any
    layer Convolution3D: any
    layer ConvolutionDepthWise3D: any
    layer Pooling3D: any
    layer MatMul: any
    layer Deconvolution1D: any
    layer DeconvolutionDepthWise1D: any
    layer Deconvolution3D: any
    layer DeconvolutionDepthWise3D: any
    layer Einsum: any
    layer DeformableConv2D: any
  '20221128':
    layer GLU: any
    layer Fold: any
    layer Unfold: any
    layer GridSample: any
  '20230223':
    layer CumulativeSum: any
    layer CopyTo: any
  '20230517': {}
  '20230816': {}
  '20231027':
    layer Erf: any
    layer Diag: any
    layer CELU: any
    layer Shrink: any
  '20240102': {}
  '20240410': {}
  '20240820':
    layer RMSNorm: any
  '20241226':
    layer Spectrogram: any
    layer InverseSpectrogram: any
  '20250428': {}
  '20250916':
    layer Flip: any
  '20260114':
    layer SDPA: any
    layer RotaryEmbed: any
  '20260526': {}
  '20261020': {}
