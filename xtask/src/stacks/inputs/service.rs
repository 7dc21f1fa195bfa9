//! A tokio service and its clients, on loopback. Each request's future holds 200 KB, and is made on the stack.

use std::hint::black_box;
use std::time::{Duration, Instant};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

#[inline(never)]
fn digest(bytes: &[u8]) -> u8 {
    bytes.iter().fold(0, |sum: u8, &byte| black_box(sum.rotate_left(1) ^ byte))
}

async fn answer(request: u8) -> u8 {
    let buffer = black_box([request; 200_000]);
    tokio::task::yield_now().await;
    digest(&buffer)
}

async fn serve(mut client: TcpStream) -> std::io::Result<()> {
    loop {
        let request = client.read_u8().await?;
        client.write_u8(answer(request).await).await?;
    }
}

#[tokio::main]
async fn main() -> std::io::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let mut connection = TcpStream::connect(listener.local_addr()?).await?;
    tokio::spawn(serve(listener.accept().await?.0));
    let start = Instant::now();
    while start.elapsed() < Duration::from_secs(3) {
        connection.write_u8(1).await?;
        connection.read_u8().await?;
    }
    Ok(())
}
