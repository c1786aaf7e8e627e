# Written by scripts/model_tables.py.
format: 1
title: ggml
releases:
  0.9.11:
    GGUF version: 2-3
    tensor type F32: any
    tensor type F16: any
    tensor type Q4_0: any
    tensor type Q4_1: any
    tensor type Q5_0: any
    tensor type Q5_1: any
    tensor type Q8_0: any
    tensor type Q8_1: any
    tensor type Q2_K: any
    tensor type Q3_K: any
    tensor type Q4_K: any
    tensor type Q5_K: any
    tensor type Q6_K: any
    tensor type Q8_K: any
    tensor type IQ2_XXS: any
    tensor type IQ2_XS: any
    tensor type IQ3_XXS: any
    tensor type IQ1_S: any
    tensor type IQ4_NL: any
    tensor type IQ3_S: any
    tensor type IQ2_S: any
    tensor type IQ4_XS: any
    tensor type I8: any
    tensor type I16: any
    tensor type I32: any
    tensor type I64: any
    tensor type F64: any
    tensor type IQ1_M: any
    tensor type BF16: any
    tensor type TQ1_0: any
    tensor type TQ2_0: any
    tensor type MXFP4: any
    tensor type NVFP4: any
  0.20.0:
    tensor type Q1_0: any
    tensor type Q2_0: any
  0.25.3: {}
  1.0.0:
    tensor type F8_E4M3: any
