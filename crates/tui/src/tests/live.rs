//! Samples that keep coming.

use super::driver::{Driver, profile};

#[test]
fn the_selection_and_the_zoom_stay_while_samples_come_and_go() {
    let mut driver = Driver::live();
    driver.feed(profile(0..10, &[("app", "main;parse;next", 50), ("app", "main;write", 10)]), true);
    assert_eq!(driver.press("jjj⏎j2").press("1").selected(), "app;main;parse;next");
    driver.feed(profile(10..20, &[("aaa", "a", 90), ("app", "main;alloc", 90), ("app", "main;parse;next", 20)]), true);
    assert!(driver.screen().contains("next\n10.0% of all · 20 samples"), "{}", driver.screen());
    assert!(driver.screen().lines().any(|line| line.starts_with("[parse·") && line.matches('[').count() == 1));
    assert!(driver.press("2").picture().contains("«10.0%  10.0% next"), "{}", driver.picture());

    driver.feed(profile(20..30, &[("app", "main;write", 10)]), true);
    assert!(driver.press("1").screen().contains("next\nNo samples in this selection"));
    driver.feed(profile(30..40, &[("app", "main;parse;next", 10)]), true);
    assert!(driver.screen().contains("next\n100.0% of all"));
}

#[test]
fn a_growing_part_replaces_itself_and_the_window_moves_on() {
    let mut driver = Driver::live();
    driver.feed(profile(0..2, &[("app", "old", 20)]), false).feed(profile(0..10, &[("app", "old", 100)]), true);
    assert!(driver.screen().contains("last 10 s · 100 samples · CPU 10%"), "{}", driver.screen());
    assert!(driver.feed(profile(10..14, &[("app", "new", 400)]), false).screen().contains("last 10 s · 460 samples"));
}

#[test]
fn a_pause_holds_its_samples_and_the_history_stays_bounded() {
    let mut driver = Driver::live();
    let paused = driver.feed(profile(0..10, &[("app", "first", 10)]), true).press(" ").screen();
    for start in (10..3600).step_by(10) {
        driver.feed(profile(start..start + 10, &[("app", "later", 10)]), true);
    }
    assert!(paused.contains("Paused") && driver.screen() == paused);
    assert_eq!(driver.app.history.parts.len(), 30);
    assert!(driver.press(" ").screen().contains("later") && !driver.screen().contains("first"));
}

#[test]
fn an_earlier_time_pauses_until_it_is_undone() {
    let mut driver = Driver::live();
    driver.feed(profile(0..10, &[("app", "spike", 900)]), true).feed(profile(10..20, &[("app", "calm", 50)]), true);
    insta::assert_snapshot!(driver.picture() + &driver.press("[").picture());
    driver.feed(profile(20..30, &[("app", "latest", 50)]), true);
    assert!(driver.screen().contains("spike") && driver.press("⎋").screen().contains("latest"));
}

#[test]
fn the_view_follows_a_clock_that_is_set() {
    const DECADE: u64 = 315_360_000;
    let mut driver = Driver::live();
    driver.feed(profile(0..DECADE, &[("app", "across", 10)]), true);
    assert!(driver.feed(profile(DECADE..DECADE + 10, &[("app", "ahead", 10)]), true).screen().contains("ahead"));
    assert!(driver.feed(profile(20..30, &[("app", "back", 10)]), true).screen().contains("last 10 s · 10 samples"));
    assert_eq!(driver.app.history.parts.len(), 1);
}
