from orchestrator.audit.findings import Severity
from tests.support.fixtures import Example

GEMM = {
    "gemm.S": """
        .rept COUNT
        fmla v0.4s, v1.4s, v2.4s
        .endr
        #ifdef __ARM_FEATURE_DOTPROD
        sdot v0.4s, v1.16b, v2.16b
        fmla v0.8h, v1.8h, v2.8h
        #endif
        .section .note.GNU-stack, "", %progbits
        """
}
LARGE = "library libgemm.so gemm.S -DCOUNT=500"
PI5 = "rpi5/debian13"

EXAMPLES = (
    Example(
        "baseline kernels on a newer board",
        GEMM,
        LARGE,
        target=PI5,
        finds=Severity.NOTE,
        names=("libgemm.so",),
        says="dot-product or half-precision",
    ),
    Example("the board has neither feature", GEMM, LARGE),
    Example("it has such kernels", GEMM, LARGE + " -march=armv8.2-a+dotprod+fp16", target=PI5),
    Example("it does little arithmetic", GEMM, "library libgemm.so gemm.S -DCOUNT=9", target=PI5),
)
