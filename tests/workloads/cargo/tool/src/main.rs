fn main() {
    work::spin();
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    println!("{arguments:?} in {}", std::env::var("CARGO_PKG_NAME").unwrap());
    std::process::exit(3);
}
