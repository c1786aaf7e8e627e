sources:
  "1.21.0":
    debian: pool/main/o/onnxruntime/onnxruntime_1.21.0+dfsg.orig.tar.xz
    sha256: 32df1f82bd6b07b18372c0f387133214905cbde7a586b3ad83f0ed0075f80273
    sha1: 1affe31666bf7e6ed3ca235b19dae8170ecc9cd8

# Compiled into the library, where nothing else sees them. Named as its FetchContent calls do.
parts:
  abseil_cpp:
    debian: pool/main/a/abseil/abseil_20240722.0.orig.tar.gz
    sha256: df6d1f5ef540725f3851201176a60486aab332410788465c9877910bb471c34a
    sha1: 747e1be77740554ac6c97518b48d6adbae1c314f
  date:
    debian: pool/main/h/howardhinnant-date/howardhinnant-date_3.0.1+ds.orig.tar.xz
    sha256: 2768b67c1b5cf07715978584ef174dae679e90bf420777aee4e8b09e993681f1
    sha1: 450b669f2853c65c09c6e270306b8d6fb67212de
  eigen:
    debian: pool/main/e/eigen3/eigen3_5.0.1.orig.tar.bz2
    sha256: 197d404a98cb1f99925c4e2cbda278881b167ee2e6437ed97cffb5f9d4952e75
    sha1: 09ee758f630a92233e134507b835022b7113bfbd
  googletest:
    debian: pool/main/g/googletest/googletest_1.16.0.orig.tar.gz
    sha256: 2f54382b5d13d6cd0be2afc524f1e510d37f8ba78c2d439c5bea64ef37e30d01
    sha1: 578667c35c8db30198468d65bd078f9da89e6450
  gsl:
    debian: pool/main/m/ms-gsl/ms-gsl_4.0.0.orig.tar.gz
    sha256: f0e32cb10654fea91ad56bde89170d78cfbf4363ee0b01d8f097de2ba49f6ce9
    sha1: 909c9540a76fe4b4f71dbbd24126cab3925fb78e
  mp11:
    debian: pool/main/b/boost1.83/libboost1.83-dev_1.83.0-4.2_amd64.deb
    sha256: 1f11fc6fb2ffe9378a0f0ebc8f2fd9223fb958b4a40bb9381c67a8857d947ca3
    sha1: d37305bbead70f077cc984734e0a92edf49b7cc3
    pattern: "*/boost/mp11*"
    folder: usr/include
  nlohmann_json:
    debian: pool/main/n/nlohmann-json3/nlohmann-json3_3.11.3.orig.tar.gz
    sha256: 0d8ef5af7f9794e3263480193c491549b2ba6cc74bb018906202ada498a79406
    sha1: 2074caa675f8097d9b03c0f4976ffc3410170937
  onnx:
    debian: pool/main/o/onnx/onnx_1.17.0.orig.tar.gz
    sha256: 8d5e983c36037003615e5a02d36b18fc286541bf52de1a78f6cf9f32005a820e
    sha1: 88ce928e394c0ac7b908e0a210cc5a4c483b7a07
  re2:
    debian: pool/main/r/re2/re2_20240702.orig.tar.gz
    sha256: eb2df807c781601c14a260a507a5bb4509be1ee626024cb45acbd57cb9d4032b
    sha1: 2fac73519fee82f37fa390ead18405850141953b
  safeint:
    debian: pool/main/s/safeint/libsafeint-dev_3.0.28a+dfsg-4_all.deb
    sha256: f40ba5bfcf33f15f5c9fed9ff4178ea61841b0d5b8d07eb41fcd4bd7cb4a0043
    sha1: 5af8dc83e50090ac717044a89547a6629adedf2e
    folder: usr/include/safeint

patches:
  "1.21.0":
    - patch_file: patches/fp16-constants.patch
    - patch_file: patches/fused-activation.patch
    - patch_file: patches/tied-weights.patch

crossarm:
  description: ONNX Runtime, with the Arm Compute Library provider as an option
  versions: ["1.21.0"]
  kind: shared-library
  cpu: baseline
  architectures: [aarch64, x86_64]
  memory: 2.2
  libraries: [onnxruntime]
  headers: [include/onnxruntime/core/session]
  ships: [onnxruntime_perf_test]
  features: [asimddp, asimdhp, i8mm, bf16, avx2, fma, f16c, avx512f]
  options:
    acl: {type: boolean, default: false}
    data_types:
      type: list
      default: all
      values: [
        bfloat16, bool, double, float, float16, float8, int16, int32, int4, int64, int8, string,
        uint16, uint32, uint4, uint64, uint8
      ]
    operators:  # its kernels, in whichever domain
      type: list
      default: all
      values: [
        Abs, Acos, Acosh, Add, Affine, AffineGrid, And, ArgMax, ArgMin, ArrayFeatureExtractor,
        Asin, Asinh, Atan, Atanh, Attention, AttnLSTM, AveragePool, BatchNormalization,
        BeamSearch, BiasGelu, BifurcationDetector, Binarizer, BitShift, BitwiseAnd, BitwiseNot,
        BitwiseOr, BitwiseXor, BlackmanWindow, CDist, Cast, CastMap, CategoryMapper, Ceil, Celu,
        Clip, Col2Im, Compress, Concat, ConcatFromSequence, ConstantOfShape, Conv, ConvInteger,
        ConvTranspose, ConvTransposeWithDynamicPads, Cos, Cosh, Crop, CropAndResize, CumSum,
        DFT, DecoderMaskedMultiHeadAttention, DepthToSpace, DequantizeLinear, Det,
        DictVectorizer, Div, Dropout, DynamicQuantizeLSTM, DynamicQuantizeLinear,
        DynamicQuantizeMatMul, DynamicSlice, DynamicTimeWarping, Einsum, Elu,
        EmbedLayerNormalization, Equal, Erf, Exp, Expand, ExpandDims, EyeLike, FastGelu,
        FeatureVectorizer, Flatten, Floor, FusedConv, FusedGemm, FusedMatMul, GRU, Gather,
        GatherBlockQuantized, GatherElements, GatherND, Gelu, Gemm, GlobalAveragePool,
        GlobalLpPool, GlobalMaxPool, Greater, GreaterOrEqual, GreedySearch, GridSample,
        GroupQueryAttention, HammingWindow, HannWindow, HardSigmoid, Hardmax, Identity, If,
        ImageScaler, Imputer, InstanceNormalization, Inverse, IsInf, IsNaN, LRN, LSTM,
        LabelEncoder, LayerNormalization, LeakyRelu, Less, LessOrEqual, LinearClassifier,
        LinearRegressor, Log, LogSoftmax, Loop, LpNormalization, LpPool, MatMul, MatMulBnb4,
        MatMulFpQ4, MatMulInteger, MatMulInteger16, MatMulIntegerToFloat, MatMulNBits, Max,
        MaxPool, MaxRoiPool, MaxUnpool, MaxpoolWithMask, Mean, MeanVarianceNormalization,
        MelWeightMatrix, Min, Mod, Mul, MultiHeadAttention, Multinomial, MurmurHash3,
        NGramRepeatBlock, Neg, NhwcConv, NhwcFusedConv, NhwcMaxPool, NonMaxSuppression, NonZero,
        Normalizer, Not, OneHot, OneHotEncoder, Optional, OptionalGetElement,
        OptionalHasElement, Or, PRelu, Pad, ParametricSoftplus, Pow, QAttention,
        QEmbedLayerNormalization, QGemm, QLinearAdd, QLinearAveragePool, QLinearConcat,
        QLinearConv, QLinearGlobalAveragePool, QLinearLeakyRelu, QLinearMatMul, QLinearMul,
        QLinearSigmoid, QLinearSoftmax, QLinearWhere, QuantizeLinear, QuickGelu, RNN,
        RandomNormal, RandomNormalLike, RandomUniform, RandomUniformLike, Range, Reciprocal,
        ReduceL1, ReduceL2, ReduceLogSum, ReduceLogSumExp, ReduceMax, ReduceMean, ReduceMin,
        ReduceProd, ReduceSum, ReduceSumSquare, RegexFullMatch, Relu, ReorderInput,
        ReorderOutput, Reshape, Resize, ReverseSequence, RoiAlign, RotaryEmbedding, Round, STFT,
        SVMClassifier, SVMRegressor, SampleOp, Sampling, Scale, ScaledTanh, Scaler, Scan,
        Scatter, ScatterElements, ScatterND, Selu, SequenceAt, SequenceConstruct, SequenceEmpty,
        SequenceErase, SequenceInsert, SequenceLength, Shape, Shrink, Sigmoid, Sign,
        SimplifiedLayerNormalization, Sin, Sinh, Size, SkipLayerNormalization,
        SkipSimplifiedLayerNormalization, Slice, Softmax, Softplus, Softsign, SpaceToDepth,
        SparseAttention, SparseToDenseMatMul, Split, SplitToSequence, Sqrt, Squeeze,
        StringConcat, StringNormalizer, StringSplit, Sub, Sum, Tan, Tanh, TfIdfVectorizer,
        ThresholdedRelu, Tile, Tokenizer, TopK, Transpose, TransposeMatMul, TreeEnsemble,
        TreeEnsembleClassifier, TreeEnsembleRegressor, Trilu, UnfoldTensor, Unique, Unsqueeze,
        Upsample, Where, WhisperBeamSearch, WordConvEmbedding, Xor, ZipMap
      ]
  requires:
    acl:
      when: acl
      tested: {"1.21.0": ["24.11"]}
      pairs:
        1.3 to 1.4: 19.02 to 19.08
        1.5 to 1.16: 19.02 to 20.02
        1.17 to 1.19: 19.02 to 23.08
        1.20 on: 24.07 on
    cpuinfo:
      tested: {"1.21.0": ["2025.09.05"]}
    flatbuffers:
      options: {flatc: false}  # its generated headers are in its source, and assert this version
      tested: {"1.21.0": ["23.5.26"]}
      pairs: {"1.21": 23.5.26}
    protobuf:
      options: {lite: true}
      tested: {"1.21.0": ["3.21.12"]}
    protoc: {tool: true}
