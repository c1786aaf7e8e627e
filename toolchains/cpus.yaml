format: 1

# By GCC's names, slower cores first. `id` is the implementer and part in /proc/cpuinfo.
# The caches are typical sizes, not confirmed for any one chip: its maker chooses them.
cores:
  arm:
    cortex-a5: {id: 0x41/0xc05, l1d: 32K, l2: 256K}
    cortex-a7: {id: 0x41/0xc07, l1d: 32K, l2: 256K}
    cortex-a8: {id: 0x41/0xc08, l1d: 32K, l2: 256K}
    cortex-a9: {id: 0x41/0xc09, l1d: 32K, l2: 512K}
    cortex-a15: {id: 0x41/0xc0f, l1d: 32K, l2: 1M}
    cortex-a17: {id: 0x41/0xc0e, l1d: 32K, l2: 1M}
    cortex-a32: {id: 0x41/0xd01, l1d: 32K, l2: 256K}
  aarch64:
    cortex-a35: {id: 0x41/0xd04, l1d: 32K, l2: 256K}
    cortex-a53: {id: 0x41/0xd03, l1d: 32K, l2: 512K}
    cortex-a55: {id: 0x41/0xd05, l1d: 32K, l2: 128K}
    cortex-a510: {id: 0x41/0xd46, l1d: 32K, l2: 128K}
    cortex-a520: {id: 0x41/0xd80, l1d: 32K, l2: 128K}
    thunderx: {id: 0x43/0x0a1, l1d: 32K, l2: 16M}
    cortex-a57: {id: 0x41/0xd07, l1d: 32K, l2: 2M}
    cortex-a72: {id: 0x41/0xd08, l1d: 32K, l2: 1M}
    cortex-a73: {id: 0x41/0xd09, l1d: 32K, l2: 1M}
    cortex-a75: {id: 0x41/0xd0a, l1d: 64K, l2: 256K}
    carmel: {id: 0x4e/0x004, l1d: 64K, l2: 2M}
    thunderx2t99: {id: 0x43/0x0af, l1d: 32K, l2: 256K}
    tsv110: {id: 0x48/0xd01, l1d: 64K, l2: 512K}
    a64fx: {id: 0x46/0x001, l1d: 64K, l2: 8M}
    cortex-a76: {id: 0x41/0xd0b, l1d: 64K, l2: 512K}
    neoverse-n1: {id: 0x41/0xd0c, l1d: 64K, l2: 1M}
    cortex-a77: {id: 0x41/0xd0d, l1d: 64K, l2: 256K}
    cortex-a78: {id: 0x41/0xd41, l1d: 32K, l2: 256K}
    cortex-a78ae: {id: 0x41/0xd42, l1d: 64K, l2: 256K}
    cortex-a78c: {id: 0x41/0xd4b, l1d: 32K, l2: 256K}
    ampere1: {id: 0xc0/0xac3, l1d: 64K, l2: 2M}
    ampere1a: {id: 0xc0/0xac4, l1d: 64K, l2: 2M}
    cortex-a710: {id: 0x41/0xd47, l1d: 32K, l2: 256K}
    cortex-a715: {id: 0x41/0xd4d, l1d: 32K, l2: 256K}
    cortex-a720: {id: 0x41/0xd81, l1d: 32K, l2: 256K}
    cortex-a725: {id: 0x41/0xd87, l1d: 32K, l2: 256K}
    neoverse-n2: {id: 0x41/0xd49, l1d: 64K, l2: 1M}
    neoverse-n3: {id: 0x41/0xd8e, l1d: 64K, l2: 1M}
    cortex-x1: {id: 0x41/0xd44, l1d: 64K, l2: 1M}
    neoverse-v1: {id: 0x41/0xd40, l1d: 64K, l2: 1M}
    cortex-x2: {id: 0x41/0xd48, l1d: 64K, l2: 1M}
    cortex-x3: {id: 0x41/0xd4e, l1d: 64K, l2: 1M}
    neoverse-v2: {id: 0x41/0xd4f, l1d: 64K, l2: 1M}
    cortex-x4: {id: 0x41/0xd82, l1d: 64K, l2: 1M}
    neoverse-v3ae: {id: 0x41/0xd83, l1d: 64K, l2: 1M}
    neoverse-v3: {id: 0x41/0xd84, l1d: 64K, l2: 2M}
    cortex-x925: {id: 0x41/0xd85, l1d: 64K, l2: 2M}
  x86_64:
    nehalem: {l1d: 32K, l2: 256K}
    tremont: {l1d: 32K, l2: 1536K}
    haswell: {l1d: 32K, l2: 256K}
    skylake: {l1d: 32K, l2: 256K}
    skylake-avx512: {l1d: 32K, l2: 1M}
    icelake-server: {l1d: 48K, l2: 1280K}
    alderlake: {l1d: 32K, l2: 1280K}
    sapphirerapids: {l1d: 48K, l2: 2M}
    znver2: {l1d: 32K, l2: 512K}
    znver3: {l1d: 32K, l2: 512K}
    znver4: {l1d: 32K, l2: 1M}

# Cores that run no 32-bit program.
without_aarch32: [neoverse-v2, neoverse-v3ae, neoverse-v3]

# The kernel's names. `instructions` can make a program crash where they are missing.
features:
  arm:
    instructions: vfp vfpv3 vfpv4 vfpd32 neon idiva idivt iwmmxt aes pmull sha1 sha2 crc32 fphp
      asimdhp asimddp asimdfhm asimdbf16 i8mm
    others: swp half thumb 26bit fastmult fpa edsp java crunch thumbee vfpv3d16 tls lpae evtstrm sb
      ssbs
  aarch64:
    instructions: fp asimd aes pmull sha1 sha2 crc32 atomics fphp asimdhp asimdrdm jscvt fcma lrcpc
      dcpop sha3 sm3 sm4 asimddp sha512 sve asimdfhm ilrcpc flagm sb paca pacg dcpodp sve2 sveaes
      svepmull svebitperm svesha3 svesm4 flagm2 frint svei8mm svef32mm svef64mm svebf16 i8mm bf16
      rng mte sme smei16i64 smef64f64 smei8i32 smef16f32 smeb16f32 smef32f32 smefa64 wfxt cssc
      sve2p1 sme2 sme2p1 smei16i32 smebi32i32 smeb16b16 smef16f16 mops hbc sveb16b16 lrcpc3 lse128
      lut faminmax f8cvt f8fma f8dp4 f8dp2 smelutv2 smef8f16 smef8f32 smesf8fma smesf8dp4 smesf8dp2
    others: evtstrm cpuid dit uscat ssbs dgh bti ecv afp rpres mte3 ebf16 sveebf16 rprfm fpmr f8e4m3
      f8e5m2 poe gcs
  x86_64:
    instructions: fpu cx8 cmov mmx fxsr sse sse2 cx16 lahf_lm popcnt pni sse4_1 sse4_2 ssse3 avx avx2
      bmi1 bmi2 f16c fma abm movbe xsave aes pclmulqdq rdrand rdseed adx sha_ni gfni vaes vpclmulqdq
      sse4a avx_vnni avx512f avx512bw avx512cd avx512dq avx512vl avx512ifma avx512vbmi avx512_vbmi2
      avx512_vnni avx512_bitalg avx512_vpopcntdq avx512_bf16 avx512_fp16 avx512_vp2intersect amx_tile
      amx_int8 amx_bf16
    others: vme de pse tsc msr pae mce apic sep mtrr pge mca pat pse36 clflush ht syscall nx mmxext
      fxsr_opt pdpe1gb rdtscp lm pcid x2apic hypervisor fsgsbase erms fsrm invpcid clflushopt clwb
      xsaveopt xsavec xsaves xgetbv1 rdpid 3dnowprefetch

# What other tools call some features.
other_names:
  aarch64: {neon: asimd, simd: asimd, lse: atomics, dotprod: asimddp, fp16: fphp asimdhp, crc: crc32,
    crypto: aes pmull sha1 sha2, rdm: asimdrdm, rdma: asimdrdm, rcpc: lrcpc, fp16fml: asimdfhm,
    pauth: paca pacg}
  arm: {asimd: neon, simd: neon, idiv: idiva idivt, crc: crc32, crypto: aes pmull sha1 sha2}
  x86_64: {sse3: pni, lzcnt: abm, sse4.1: sse4_1, sse4.2: sse4_2}

# The bits of AT_HWCAP and of AT_HWCAP2, from the lowest.
hwcaps:
  arm:
    - swp half thumb 26bit fastmult fpa vfp edsp java iwmmxt crunch thumbee neon vfpv3 vfpv3d16 tls
      vfpv4 idiva idivt vfpd32 lpae evtstrm fphp asimdhp asimddp asimdfhm asimdbf16 i8mm
    - aes pmull sha1 sha2 crc32 sb ssbs
  aarch64:
    - fp asimd evtstrm aes pmull sha1 sha2 crc32 atomics fphp asimdhp cpuid asimdrdm jscvt fcma lrcpc
      dcpop sha3 sm3 sm4 asimddp sha512 sve asimdfhm dit uscat ilrcpc flagm ssbs sb paca pacg gcs
    - dcpodp sve2 sveaes svepmull svebitperm svesha3 svesm4 flagm2 frint svei8mm svef32mm svef64mm
      svebf16 i8mm bf16 dgh rng bti mte ecv afp rpres mte3 sme smei16i64 smef64f64 smei8i32 smef16f32
      smeb16f32 smef32f32 smefa64 wfxt ebf16 sveebf16 cssc rprfm sve2p1 sme2 sme2p1 smei16i32
      smebi32i32 smeb16b16 smef16f16 mops hbc sveb16b16 lrcpc3 lse128
  x86_64: []

# The ID registers, each by the instruction that reads it into x0. For a feature: the lowest bit of
# its field, and what that holds without the feature.
id_registers:
  0xd5380400: fphp:16:0 asimdhp:20:0 sve:32:0 dit:48:0  # ID_AA64PFR0_EL1
  0xd5380420: bti:0:0 ssbs:4:0 mte:8:0 sme:24:0 gcs:44:0  # ID_AA64PFR1_EL1
  0xd5380480: sve2:0:0 sveaes:4:0 svepmull:4:1 svebitperm:16:0 svebf16:20:0 svesha3:32:0 svesm4:40:0
    sveb16b16:24:0 svei8mm:44:0 svef32mm:52:0 svef64mm:56:0  # ID_AA64ZFR0_EL1
  0xd5380600: aes:4:0 pmull:4:1 sha1:8:0 sha2:12:0 sha512:12:1 crc32:16:0 atomics:20:0 lse128:20:2
    asimdrdm:28:0 sha3:32:0 sm3:36:0 sm4:40:0 asimddp:44:0 asimdfhm:48:0 flagm:52:0 flagm2:52:1
    rng:60:0  # ID_AA64ISAR0_EL1
  0xd5380620: dcpop:0:0 dcpodp:0:1 paca:4:0 paca:8:0 jscvt:12:0 fcma:16:0 lrcpc:20:0 ilrcpc:20:1
    pacg:24:0 pacg:28:0 frint:32:0 sb:36:0 bf16:44:0 i8mm:52:0  # ID_AA64ISAR1_EL1
  0xd5380640: wfxt:0:0 mops:16:0 hbc:20:0 cssc:52:0  # ID_AA64ISAR2_EL1
  0xd5380740: uscat:32:0  # ID_AA64MMFR2_EL1

# What -cpu can turn off, and on x86-64 also on.
qemu_switches:
  arm: neon
  aarch64: sve
  x86_64: popcnt pni sse4_1 sse4_2 ssse3 cx16 lahf_lm avx avx2 bmi1 bmi2 f16c fma abm movbe xsave aes
    pclmulqdq rdrand adx sse4a

# The instructions of QEMU's CPUs: for Arm, as they tell a program in AT_HWCAP.
qemu:
  arm:
    cortex-a8: &a8 vfp vfpv3 vfpd32 neon
    cortex-a9: *a8
    cortex-a7: &a7 [*a8, vfpv4 idiva idivt]
    cortex-a15: *a7
    max: [*a7, aes pmull sha1 sha2 crc32 fphp asimdhp asimddp asimdfhm asimdbf16 i8mm]
  aarch64:
    cortex-a53: &a53 fp asimd aes pmull sha1 sha2 crc32
    cortex-a35: *a53
    cortex-a57: *a53
    cortex-a72: *a53
    a64fx,sve=off: &fx [*a53, atomics fphp asimdhp asimdrdm fcma dcpop]
    a64fx: [*fx, sve]
    cortex-a76: &a76 [*a53, atomics fphp asimdhp asimdrdm lrcpc dcpop asimddp]
    cortex-a55: *a76
    neoverse-n1: *a76
    cortex-a78ae: &a78 [*a76, ilrcpc flagm]
    neoverse-v1: [*a78, jscvt fcma sha3 sm3 sm4 sha512 sve asimdfhm paca pacg dcpodp svei8mm,
      svebf16 i8mm rng]
    cortex-a710: &a710 [*a78, jscvt fcma sha3 sm3 sm4 sha512 sve asimdfhm paca pacg dcpodp svei8mm,
      svebf16 i8mm bf16 sb sve2 sveaes svepmull svebitperm svesha3 svesm4 flagm2 frint mte]
    neoverse-n2: &n2 [*a710, rng]
  x86_64:
    qemu64: &base fpu cx8 cmov mmx fxsr sse sse2 cx16 lahf_lm pni
    Nehalem: &v2 [*base, popcnt sse4_1 sse4_2 ssse3]
    # Unchecked, or QEMU warns of each system feature that it leaves out.
    Haswell,check=off: [*v2, avx avx2 bmi1 bmi2 f16c fma abm movbe xsave aes pclmulqdq rdrand]

# These lack something that the real cores have. Where a plugin can cut one down, a larger CPU
# takes their place; its instructions are listed above or here.
qemu_larger:
  cortex-a78ae: {name: neoverse-v1}
  neoverse-v1:
    name: max,sme=off,sve256=on
    instructions: &max [*n2, svef32mm svef64mm sve2p1 sveb16b16 cssc mops hbc lse128 wfxt gcs]
  neoverse-n2: {name: "max,sme=off,sve128=on", instructions: *max}

# For the virtual board: the CPUs on which a 16K kernel cannot boot, and those that QEMU's
# machine `virt` does not take.
qemu_without_16k_pages: cortex-a35 cortex-a53 cortex-a57 cortex-a72 a64fx
qemu_only_in_user_mode: cortex-a78ae
