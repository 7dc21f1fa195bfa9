fn main() {
    println!("{}", work::spin());
}
