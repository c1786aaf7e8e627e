"""Cargo projects, built by the pinned Rust. It is a large download, so all of this is `long`."""

import json
import os
import re
import shutil
import tarfile
import tomllib

import pytest

from orchestrator.binary.elf.reader import read_elf
from orchestrator.binary.elf.stamps import abi_stamps, link_stamp
from orchestrator.config.targets import find_target
from orchestrator.host import machine
from orchestrator.toolchain import rust
from tests.support.cargo import cargo_home, package
from tests.support.context import context
from tests.support.projects import committed, crossarm, shell, stage_of, write_files
from tests.support.suites import contents, reported

pytestmark = pytest.mark.long

_WORKSPACE = {
    "crossarm.yaml": "name: my-app\ntargets: [rpi5, rpi4, x86-64-v2]\ndata: [app/labels.txt]",
    "Cargo.toml": '[workspace]\nmembers = ["app", "dsp", "answer", "table"]\nresolver = "2"',
    ".cargo/config.toml": 'build.rustflags = ["--cfg", "from_config"]',
    "target/CACHEDIR.TAG": "Signature: 8a477f597d28d172789f06886806bc55",
    "target/debug/large": "of the user's own build",
    "answer/Cargo.toml": package("answer", "[lib]", "proc-macro = true"),
    "answer/src/lib.rs": """
        use proc_macro::TokenStream;
        #[proc_macro]
        pub fn answer(_: TokenStream) -> TokenStream { "42".parse().unwrap() }
    """,
    # Only a build script uses it, so its C is for the build machine.
    "table/Cargo.toml": package("table", "[build-dependencies]", 'cc = "1"', 'cmake = "0.1"'),
    "table/build.rs": """
        fn main() {
            cc::Build::new().file("c/plain.c").define("NAME", "by_cc").compile("by_cc");
            println!("cargo:rustc-link-search={}/lib", cmake::build("c").display());
            println!("cargo:rustc-link-lib=static=by_cmake");
        }
    """,
    "table/c/CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.20)
        project(table C)
        add_library(by_cmake STATIC plain.c)
        target_compile_definitions(by_cmake PRIVATE NAME=by_cmake)
        install(TARGETS by_cmake ARCHIVE DESTINATION lib)
    """,
    "table/c/plain.c": """
        #if defined __ARM_FEATURE_DOTPROD || defined __SSE4_2__
        int NAME(void) { return 1; }
        #else
        int NAME(void) { return 0; }
        #endif
    """,
    "table/src/lib.rs": """
        extern "C" { fn by_cc() -> i32; fn by_cmake() -> i32; }
        pub fn tuned() -> i32 { unsafe { by_cc() + by_cmake() } }
    """,
    "dsp/Cargo.toml": package(
        "dsp", "[build-dependencies]", 'cc = "1"', 'cmake = "0.1"', 'table.path = "../table"'
    ),
    "dsp/build.rs": """
        fn main() {
            cc::Build::new().cpp(true).file("name.cpp").compile("name");
            println!("cargo:rustc-link-search={}/lib", cmake::build("gain").display());
            println!("cargo:rustc-link-lib=gain");
            let text = format!("pub const TUNED_IN_BUILD: i32 = {};", table::tuned());
            std::fs::write("src/generated.rs", text).unwrap();
            println!("cargo:rerun-if-changed=gain");
        }
    """,
    "dsp/name.cpp": """
        #include <string>
        extern "C" int length(const char *text) { return (std::string(text) + __FILE__).size(); }
    """,
    "dsp/gain/CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.20)
        project(gain C)
        add_library(gain SHARED gain.c)
        install(TARGETS gain LIBRARY DESTINATION lib)
    """,
    "dsp/gain/gain.c": """
        const char *file = __FILE__;
        #if defined __ARM_FEATURE_DOTPROD || defined __SSE4_2__
        int is_tuned(void) { return 1; }
        #else
        int is_tuned(void) { return 0; }
        #endif
    """,
    "dsp/src/lib.rs": """
        include!("generated.rs");
        extern "C" { pub fn is_tuned() -> i32; pub fn length(text: *const u8) -> i32; }
        /// ```
        /// assert_eq!(dsp::double(2), 4);
        /// ```
        pub fn double(number: i32) -> i32 { 2 * number }
        #[test]
        fn doubles() { assert_eq!(double(unsafe { is_tuned() }) % 2, 0); }
    """,
    "app/Cargo.toml": package(
        "my-app",
        "[dependencies]",
        'dsp.path = "../dsp"',
        'answer.path = "../answer"',
        'shlex = "1"',
    ),
    "app/labels.txt": "cat",
    "app/src/main.rs": """
        fn main() {
            let words = std::sync::Arc::new(shlex::split("a 'b c'").unwrap());
            let other = words.clone();
            let count = std::thread::spawn(move || other.len()).join().unwrap();
            assert!(unsafe { dsp::length(b"\\0".as_ptr()) } > 0);
            println!(
                "{} {count} rust={} c={} build={} config={}",
                answer::answer!(),
                cfg!(any(target_feature = "dotprod", target_feature = "sse4.2")),
                unsafe { dsp::is_tuned() },
                dsp::TUNED_IN_BUILD,
                cfg!(from_config),
            );
        }
    """,
    "app/tests/starts.rs": """
        #[test]
        fn starts_the_program() {
            let done = std::process::Command::new(env!("CARGO_BIN_EXE_my-app")).output().unwrap();
            assert!(done.stdout.starts_with(b"42 2"));
            assert_eq!(std::fs::read_to_string("labels.txt").unwrap(), "cat");
        }
    """,
    "app/tests/fails.rs": '#[test]\nfn fails() { assert_eq!(std::env::consts::ARCH, "none"); }',
}
_MAIN = 'fn main() {{ println!("{}"); }}'


@pytest.fixture(scope="module", autouse=True)
def _crates_from_debian(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CARGO_HOME", str(cargo_home(tmp_path_factory.mktemp("cargo-home"))))
        yield


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return write_files(tmp_path_factory.mktemp("cargo") / "my workspace", _WORKSPACE)


def small(folder, manifest="", **files):
    own = {"Cargo.toml": package("app"), "src/main.rs": _MAIN.format("one")}
    return write_files(
        folder, own | {"crossarm.yaml": f"name: app\ntargets: [rpi4]\n{manifest}"} | files
    )


@pytest.mark.parametrize(
    ("target", "tuned"),
    [("rpi5", "rust=true c=1"), ("rpi4", "rust=false c=0"), ("x86-64-v2", "rust=true c=1")],
)
def test_each_part_of_a_workspace_is_compiled_for_its_own_machine(workspace, target, tuned):
    if find_target(target).arch not in ("aarch64", machine.architecture()):
        pytest.skip("this machine cannot run that")
    before = contents(workspace, "build")
    done = crossarm("-C", workspace, "run", "--target", target)
    assert done.stdout == f"42 2 {tuned} build=0 config=true\n"
    assert "warning" not in done.stderr
    assert contents(workspace, "build") == before
    stage = stage_of(workspace, target)
    staged = contents(stage, "app")
    assert sorted(map(str, staged)) == ["bin/my-app", "lib/libgain.so"]
    program = read_elf(stage / "bin/my-app")
    assert abi_stamps(program)
    assert link_stamp(program)
    ours = (workspace.parent.name, os.environ["CARGO_HOME"], os.environ["CROSSARM_HOME"])
    everything = [*staged.values(), *contents(stage.parent / "debug").values()]
    assert [name for name in ours if any(name.encode() in each for each in everything)] == []
    assert not list((stage.parent / "source").rglob("large"))


def test_each_test_program_runs_in_the_stage(workspace):
    tests = reported(workspace, "--target", "rpi5")
    assert {each["name"]: each["verdict"] for each in tests} == {
        "answer/src/lib.rs": "skipped",
        "dsp/src/lib.rs": "passed",
        "doc-tests": "passed",
        "my-app/src/main.rs": "skipped",
        "my-app/tests/fails.rs": "failed",
        "my-app/tests/starts.rs": "passed",
        "table/src/lib.rs": "skipped",
    }


def test_a_bundle_names_the_crates(workspace, tmp_path):
    crossarm("-C", workspace, "bundle", "--target", "rpi5", "--output", tmp_path)
    with tarfile.open(next(tmp_path.glob("*.tar.*z"))) as bundle:
        members = {each.name.partition("/")[2]: each for each in bundle}
        sbom = json.load(bundle.extractfile(members["sbom.cdx.json"]))
        index = bundle.extractfile(members["licenses/INDEX.txt"]).read().decode()
    crates = {each.get("purl"): each for each in sbom["components"]}
    assert "scope" not in crates["pkg:cargo/shlex@1.3.0"]
    assert crates["pkg:cargo/shlex@1.3.0"]["hashes"]
    assert crates["pkg:cargo/cc@1.2.19"]["scope"] == "excluded"
    assert re.search(r"(?m)^shlex +1\.3\.0 +MIT OR Apache-2\.0 ", index)
    assert any(re.fullmatch("licenses/.*/rust-std/.*(MIT|copyright).*", name) for name in members)


def test_a_build_is_reproducible(tmp_path):
    manifest = package("app", "[dependencies]", 'shlex = "1"')
    main = 'fn main() { println!("{:?}", shlex::split("a b")); }'
    project = small(tmp_path, **{"Cargo.toml": manifest, "src/main.rs": main})
    assert (
        "reproducible: 1 file" in crossarm("-C", project, "build", "--verify-reproducible").stdout
    )


def test_pkg_config_finds_a_dependency_and_rust_takes_the_contracts_allocator(tmp_path):
    script = """
        fn main() {
            let found = pkg_config::Config::new().cargo_metadata(false).probe("mimalloc").unwrap();
            println!("cargo:rustc-env=VERSION={}", found.version);
            assert!(pkg_config::probe_library("zlib").is_err());
        }
    """
    main = """
        extern "C" { fn mi_is_in_heap_region(block: *const u8) -> bool; }
        fn main() {
            let block = std::hint::black_box(Box::new(1u8));
            let is_theirs = unsafe { mi_is_in_heap_region(&*block) };
            println!("{is_theirs} {}", !env!("VERSION").is_empty());
        }
    """
    manifest = package("app", "[build-dependencies]", 'pkg-config = "0.3"')
    own = {"Cargo.toml": manifest, "build.rs": script, "src/main.rs": main}
    project = small(tmp_path, "abi: {allocator: mimalloc}", **own)
    assert crossarm("-C", project, "run").stdout == "true true\n"


def test_an_older_file_that_is_put_back_is_compiled(tmp_path):
    project = small(tmp_path, **{"notes.txt": ""})
    assert crossarm("-C", project, "run").stdout == "one\n"
    for word, removed in (("two", ()), ("six", ("notes.txt",))):
        write_files(project, {"src/main.rs": _MAIN.format(word)})
        os.utime(project / "src/main.rs", (1e9 + len(removed),) * 2)
        for name in removed:
            (project / name).unlink()
        assert crossarm("-C", project, "run").stdout == f"{word}\n"


def test_locked_holds_cargo_to_its_lock_which_is_never_written(tmp_path):
    project = small(tmp_path)
    crossarm("-C", project, "lock", env={"CROSSARM_OFFLINE": "1"})
    tools = tomllib.loads((project / "crossarm.lock").read_text())["tool"]
    assert "rust" in [each["name"] for each in tools]
    assert "--locked needs" in crossarm("-C", project, "build", "--locked", status=2).stderr
    lock = 'version = 4\n[[package]]\nname = "app"\nversion = "0.1.0"\n'
    write_files(project, {"Cargo.lock": lock})
    assert "Cargo.lock" not in crossarm("-C", project, "build", "--locked", "--offline").stderr
    write_files(project, {"Cargo.toml": package("app", "[dependencies]", 'shlex = "1"')})
    assert "Cargo.lock does not fit" in crossarm("-C", project, "build").stderr
    assert "update Cargo.lock" in crossarm("-C", project, "build", "--locked", status=1).stderr
    assert (project / "Cargo.lock").read_text() == lock


def test_lock_fetches_a_crate_whose_c_is_then_built_offline_and_names_no_folder(
    tmp_path, monkeypatch
):
    script = """
        fn main() {
            println!("cargo:rustc-link-search={}/lib", cmake::build("c").display());
            println!("cargo:rustc-link-lib=static=by_cmake");
        }
    """
    crate = {
        "Cargo.toml": package("codec", "[build-dependencies]", 'cmake = "0.1"'),
        "build.rs": script,
        "c/CMakeLists.txt": _WORKSPACE["table/c/CMakeLists.txt"],
        "c/plain.c": "const char *NAME(void) { return __FILE__; }",
        "src/lib.rs": 'extern "C" { pub fn by_cmake() -> *const std::ffi::c_char; }',
    }
    committed(origin := write_files(tmp_path / "origin", crate))
    main = 'fn main() { print!("{:?}", unsafe { std::ffi::CStr::from_ptr(codec::by_cmake()) }) }'
    manifest = package("app", "[dependencies]", f'codec.git = "file://{origin}"')
    project = small(tmp_path / "app", **{"Cargo.toml": manifest, "src/main.rs": main})
    cargo = rust.install(find_target("rpi4"), "", project, context()).program("cargo")
    shell(
        cargo,
        "generate-lockfile",
        cwd=project,
        env=os.environ | {"PATH": f"{cargo.parent}:{os.defpath}"},
    )
    monkeypatch.setenv("CARGO_HOME", str(cargo_home(tmp_path / "home")))
    assert "lock --fetch" in crossarm("-C", project, "build", "--offline", status=1).stderr
    crossarm("-C", project, "lock", "--fetch")
    shutil.rmtree(origin)
    done = crossarm("-C", project, "run", "--offline", "--locked")
    assert done.stdout == '"/crossarm/crates/codec-0.1.0/c/plain.c"'


def test_what_is_not_used_is_named(tmp_path):
    own = {
        "rust-toolchain.toml": '[toolchain]\nchannel = "nightly-2020-01-01"',
        ".cargo/config.toml": """
            build.rustc-wrapper = "no-such-cache"
            target.aarch64-unknown-linux-gnu.linker = "no-such-linker"
        """,
    }
    done = crossarm("-C", small(tmp_path, **own), "run", env={"RUSTFLAGS": "--no-such-flag"})
    assert done.stdout == "one\n"
    for words in ("asks for nightly-2020-01-01", "rustc-wrapper and target.", "RUSTFLAGS is not"):
        assert words in done.stderr


def test_a_member_of_a_workspace_builds_with_features_and_variables(tmp_path):
    main = 'fn main() { println!("{} {}", cfg!(feature = "fast"), env!("WORD")); }'
    variables = "build: {variables: {--features: fast, WORD: a $b c}}"
    own = {"Cargo.toml": package("app", "[features]", "fast = []"), "src/main.rs": main}
    project = small(tmp_path / "app", variables, **own)
    write_files(tmp_path, {"Cargo.toml": '[workspace]\nmembers = ["app"]', "Cargo.lock": ""})
    assert crossarm("-C", project, "run").stdout == "true a $b c\n"
    assert (tmp_path / "Cargo.lock").read_text() == ""


@pytest.mark.parametrize(
    ("own", "says"),
    [
        ({"src/main.rs": "fn main() { nothing(); }"}, "| error[E0425]: cannot find function"),
        ({"build.rs": 'fn main() { panic!("no codec"); }'}, "no codec"),
        (
            {".cargo/config.toml": 'build.rustflags = ["-C", "target-cpu=native"]'},
            "target-cpu=native contradicts the contract",
        ),
        (
            {".cargo/config.toml": 'build.rustflags = "-Ctarget-cpu=cortex-a72"'},
            "contradicts the contract: rpi4 lacks aes",
        ),
        (
            {"src/main.rs": 'fn main() { println!("{}", env!("CARGO_MANIFEST_DIR")); }'},
            "names a folder of the build machine",
        ),
    ],
)
def test_a_failure_shows_its_cause(tmp_path, own, says):
    assert says in crossarm("-C", small(tmp_path, **own), "build", status=1).stderr
