#[test]
fn third() {
    assert!(std::path::Path::new("tests/outer.rs").exists());
    assert_ne!(work::spin(), 0);
}
