//! Samples that keep coming.

use super::driver::{Driver, profile};
use crate::data::{History, SECOND, condense, size_of_part};
use crate::{HISTORY, Source};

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

#[test]
fn frequent_samples_are_summed_and_keep_their_totals() {
    let (mut rare, mut frequent) =
        (profile(0..2, &[("app", "a", 400)]), profile(0..2, &[("app", "a", 30_000), ("app", "b", 10_000)]));
    condense(&mut rare);
    condense(&mut frequent);
    assert_eq!((rare.samples.len(), frequent.samples.len()), (400, 40));
    assert_eq!(frequent.samples.iter().map(|sample| sample.period).sum::<u64>(), 400 * SECOND);
    let screen = Driver::live().feed(frequent, true).press("2").screen();
    assert!(screen.contains("40,000 samples") && screen.contains("75.0%"), "{screen}");
}

#[test]
fn samples_that_cannot_be_summed_shorten_the_history() {
    let (mut history, rows) = (History::new(Source::Live { window: HISTORY }), 100_000);
    for second in 0..30 {
        history.add(profile(second..second + 1, &[("app", "a", rows)]), true);
    }
    let kept = history.latest().unwrap();
    assert!(history.parts.iter().map(|part| size_of_part(part)).sum::<usize>() <= 64 << 20);
    assert_eq!((kept.end, kept.end - kept.start), (30 * SECOND, history.parts.len() as u64 * SECOND));
    assert!(history.parts.len() > 5);
}
