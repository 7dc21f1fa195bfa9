use prof_unwind::CodeAddress;
use proptest::prelude::*;

use super::parts::Origin;
use super::*;
use crate::replay::{Exited, fixture, native, woven};

/// The native walk is made up from the frames that the program saw in `captured`.
fn replay(version: &'static Version, captured: &[u8], copy: &[u8]) -> String {
    let mut profile = Profile::default();
    let module = profile.add_module("/tmp/perf-1.map", &[], ModuleKind::Jit);
    let frame = profile.add_frame(Some(module), None);
    let (mut walked, mut stack_pointer) = (Vec::new(), 0);
    for seen in Copied::of(captured).candidates {
        let address = match seen.origin {
            Origin::InstructionPointer => CodeAddress::Instruction(seen.pc),
            Origin::FrameRecord if seen.fp >= stack_pointer => CodeAddress::Return(seen.pc),
            _ => continue,
        };
        walked.push(native(frame, address, stack_pointer));
        stack_pointer = seen.fp + 16;
    }
    let (layout, builtins, bytecode_sizes) = (Layout::new(parts::ID, &[], []), OnceLock::new(), OnceLock::new());
    let node = Arc::new(Node { binary: None, version, layout, builtins, bytecode_sizes });
    woven(&mut *node.attach(0, Arc::new(Exited)), copy, walked, profile)
}

#[test]
fn a_sample_of_each_version_replays_without_its_node() {
    let functions = [
        ("<anonymous:1>", 31),
        ("<anonymous:31>", 31),
        ("legacy.größe", 19),
        ("midTier", 15),
        ("inlinedByMaglev", 12),
        ("optimised", 9),
        ("inlinedCaller", 6),
        ("spinning", 3),
    ];
    let expected = functions.map(|(name, line)| format!("{name} (replay.js):{line}")).join(";");
    for version in &layout::VERSIONS {
        let copy = fixture(&format!("node-{}", version.node));
        let stack = replay(version, &copy, &copy);
        assert!(stack.ends_with(&expected), "{}: {stack}", version.node);
    }
}

#[test]
fn each_version_has_live_tests_and_is_named_to_users() {
    let live = include_str!("../../../../tests/versions.txt").lines().filter(|row| row.starts_with("node "));
    let live = Vec::from_iter(live.filter_map(|row| row.rsplit_once("nodejs=")?.1.parse::<u32>().ok()));
    assert_eq!(live, Vec::from_iter(layout::VERSIONS.iter().map(|version| version.node)));
    let supported = LANGUAGE.traits().interpreter.as_ref().unwrap().supported;
    assert!(live.iter().all(|major| supported.contains(&major.to_string())), "{supported}");
}

#[test]
fn a_frame_whose_description_was_lost_is_marked() {
    let copy = fixture("node-20");
    let without_function = prof_unwind::copy::parts(&copy).position(|part| part.bytes == b"inlinedCaller").unwrap();
    let sizes = prof_unwind::copy::parts(&copy).map(|part| 16 + part.bytes.len().next_multiple_of(8));
    let mut damaged = copy.clone();
    // It becomes a part of no runtime that we know.
    damaged[sizes.take(without_function).sum::<usize>() + 1] = u8::MAX;
    let stack = replay(&layout::VERSIONS[1], &copy, &damaged);
    assert!(stack.ends_with("optimised (replay.js):9;[unknown JavaScript function];spinning (replay.js):3"), "{stack}");
}

proptest! {
    #![proptest_config(crate::seeded(256))]

    #[test]
    fn a_damaged_copy_loses_no_frame(damage in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..40)) {
        let copy = fixture("node-24");
        let mut damaged = copy.clone();
        damage.iter().for_each(|(at, byte)| *at.get_mut(&mut damaged) = *byte);
        prop_assert!(replay(&layout::VERSIONS[3], &copy, &damaged).split(';').count() >= 5);
    }
}
