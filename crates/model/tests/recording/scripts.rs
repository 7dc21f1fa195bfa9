use prof_model::{Language, Merger, Profile, Sample, Symbol, match_scripts, tell_scripts_apart};

/// Each stack is words of the form `function@path`, from the root.
fn profile(stacks: &[&str]) -> Profile {
    let mut profile = Profile::default();
    let module = profile.add_interpreted_module(Language::Python);
    for words in stacks {
        let mut stack = None;
        for (function, path) in words.split(' ').map(|word| word.split_once('@').unwrap()) {
            let name = profile.intern(&format!("{function} ({})", path.rsplit('/').next().unwrap()));
            let (frame, file) = (profile.add_frame(Some(module), None), Some(profile.intern(path)));
            profile.name_frame(frame, &[Symbol { file, ..Symbol::named(name) }]);
            stack = Some(profile.stack(stack, frame));
        }
        profile.samples.push(Sample { stack, ..Sample::default() });
    }
    profile
}

fn leaves(profile: &Profile) -> Vec<String> {
    let leaf = |sample: &Sample| profile.calls(profile[sample.stack.unwrap()].frame).next().unwrap().name.to_owned();
    profile.samples.iter().map(leaf).collect()
}

fn compared(before: &[&str], after: &[&str]) -> Vec<String> {
    let (mut before, mut after) = (profile(before), profile(after));
    match_scripts(&mut before, &mut after);
    [leaves(&before), leaves(&after)].concat()
}

fn merged(inputs: &[&[&str]]) -> Vec<String> {
    let mut merger = Merger::default();
    inputs.iter().for_each(|stacks| merger.add(&profile(stacks)).unwrap());
    let mut merged = merger.finish();
    tell_scripts_apart(&mut [&mut merged]);
    leaves(&merged)
}

#[test]
fn a_label_has_as_many_folders_as_it_takes_in_any_language() {
    let mut profile = profile(&[
        "f@/a/app.py",
        "f@/a/billing/views.py",
        "g@/a/search/views.py",
        "f@/a/x/lib/index.js",
        "f@/a/y/lib/index.js",
        "f@/a/index.js",
        "f@index.js",
        "f@<string>",
    ]);
    let expected = [
        "f (app.py)",
        "f (billing/views.py)",
        "g (search/views.py)",
        "f (x/lib/index.js)",
        "f (y/lib/index.js)",
        "f (a/index.js)",
        "f (index.js)",
        "f (<string>)",
    ];
    for _ in 0..2 {
        tell_scripts_apart(&mut [&mut profile]);
        assert_eq!(leaves(&profile), expected);
    }
}

const BILLING: &str = "main@/1/app.py index@/1/billing/views.py";
const SEARCH: &str = "main@/1/app.py index@/1/search/views.py";
const NEW_BILLING: &str = "main@/2/app.py index@/2/billing/views.py";
const NEW_SEARCH: &str = "main@/2/app.py index@/2/search/views.py";

#[test]
fn releases_in_different_folders_have_the_same_functions_and_packages_do_not() {
    let (billing, search) = ("index (billing/views.py)", "index (search/views.py)");
    for combine in [compared, |before: &[&str], after: &[&str]| merged(&[before, after])] {
        assert_eq!(combine(&[BILLING, SEARCH], &[NEW_BILLING, NEW_SEARCH]), [billing, search, billing, search]);
        assert_eq!(combine(&[BILLING], &[BILLING, SEARCH]), [billing, billing, search]);
        assert_eq!(combine(&[SEARCH], &[NEW_BILLING, NEW_SEARCH]), [search, billing, search]);
        assert_eq!(combine(&[BILLING], &[SEARCH]), [billing, search]);
        assert_eq!(combine(&[BILLING], &[NEW_SEARCH]), [billing, search]);
        assert_eq!(combine(&[BILLING], &[NEW_BILLING]), ["index (views.py)"; 2]);
        assert_eq!(combine(&["main@/a/app.py"], &["main@/a/new/app.py"]), ["main (app.py)"; 2]);
    }
    assert_eq!(merged(&[&[BILLING], &[NEW_SEARCH], &[NEW_BILLING], &[SEARCH]]), [billing, search, billing, search]);
}

#[test]
fn a_sum_needs_more_evidence_of_a_move_than_a_comparison() {
    let [old, new] = ["run@/env/server.py index@/1/app.py", "run@/env/server.py index@/2/app.py"];
    assert_eq!(compared(&[old], &[new]), ["index (app.py)"; 2]);
    assert_eq!(merged(&[&[old], &[new]]), ["index (1/app.py)", "index (2/app.py)"]);
    let [billing, search] = ["billing", "search"].map(|it| format!("main@/1/app.py get@/1/{it}/api/views.py"));
    assert_eq!(merged(&[&[&billing], &[&search]]), ["get (billing/api/views.py)", "get (search/api/views.py)"]);
    let services = [["main@/shop/app.py sell@/shop/app.py"], ["main@/blog/app.py post@/blog/app.py"]];
    assert_eq!(merged(&[&services[0], &services[1]]), ["sell (shop/app.py)", "post (blog/app.py)"]);
}

#[test]
fn a_recording_takes_the_labels_of_the_text_that_it_is_compared_with() {
    let (mut text, mut recording) = (Profile::default(), profile(&[BILLING]));
    text.add_named_frame(None, "index (billing/views.py)");
    match_scripts(&mut text, &mut recording);
    assert_eq!(leaves(&recording), ["index (billing/views.py)"]);
}
