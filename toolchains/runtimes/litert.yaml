# Written by scripts/model_tables.py.
format: 1
title: LiteRT
tensorflow:
  1.4.0: 2.20.0
  2.0.2: 2.21.0
  2.1.0: 2.21.0
  2.1.1: 2.21.0
  2.1.3: 2.22.0
  2.1.6: 2.22.0
  2.2.0: 2.22.0
  2.3.0: 2.22.0
  2.4.1: 2.21.0
releases:
  1.0.1:
    schema version: '3'
    operator ADD: 1-5
    operator AVERAGE_POOL_2D: 1-3
    operator CONCATENATION: 1-4
    operator CONV_2D: 1-8
    operator DEPTHWISE_CONV_2D: 1-7
    operator DEPTH_TO_SPACE: 1-2
    operator DEQUANTIZE: 1-6
    operator EMBEDDING_LOOKUP: 1-4
    operator FLOOR: '1'
    operator FULLY_CONNECTED: 1-13
    operator HASHTABLE_LOOKUP: '1'
    operator L2_NORMALIZATION: 1-2
    operator L2_POOL_2D: '1'
    operator LOCAL_RESPONSE_NORMALIZATION: '1'
    operator LOGISTIC: 1-3
    operator LSH_PROJECTION: '1'
    operator LSTM: 1-4
    operator MAX_POOL_2D: 1-3
    operator MUL: 1-7
    operator RELU: 1-3
    operator RELU_N1_TO_1: '1'
    operator RELU6: 1-3
    operator RESHAPE: '1'
    operator RESIZE_BILINEAR: 1-4
    operator RNN: 1-3
    operator SOFTMAX: 1-3
    operator SPACE_TO_DEPTH: 1-2
    operator SVDF: 1-4
    operator TANH: 1-3
    operator SKIP_GRAM: '1'
    operator EMBEDDING_LOOKUP_SPARSE: '1'
    operator PAD: 1-4
    operator UNIDIRECTIONAL_SEQUENCE_RNN: 1-3
    operator GATHER: 1-7
    operator BATCH_TO_SPACE_ND: 1-4
    operator SPACE_TO_BATCH_ND: 1-4
    operator TRANSPOSE: 1-6
    operator MEAN: 1-3
    operator SUB: 1-5
    operator DIV: 1-2
    operator SQUEEZE: 1-2
    operator UNIDIRECTIONAL_SEQUENCE_LSTM: 1-4
    operator STRIDED_SLICE: 1-8
    operator BIDIRECTIONAL_SEQUENCE_RNN: 1-3
    operator EXP: 1-2
    operator TOPK_V2: 1-3
    operator SPLIT: 1-4
    operator LOG_SOFTMAX: 1-2
    operator BIDIRECTIONAL_SEQUENCE_LSTM: 1-3
    operator CAST: 1-6
    operator PRELU: '1'
    operator MAXIMUM: 1-4
    operator ARG_MAX: 1-3
    operator MINIMUM: 1-4
    operator LESS: 1-3
    operator NEG: '1'
    operator PADV2: 1-4
    operator GREATER: 1-2
    operator GREATER_EQUAL: 1-3
    operator LESS_EQUAL: 1-2
    operator SELECT: 1-4
    operator SLICE: 1-6
    operator SIN: '1'
    operator TRANSPOSE_CONV: 1-5
    operator SPARSE_TO_DENSE: 1-3
    operator TILE: 1-3
    operator EXPAND_DIMS: '1'
    operator EQUAL: 1-4
    operator NOT_EQUAL: 1-3
    operator LOG: 1-2
    operator SUM: 1-2
    operator SQRT: '1'
    operator RSQRT: 1-3
    operator SHAPE: '1'
    operator POW: '1'
    operator ARG_MIN: 1-3
    operator FAKE_QUANT: 1-2
    operator REDUCE_PROD: 1-2
    operator REDUCE_MAX: 1-3
    operator PACK: 1-4
    operator LOGICAL_OR: '1'
    operator ONE_HOT: '1'
    operator LOGICAL_AND: '1'
    operator LOGICAL_NOT: '1'
    operator UNPACK: 1-4
    operator REDUCE_MIN: 1-3
    operator FLOOR_DIV: 1-3
    operator REDUCE_ANY: '1'
    operator SQUARE: '1'
    operator ZEROS_LIKE: '1'
    operator FILL: 1-4
    operator FLOOR_MOD: 1-2
    operator RANGE: 1-2
    operator RESIZE_NEAREST_NEIGHBOR: 1-4
    operator LEAKY_RELU: 1-2
    operator SQUARED_DIFFERENCE: 1-2
    operator MIRROR_PAD: 1-3
    operator ABS: 1-5
    operator SPLIT_V: 1-2
    operator UNIQUE: '1'
    operator CEIL: '1'
    operator REVERSE_V2: 1-3
    operator ADD_N: '1'
    operator GATHER_ND: 1-5
    operator COS: '1'
    operator WHERE: 1-2
    operator RANK: '1'
    operator ELU: '1'
    operator REVERSE_SEQUENCE: '1'
    operator MATRIX_DIAG: '1'
    operator QUANTIZE: 1-3
    operator MATRIX_SET_DIAG: '1'
    operator ROUND: '1'
    operator HARD_SWISH: '1'
    operator IF: '1'
    operator WHILE: '1'
    operator NON_MAX_SUPPRESSION_V4: '1'
    operator NON_MAX_SUPPRESSION_V5: '1'
    operator SCATTER_ND: '1'
    operator SELECT_V2: 1-2
    operator DENSIFY: '1'
    operator SEGMENT_SUM: '1'
    operator BATCH_MATMUL: 1-4
    operator CUMSUM: '1'
    operator CALL_ONCE: '1'
    operator BROADCAST_TO: 2-3
    operator RFFT2D: '1'
    operator CONV_3D: '1'
    operator IMAG: '1'
    operator REAL: '1'
    operator COMPLEX_ABS: '1'
    operator HASHTABLE: '1'
    operator HASHTABLE_FIND: '1'
    operator HASHTABLE_IMPORT: '1'
    operator HASHTABLE_SIZE: '1'
    operator REDUCE_ALL: '1'
    operator CONV_3D_TRANSPOSE: '1'
    operator VAR_HANDLE: '1'
    operator READ_VARIABLE: '1'
    operator ASSIGN_VARIABLE: '1'
    operator BROADCAST_ARGS: '1'
    operator RANDOM_STANDARD_NORMAL: '1'
    operator BUCKETIZE: '1'
    operator RANDOM_UNIFORM: '1'
    operator MULTINOMIAL: '1'
    operator GELU: 1-2
    operator DYNAMIC_UPDATE_SLICE: 1-2
    operator RELU_0_TO_1: '1'
    operator UNSORTED_SEGMENT_PROD: '1'
    operator UNSORTED_SEGMENT_MAX: '1'
    operator UNSORTED_SEGMENT_SUM: '1'
    operator ATAN2: '1'
    operator UNSORTED_SEGMENT_MIN: '1'
    operator SIGN: 1-2
    operator BITCAST: '1'
    operator BITWISE_XOR: '1'
    operator RIGHT_SHIFT: '1'
    operator STABLEHLO_ADD: '1'
    operator STABLEHLO_MULTIPLY: '1'
    operator STABLEHLO_MAXIMUM: '1'
    operator STABLEHLO_MINIMUM: '1'
    operator STABLEHLO_SCATTER: '1'
    operator STABLEHLO_PAD: '1'
    operator STABLEHLO_REDUCE_WINDOW: '1'
    operator STABLEHLO_GATHER: '1'
    operator DILATE: '1'
    operator STABLEHLO_RNG_BIT_GENERATOR: '1'
    operator REDUCE_WINDOW: '1'
    operator STABLEHLO_COMPOSITE: '1'
    custom operator TFLite_Detection_PostProcess: any
    custom operator Mfcc: any
    custom operator AudioSpectrogram: any
    custom operator NumericVerify: any
  1.1.2:
    operator CAST: 1-7
    operator DYNAMIC_UPDATE_SLICE: 1-3
    operator STABLEHLO_AND: '1'
    operator STABLEHLO_SHIFT_LEFT: '1'
    operator STABLEHLO_CASE: '1'
  1.2.0:
    operator TRANSPOSE: 1-7
  1.3.0:
    operator DYNAMIC_UPDATE_SLICE: 1-4
  1.4.0: {}
  2.0.2:
    operator PAD: 1-5
    operator PADV2: 1-5
    operator SQRT: 1-2
  2.1.0:
    operator DEQUANTIZE: 1-7
    operator FULLY_CONNECTED: 1-14
    operator CAST: 1-8
    operator SLICE: 1-7
    operator EQUAL: 1-5
    operator NOT_EQUAL: 1-4
    operator QUANTIZE: 1-4
  2.1.1: {}
  2.1.3:
    operator CONCATENATION: 1-5
    operator DEQUANTIZE: 1-8
    operator EMBEDDING_LOOKUP: 1-5
    operator UNPACK: 1-5
    operator QUANTIZE: 1-6
    operator DYNAMIC_UPDATE_SLICE: 1-5
  2.1.6:
    operator ADD: 1-6
    operator CONCATENATION: 1-6
    operator MUL: 1-8
    operator SOFTMAX: 1-4
    operator TRANSPOSE: 1-9
    operator SLICE: 1-8
    operator SIN: 1-2
    operator COS: 1-2
    operator GELU: 1-3
    operator DYNAMIC_UPDATE_SLICE: 1-6
  2.2.0:
    operator CONCATENATION: 1-7
    operator DEQUANTIZE: 1-9
    operator PAD: 1-6
    operator GATHER: 1-8
    operator SPLIT: 1-5
    operator CAST: 1-9
    operator PADV2: 1-6
    operator PACK: 1-5
    operator UNPACK: 1-6
    operator FILL: 1-5
    operator SPLIT_V: 1-3
    operator REVERSE_V2: 1-4
    operator GATHER_ND: 1-6
    operator BROADCAST_TO: 2-4
  2.3.0: {}
  2.4.1:
    operator DEQUANTIZE: 1-10
    operator EMBEDDING_LOOKUP: 1-6
    operator FULLY_CONNECTED: 1-17
    operator CAST: 1-10
    operator GREATER: 1-3
    operator BATCH_MATMUL: 1-5
    operator BROADCAST_TO: 2-5
