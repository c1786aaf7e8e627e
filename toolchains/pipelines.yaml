format: 1

# What one core does in a cycle at best: operations, with a multiply-add as two, and for `l1`, bytes
# loaded. `scalar` is additions in general registers. Only the `confirmed` keys follow from `source`;
# the others are estimates.
cores:
  cortex-a53: {fp64: 4, fp32: 8, int8: 16, int16: 8, int32: 4, scalar: 2, l1: 8}
  cortex-a55: {fp64: 4, fp32: 8, fp16: 16, int8: 32, int16: 8, int32: 4, scalar: 2, l1: 8}
  cortex-a57: {fp64: 4, fp32: 8, int8: 16, int16: 8, int32: 4, scalar: 2, l1: 16,
    confirmed: [fp64, fp32], source: "LLVM's model of the core: a 128-bit multiply-add takes both SIMD pipes"}
  cortex-a72: {fp64: 4, fp32: 8, int8: 16, int16: 8, int32: 4, scalar: 2, l1: 16}
  cortex-a76: {fp64: 8, fp32: 16, fp16: 32, int8: 64, int16: 8, int32: 4, scalar: 3, l1: 32}
  cortex-a78ae: {fp64: 8, fp32: 16, fp16: 32, int8: 64, int16: 8, int32: 4, scalar: 4, l1: 48}
  neoverse-n1: {fp64: 8, fp32: 16, fp16: 32, int8: 64, int16: 8, int32: 4, scalar: 3, l1: 32,
    confirmed: [fp64, fp32, fp16], source: "AWS's Graviton guide: two 128-bit SIMD pipes"}
  neoverse-n2: {fp64: 8, fp32: 16, fp16: 32, bf16: 64, int8: 128, int16: 8, int32: 4, scalar: 4, l1: 48}
  neoverse-v1: {fp64: 16, fp32: 32, fp16: 64, bf16: 128, int8: 256, int16: 16, int32: 8, scalar: 4, l1: 64,
    confirmed: [fp64, fp32, fp16], source: "AWS's Graviton guide: four 128-bit SIMD pipes"}
  neoverse-v2: {fp64: 16, fp32: 32, fp16: 64, bf16: 128, int8: 256, int16: 16, int32: 8, scalar: 6, l1: 48,
    confirmed: [fp64, fp32, fp16], source: "AWS's Graviton guide: four 128-bit SIMD pipes"}
  neoverse-v3ae: {fp64: 16, fp32: 32, fp16: 64, bf16: 128, int8: 256, int16: 16, int32: 8, scalar: 8, l1: 48}

# The bytes in an SVE vector, and those that `dc zva` clears, where they are not 16 and 64.
qemu:
  neoverse-v1: {vector: 32}
  max,sme=off,sve256=on: {vector: 32, zeroed: 512}
  max,sme=off,sve128=on: {zeroed: 512}
  max,sme=off: {zeroed: 512}
  a64fx: {vector: 64, zeroed: 256}
  a64fx,sve=off: {zeroed: 256}
