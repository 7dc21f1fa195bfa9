//! Has the two strings by which prof knows criterion, and prints its arguments.

fn main() {
    std::hint::black_box(["CRITERION_HOME", "profile-time"]);
    work::spin();
    println!("{}", std::env::args().skip(1).collect::<Vec<_>>().join(" "));
}
