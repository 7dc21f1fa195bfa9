use crate::fixture::Fixture;

/// A box as the markup has it.
#[derive(Debug, PartialEq)]
pub(crate) struct Drawn {
    pub name: String,
    pub details: String,
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub fill: [u8; 3],
}

pub(crate) fn boxes(svg: &str) -> Vec<Drawn> {
    let document = roxmltree::Document::parse(svg).unwrap();
    let drawn = |title: roxmltree::Node| {
        let rect = title.next_sibling_element().unwrap();
        let number = |name| rect.attribute(name).unwrap().parse().unwrap();
        let (name, details) = title.text().unwrap().strip_suffix(')').unwrap().rsplit_once(" (").unwrap();
        let fill = prof_flame::svg::Color::parse(rect.attribute("fill").unwrap()).unwrap().0;
        Drawn {
            name: name.into(),
            details: details.into(),
            x: number("x"),
            y: number("y"),
            width: number("width"),
            fill,
        }
    };
    document.descendants().filter(|node| node.has_tag_name("title")).map(drawn).collect()
}

#[track_caller]
pub(crate) fn named<'a>(boxes: &'a [Drawn], name: &str) -> &'a Drawn {
    boxes.iter().find(|drawn| drawn.name == name).unwrap_or_else(|| panic!("no {name} in {boxes:?}"))
}

/// The style and the script are files of their own, which need no second copy.
pub(crate) fn markup(svg: &str) -> String {
    regex::Regex::new("(?s)<style>.*</style>|<script>.*</script>").unwrap().replace_all(svg, "").into_owned()
}

fn draw(folded: &str, flags: &str) -> String {
    let fixture = Fixture::default();
    fixture.0.write("in", folded);
    fixture.stdout(&format!("flame {flags} < in"))
}

fn names(svg: &str) -> String {
    boxes(svg).into_iter().map(|drawn| drawn.name).collect::<Vec<_>>().join(" ")
}

const TEXTBOOK: &str = "main;write;sys_write 1\nmain;parse;memcpy 1\nmain;parse;memcpy 1\n";

#[test]
fn equal_stacks_merge_in_alphabetical_order_over_the_root() {
    let svg = draw(TEXTBOOK, "");
    let boxes = boxes(&svg);
    let [all, main, memcpy, sys_write] = ["all", "main", "memcpy", "sys_write"].map(|name| named(&boxes, name));
    assert_eq!(names(&svg), "all main parse memcpy write sys_write");
    assert_eq!((memcpy.width, memcpy.x + memcpy.width), (2.0 * sys_write.width, sys_write.x));
    assert_eq!((&*memcpy.details, &*sys_write.details), ("2 samples, 66.67%", "1 sample, 33.33%"));
    assert!(all.y > main.y && main.y > memcpy.y);
    assert!(boxes.iter().all(|Drawn { fill: [red, green, blue], .. }| red > green && green > blue), "{boxes:?}");
    assert!(svg.contains("The x axis is not time"));
}

#[test]
fn graphs_match_their_golden_files() {
    let fixture = Fixture::default();
    insta::assert_snapshot!("default", markup(&fixture.stdout("flame prof.data")));
    let flags = "--title T --subtitle S --notes N --width 500 --height 24 --fonttype Verdana --fontsize 14 \
                 --countname hits --nametype Frame: --bgcolors '#202020' --colors kind --inverted";
    insta::assert_snapshot!("every_flag", markup(&fixture.stdout(&format!("flame prof.data {flags}"))));
}

#[test]
fn reverse_and_flamechart_merge_differently() {
    assert_eq!(names(&draw("a;x 1\nb;x 1\n", "--reverse")), "all x a b");
    let chart = draw("m;z 1\nm;z 1\nm 1\nm;a 1\nm;z 2\n", "--flamechart --width 624");
    let places: Vec<_> = boxes(&chart).into_iter().skip(2).map(|drawn| (drawn.name, drawn.x, drawn.width)).collect();
    assert_eq!(places, [("z".into(), 12.0, 200.0), ("a".into(), 312.0, 100.0), ("z".into(), 412.0, 200.0)]);
    assert!(chart.contains("The x axis is time") && !chart.contains("not time"));
    let threads = Fixture::default().stdout("flame prof.data --flamechart --hide '[a-z]'");
    assert_eq!(names(&threads).replace(" [hidden]", ""), "all server worker 1 worker 2 nightly-backup-");
}

#[test]
fn narrow_boxes_go_and_leave_their_room() {
    for flags in ["--minwidth 2%", "--minwidth 20", "--minwidth 2% --flamechart"] {
        let svg = draw("a;deep 1\nb 99\n", &format!("--width 1024 {flags}"));
        assert_eq!((names(&svg), named(&boxes(&svg), "b").x), ("all b".to_owned(), 22.0), "{flags}");
    }
}

#[test]
fn names_and_titles_stay_text() {
    let name = "</title></g><script>alert(1)</script>]]>&\"größe";
    let svg = draw(&format!("main;{name} 1\nmain;bell\x07 1\n"), "--title '<b>' --notes ']]></desc>' --fonttype '\">'");
    assert_eq!(names(&svg), format!("all main {name} bell\u{fffd}"));
    let document = roxmltree::Document::parse(&svg).unwrap();
    assert_eq!(document.descendants().filter(|node| node.has_tag_name("script")).count(), 1);
}

#[test]
fn kinds_have_colours_of_their_own_and_a_legend() {
    let fixture = Fixture::default();
    let svg = fixture.stdout("flame prof.data --colors kind");
    let fill = |svg: &str, name| named(&boxes(svg), name).fill;
    let [user, inlined, kernel, jit] = ["main", "skip_space", "sys_write", "Lambda;.run"].map(|name| fill(&svg, name));
    assert!(user[0] > user[1] + 40 && inlined[1] > user[1] && kernel[2] > kernel[0] && jit[1] > jit[0]);
    assert!(["user", "inlined", "kernel", "JIT"].iter().all(|kind| svg.contains(&format!(">{kind}</text>"))));
    assert_eq!(fill(&draw("main;sys_write_[k] 1\n", "--color=kind"), "sys_write"), kernel);
}

#[test]
fn a_wall_clock_graph_is_coloured_by_state() {
    let svg = Fixture::default().stdout("flame wall.data");
    let boxes = boxes(&svg);
    let [running, blocked, preempted] = ["spin", "nap", "preempt"].map(|name| named(&boxes, name).fill);
    assert!(running[0] > running[2] && blocked[2] > blocked[0] && preempted[1] > preempted[2] + 60);
    assert_eq!(named(&boxes, "main").details, "4 s, 100.00%; running 1 s, blocked 2.5 s, preempted 500 ms");
    assert!(["running 25.0%", "blocked 62.5%", "preempted 12.5%"].iter().all(|entry| svg.contains(entry)));
}

#[test]
fn colours_repeat_unless_random_and_a_palette_map_pins_them() {
    assert_eq!(draw(TEXTBOOK, ""), draw(TEXTBOOK, "--hash"));
    assert_ne!(draw(TEXTBOOK, "--random"), draw(TEXTBOOK, "--random"));
    let fixture = Fixture::default();
    fixture.0.write("palette.map", "\u{feff}# ours\r\nmain->rgb(1,2,3)\r\n\r\n");
    let first = fixture.stdout("flame prof.data --cp --random");
    assert_eq!(named(&boxes(&first), "main").fill, [1, 2, 3]);
    assert_eq!(fixture.stdout("flame prof.data --cp --random"), first);
    fixture.0.write("palette.map", "main->red\n");
    fixture.prof("flame prof.data --cp").exits(1).says("line 1 of palette.map");
}

#[test]
fn the_name_chooses_the_format_and_a_graph_says_what_was_selected() {
    let fixture = Fixture::default();
    assert_eq!(fixture.stdout("flame -o out.svg --process server --focus 'a|b'"), "");
    assert!(fixture.0.read("out.svg").contains("Selected with --process server --focus a|b"));
    fixture.prof("flame -o out.html --colors java").ok().says("an HTML page takes only");
    assert!(fixture.0.read("out.html").to_lowercase().starts_with("<!doctype html>"));
    fixture.prof("flame -o out.png").exits(2).says("must end in .svg or .html");
    fixture.prof("flame -o absent/out.svg").exits(1).says("cannot write absent/out.svg");
    for flag in ["--width 0", "--fontsize nan", "--minwidth 200%", "--bgcolors '#12'", "--colors mauve"] {
        fixture.prof(&format!("flame {flag}")).exits(2);
    }
}

#[test]
fn no_output_but_a_merge_replaces_an_input() {
    let fixture = Fixture::default();
    fixture.0.sh("mkdir all && cp prof.data all/1.data && cp prof.data kept && cp prof.data a.svg").ok();
    for args in [
        "export prof.data -o ./prof.data --format pprof",
        "export -o prof.data --format pprof",
        "export - -o prof.data --format pprof <prof.data",
        "export all -o all/1.data --format pprof",
        "flame a.svg -o a.svg",
        "diff prof.data a.svg -o a.svg",
    ] {
        fixture.prof(args).exits(2).says("is an input");
    }
    fixture.0.sh("cmp kept prof.data && cmp kept all/1.data && cmp kept a.svg").ok();
    fixture.prof("merge prof.data -o prof.data").ok();
    fixture.prof("flame prof.data -o absent/x.svg").exits(1).says("there is no folder absent;");
}

#[test]
fn an_output_that_cannot_be_finished_leaves_the_old_one() {
    let fixture = Fixture::default();
    for (command, output) in [("flame", "old.svg"), ("flame", "old.html"), ("export", "old.json")] {
        fixture.0.write(output, "old");
        let limited = format!("trap '' XFSZ; ulimit -f 1; $PROF {command} prof.data -o {output}");
        fixture.0.sh(&limited).exits(1).says("cannot write");
        assert_eq!(fixture.0.read(output), "old");
    }
    assert_eq!(fixture.0.sh("ls -A | grep -c '^.prof-'").stdout, "0\n");
}
