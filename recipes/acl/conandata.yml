sources:
  "24.11":
    debian: pool/main/a/arm-compute-library/arm-compute-library_24.11+dfsg.orig.tar.xz
    sha256: cebdf5dfe8b35007a84e3dfb6794ffe07064d9297bffeb5df0765437bf69c556
    sha1: db47fab9910e31d8b5e741077b8461c46d5141d8

crossarm:
  description: Arm Compute Library
  versions: ["24.11"]
  cpu: baseline
  architectures: [aarch64]
  libraries: [arm_compute, arm_compute_core, arm_compute_graph]
  headers: [., include]
  features: [asimddp, asimdhp, i8mm, bf16, sve, sve2]
  options:
    shared: {type: boolean, default: true}
    multi_isa: {type: boolean, default: true}
    opencl: {type: boolean, default: false}
    asserts: {type: boolean, default: false}
    export_kernels: {type: boolean, default: true}
    threads: {type: choice, default: cpp, values: [cpp, openmp, none]}
    data_types:
      type: list
      default: all
      values: [fp16, fp32, integer, qasymm8, qasymm8_signed, qsymm16]
    data_layouts: {type: list, default: all, values: [nchw, nhwc]}
    operators:
      type: list
      default: all
      values: [
        Activation, Add, AddMulAdd, ArgMinMax, BatchNormalize, BatchToSpace, BitwiseAnd,
        BitwiseNot, BitwiseOr, BitwiseXor, BoundingBoxTransform, Cast, ChannelShuffle,
        Concatenate, Conv2d, Conv3d, Copy, CropResize, Deconv2d, DepthConvert, DepthToSpace,
        DepthwiseConv2d, Dequantize, DetectionPostProcess, ElementwiseBinary, ElementwiseUnary,
        FFT1D, FFT2D, Fill, Flatten, Floor, FullyConnected, Gather, Gemm, GenerateProposals,
        InstanceNormalize, L2Normalize, LSTM, LUT, Logical, MatMul, MaxUnpool2d, Mean,
        MeanStdDevNormalize, Mul, Normalize, PRelu, Pad, Permute, Pool2d, Pool3d, PriorBox,
        Quantize, RNN, ROIAlign, ROIPool2d, Range, Reduction, Reorder, Reorg, Reshape, Reverse,
        Scale, Scatter, Select, Slice, Softmax, SpaceToBatch, SpaceToDepth, Split, Stack,
        StridedSlice, Sub, Tile, Transpose, Unstack
      ]
