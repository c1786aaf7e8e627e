from orchestrator.audit.findings import Severity
from tests.audit.isa_programs import KERNELS, NEWER
from tests.support.fixtures import Example

CALLER = {"kernels.c": KERNELS, "main.c": "int fast(void); int main(void) { return !fast(); }"}
KERNEL_LIBRARY = f"library libkernels.so {NEWER} kernels.c; "

INLINE = """
    struct Mat {
        int references = 0;
        __attribute__((noinline)) void retain() { __atomic_fetch_add(&references, 1, 5); }
    };
    int fast(Mat &), forward(Mat &);
    """
LEAKED = {
    "fast.cpp": INLINE + "int fast(Mat &mat) { mat.retain(); return 0; }",
    "layer.cpp": INLINE
    + """
        #include <sys/auxv.h>
        int forward(Mat &mat) {
            if (getauxval(AT_HWCAP) & 1 << 20) return fast(mat);
            mat.retain();
            return 0;
        }
        """,
    "main.cpp": INLINE + "int main() { Mat mat; return forward(mat); }",
}
TWO_LIBRARIES = f"library libfast.so {NEWER} fast.cpp; library liblayer.so layer.cpp; "

PLUGIN = {
    "kernels.c": KERNELS + "__attribute__((constructor)) static void start(void) { count(); }",
    "main.c": """
        #include <dlfcn.h>
        #include <sys/auxv.h>
        int main(void) { return WANTED && !dlopen("libkernels.so", RTLD_NOW); }
        """,
}
LOOKED_UP = {
    "kernels.c": KERNELS,
    "main.c": """
        #include <dlfcn.h>
        int main(void) {
            int (*run)(void) = dlsym(dlopen("libkernels.so", RTLD_NOW), "fast");
            return !run();
        }
        """,
}
METHOD = {
    "fast.c": """
        static void *dot(void *self, void *none) { __asm__ volatile(BODY); return self; }
        static struct { const char *name; void *call; long flags; const char *doc; }
            methods[] = {{"dot", dot, 4, "Multiplies."}, {0}};
        void *PyModule_Create2(void *);
        void *PyInit_fast(void) { return PyModule_Create2(methods); }
        """
}
AES = {"main.c": 'int main(void) { __asm__("aese v0.16b, v1.16b"); }'}
EMPTY = {"main.c": "int main(void) { return 0; }"}
ARMHF = "rpi3/debian12-armhf"

EXAMPLES = (
    Example(
        "an export that main calls",
        CALLER,
        KERNEL_LIBRARY + "program app main.c -lkernels",
        finds=Severity.ERROR,
        names=("app", "libkernels.so"),
        says="sdot",
        run="app",
    ),
    Example(
        "the board has the feature",
        CALLER,
        KERNEL_LIBRARY + "program app main.c -lkernels",
        target="rpi5/debian13",
    ),
    Example(
        "an archive member",
        CALLER,
        f"compile -c {NEWER} kernels.c; $AR rc $OUT/libk.a kernels.o; "
        "compile -c main.c -o $OUT/m.o",
        finds=Severity.ERROR,
        names=("libk.a(kernels.o)", "m.o"),
    ),
    Example(
        "a library alone that never asks",
        CALLER,
        KERNEL_LIBRARY,
        finds=Severity.WARNING,
        says="never asks",
    ),
    Example(
        "another library's copy of an inline function wins",
        LEAKED,
        TWO_LIBRARIES + "program app main.cpp -Wl,--no-as-needed -lfast -llayer; $STRIP $OUT/*",
        finds=Severity.ERROR,
        names=("libfast.so", "liblayer.so"),
        says="Mat::retain()",
        run="app",
    ),
    Example(
        "the baseline copy of an inline function wins",
        LEAKED,
        TWO_LIBRARIES + "program app main.cpp -llayer -lfast; $STRIP $OUT/*",
        run="app",
    ),
    Example(
        "a plugin's constructor",
        PLUGIN,
        KERNEL_LIBRARY + "program app main.c -DWANTED=1 -ldl",
        finds=Severity.ERROR,
        says="atomics",
        run="app",
    ),
    Example(
        "a plugin that is opened after a test",
        PLUGIN,
        KERNEL_LIBRARY + "program app main.c '-DWANTED=(getauxval(AT_HWCAP) & 256)' -ldl",
        finds=Severity.WARNING,
        run="app",
    ),
    Example(
        "a function found with dlsym",
        LOOKED_UP,
        KERNEL_LIBRARY + "program app main.c -ldl",
        finds=Severity.ERROR,
        run="app",
    ),
    Example(
        "a function in a Python module's table",
        METHOD,
        """library fast.so fast.c -DBODY='".inst 0x4e829420"'""",
        finds=Severity.WARNING,
        says="sdot",
    ),
    Example("a plain function in one", METHOD, """library fast.so fast.c -DBODY='"nop"'"""),
    Example(
        "crypto that the core has and the board lacks",
        AES,
        "program app main.c -march=armv8-a+crypto",
        finds=Severity.ERROR,
        says="needs aes",
    ),
    Example(
        "32-bit code for a newer core",
        EMPTY,
        "program app main.c -march=armv8.2-a+dotprod",
        target=ARMHF,
        finds=Severity.ERROR,
        says="Armv8.1 Neon",
    ),
    Example("32-bit code for the core", EMPTY, "program app main.c -mcpu=cortex-a53", target=ARMHF),
)
