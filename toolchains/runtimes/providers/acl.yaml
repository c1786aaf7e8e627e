# Written by scripts/model_tables.py.
format: 1
title: the ACL provider
patches_alike: true
releases:
  1.21.0:
    operator AveragePool: 7-18
    operator BatchNormalization: 7-13
    operator Concat: 4-12
    operator Conv: 11-21
    operator Gemm: 7-12
    operator GlobalAveragePool: 1-21
    operator GlobalMaxPool: 1-21
    operator MatMul: 13-22
    operator MaxPool: 1-21
    operator QLinearConv: 10-22
    operator Relu: 6-12
