use std::hint::black_box;

trait Digest {
    fn digest(&self) -> u64;
}

impl Digest for [u8; 32] {
    #[inline(always)]
    fn digest(&self) -> u64 {
        black_box(self)[0].into()
    }
}

#[inline(never)]
fn handle(request: &[u8; 32]) -> u64 {
    request.digest() + 1
}

fn main() {
    black_box(handle(black_box(&[7; 32])));
}
