//! Symbol tables, stubs, segments and the kernel.

use prof_model::Problem;
use prof_symbols::{Binary, ElfAddress, KernelNames, inspect};

use crate::fixture::{Fixture, assert_has, assert_only, have, no_search, skip, stacks};

const LIBRARY: &str = "-O2 -fno-toplevel-reorder -shared -fPIC $SOURCES/library.c -o full";

#[test]
fn aliases_clones_and_unsized_symbols() {
    let fixture = Fixture::build(&format!("cc {LIBRARY}"));
    for (symbol, name) in [("__libc_fetch", "fetch"), ("parse.isra.0.cold", "parse"), ("unsized", "unsized")] {
        assert_only(&stacks(&mut fixture.names("full"), fixture.function("full", symbol)), name);
    }
    assert_eq!(fixture.binary("full").symbol_named("etch"), None);
}

#[test]
fn hidden_function_does_not_borrow_its_neighbours_name() {
    let fixture = Fixture::build(&format!("cc {LIBRARY} && strip full -o work"));
    let mut names = fixture.names("work");
    assert_only(&stacks(&mut names, fixture.function("full", "exported")), "exported");
    assert_only(&stacks(&mut names, fixture.function("full", "hidden")), "");
    assert_eq!(names.problem(), Some(Problem::Stripped));
}

#[test]
#[cfg(target_arch = "x86_64")]
fn vdso_function_behind_a_jump() {
    let fixture = Fixture::build(
        "echo 'static __attribute__((noipa)) int body(int n) { return n * n; }
            int __vdso_clock_gettime(int n) { return body(n); }' > vdso.c
        cc -O2 -shared -nostdlib vdso.c -o full && strip full -o work",
    );
    assert_only(&stacks(&mut fixture.names("work"), fixture.function("full", "body")), "__vdso_clock_gettime");
}

fn assert_stubs_match_objdump(prefix: &str, flags: &str) {
    let fixture = Fixture::build(&format!("{prefix}gcc {LIBRARY} {flags}"));
    let listing = fixture.sh(&format!("{prefix}objdump -d full"));
    for name in ["getpid@plt", "getppid@plt", "__cxa_finalize@plt"] {
        let start = listing.lines().find_map(|line| line.strip_suffix(&format!(" <{name}>:"))).unwrap();
        let start = u64::from_str_radix(start, 16).unwrap();
        let size = if prefix.is_empty() { 6 } else { 16 };
        assert_only(&stacks(&mut fixture.names("full"), start..start + size), name);
    }
}

#[test]
fn stubs() {
    assert_stubs_match_objdump("", "");
    assert_stubs_match_objdump("", "-Wl,-z,now");
    if cfg!(target_arch = "x86_64") {
        assert_stubs_match_objdump("", "-fcf-protection -Wl,-z,ibtplt");
    }
    if have("ld.lld") {
        assert_stubs_match_objdump("", "-fuse-ld=lld");
    }
}

#[test]
fn aarch64_stubs() {
    if crate::skip::have_aarch64_compiler() {
        assert_stubs_match_objdump("aarch64-linux-gnu-", "");
        assert_stubs_match_objdump("aarch64-linux-gnu-", "-mbranch-protection=standard -Wl,-z,pac-plt");
    }
}

#[test]
fn stubs_of_a_static_binary() {
    let fixture = Fixture::build("cc -O2 -static $SOURCES/inlined.c -o work");
    let stubs = fixture.binary("work").section_range(".plt").unwrap();
    assert_has(&stacks(&mut fixture.names("work"), stubs), "strlen@plt");
}

#[test]
fn load_bias_leads_to_the_running_function() {
    let address = load_bias_leads_to_the_running_function as *const () as u64;
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let numbers = |line: &str| -> Vec<u64> {
        line.split(['-', ' ']).filter_map(|word| u64::from_str_radix(word, 16).ok()).collect()
    };
    let mapping = maps.lines().map(numbers).find(|numbers| (numbers[0]..numbers[1]).contains(&address)).unwrap();
    let binary = Binary::from_file(std::fs::File::open("/proc/self/exe").unwrap()).unwrap();
    let bias = binary.load_bias(mapping[0], mapping[1] - mapping[0], mapping[2]).unwrap();
    let (name, addresses) = binary.symbol_at(ElfAddress(address - bias)).unwrap();
    assert!(name.contains("load_bias_leads_to_the_running_function"), "{name}");
    assert_eq!(addresses.start, address - bias);
    assert!(binary.is_native());
}

#[test]
fn unwind_tables_without_section_headers() {
    let fixture = Fixture::build("cc -O2 $SOURCES/inlined.c -o work");
    let mut bytes = std::fs::read(fixture.path("work")).unwrap();
    bytes[0x28..0x30].fill(0);
    bytes[0x3c..0x40].fill(0);
    let bare = Binary::from_bytes(bytes).unwrap();
    for name in [".eh_frame", ".eh_frame_hdr"] {
        let (expected, found) = (fixture.binary("work").section(name).unwrap(), bare.section(name).unwrap());
        assert_eq!(found.address, expected.address);
        assert!(found.data.starts_with(&expected.data));
        assert_eq!(bare.read(ElfAddress(found.address), 8).unwrap(), expected.data[..8]);
    }
}

#[test]
fn inspection_tells_builds_apart() {
    for compiler in ["cc", "aarch64-linux-gnu-gcc"]
        .into_iter()
        .filter(|&compiler| compiler == "cc" || crate::skip::have_aarch64_compiler())
    {
        let report = |flags: &str| {
            let fixture = Fixture::build(&format!("{compiler} {LIBRARY} -nostartfiles {flags}"));
            let report = inspect(fixture.binary("full"), &fixture.path("full"), &no_search());
            (report.frame_pointer_percent, report.has_cfi, report.has_symbols, report.has_debug_info)
        };
        assert_eq!(report("-g -fno-omit-frame-pointer"), (Some(100.0), true, true, true));
        if compiler != "cc" {
            assert_eq!(report("-mbranch-protection=standard").0, Some(100.0));
        }
        assert_eq!(report("-s -fomit-frame-pointer"), (Some(0.0), true, false, false));
        assert_eq!(report("-fno-asynchronous-unwind-tables -fno-unwind-tables"), (None, false, true, false));
    }
}

#[test]
fn running_kernel() {
    let Ok(kernel) = KernelNames::load() else { return skip("the kernel hides its addresses from this user") };
    let address = kernel.address_of("schedule").unwrap();
    assert_eq!(&*kernel.lookup(address + 4).unwrap().function, "schedule");
    assert_eq!(kernel.lookup(0x1000), None);
}
