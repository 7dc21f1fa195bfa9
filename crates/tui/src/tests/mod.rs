//! Screens, as a user reaches them. `INSTA_UPDATE=always cargo test --lib` refreshes `snapshots/`.

mod calls;
mod driver;
mod live;

use prof_flame::outline::Outline;
use prof_flame::{Weight, report};
use prof_model::{Run, Track, Unit};
use ratatui_core::style::{Color, Modifier};
use ratatui_crossterm::crossterm::event::{Event as Input, KeyCode, MouseButton, MouseEventKind};

use crate::app::Event;
use driver::{Driver, profile, server};

#[test]
fn screens_at_80_by_24() {
    let mut screens = String::new();
    for keys in ["", "⇲", "jj⏎", "⇲r", "/walk⏎", "2", "2jl", "3", "3jj⏎", "4", "]]", "?", "⇲i", "⇲a"] {
        screens += &format!("Keys: {keys}\n{}\n", Driver::recorded(server()).press(keys).picture());
    }
    insta::assert_snapshot!(screens);
}

#[test]
fn screens_at_300_by_80() {
    let screen = |keys| Driver::recorded(server()).resize(300, 80).press(keys).picture();
    insta::assert_snapshot!(screen("⇲") + &screen("2"));
}

#[test]
fn a_deep_graph_opens_past_the_frames_that_every_stack_shares() {
    let shared: String = (0..30).map(|depth| format!("layer{depth};")).collect();
    let mut driver = Driver::text(&format!("{shared}parse;lex 60\n{shared}render 39\nexit 1\n"));
    let screen = driver.screen();
    assert!(["layer29", "parse", "lex", "render", "callers ↑"].iter().all(|it| screen.contains(it)), "{screen}");
    assert!(driver.press("g").screen().contains("layer0"));
}

#[test]
fn no_key_at_any_size_panics() {
    let keys: Vec<char> = "hjklgG⏎⏎⎋⎋/nN []-+rcadioe12345?w".chars().collect();
    let mut random = 1_u64;
    let mut below = |limit: usize| {
        random = random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (random >> 33) as usize % limit
    };
    let mut live = Driver::live();
    live.feed(server(), true);
    for mut driver in
        [Driver::recorded(server()), Driver::recorded(profile(0..1, &[])), Driver::text("a;b 1\nc 0.5\n"), live]
    {
        for _ in 0..40 {
            let (width, height) = (below(170) as u16, below(45) as u16);
            driver.resize(width, height);
            for _ in 0..12 {
                driver.press(&keys[below(keys.len())].to_string());
            }
            for kind in [MouseEventKind::Down(MouseButton::Left), MouseEventKind::Drag(MouseButton::Left)] {
                driver.mouse(kind, below(170) as u16, below(5) as u16);
            }
        }
        assert!(driver.resize(80, 24).screen().contains("Functions"));
    }
}

#[test]
fn functions_callers_and_callees_have_the_figures_of_the_report() {
    let profile = server();
    let outline = Outline::of(&profile, Weight::Samples);
    for row in report::rows(&profile, Weight::Samples, report::By::Function) {
        let place =
            outline.entries.iter().position(|entry| *entry.name.text == row.name && !entry.name.is_heading).unwrap();
        assert_eq!((outline.entries[place].own, outline.entries[place].total), (row.own, row.total));
        let expected = report::neighbours(&profile, Weight::Samples, &row.name);
        for (found, expected) in outline.neighbours(place as u32).into_iter().zip([expected.callers, expected.callees])
        {
            let found = found
                .into_iter()
                .map(|(entry, weight)| (outline.entries[entry as usize].name.text.to_string(), weight));
            assert!(found.eq(expected.into_iter().map(|row| (row.name, row.weight))), "{}", row.name);
        }
    }
}

#[test]
fn escape_undoes_one_step_at_a_time() {
    let mut driver = Driver::recorded(server());
    let mut screens = Vec::new();
    for (preparation, step) in [("3j", "⏎"), ("", "]"), ("jj", "⏎"), ("", "/parse⏎"), ("", "r"), ("", "c")] {
        screens.push(driver.press(preparation).picture());
        assert_ne!(Some(&driver.press(step).picture()), screens.last());
    }
    for screen in screens.iter().rev() {
        assert_eq!(&driver.press("⎋").picture(), screen);
    }
}

#[test]
fn the_mouse_selects_zooms_and_chooses_a_time() {
    let mut driver = Driver::recorded(server());
    assert_eq!(driver.click("parse").selected(), "server;main;parse");
    assert_eq!(driver.click("parse").app.place.zoomed.len(), 3);
    assert!(driver.mouse(MouseEventKind::Down(MouseButton::Right), 0, 0).app.place.zoomed.is_empty());
    assert_eq!(driver.mouse(MouseEventKind::ScrollUp, 0, 0).selected(), "server;main");
    driver.mouse(MouseEventKind::Down(MouseButton::Left), 69, 1).mouse(MouseEventKind::Drag(MouseButton::Left), 35, 9);
    assert!(driver.screen().contains("5 s from 5 s"), "{}", driver.screen());
    assert!(driver.click("Processes").click("backup").click("backup").screen().contains("Only backup"));
}

#[test]
fn a_key_goes_round_the_events() {
    let mut both = server();
    let runs = vec![Run { event: "page-faults".to_owned(), unit: Unit::Events, ..both.runs[0].clone() }];
    both.add_track(Track::new(runs, both.samples[..70].to_vec()));
    let mut live = Driver::live();
    live.feed(both.clone(), true);
    for mut driver in [Driver::recorded(both), live] {
        assert!(driver.screen().contains("cpu-clock · 1,000 samples · CPU 100%"), "{}", driver.screen());
        assert!(driver.press("e").screen().contains("page-faults · 70 samples\n"), "{}", driver.screen());
        assert!(!driver.screen().contains("CPU") && driver.press("e").screen().contains("1,000 samples"));
    }
}

#[test]
fn an_annotation_that_comes_late_covers_nothing() {
    let mut driver = Driver::recorded(server());
    driver.press("⇲").app.handle(Event::Input(Input::Key(KeyCode::Char('a').into())));
    let late = driver.app.take_jobs().remove(0);
    assert!(driver.resize(80, 24).screen().contains("Reading its source"));
    driver.press("3").app.handle(late());
    assert!(driver.resize(80, 24).screen().contains("All processes"));
}

#[test]
fn search_is_literal_unless_between_slashes_and_skips_threads() {
    let found = |text: &str| {
        let mut driver = Driver::text("Data<[u8; 8]>::get 1\n(anonymous namespace)::LSR 1\nlto;x 1\nLTO 1\n");
        driver.press(&format!("/{text}")).app.shown.as_ref().unwrap().matches.weight
    };
    assert_eq!(
        ["<[u8", "(anonymous namespace)::L", "lto", "LTO", "x|get", "/x|get/", "/(/"].map(found),
        [1., 1., 2., 1., 0., 2., 0.]
    );
    assert!(Driver::recorded(server()).press("/worker").screen().contains("no function matches"));
}

#[test]
fn a_search_reaches_a_box_that_is_too_narrow_to_draw() {
    let mut driver = Driver::text("main;big 100000\nmain;rare;leaf 1\n");
    assert_eq!(driver.press("/leaf⏎").selected(), "main;rare;leaf");
    assert!(driver.screen().contains("<0.1% of all"));
    assert!(driver.press("⏎").screen().contains("[leaf···"));
}

#[test]
fn a_name_of_any_length_can_be_read_and_stays_text() {
    let long: String = (0..600).map(|n| format!("T{n}<")).collect();
    let mut driver = Driver::text(&format!("\x1b[31m解析\u{202e};{long} 1\n"));
    assert!(!driver.press("j").screen().contains(['\x1b', '\u{202e}']));
    assert!(driver.press("j").screen().contains("(i shows it all)") && driver.screen().contains("100.0% of all"));
    assert!(driver.press("iG").screen().replace('\n', "").contains("T599<"));
}

#[test]
fn a_deep_stack_scrolls_with_the_selection() {
    let mut driver = Driver::text(&((0..5000).map(|n| format!("f{n}")).collect::<Vec<_>>().join(";") + " 1\n"));
    assert!(driver.press("g").screen().contains("deeper"));
    assert!(driver.press("G").screen().contains("[f4999·") && !driver.screen().contains("deeper"));
    assert!(driver.press("g").screen().contains("[all·"));
}

#[test]
fn colours_suit_any_theme_and_can_be_left_out() {
    for keys in ["⇲", "/walk⏎", "2", "3", "4", "]"] {
        let mut driver = Driver::recorded(server());
        assert!(
            driver.press(keys).buffer.content.iter().all(|cell| (cell.fg, cell.bg) == (Color::Reset, Color::Reset))
        );
        assert!(driver.buffer.content.iter().any(|cell| cell.modifier.contains(Modifier::REVERSED)));
        driver.app.has_colors = true;
        let is_text = |symbol: &str| symbol.chars().any(char::is_alphanumeric);
        let mut text = driver.resize(80, 24).buffer.content.iter().filter(|cell| is_text(cell.symbol()));
        assert!(text.all(|cell| (cell.fg == Color::Reset) == (cell.bg == Color::Reset)));
    }
}
